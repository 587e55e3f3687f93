"""A random table, named t, with its user types and indexes."""

from dataclasses import dataclass
from random import Random

from tests.oracles.referee.fuzz.types import COLLECTIONS, COUNTER, Type, Value, random_type


@dataclass(frozen=True)
class Column:
    name: str
    type: Type
    favourites: tuple[Value, ...]  # Used often, so that statements meet each other's values.


class Table:
    def __init__(self, rng: Random, counters: bool) -> None:
        self._rng = rng
        self.counters = counters
        self._user_types: list[Type] = []
        for number in range(rng.choice([0, 1, 1, 2])):
            fields = tuple(self._type(1, key=True, frozen=True) for _ in range(rng.randint(1, 3)))
            self._user_types.append(Type("user", fields, name=f"u{number}"))
        self.partition = self._columns("p", rng.choice([1, 1, 2]), key=True)
        self.clustering = self._columns("c", rng.choice([0, 1, 1, 2, 2, 3]), key=True)
        self.statics = self._columns("s", rng.choice([0, 1, 2]) if self.clustering else 0, key=False)
        self.regular = self._columns("v", rng.randint(2, 6), key=False)
        self.key = self.partition + self.clustering
        self.cells = self.statics + self.regular
        self.columns = self.key + self.cells
        self.descending = [column for column in self.clustering if rng.random() < 0.35]
        indexable = self.columns if len(self.partition) > 1 else self.columns[1:]
        self.indexed = (
            [] if counters else rng.sample(indexable, min(len(indexable), rng.choice([0, 0, 1, 3])))
        )
        self.sai = bool(self.indexed) and rng.random() < 0.5
        if self.sai:  # Cassandra's would miss the empty values of a descending column.
            self.indexed = [
                column
                for column in self.indexed
                if not (column in self.descending and column.type.kind in ("ascii", "blob", "text"))
            ]

    def definitions(self) -> list[str]:
        return [*map(_create_type, self._user_types), self._create_table(), *self._create_indexes()]

    def _type(self, depth: int, *, key: bool, frozen: bool) -> Type:
        return random_type(self._rng, self._user_types, depth, key=key, frozen=frozen)

    def _columns(self, prefix: str, count: int, key: bool) -> list[Column]:
        types = [
            COUNTER if self.counters and not key else self._type(2, key=key, frozen=key) for _ in range(count)
        ]
        return [
            Column(f"{prefix}{number}", kind, tuple(kind.value(self._rng) for _ in range(4)))
            for number, kind in enumerate(types)
        ]

    def _create_table(self) -> str:
        columns = [f"{c.name} {c.type}{' STATIC' if c in self.statics else ''}" for c in self.columns]
        key = ", ".join([f"({names(self.partition)})", *(column.name for column in self.clustering)])
        order = ", ".join(f"{c.name} {'DESC' if c in self.descending else 'ASC'}" for c in self.clustering)
        options = f" WITH CLUSTERING ORDER BY ({order})" if self.descending else ""
        return f"CREATE TABLE t ({', '.join(columns)}, PRIMARY KEY ({key})){options}"

    def _create_indexes(self) -> list[str]:
        using = " USING 'sai'" if self.sai else ""
        # A storage-attached index on a vector is for vector search.
        targets = [self._target(column) for column in self.indexed if column.type.kind != "vector"]
        return [f"CREATE INDEX ON t ({target}){using}" for target in targets]

    def _target(self, column: Column) -> str:
        if column.type.kind in COLLECTIONS and column.type.frozen:
            return f"FULL({column.name})"
        if column.type.kind == "map":
            return f"{self._rng.choice(['KEYS', 'VALUES', 'ENTRIES'])}({column.name})"
        return column.name


def names(columns: list[Column]) -> str:
    return ", ".join(column.name for column in columns)


def _create_type(kind: Type) -> str:
    return f"CREATE TYPE {kind.name} ({', '.join(f'f{at} {part}' for at, part in enumerate(kind.parts))})"
