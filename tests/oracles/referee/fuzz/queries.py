"""SELECT."""

from tests.oracles.referee.fuzz.draft import RANGES, Draft, clause
from tests.oracles.referee.fuzz.schema import Column, names
from tests.oracles.referee.fuzz.types import COLLECTIONS, NUMBERS, Type

CAST_TARGETS = ("tinyint", "int", "bigint", "varint", "float", "double", "decimal", "text")


class Querier:
    """Writes a query. `timed` says that every write so far chose its own timestamp."""

    def __init__(self, draft: Draft, timed: bool) -> None:
        self._draft = draft
        self._rng = draft.rng
        self._table = draft.table
        self._timed = timed

    def select(self) -> str:
        draft, table = self._draft, self._table
        keyed = draft.chance(0.75)
        relations = draft.equalities(table.partition, several=0.25) if keyed else self._token_range()
        if draft.chance(0.06):
            selection = names(table.partition + table.statics[: self._rng.randint(0, 2)])
            return self._paged(
                f"SELECT DISTINCT {selection} FROM t{clause('WHERE', relations)}{self._limit('LIMIT')}"
            )
        sliced = draft.chance(0.6 if keyed else 0.1)
        filters = self._filters(
            table.cells + ([] if sliced else table.clustering) + ([] if relations else table.partition)
        )
        # Cassandra's index on a static column misses rows if paged or with a clustering restriction.
        fragile = tuple(c.name for c in table.indexed if c in table.statics and not table.sai)
        if alone := [each for each in filters if each.startswith(fragile)]:
            sliced, filters = False, alone
        relations += (draft.clustering_slice() if sliced else []) + filters
        aggregated, grouped = draft.chance(0.15), draft.chance(0.12)
        text = f"SELECT {self._selection(aggregated)} FROM t{clause('WHERE', relations)}"
        if grouped:
            text += f" GROUP BY {names(table.key[: self._rng.randint(len(table.partition), len(table.key))])}"
        if table.clustering and (keyed or draft.slips()) and draft.chance(0.3):
            text += self._order()
        text += self._limit("PER PARTITION LIMIT") if grouped or not aggregated else ""
        text += self._limit("LIMIT")
        if (filters or (sliced and not keyed)) and draft.chance(0.6 if table.indexed else 0.95):
            text += " ALLOW FILTERING"
        return text if alone else self._paged(text)

    def _paged(self, text: str) -> str:
        if self._draft.chance(0.3):
            # Every page is a request, so a scan of the whole table gets larger ones.
            sizes = [1, 2, 3, 5] if " WHERE " in text or "LIMIT" in text else [3, 8, 13]
            self._draft.directives.append(f"page {self._rng.choice(sizes)}")
        return text

    def _limit(self, keyword: str) -> str:
        if self._draft.chance(0.8):
            return ""
        return f" {keyword} {0 if self._draft.slips() else self._rng.choice([1, 2, 3, 7])}"

    def _order(self) -> str:
        backwards = self._draft.chance(0.7)
        columns = self._table.clustering[: self._rng.randint(1, len(self._table.clustering))]
        descending = [(c in self._table.descending) ^ backwards ^ self._draft.slips() for c in columns]
        orders = [
            f"{c.name} {'DESC' if down else 'ASC'}" for c, down in zip(columns, descending, strict=True)
        ]
        return clause("ORDER BY", orders, ", ")

    def _token_range(self) -> list[str]:
        if self._draft.chance(0.8):
            return []
        key = self._table.partition
        bound = f"token({', '.join(map(self._draft.term_for, key))})"
        if self._draft.chance(0.5):
            bound = str(self._rng.randrange(-(2**63), 2**63))
        return [f"token({names(key)}) {self._rng.choice(RANGES)} {bound}"]

    def _filters(self, columns: list[Column]) -> list[str]:
        if self._table.sai:  # Beside such an index, Cassandra ignores a filter on a vector.
            columns = [column for column in columns if not _has_vector(column.type)]
        indexed = [column for column in self._table.indexed if column in columns]
        if not columns or self._draft.chance(0.4 if indexed else 0.7):
            return []
        chosen = self._draft.some(indexed if indexed and self._draft.chance(0.7) else columns, 2)
        return [self._filter(column) for column in chosen]

    def _filter(self, column: Column) -> str:
        draft, kind = self._draft, column.type
        missed = kind.frozen and self._table.sai  # By Cassandra: see docs/differences.md.
        if kind.kind == "map" and not missed and draft.chance(0.6):
            key = draft.term_of(kind.parts[0])
            entry = f"{column.name}[{key}] = {draft.term_of(kind.parts[1])}"
            return self._rng.choice([entry, f"{column.name} CONTAINS KEY {key}"])
        if kind.kind in COLLECTIONS and not missed and draft.chance(0.4 if kind.frozen else 0.97):
            return f"{column.name} CONTAINS {draft.term_of(kind.parts[-1])}"
        if draft.chance(0.1):
            return draft.one_of(column)
        return draft.compare(column, self._rng.choice(["=", "=", "=", "=", *RANGES]))

    def _selection(self, aggregated: bool) -> str:
        as_json = self._draft.chance(0.1)
        prefix = "JSON " if as_json else ""
        if not aggregated and self._draft.chance(0.4):
            return prefix + "*"
        columns = self._draft.some(self._table.columns, 4)
        selectors = [self._aggregate(c) if aggregated else self._selector(c) for c in columns]
        timed = self._draft.column(self._table.cells)
        if not (as_json or aggregated or timed.type.multi_cell) and self._draft.chance(0.1):
            self._draft.directives.append("round left")
            selectors.append(f"ttl({timed.name}) AS left")
        return prefix + ", ".join(selectors)

    def _aggregate(self, column: Column) -> str:
        functions = ["count", "min", "max"]
        if column.type.kind in NUMBERS or self._draft.slips():
            functions += ["sum", "avg"] * 2
        return self._rng.choice(["count(*)", column.name, *(f"{each}({column.name})" for each in functions)])

    def _selector(self, column: Column) -> str:
        if self._draft.slips():
            return "nothing"
        if self._draft.chance(0.4):
            return column.name
        expression = self._rng.choice(self._expressions(column))
        aliased = self._draft.chance(0.1) or "{f0" in expression  # Cassandra names fields in hash order.
        return f"{expression} AS {column.name}_alias" if aliased else expression

    def _expressions(self, column: Column) -> list[str]:
        rng, name = self._rng, column.name
        kind = self._draft.column([column]).type
        found = [f"toJson({name})", f"token({names(self._table.partition)})"]
        if self._timed and column in self._table.cells:
            found += [f"writetime({name})", f"maxwritetime({name})"]
        if not kind.parts:
            found += [f"{kind.kind}_as_blob({name})", f"CAST({name} AS text)"]
        if kind.kind in NUMBERS:
            others = [other.name for other in self._table.columns if other.type.kind in NUMBERS]
            found += [f"{name} {rng.choice('+-*/%')} {rng.choice([*others, '2', '1.5'])}" for _ in range(3)]
            found += [
                f"CAST({name} AS {rng.choice(CAST_TARGETS)})",
                f"{rng.choice(['abs', 'round'])}({name})",
            ]
        if kind.kind in ("timestamp", "date", "timeuuid"):
            found.append(f"{rng.choice(['to_date', 'to_timestamp', 'to_unix_timestamp'])}({name})")
        if kind.kind in ("timestamp", "date"):
            found.append(f"{name} {rng.choice('+-')} {rng.choice(['1mo', '2d', '1y1d'])}")
        if kind.kind in COLLECTIONS:
            found.append(f"collection_count({name})")
        if kind.kind in ("list", "set"):
            functions = ["min", "max", "sum", "avg"] if kind.parts[0].kind in NUMBERS else ["min", "max"]
            found.append(f"collection_{rng.choice(functions)}({name})")
        if kind.kind in ("set", "map") and column not in self._table.descending:  # Which may be unsorted.
            low, high = (self._draft.term_of(kind.parts[0]) for _ in range(2))
            found += [f"{name}[{inside}]" for inside in (low, f"{low} ..", f".. {high}", f"{low} .. {high}")]
        if kind.kind == "map":
            found += [f"map_keys({name})", f"map_values({name})"]
        if kind.kind == "user":
            found += [f"{name}.f{at}" for at in range(len(kind.parts))]
        return found


def _has_vector(type: Type) -> bool:
    """Whether it is a vector, or a collection of vectors."""
    elements = type.parts if type.kind in COLLECTIONS else ()
    return any(each.kind == "vector" for each in (type, *elements))
