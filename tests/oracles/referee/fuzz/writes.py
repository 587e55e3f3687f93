"""INSERT, UPDATE, DELETE and batches of them."""

from tests.oracles.referee.fuzz.draft import RANGES, Draft, clause
from tests.oracles.referee.fuzz.schema import Column, names
from tests.oracles.referee.fuzz.types import BIGINT, COLLECTIONS, INT, NULL, Type, Value

LATE = 370  # From this place in a round, counters are only deleted.
# The keys of the maps whose values Cassandra can compare, whatever their type: see docs/differences.md.
PLAIN_KEYS = ("ascii", "bigint", "blob", "date", "inet", "int", "smallint", "text", "time", "timestamp")


class Writer:
    """Writes the statement at place `number` in its round."""

    def __init__(self, draft: Draft, number: int, conditional: bool) -> None:
        self._draft = draft
        self._rng = draft.rng
        self._table = draft.table
        self._conditional = conditional
        self._late = number >= LATE
        self._ttl = 10_000 * (number + 1)
        self._timestamp = 10 + number // 8
        # A conditional batch keeps to one partition.
        self._partition = {column: draft.value(column) for column in self._table.partition}

    def write(self) -> str:
        if self._draft.chance(0.85):
            return self._statement(self._conditional)
        kind = "COUNTER " if self._table.counters else self._rng.choice(["", "UNLOGGED "])
        if self._draft.slips():
            kind = self._rng.choice(["", "UNLOGGED ", "COUNTER "])
        parts = [self._statement(self._conditional)]
        parts += [
            self._statement(self._conditional and self._draft.chance(0.5))
            for _ in range(self._rng.randint(1, 2))
        ]
        return f"BEGIN {kind}BATCH {'; '.join(parts)}; APPLY BATCH"

    def _statement(self, guarded: bool) -> str:
        weights = [4, 5, 2]
        if self._table.counters:  # What a deleted counter counts from depends on Cassandra's cache.
            weights = [0, 0, 1] if self._late else [0, 1, 0]
        return self._rng.choices([self._insert, self._update, self._delete], weights)[0](guarded)

    def _insert(self, guarded: bool) -> str:
        cells, static = self._cells()
        key = self._table.partition if static else self._table.key
        values = {column: self._key_value(column) for column in key if not self._draft.slips()}
        values |= {column: NULL if self._draft.chance(0.1) else self._draft.value(column) for column in cells}
        if self._draft.chance(0.15):
            document = "{" + ", ".join(f'"{c.name}": {value.json}' for c, value in values.items()) + "}"
            text = Value("'" + document.replace("'", "''") + "'", document.encode(), "")
            body = f"JSON {self._draft.term(text)}{self._rng.choice(['', ' DEFAULT UNSET'])}"
        else:
            body = f"({names(list(values))}) VALUES ({', '.join(map(self._draft.term, values.values()))})"
        return f"INSERT INTO t {body}{' IF NOT EXISTS' if guarded else ''}{self._using(ttl=True)}"

    def _update(self, guarded: bool) -> str:
        cells, static = self._cells()
        assignments = ", ".join(map(self._assignment, cells))
        where = self._where(static) + self._if(guarded, static)
        return f"UPDATE t{self._using(ttl=True)} SET {assignments}{where}"

    def _delete(self, guarded: bool) -> str:
        using = self._using(ttl=False)
        if self._draft.chance(0.25) and not guarded:
            where = clause("WHERE", self._partition_relations() + self._draft.clustering_slice())
            return f"DELETE FROM t{using}{where}"
        if self._draft.chance(0.3):
            return f"DELETE FROM t{using}{self._where(static=False)}{self._if(guarded, static=False)}"
        cells, static = self._cells()
        targets = ", ".join(
            self._part(c)[0] if c.type.multi_cell and self._draft.chance(0.6) else c.name for c in cells
        )
        return f"DELETE {targets} FROM t{using}{self._where(static)}{self._if(guarded, static)}"

    def _cells(self) -> tuple[list[Column], bool]:
        """Columns to write, and whether all are static."""
        table = self._table
        cells = self._draft.some(
            table.statics if table.statics and self._draft.chance(0.15) else table.cells, 4
        )
        return cells, all(column in table.statics for column in cells) != self._draft.slips()

    def _key_value(self, column: Column) -> Value:
        return self._partition.get(column) or self._draft.value(column)

    def _partition_relations(self) -> list[str]:
        if self._conditional:
            return [f"{column.name} = {self._draft.term(value)}" for column, value in self._partition.items()]
        return self._draft.equalities(self._table.partition, several=0.08)

    def _where(self, static: bool) -> str:
        clustering = [] if static else self._table.clustering
        several = 0.02 if self._conditional else 0.1
        return clause("WHERE", self._partition_relations() + self._draft.equalities(clustering, several))

    def _using(self, ttl: bool) -> str:
        if self._table.counters:
            return ""
        options = []
        if not self._conditional:
            timestamp = self._timestamp - self._rng.choice([0, 0, 0, 1, 2, 9])
            options.append(f"TIMESTAMP {timestamp}")
        if ttl and self._draft.chance(0.15):
            self._ttl += 1000
            options.append(f"TTL {self._ttl}")
        return clause("USING", options)

    def _assignment(self, column: Column) -> str:
        draft, name, kind = self._draft, column.name, column.type
        if kind.kind == "counter":
            return f"{name} = {name} {self._rng.choice('+-')} {draft.term_of(BIGINT)}"
        if (
            not kind.parts
            or kind.kind in ("tuple", "vector")
            or (kind.multi_cell == draft.slips())
            or draft.chance(0.25)
        ):
            return f"{name} = {draft.term(NULL if draft.chance(0.1) else draft.value(column))}"
        match kind.kind, self._rng.choice(["add", "add", "remove", "part", "prepend"]):
            case ("user", _) | ("list" | "map", "part"):
                target, part = self._part(column)
                return f"{target} = {draft.term(NULL if draft.chance(0.15) else part.value(self._rng))}"
            case "list", "prepend":
                return f"{name} = {draft.term_for(column)} + {name}"
            case "map", "remove":
                return f"{name} = {name} - {draft.term_of(Type('set', kind.parts[:1]))}"
            case _, "remove":
                return f"{name} = {name} - {draft.term_for(column)}"
        return f"{name} = {name} + {draft.term_for(column)}"

    def _part(self, column: Column) -> tuple[str, Type]:
        """An element or a field of the column, and its type."""
        kind = column.type
        if kind.kind == "user":
            at = self._rng.randrange(len(kind.parts))
            return f"{column.name}.f{at}", kind.parts[at]
        key = self._draft.term_of(INT if kind.kind == "list" else kind.parts[0])
        return f"{column.name}[{key}]", kind.parts[-1]

    def _if(self, guarded: bool, static: bool) -> str:
        if not guarded:
            return ""
        if self._draft.chance(0.3):
            return " IF EXISTS"
        columns = (static and self._table.statics) or self._table.cells
        return clause(
            "IF", [self._condition(self._draft.column(columns)) for _ in range(self._rng.choice([1, 1, 2]))]
        )

    def _condition(self, column: Column) -> str:
        draft, kind = self._draft, column.type
        operator = self._rng.choice(["=", "=", "!=", "!=", "!=", *RANGES])
        if draft.chance(0.2):
            return f"{column.name} {self._rng.choice(['=', '!='])} {draft.term(NULL)}"
        comparable = kind.kind == "map" and (kind.parts[0].kind in PLAIN_KEYS or len(set(kind.parts)) == 1)
        if (comparable or kind.kind in ("list", "user")) and draft.chance(0.4):
            target, part = self._part(column)
            return f"{target} {operator} {draft.term_of(part)}"
        if kind.kind in COLLECTIONS and draft.chance(0.3):
            return f"{column.name} CONTAINS {draft.term_of(kind.parts[-1])}"
        return draft.one_of(column) if draft.chance(0.15) else draft.compare(column, operator)
