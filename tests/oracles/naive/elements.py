"""A second naive table: static columns, collections and a user-defined type, with random statements."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from math import inf

from ringlab.ring.token import token_of
from tests.oracles.naive.rows import OPERATORS, commas

TYPE = "CREATE TYPE pair (x int, y int)"
TABLE = (
    "(p int, c int, s int static, ss set<int> static, v int, t text, tags set<int>, m map<int, int>,"
    " f frozen<list<int>>, u pair, PRIMARY KEY (p, c))"
)
LEGACY = [
    f"CREATE INDEX ON t ({on})" for on in ("s", "ss", "tags", "keys(m)", "values(m)", "entries(m)", "c")
]
ATTACHED = [f"{each} USING 'sai'" for each in [*LEGACY, "CREATE INDEX ON t (v)"]]
ATTACHED.append("CREATE INDEX ON t (t) USING 'sai' WITH OPTIONS = {'case_sensitive': 'false'}")
STATIC = ("s", "ss")
REGULAR = ("v", "t", "tags", "m", "f", "u")
PARTITIONS, ROWS, VALUES = range(9), range(4), range(3)
MARKER = "row marker"


@dataclass
class Query:
    conditions: list  # Each is (column, CQL, a test of its value).
    shape: str  # rows, distinct, total, by partition or by row.
    reverse: bool
    partition_limit: int | None
    limit: int | None

    @property
    def may_miss_rows(self):
        """Each replica applies the whole filter, so until a repair a row may match on none of them."""
        on_cells = [name for name, _, _ in self.conditions if name not in ("p", "c")]
        reads_several = len(on_cells) > 1 or (on_cells and on_cells[0] in STATIC and len(self.conditions) > 1)
        return self.shape in ("rows", "distinct") and bool(reads_several)

    @property
    def cql(self):
        selection, grouping = {
            "rows": ("p, c, s, ss, v, t, tags, m, f, u.x, u.y", ""),
            "distinct": ("DISTINCT p, s, ss", ""),
            "total": ("count(*), count(s), count(v)", ""),
            "by partition": ("p, count(*), count(s), count(v)", " GROUP BY p"),
            "by row": ("p, c, count(*), count(s), count(v)", " GROUP BY p, c"),
        }[self.shape]
        clauses = {
            f" WHERE {' AND '.join(text for _, text, _ in self.conditions)}": self.conditions,
            grouping: True,
            " ORDER BY c DESC": self.reverse,
            f" PER PARTITION LIMIT {self.partition_limit}": self.partition_limit,
            f" LIMIT {self.limit}": self.limit,
        }
        return f"SELECT {selection} FROM t{''.join(filter(clauses.get, clauses))} ALLOW FILTERING"


class NaiveTable:
    def __init__(self, ignores_case):
        self._ignores_case = ignores_case
        self._cells = defaultdict(list)  # By (p, c, column, element): (timestamp, is a tombstone, value).
        self._deleted = defaultdict(int)  # By any prefix of that. A static cell has None for c.
        self._timestamp = 10

    def write(self, random):
        """Applies a random write, and returns it as CQL. Some are late, and some tie."""
        self._timestamp += random.random() < 0.5
        at = self._timestamp - random.randrange(8)
        p, c = random.choice(PARTITIONS), random.choice(ROWS)
        kind = random.choices(["partition", "rows", "insert", "static", "regular"], [2, 12, 3, 25, 60])[0]
        if kind == "partition":
            self._delete((p,), at)
            return f"DELETE FROM t USING TIMESTAMP {at} WHERE p = {p}"
        if kind == "rows":
            operator = random.choice(["=", "<=", ">="])
            for each in ROWS:
                if OPERATORS[operator](each, c):
                    self._delete((p, each), at)
            return f"DELETE FROM t USING TIMESTAMP {at} WHERE p = {p} AND c {operator} {c}"
        if kind == "insert":
            self._put((p, c, MARKER, None), at, 0)
            return f"INSERT INTO t (p, c) VALUES ({p}, {c}) USING TIMESTAMP {at}"
        if kind == "static" or p > 6:
            change = self._change(random, (p, None, random.choice(STATIC)), at)
            return f"UPDATE t USING TIMESTAMP {at} SET {change} WHERE p = {p}"
        changes = [self._change(random, (p, c, name), at) for name in random.sample(REGULAR, 2)]
        return f"UPDATE t USING TIMESTAMP {at} SET {commas(changes)} WHERE p = {p} AND c = {c}"

    def _change(self, random, column, at):
        name, key, value = column[2], random.choice(VALUES), random.choice([*VALUES, None])
        literal = "null" if value is None else value
        if name == "t" and value is not None:
            value = "aAb"[value]
            literal = repr(value)
        elif name == "f" and value is not None:
            value = literal = [key, value]
        if name in ("s", "v", "t", "f"):
            self._put((*column, None), at, value)
            return f"{name} = {literal}"
        if name == "u":
            key = random.choice("xy")
        elif name != "m" and value is not None:
            value = key
        self._put((*column, key), at, value)
        if value is not None and random.random() < 0.3:
            self._delete(column, at - 1)
            return f"{name} = {{{key}: {value}}}" if name in ("m", "u") else f"{name} = {{{key}}}"
        if name in ("m", "u"):
            return f"m[{key}] = {literal}" if name == "m" else f"u.{key} = {literal}"
        return f"{name} = {name} {'-' if value is None else '+'} {{{key}}}"

    def _put(self, cell, at, value):
        self._cells[cell].append((at, True, ()) if value is None else (at, False, value))

    def _delete(self, prefix, at):
        self._deleted[prefix] = max(self._deleted[prefix], at)

    def _value(self, *cell):
        at, is_tombstone, value = max(self._cells.get(cell, [(0, True, None)]))
        deleted_at = max(self._deleted[cell[:length]] for length in (1, 2, 3))
        return None if is_tombstone or at <= deleted_at else value

    def _columns(self, p, c, names):
        found = {}
        for name in names:
            keys = {"ss": VALUES, "tags": VALUES, "m": VALUES, "u": "xy"}.get(name, [None])
            live = {key: value for key in keys if (value := self._value(p, c, name, key)) is not None}
            found[name] = live.get(None) if keys == [None] else (live if name in "mu" else set(live)) or None
        return found

    def _rows(self, query):
        on_rows = any(name not in ("p", *STATIC) for name, _, _ in query.conditions)
        for p in sorted(PARTITIONS, key=lambda p: token_of(p.to_bytes(4))):
            static = self._columns(p, None, STATIC)
            rows = [(c, self._columns(p, c, (MARKER, *REGULAR))) for c in sorted(ROWS, reverse=query.reverse)]
            rows = [(c, row) for c, row in rows if any(value is not None for value in row.values())]
            if not rows and not on_rows and any(value is not None for value in static.values()):
                rows = [(None, dict.fromkeys(REGULAR))]
            for c, regular in rows:
                row = {"p": p, "c": c, **static, **regular}
                if all(row[name] is not None and test(row[name]) for name, _, test in query.conditions):
                    yield row

    def answer(self, query):
        rows = list(self._rows(query))
        if query.shape == "rows":
            names = ("p", "c", *STATIC, *REGULAR[:-1])
            results = [(*map(row.get, names), *map((row["u"] or {}).get, "xy")) for row in rows]
        elif query.shape == "distinct":
            results = list({row["p"]: (row["p"], row["s"], row["ss"]) for row in rows}.values())
        else:
            depth = ["total", "by partition", "by row"].index(query.shape)
            groups = {} if depth else {(): []}
            for row in rows:
                groups.setdefault((row["p"], row["c"])[:depth], []).append(row)
            results = [
                (*key, len(members), *(sum(row[name] is not None for row in members) for name in "sv"))
                for key, members in groups.items()
            ]
        seen, kept = Counter(), []
        for result in results:
            seen[result[0]] += 1
            if seen[result[0]] <= (query.partition_limit or inf):
                kept.append(result)
        return kept[: query.limit]

    def random_query(self, random, indexed):
        shape = random.choice(["rows", "rows", "rows", "distinct", "total", "by partition", "by row"])
        names = STATIC if shape == "distinct" else ("c", *STATIC, *STATIC, "v", "t", "tags", "m", "f")
        conditions = []
        for name in dict.fromkeys(random.choices(names, k=random.choice([0, 1, 1, 2]))):
            repeats = random.choice([1, 1, 2]) if name in ("ss", "tags", "m") else 1
            conditions += [self._condition(random, name) for _ in range(repeats)]
        by_key = random.random() < 0.3
        reverse = by_key and shape == "rows" and not (indexed and conditions) and random.random() < 0.5
        if by_key:
            p = random.choice(PARTITIONS)
            conditions.append(("p", f"p = {p}", p.__eq__))
        partition_limit = random.choice([None, None, 1, 2]) if shape in ("rows", "by row") else None
        return Query(conditions, shape, reverse, partition_limit, random.choice([None, None, 1, 2, 5]))

    def _condition(self, random, name):
        key, value = random.choices(VALUES, k=2)
        if name == "t":
            fold, text = str.lower if self._ignores_case else str, "aAb"[value]
            return name, f"t = '{text}'", lambda held: fold(held) == fold(text)
        if name in ("c", "s", "v"):
            operator = random.choice(["=", "=", "<", "<=", ">", ">="])
            return name, f"{name} {operator} {value}", lambda held: OPERATORS[operator](held, value)
        if name != "m":
            return name, f"{name} CONTAINS {value}", lambda held: value in held
        choices = {
            f"m CONTAINS {value}": lambda held: value in held.values(),
            f"m CONTAINS KEY {key}": lambda held: key in held,
            f"m[{key}] = {value}": lambda held: held.get(key) == value,
        }
        return name, *random.choice(list(choices.items()))
