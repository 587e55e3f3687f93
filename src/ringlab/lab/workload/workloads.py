"""What clients do. A workload draws intents from the seed, and turns each into statements."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from random import Random
from typing import Any, ClassVar, NamedTuple, Protocol

from ringlab.config.section import Section, flag, fraction, integer, one_of, text
from ringlab.config.values import KeyPath, SpecError, as_mapping, as_name, as_number
from ringlab.cql.planner import plan
from ringlab.cql.select.statement import Select
from ringlab.cql.write.bound_write import WritePlan
from ringlab.lab.history import WITHOUT_VALUE, Model, Op
from ringlab.lab.workload import generators
from ringlab.lab.workload.clients import WorkloadClient
from ringlab.model.errors import RequestError
from ringlab.model.schema.tables import Schema
from ringlab.model.types import CqlType

KEYSPACE, TABLE = "lab", "data"

ResultRows = Sequence[Sequence[Any]]


class Intent(NamedTuple):
    """What a client is about to do: an action such as `write`, its key, and the value to write."""

    f: str
    key: Any = None
    value: Any = None


class Session(Protocol):
    """How a workload sends one client's statements. Each call, with its retries, is one `Op`."""

    async def write(self, intent: Intent, cql: str, values: Sequence[object]) -> Op: ...

    async def read(
        self, intent: Intent, cql: str, values: Sequence[object], seen: Callable[[ResultRows], Any]
    ) -> Op:
        """Runs a SELECT, and records `seen(rows)` as the operation's value."""

    async def compare_and_set(
        self, intent: Intent, expected: object, cql: str, values: Sequence[object]
    ) -> Op:
        """Runs a conditional write, whose condition must be that one column equals `expected`."""


class Workload(ABC):
    """Decides what clients do. Subclass it for one of your own. Statements run in the keyspace `lab`."""

    model: ClassVar[Model] = "none"  # This decides which checkers apply. `Op` says what they expect.
    one_cell: ClassVar[bool] = False  # Whether each write to a key replaces the last.
    # The columns of the table `data`, if the workload needs it. An operation's key is the partition key.
    columns: ClassVar[str] = ""
    window: int | None = None
    actions: Sequence[str] = ()  # The actions that a file may list under `operations`.

    def prepare(self, schema: Schema, strict: bool) -> None:  # noqa: B027
        """Checks the workload against the schema, before anything runs."""

    @abstractmethod
    def drawer(self, random: Random) -> Callable[[WorkloadClient], Intent]:
        """Returns a new function that draws a client's next intent. It is called in order of time."""

    @abstractmethod
    async def perform(self, session: Session, intent: Intent) -> None: ...

    async def final_read(self, session: Session, key: Any) -> None:
        await self.perform(session, Intent("read", key))


class _Keyed(Workload):
    """Reads, writes of values that never repeat, and perhaps deletions."""

    options: ClassVar[tuple[str, ...]] = ("keys", "reads", "deletes")

    def __init__(self, section: Section) -> None:
        self._keys = section.get("keys", generators.keys, generators.keys(5, ()))
        self._reads = section.get("reads", fraction, 0.5)
        self._deletes = section.get("deletes", fraction, 0.0)

    def drawer(self, random: Random) -> Callable[[WorkloadClient], Intent]:
        drawn: Counter[str] = Counter()
        added: dict[Any, list[int]] = defaultdict(list)
        removed: Counter[Any] = Counter()

        def draw(client: WorkloadClient) -> Intent:
            reads = self._reads if client.reads is None else client.reads
            deletes = self._deletes if client.deletes is None else client.deletes
            f = "read" if random.random() < reads else self.actions[2 if random.random() < deletes else 1]
            key = self._keys.draw(random, drawn[f])
            drawn[f] += 1
            if f in WITHOUT_VALUE:
                return Intent(f, key)
            if f == "remove":
                if removed[key] == len(added[key]):
                    return Intent("read", key)
                removed[key] += 1
                return Intent(f, key, added[key][removed[key] - 1])
            if f == "add":
                added[key].append(drawn[f])
            return Intent(f, key, drawn[f])

        return draw


class RegisterWorkload(_Keyed):
    """A register for each key: one cell that clients read, overwrite and delete."""

    model = "register"
    one_cell = True
    columns = "key bigint PRIMARY KEY, value bigint"
    actions = ("read", "write", "delete")

    async def perform(self, session: Session, intent: Intent) -> None:
        f, key, value = intent
        if f == "read":
            await session.read(intent, "SELECT value FROM data WHERE key = ?", [key], _only_cell)
        elif f == "write":
            await session.write(intent, "UPDATE data SET value = ? WHERE key = ?", [value, key])
        else:
            await session.write(intent, "DELETE FROM data WHERE key = ?", [key])


class PairWorkload(RegisterWorkload):
    """A register in two columns, which hold a value and its negation.

    Writes with equal timestamps can then win one column each. A read reports such a mixed row as a list.
    """

    columns = "key bigint PRIMARY KEY, value bigint, negated bigint"

    async def perform(self, session: Session, intent: Intent) -> None:
        f, key, value = intent
        if f == "read":
            await session.read(intent, "SELECT value, negated FROM data WHERE key = ?", [key], self._seen)
        elif f == "write":
            await session.write(
                intent, "UPDATE data SET value = ?, negated = ? WHERE key = ?", [value, -value, key]
            )
        else:
            await super().perform(session, intent)

    @staticmethod
    def _seen(rows: ResultRows) -> object:
        for value, negated in rows:
            restored = None if negated is None else -negated
            return value if value == restored else [value, restored]
        return None


class CompareAndSet(_Keyed):
    """A register that each client reads, and then replaces if it is still the same."""

    model = "register"
    one_cell = True
    columns = RegisterWorkload.columns
    options = ("keys", "reads")
    actions = ("read", "cas")

    async def perform(self, session: Session, intent: Intent) -> None:
        f, key, value = intent
        read = await session.read(
            Intent("read", key), "SELECT value FROM data WHERE key = ?", [key], _only_cell
        )
        if f == "cas" and read.status == "ok":
            cql = "UPDATE data SET value = ? WHERE key = ? IF value = ?"
            await session.compare_and_set(intent, read.value, cql, [value, key, read.value])


class CounterWorkload(_Keyed):
    """A counter for each key, which clients read and increment by one."""

    model = "counter"
    columns = "key bigint PRIMARY KEY, value counter"
    options = ("keys", "reads")
    actions = ("read", "increment")

    async def perform(self, session: Session, intent: Intent) -> None:
        if intent.f == "read":
            cql = "SELECT value FROM data WHERE key = ?"
            await session.read(intent, cql, [intent.key], lambda rows: _only_cell(rows) or 0)
        else:
            await session.write(intent, "UPDATE data SET value = value + 1 WHERE key = ?", [intent.key])


class _WholeSets(_Keyed):
    """Sets that are always read whole.

    Reading a set that grows for ever would cost the square of the run's length. So once a set has been given
    `set_size` elements, additions go on under a fresh key. The full sets are still removed from and read.
    """

    model = "set"

    def __init__(self, section: Section) -> None:
        super().__init__(section)
        self._size = section.get("set_size", integer(1, generators.MOST_OPERATIONS), 100)

    def drawer(self, random: Random) -> Callable[[WorkloadClient], Intent]:
        draw_any = super().drawer(random)
        low, high = map(int, self._keys.extremes)
        counts: dict[str, Counter[int]] = defaultdict(Counter)  # By action, and then by the key as drawn.

        def latest_set(f: str, key: int) -> int:
            """Elements are removed in the order of their addition, so removals follow through the sets."""
            return max(0, counts[f][key] - 1) // self._size

        def draw(client: WorkloadClient) -> Intent:
            f, key, element = draw_any(client)
            counts[f][key] += 1
            if f == "read":
                # Reads take turns: where the additions are, where the removals are, and in any set.
                rounds, turn = divmod(counts[f][key], 3)
                newest = latest_set("add", key)
                removing = latest_set("remove", key) if counts["remove"][key] else newest
                number = (newest, removing, rounds % (newest + 1))[turn]
            else:
                number = latest_set(f, key)
            return Intent(f, _as_bigint(key + number * (high - low + 1)) if number else key, element)

        return draw


class ReadModifyWrite(_WholeSets):
    """A set in one cell: each client reads it, adds an element, and writes it all back."""

    one_cell = True
    columns = "key bigint PRIMARY KEY, elements text"
    options = ("keys", "reads", "set_size")
    actions = ("read", "add")

    async def perform(self, session: Session, intent: Intent) -> None:
        f, key, element = intent
        cql = "SELECT elements FROM data WHERE key = ?"
        read = await session.read(Intent("read", key), cql, [key], lambda rows: _integers(_only_cell(rows)))
        if f == "add" and read.status == "ok":
            elements = " ".join(map(str, [*read.value, element]))
            await session.write(intent, "UPDATE data SET elements = ? WHERE key = ?", [elements, key])


class Set(_WholeSets):
    """A CQL set. Each element is a cell of its own, so additions commute."""

    columns = "key bigint PRIMARY KEY, elements set<bigint>"
    options = (*_Keyed.options, "set_size")
    actions = ("read", "add", "remove")

    async def perform(self, session: Session, intent: Intent) -> None:
        f, key, element = intent
        if f == "read":
            cql = "SELECT elements FROM data WHERE key = ?"
            await session.read(intent, cql, [key], lambda rows: sorted(_only_cell(rows) or ()))
        else:
            cql = f"UPDATE data SET elements = elements {'+' if f == 'add' else '-'} ? WHERE key = ?"
            await session.write(intent, cql, [{element}, key])


class TimeSeries(_Keyed):
    """Points are appended to a partition, and reads ask for the latest few."""

    model = "set"
    columns = "key bigint, point bigint, PRIMARY KEY (key, point)"
    options = ("keys", "reads", "latest")
    actions = ("read", "add")

    def __init__(self, section: Section) -> None:
        super().__init__(section)
        self.window = section.get("latest", integer(1, 10_000), 10)

    async def perform(self, session: Session, intent: Intent) -> None:
        f, key, point = intent
        if f == "read":
            cql = "SELECT point FROM data WHERE key = ? ORDER BY point DESC LIMIT ?"
            await session.read(intent, cql, [key, self.window], _first_column)
        else:
            await session.write(intent, "INSERT INTO data (key, point) VALUES (?, ?)", [key, point])

    async def final_read(self, session: Session, key: Any) -> None:
        await session.read(Intent("read", key), "SELECT point FROM data WHERE key = ?", [key], _first_column)


class QueueWorkload(_Keyed):
    """A partition of jobs. Clients append one, ask for the first, and delete the oldest."""

    columns = "key bigint, job bigint, PRIMARY KEY (key, job)"
    options = (*_Keyed.options, "resume")
    actions = ("read", "add", "remove")

    def __init__(self, section: Section) -> None:
        super().__init__(section)
        self._deletes = section.get("deletes", fraction, 0.5)
        self._resumes = section.get("resume", flag, False)

    def drawer(self, random: Random) -> Callable[[WorkloadClient], Intent]:
        """With `resume`, a read's value is the last job that was removed, and it asks for those after it."""
        draw_any = super().drawer(random)
        removed: dict[Any, int] = {}

        def draw(client: WorkloadClient) -> Intent:
            f, key, job = intent = draw_any(client)
            if f == "remove":
                removed[key] = job
            return Intent(f, key, removed.get(key)) if f == "read" and self._resumes else intent

        return draw

    async def perform(self, session: Session, intent: Intent) -> None:
        f, key, job = intent
        if f == "add":
            await session.write(intent, "INSERT INTO data (key, job) VALUES (?, ?)", [key, job])
        elif f == "remove":
            await session.write(intent, "DELETE FROM data WHERE key = ? AND job = ?", [key, job])
        elif job is None:
            await session.read(intent, "SELECT job FROM data WHERE key = ? LIMIT 1", [key], _only_cell)
        else:
            cql = "SELECT job FROM data WHERE key = ? AND job > ? LIMIT 1"
            await session.read(intent, cql, [key, job], _only_cell)


class _Statement:
    """One of the user's own statements, with the generators of its values."""

    def __init__(self, written: object, key: KeyPath) -> None:
        self.section = section = Section(written, key, ("cql", "values", "weight", "name"))
        self.cql = section.need("cql", text)
        self.values = section.all("values", generators.generator)
        self.weight = section.get("weight", lambda value, at: as_number(value, at, 0.001, 1e6), 1.0)
        self.name = section.get(
            "name", as_name, f"statement {key[-1] + 1 if isinstance(key[-1], int) else 1}"
        )
        self.is_read = False
        self.types: list[CqlType] = []

    def bind(self, values: Sequence[object], key: KeyPath = ()) -> list[object]:
        self.require_count(values, key)
        return [self.fit(position, value, key) for position, value in enumerate(values)]

    def require_count(self, values: Sequence[object], key: KeyPath) -> None:
        if len(values) != len(self.types):
            counts = f"{len(self.types)} markers, and there are {len(values)} values"
            raise SpecError(f"the statement has {counts}", key)

    def fit(self, position: int, value: object, key: KeyPath) -> object:
        try:
            return self.types[position].decode(self.types[position].parse(str(value)))
        except RequestError as error:
            raise SpecError(
                f"marker {position + 1} cannot take {str(value)[:60]}: {error.message}", key
            ) from None


class OwnStatements(Workload):
    """The user's CQL. A read's value in the history is how many rows it returned."""

    options: ClassVar[tuple[str, ...]] = ("statements",)

    def __init__(self, section: Section) -> None:
        statements = section.all("statements", _Statement)
        self._statements = {statement.name: statement for statement in statements}
        if not statements or len(self._statements) < len(statements):
            raise section.error("statements", "list at least one statement, and give no two the same name")
        self.actions = list(self._statements)

    def prepare(self, schema: Schema, strict: bool) -> None:
        for statement in self._statements.values():
            try:
                planned = plan(statement.cql, KEYSPACE, schema, strict)
            except RequestError as error:
                raise statement.section.error("cql", error.message) from None
            if not isinstance(planned, Select | WritePlan):
                raise statement.section.error(
                    "cql", "a workload reads and writes; put this under schema or faults"
                )
            statement.is_read = isinstance(planned, Select)
            statement.types = [variable.type for variable in planned.variables]
            key = (*statement.section.key, "values")
            statement.require_count(statement.values, key)
            for position, generator in enumerate(statement.values):
                for value in generator.extremes:
                    statement.fit(position, value, (*key, position))

    def require_fit(self, intent: Intent, key: KeyPath) -> None:
        self._statements[intent.f].bind(intent.value, key)

    def drawer(self, random: Random) -> Callable[[WorkloadClient], Intent]:
        statements = list(self._statements.values())
        drawn: Counter[str] = Counter()

        def draw(client: WorkloadClient) -> Intent:
            (statement,) = random.choices(statements, [each.weight for each in statements])
            values = [each.draw(random, drawn[statement.name]) for each in statement.values]
            drawn[statement.name] += 1
            return Intent(statement.name, None, values)

        return draw

    async def perform(self, session: Session, intent: Intent) -> None:
        statement = self._statements[intent.f]
        values = statement.bind(intent.value or ())
        if statement.is_read:
            await session.read(intent, statement.cql, values, len)
        else:
            await session.write(intent, statement.cql, values)


KINDS: dict[str, Any] = {
    "register": RegisterWorkload,
    "pair": PairWorkload,
    "read-modify-write": ReadModifyWrite,
    "set": Set,
    "time-series": TimeSeries,
    "queue": QueueWorkload,
    "counter": CounterWorkload,
    "compare-and-set": CompareAndSet,
    "cql": OwnStatements,
}


def parse_workload(written: object, key: KeyPath) -> Workload:
    if isinstance(written, Workload):
        return written
    fields = (
        {"kind": written} if isinstance(written, str) else as_mapping(written, key, "a mapping or a kind")
    )
    name = one_of(KINDS)(fields.get("kind", "cql" if "statements" in fields else "register"), (*key, "kind"))
    for option in fields:
        if option not in KINDS[name].options and any(option in kind.options for kind in KINDS.values()):
            raise SpecError(f"the {name} workload has no such option", (*key, option))
    workload: Workload = KINDS[name](Section(fields, key, ("kind", *KINDS[name].options)))
    return workload


def _as_bigint(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


def _only_cell(rows: ResultRows) -> Any:
    return rows[0][0] if rows else None


def _first_column(rows: ResultRows) -> list[Any]:
    return sorted(row[0] for row in rows)


def _integers(elements: str | None) -> list[int]:
    return sorted(map(int, (elements or "").split()))
