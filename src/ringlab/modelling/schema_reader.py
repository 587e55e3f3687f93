"""Builds a schema from users' statements, with the code by which a node changes its own."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Final

from ringlab.config.spec import DEFAULT_DATACENTER, DEFAULT_RACK
from ringlab.cql.ddl import SchemaPlan
from ringlab.cql.ddl.indexes import CreateIndex
from ringlab.cql.ddl.keyspaces import AlterKeyspace, CreateKeyspace, DropKeyspace
from ringlab.cql.ddl.properties import Properties
from ringlab.cql.parse.parser import Parser
from ringlab.cql.planner import plan
from ringlab.cql.plans import Use
from ringlab.model.errors import ConfigurationError, CqlSyntaxError, RequestError, Unsupported
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.table_options import TABLE_OPTIONS
from ringlab.model.schema.tables import Schema
from ringlab.model.types.names import identifier
from ringlab.modelling.scripts import CQLSH_COMMANDS, ScriptStatement
from ringlab.node.system_tables import LOCAL_KEYSPACES
from ringlab.ring.ring import Member, Ring
from ringlab.util.text import counted

DEFAULT_KEYSPACE: Final = "app"

_ASSUMED_REPLICATION: Final = "{'class': 'NetworkTopologyStrategy', 'replication_factor': 3}"
_OF_SYSTEM: Final = "system keyspace statement"
_DATA: Final = ("BEGIN", "COPY", "DELETE", "INSERT", "SELECT", "TRUNCATE", "UPDATE")
# These options change no verdict and no size, and some schemas have values of them that ringlab refuses.
_IRRELEVANT_OPTIONS: Final = (
    *("read_repair_chance", "dclocal_read_repair_chance"),
    *("auto_repair", "cdc", "extensions", "memtable", "nodesync"),
)
# Older releases allowed values of these that 5.0 refuses.
_CHANGED_OPTIONS: Final = ("caching", "compaction", "compression")


class SchemaReader:
    """Applies statements one by one, and keeps notes of what it assumed or passed over."""

    def __init__(self, keyspace: str | None = None, datacenters: Iterable[str] = ()) -> None:
        """`keyspace` is for tables that name none. `datacenters` are those of the ring, if one is given."""
        self.catalog = Catalog(local_keyspaces=LOCAL_KEYSPACES)
        self.assumed: set[str] = set()  # Keyspaces that are used, and that no statement creates.
        self.functions: set[str] = set()  # The user's functions and aggregates, which ringlab cannot plan.
        self.lacking_indexes: set[tuple[str, str]] = set()  # The keyspace and table of each one left out.
        self._keyspace = keyspace
        self._datacenters = dict.fromkeys(datacenters)
        self._timestamps = count(1)
        self._passed_over: Counter[str] = Counter()
        self._notes: list[str] = []

    @property
    def schema(self) -> Schema:
        return self.catalog.schema

    @property
    def notes(self) -> list[str]:
        passed = ", ".join(counted(number, what) for what, number in self._passed_over.items())
        return [f"Passed over in the schema: {passed}."] * bool(passed) + self._notes

    def copy(self) -> "SchemaReader":
        """Returns a reader with the same schema, on which changes can be tried."""
        other = SchemaReader(self._keyspace, self._datacenters)
        other.catalog.merge(self.catalog.entries())
        other._timestamps = self._timestamps
        return other

    def execute(self, cql: str) -> None:
        """Applies a schema change that names its keyspace. Raises RequestError."""
        change = plan(cql, None, self.schema, strict=True)
        assert isinstance(change, SchemaPlan)
        self._apply(change)

    def read(self, statement: ScriptStatement) -> None:
        """Raises UsageError, with the file and the line."""
        if statement.verb == "SOURCE":
            raise statement.mistake("SOURCE is not followed; give that file with another --schema")
        if statement.verb in CQLSH_COMMANDS:
            return
        try:
            if what := self._irrelevant(statement):
                self._passed_over[what] += 1
            else:
                self._read(statement)
        except RequestError as error:
            if not statement.commented_out:
                raise statement.mistake(error) from None
            self._notes.append(f"{statement.place}: a table that CQL cannot describe is left out.")

    def _irrelevant(self, statement: ScriptStatement) -> str | None:
        """Names the kind of a statement that shapes no table."""
        if statement.verb in _DATA:
            return "data statement"
        parser = Parser(statement.text)
        verb = parser.advance().key
        parser.accept("OR", "REPLACE")
        noun = parser.advance().key
        is_change = verb in ("CREATE", "ALTER", "DROP")
        if verb in ("GRANT", "REVOKE", "LIST") or (is_change and noun in ("ROLE", "USER")):
            return "role statement"
        named = self.schema.keyspaces.get(parser.peek().text) if parser.peek(1).key == "." else None
        if named and named.is_system:  # Some of an older release's own tables cannot even be parsed.
            return _OF_SYSTEM
        if not is_change or noun not in ("FUNCTION", "AGGREGATE", "TRIGGER"):
            return None
        if verb == "CREATE" and noun != "TRIGGER":
            parser.accept("IF", "NOT", "EXISTS")
            self.functions.add(parser.qualified_name().name)
        return f"{noun.lower()} statement"

    def _read(self, statement: ScriptStatement) -> None:
        mine = self.schema.user_keyspaces
        current = self._keyspace or (mine[0].name if len(mine) == 1 else None if mine else DEFAULT_KEYSPACE)
        change = plan(statement.text, current, self.schema, strict=True)
        if isinstance(change, Use):
            self._keyspace = change.keyspace
            return
        if not isinstance(change, SchemaPlan):
            raise statement.mistake("this statement has no place in a schema")
        name = change.keyspace
        if (keyspace := self.schema.keyspaces.get(name)) and keyspace.is_system:
            self._passed_over[_OF_SYSTEM] += 1
            return
        if isinstance(change, CreateKeyspace) and name in self.assumed:
            change = AlterKeyspace(name, change.properties, if_exists=False)
        elif not keyspace and not isinstance(change, CreateKeyspace | DropKeyspace):
            self.execute(f"CREATE KEYSPACE {identifier(name)} WITH replication = {_ASSUMED_REPLICATION}")
            self.assumed.add(name)

        if isinstance(change, CreateKeyspace | AlterKeyspace):
            if "replication" in change.properties:
                self.assumed.discard(name)
                self._learn_datacenters(change.properties.map("replication"))
        elif isinstance(change, DropKeyspace):
            self.assumed.discard(name)
        elif properties := getattr(change, "properties", None):
            self._drop_foreign_options(statement, properties)
        try:
            self._apply(change)
        except (Unsupported, ConfigurationError) as error:
            if not (isinstance(change, CreateIndex) and change.class_name):
                raise
            self.lacking_indexes.add((name, change.table))
            self._notes.append(f"{statement.place}: queries are judged without this index: {error}.")

    def _learn_datacenters(self, replication: dict[str, str]) -> None:
        """A node refuses a datacenter that it does not know, but here the schema may be all that is known."""
        if replication.get("class", "").endswith("NetworkTopologyStrategy"):
            named = (key for key in replication if key not in ("class", "replication_factor"))
            self._datacenters |= dict.fromkeys(named)

    def _drop_foreign_options(self, statement: ScriptStatement, properties: Properties) -> None:
        for name in _IRRELEVANT_OPTIONS:
            properties.discard(name)
        for name in filter(properties.__contains__, _CHANGED_OPTIONS):
            try:
                TABLE_OPTIONS[name].normalise(properties.map(name))
            except (ConfigurationError, CqlSyntaxError) as error:
                properties.discard(name)
                self._notes.append(f"{statement.place}: Cassandra 5.0 refuses this {name} option: {error}")

    def _apply(self, change: SchemaPlan) -> None:
        ring = _ring_in(list(self._datacenters) or [DEFAULT_DATACENTER])
        entries, _ = change.apply(self.catalog, next(self._timestamps), ring)
        self.catalog.merge(entries)


def _ring_in(datacenters: Sequence[str]) -> Ring:
    return Ring(Member(name, name, DEFAULT_RACK, (token,)) for token, name in enumerate(datacenters))
