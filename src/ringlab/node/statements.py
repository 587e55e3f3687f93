"""Plans each statement once, and caches the plan until its table changes.

Statements that differ only in their literals share a plan, so that text is almost as cheap as a prepared
statement.
"""

from collections import OrderedDict, defaultdict
from collections.abc import Hashable, Sequence
from functools import lru_cache
from hashlib import md5
from operator import attrgetter

from msgspec import Struct

from ringlab.cql.parse.lexer import split_literals
from ringlab.cql.planner import SharedPlan, plan, reads_only_system_table
from ringlab.cql.plans import Plan, Term, Value
from ringlab.model.consistency import Consistency
from ringlab.model.credentials import User
from ringlab.model.errors import Unprepared
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.tables import Schema, Table
from ringlab.node.page_budget import PageMemory
from ringlab.node.schema.local import LocalSchema
from ringlab.node.system_tables import LOCAL_KEYSPACES

# These are bytes of memory, as `_estimated_bytes` estimates them.
PREPARED_BUDGET = 64 << 20
_PARSED_BUDGET = 4 << 20
_PLAN_BYTES = 5 << 10  # Even the smallest plan takes about this much.
TERM_WEIGHT = 500  # Each term of the statement adds about this much.
_LONGEST_SHARED = 64 << 10  # A statement of more characters than this gets a plan of its own.
_SYSTEM_SCHEMA = Catalog(local_keyspaces=LOCAL_KEYSPACES).schema


class PlannedStatement(Struct):
    """A statement's text, with the keyspace that it was sent in and the plan that was made of it."""

    cql: str
    keyspace: str | None
    plan: Plan
    lifted: Sequence[Term] = ()  # Its own terms, if the plan is shared. Each Binding must be given them.
    shared: SharedPlan | None = None  # Only the first statement of a shape has this.
    estimated_bytes: int = 0  # This is set when it is cached.
    is_outdated: bool = False  # It is still prepared, but must be planned again before it next runs.

    @property
    def id(self) -> bytes:
        """The id is the same on every node and after a restart, as drivers prepare once and run anywhere."""
        scope = self.keyspace if self.keyspace and self.plan.uses_keyspace else ""
        return md5((scope + self.cql).encode(), usedforsecurity=False).digest()


class QueryOptions(Struct, gc=False):
    """What a client sends along with a statement."""

    consistency: Consistency
    values: Sequence[Value] = ()
    page_size: int = 0  # Zero or less asks for all the rows at once.
    paging_state: bytes | None = None
    timestamp: int | None = None
    trace: int = 0  # If not zero, the events of this request carry it.
    serial_consistency: Consistency = Consistency.SERIAL
    now: int | None = None  # A time in seconds, to use in place of the coordinator's clock.
    pages: PageMemory | None = None  # The memory for pages, which this read shares with others.
    user: User | None = None  # None if the client was not asked to log in.


class Statements:
    """The node's caches of plans: for prepared statements, for statements sent as text, and for shapes."""

    def __init__(self, schema: LocalSchema, strict: bool) -> None:
        self._schema = schema
        self._strict = strict
        # The caches are separate, so that a flood of one-off statements evicts no prepared one.
        self._parsed = _Cache(_PARSED_BUDGET)
        self._prepared = _Cache(PREPARED_BUDGET)
        self._shapes = _Cache(_PARSED_BUDGET)  # It holds a statement of each shape, for its SharedPlan.
        # The latest statements that took another's plan. Few come again, so they are all dropped together.
        self._sharing: dict[tuple[str | None, str], PlannedStatement] = {}
        self._sharing_bytes = 0

    def parse(self, cql: str, keyspace: str | None) -> PlannedStatement:
        if statement := self._parsed.get(key := (keyspace, cql)) or self._sharing.get(key):
            return statement
        if reads_only_system_table(cql):
            statement = PlannedStatement(cql, keyspace, _plan_of_system_read(cql, self._strict))
        elif len(cql) > _LONGEST_SHARED:
            statement = PlannedStatement(
                cql, keyspace, plan(cql, keyspace, self._schema.current, self._strict)
            )
        # A node that has met no literal yet is spared compiling the pattern of shapes.
        elif self._shapes.statements and (statement := self._with_shared_plan(cql, keyspace)):
            return statement
        else:
            shared = SharedPlan(cql, keyspace, self._schema.current, self._strict)
            statement = PlannedStatement(cql, keyspace, shared.plan, shared.first_terms)
            if shared.is_sharable:
                statement.shared = shared
                self._shapes.put((keyspace, split_literals(cql)[0]), statement)
        self._parsed.put(key, statement)
        return statement

    def _with_shared_plan(self, cql: str, keyspace: str | None) -> PlannedStatement | None:
        """Returns the statement with the plan of an earlier one of its shape, if that can serve it."""
        shape, literals = split_literals(cql)
        alike = self._shapes.get((keyspace, shape))
        if not (alike and alike.shared and (found := alike.shared.for_literals(literals))):
            return None
        if self._sharing_bytes > _PARSED_BUDGET:
            self._forget_sharing()
        self._sharing_bytes += 2 * len(cql) + alike.estimated_bytes // 2  # It may keep that plan alive.
        self._sharing[keyspace, cql] = statement = PlannedStatement(cql, keyspace, *found)
        return statement

    def _forget_sharing(self) -> None:
        self._sharing.clear()
        self._sharing_bytes = 0

    def prepare(self, cql: str, keyspace: str | None) -> PlannedStatement:
        statement = self.parse(cql, keyspace)
        self._prepared.put(statement.id, statement)
        return statement

    def prepared(self, statement_id: bytes) -> PlannedStatement:
        if statement := self._prepared.get(statement_id):
            if not statement.is_outdated:
                return statement
            self._prepared.remove(statement_id)
            return self.prepare(statement.cql, statement.keyspace)
        raise Unprepared(
            f"Prepared query with ID {statement_id.hex()} not found (either the query was not prepared on "
            "this host (maybe the host has been restarted?) or you have prepared too many queries and it has "
            "been evicted from the internal cache)",
            statement_id,
        )

    def evict_stale(self, before: Schema, after: Schema) -> None:
        """Forgets the plans that a schema change has made wrong, or marks them to be planned again."""
        diff = after.diff_from(before)
        changed: set[bytes] = set()
        invalid: set[bytes] = set()
        for table in diff.removed:
            altered = after.replicated_tables.get(table.id)
            (invalid if altered is None or _affects_statements(table, altered) else changed).add(table.id)
        for old, _, _, _, types in diff.keyspaces:
            # A statement may name a type that its table does not use.
            if old and not old.types.keys().isdisjoint(types):
                changed.update(map(attrgetter("id"), old.tables.values()))
        self._forget_sharing()
        for cache in self._parsed, self._shapes:
            for key in cache.keys_using(changed | invalid):
                cache.remove(key)
        for key in self._prepared.keys_using(invalid):
            self._prepared.remove(key)
        for key in self._prepared.keys_using(changed):
            self._prepared.statements[key].is_outdated = True


@lru_cache(maxsize=64)
def _plan_of_system_read(cql: str, strict: bool) -> Plan:
    """Each driver sends the same few when it connects, so all simulated nodes share their plans."""
    return plan(cql, None, _SYSTEM_SCHEMA, strict)


def _affects_statements(before: Table, after: Table) -> bool:
    """Whether Cassandra evicts a table's prepared statements after this change."""
    return (
        before.columns != after.columns
        or before.compact != after.compact
        or before.indexes != after.indexes
        or before.options.default_time_to_live != after.options.default_time_to_live
        or before.options.gc_grace_seconds != after.options.gc_grace_seconds
    )


class _Cache:
    """Keeps statements within a budget of bytes. It evicts the least recently used, but never the newest."""

    def __init__(self, budget: int) -> None:
        self.statements: OrderedDict[Hashable, PlannedStatement] = OrderedDict()
        self._keys: dict[bytes, set[Hashable]] = defaultdict(set)  # By the id of a table that they use.
        self._room = budget

    def get(self, key: Hashable) -> PlannedStatement | None:
        if statement := self.statements.get(key):
            self.statements.move_to_end(key)
        return statement

    def put(self, key: Hashable, statement: PlannedStatement) -> None:
        if key in self.statements:
            self.remove(key)
        self.statements[key] = statement
        for table in statement.plan.tables:
            self._keys[table.id].add(key)
        # A SharedPlan also keeps the syntax of its terms, which doubles its size.
        statement.estimated_bytes = _estimated_bytes(statement.cql) * (2 if statement.shared else 1)
        self._room -= statement.estimated_bytes
        while self._room < 0 and len(self.statements) > 1:
            self.remove(next(iter(self.statements)))

    def keys_using(self, table_ids: set[bytes]) -> set[Hashable]:
        return {key for id in self._keys.keys() & table_ids for key in self._keys[id]}

    def remove(self, key: Hashable) -> None:
        statement = self.statements.pop(key)
        self._room += statement.estimated_bytes
        for table in statement.plan.tables:
            keys = self._keys[table.id]
            keys.discard(key)
            if not keys:
                del self._keys[table.id]


def _estimated_bytes(cql: str) -> int:
    """Estimates a plan's memory. It grows with the number of terms, which is guessed from the punctuation."""
    return _PLAN_BYTES + 2 * len(cql) + TERM_WEIGHT * sum(map(cql.count, ",?:=("))
