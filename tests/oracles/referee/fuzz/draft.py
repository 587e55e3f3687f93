"""One statement in the making: its terms, its markers, its WHERE clause and its one mistake."""

import re
from random import Random

from tests.oracles.referee.fuzz.schema import Column, Table, names
from tests.oracles.referee.fuzz.types import KEY_NATIVES, NULL, Type, Value

SLOT = re.compile(r"\x00(\d+)\x00")
RANGES = ("<", "<=", ">", ">=")


class Draft:
    def __init__(self, rng: Random, table: Table) -> None:
        self.rng = rng
        self.table = table
        self.directives: list[str] = []
        self._prepared = self.chance(0.2)
        self._may_slip = self.chance(0.25)
        self._bound: list[str] = []

    def finish(self, statement: str) -> str:
        """The statement as a step of a script. Terms are bound in the order in which they appear."""
        bound = [self._bound[int(number)] for number in SLOT.findall(statement)]
        directives = [*self.directives, f"bind {', '.join(bound)}"] if bound else self.directives
        return "".join(f"-- @{directive}\n" for directive in directives) + SLOT.sub("?", statement) + ";"

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def slips(self) -> bool:
        """Whether to make the statement's mistake here."""
        slipped = self._may_slip and self.chance(0.06)
        self._may_slip &= not slipped
        return slipped

    def some(self, items: list, most: int) -> list:
        return self.rng.sample(items, self.rng.randint(1, min(most, len(items))))

    def column(self, columns: list[Column]) -> Column:
        return self.rng.choice(self.table.columns if self.slips() else columns)

    def value(self, column: Column) -> Value:
        favourite = self.chance(0.95 if column in self.table.key else 0.6)
        return self.rng.choice(column.favourites) if favourite else column.type.value(self.rng)

    def term(self, value: Value) -> str:
        marker = self._prepared and self.chance(0.7)
        if self.slips():
            if marker:
                return self._marker(self.rng.choice(["null", "unset"]))
            wrong = self.rng.choice([NULL, Type(self.rng.choice(KEY_NATIVES)).value(self.rng)]).cql
            unchecked = value.cql.startswith("(") and wrong.startswith("0x")  # By Cassandra, as a tuple.
            return NULL.cql if unchecked else wrong
        if marker:
            return self._marker("null" if value.wire is None else f"0x{value.wire.hex()}")
        return value.cql

    def term_for(self, column: Column) -> str:
        return self.term(self.value(column))

    def term_of(self, kind: Type) -> str:
        return self.term(kind.value(self.rng))

    def one_of(self, column: Column) -> str:
        values = [self.value(column) for _ in range(self.rng.choice([0, 1, 2, 2, 2, 3, 3, 3]))]
        if self._prepared and self.chance(0.3):
            listed = Type("list", (column.type,)).holding(values)
            return f"{column.name} IN {self._marker('0x' + listed.wire.hex())}"
        return f"{column.name} IN ({', '.join(map(self.term, values))})"

    def equalities(self, columns: list[Column], several: float) -> list[str]:
        """A relation for each column, which is IN with the probability `several`."""
        return [
            self.one_of(column) if self.chance(several) else self.compare(column, "=")
            for column in columns
            if not self.slips()
        ]

    def compare(self, column: Column, operator: str) -> str:
        if self.slips():
            operator = self.rng.choice(["=", "!=", ">", "CONTAINS", "CONTAINS KEY"])
        return f"{column.name} {operator} {self.term_for(column)}"

    def clustering_slice(self) -> list[str]:
        """A prefix of the clustering columns, then perhaps bounds on one or several of the rest."""
        fixed = self.rng.randint(0, len(self.table.clustering))
        relations = self.equalities(self.table.clustering[:fixed], several=0.2)
        rest = self.table.clustering[fixed:]
        if not rest or self.chance(0.25):
            return relations
        operators = self.some([self.rng.choice(RANGES[:2]), self.rng.choice(RANGES[2:])], 2)
        if self.chance(0.6):
            return relations + [self.compare(rest[0], operator) for operator in operators]
        if self.chance(0.3):
            operators = [self.rng.choice(["=", "IN"])]
        return relations + [self._tuples(rest[: self.rng.randint(1, len(rest))], each) for each in operators]

    def _tuples(self, columns: list[Column], operator: str) -> str:
        rows = [f"({', '.join(map(self.term_for, columns))})" for _ in range(3 if operator == "IN" else 1)]
        return f"({names(columns)}) {operator} " + (f"({', '.join(rows)})" if operator == "IN" else rows[0])

    def _marker(self, bound: str) -> str:
        self._bound.append(bound)
        return f"\x00{len(self._bound) - 1}\x00"


def clause(keyword: str, parts: list[str], separator: str = " AND ") -> str:
    return f" {keyword} {separator.join(parts)}" if parts else ""
