"""A table as a list of everything ever written to it, and random statements with the answers they deserve.

It shares no code with ringlab but the token function.
"""

import operator
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import inf

from ringlab.ring.token import join_key, token_of

KEY = ("p1", "p2", "c1", "c2")
COLUMNS = (*KEY, "a", "b")
DOMAINS = {
    "p1": range(-1, 2),
    "p2": range(3),
    "c1": range(-1, 3),
    "c2": range(3),
    "a": range(3),
    "b": range(3),
}
MARKER = "row marker"
AGGREGATES = "count(*), count(a), sum(a), min(b), max(c1), avg(c1)"
OPERATORS = {
    "=": operator.eq,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "IN": lambda value, allowed: value in allowed,
}
INDEXABLE = ("key", "tokens", "all")  # The scopes with no IN, which Cassandra refuses beside an index.
RANGES = ["<", "<=", ">", ">="]


def token(p1, p2):
    return token_of(join_key([part.to_bytes(4, signed=True) for part in (p1, p2)]))


def commas(items):
    return ", ".join(map(str, items))


def where(conditions):
    """A condition is (column, operator, operand)."""
    parts = [f"{name} {op} {f'({commas(value)})' if op == 'IN' else value}" for name, op, value in conditions]
    return f" WHERE {' AND '.join(parts)}" if parts else ""


def matches(row, conditions):
    return all(row[name] is not None and OPERATORS[op](row[name], value) for name, op, value in conditions)


@dataclass
class Query:
    conditions: list = field(default_factory=list)
    filtering: bool = False
    reverse: bool = False
    sorts_across_partitions: bool = False  # Such a query cannot be paged.
    distinct: bool = False
    depth: int | None = None  # How many key columns to group by. With 0, the aggregates of everything.
    partition_limit: int | None = None
    limit: int | None = None


class NaiveTable:
    def __init__(self, descending):
        self.descending = descending  # For c1 and c2.
        self._cells = defaultdict(list)  # By (primary key, column): (timestamp, value, expiry, TTL).
        self._deletions = []  # (timestamp, conditions)

    @property
    def definition(self):
        columns = commas(f"{name} int" for name in COLUMNS)
        return f"({columns}, PRIMARY KEY ((p1, p2), c1, c2)) WITH CLUSTERING ORDER BY ({self._order(False)})"

    def write(self, random, now, plain=False):
        """Applies a random write, and returns it as CQL. Timestamps are few, so that they tie.

        A `plain` write deletes nothing, and never expires.
        """
        key = tuple(random.choice(DOMAINS[name]) for name in KEY)
        on_key = [(name, "=", value) for name, value in zip(KEY, key, strict=True)]
        timestamp = random.randint(1, 8)
        columns = random.sample(["a", "b"], random.randint(1, 2))
        kind = random.choices(
            ["insert", "update", "cell", "row", "range", "partition"], [30, 20, 4, 4, 3, 1]
        )[0]
        if plain and kind != "insert":
            kind = "update"
        if kind in ("row", "range", "partition"):
            conditions = on_key if kind == "row" else on_key[:2] + (_slice(random) if kind == "range" else [])
            self._deletions.append((timestamp, conditions))
            return f"DELETE FROM t USING TIMESTAMP {timestamp}{where(conditions)}"

        ttl = _ttl(timestamp, now) if random.random() < 0.4 and not plain else 0
        null = [] if plain else [None]
        values = {
            name: None if kind == "cell" else random.choice([*DOMAINS[name], *null]) for name in columns
        }
        for name, value in (values | ({MARKER: 0} if kind == "insert" else {})).items():
            self._cells[key, name].append((timestamp, value, now + ttl if ttl else inf, ttl))
        literals = ["null" if value is None else value for value in values.values()]
        using = f"USING TIMESTAMP {timestamp} AND TTL {ttl}"
        if kind == "insert":
            return f"INSERT INTO t ({commas([*KEY, *values])}) VALUES ({commas([*key, *literals])}) {using}"
        if kind == "update":
            return f"UPDATE t {using} SET {commas(map('{} = {}'.format, values, literals))}{where(on_key)}"
        return f"DELETE {commas(values)} FROM t USING TIMESTAMP {timestamp}{where(on_key)}"

    def cql(self, query):
        if query.depth is not None:
            selection = commas([*KEY[: query.depth], AGGREGATES])
        else:
            selection = "DISTINCT p1, p2" if query.distinct else commas(COLUMNS)
        clauses = {
            f" GROUP BY {commas(KEY[: query.depth])}": query.depth,
            f" ORDER BY {self._order(True)}": query.reverse,
            f" PER PARTITION LIMIT {query.partition_limit}": query.partition_limit,
            f" LIMIT {query.limit}": query.limit,
            " ALLOW FILTERING": query.filtering,
        }
        return f"SELECT {selection} FROM t{where(query.conditions)}" + "".join(filter(clauses.get, clauses))

    def answer(self, query, now):
        rows = [row for row in self._rows(now) if matches(row, query.conditions)]
        by_key = {"p1", "p2"} <= {name for name, op, _ in query.conditions if op in ("=", "IN")}
        signs = [-1 if descending != query.reverse else 1 for descending in self.descending]
        rows.sort(key=lambda row: (signs[0] * row["c1"], signs[1] * row["c2"]))
        rows.sort(key=operator.itemgetter("p1", "p2") if by_key else operator.itemgetter("token(p1, p2)"))
        if query.depth is not None:
            results = _aggregate(rows, query.depth)
        elif query.distinct:
            results = list(dict.fromkeys((row["p1"], row["p2"]) for row in rows))
        else:
            results = [tuple(row[name] for name in COLUMNS) for row in rows]
        seen, kept = Counter(), []
        for result in results:
            seen[result[:2]] += 1
            if seen[result[:2]] <= (query.partition_limit or inf):
                kept.append(result)
        if query.sorts_across_partitions:
            kept.sort(key=lambda row: (signs[0] * row[2], signs[1] * row[3]))
        return kept[: query.limit]

    def _order(self, reverse):
        return commas(
            f"{name} {'DESC' if descending != reverse else 'ASC'}"
            for name, descending in zip(KEY[2:], self.descending, strict=True)
        )

    def _rows(self, now):
        for key in {key for key, _ in self._cells}:
            row = dict(zip(KEY, key, strict=True)) | {"token(p1, p2)": token(*key[:2])}
            deleted_at = max((at for at, scope in self._deletions if matches(row, scope)), default=0)
            for name in (MARKER, "a", "b"):
                at, value, expiry, _ = max(self._cells.get((key, name), [(0, None, inf, 0)]), key=_rank)
                row[name] = value if at > deleted_at and now < expiry else None
            if any(row[name] is not None for name in (MARKER, "a", "b")):
                yield row


def _ttl(timestamp, now):
    """Cells that tie expire together, or never in a test's time.

    As in Cassandra, a replica reports an expired cell as a tombstone, which wins ties. So whether it beats a
    cell with a later expiry depends on where the two first meet.
    """
    return 9_000 if timestamp % 2 else max(0, 5 * timestamp - now)


def _rank(cell):
    """The newest wins; then a tombstone, any TTL, the later expiry, the smaller TTL, the greater value."""
    timestamp, value, expiry, ttl = cell
    return timestamp, value is None, expiry < inf, expiry, -ttl, value or 0


def _aggregate(rows, depth):
    groups = {} if depth else {(): []}
    for row in rows:
        groups.setdefault(tuple(row[name] for name in KEY[:depth]), []).append(row)
    results = []
    for key, members in groups.items():
        a, b, c1 = ([row[name] for row in members if row[name] is not None] for name in ("a", "b", "c1"))
        average = int(sum(c1) / len(c1)) if c1 else 0
        results.append(
            (*key, len(members), len(a), sum(a), min(b, default=None), max(c1, default=None), average)
        )
    return sorted(results) if depth == 1 else results  # Groups that span partitions have no token.


def random_query(random, indexed):
    """`indexed` names the columns that have an index."""
    query = Query()
    scope = random.choice(["key", "keys", "part of key", "tokens", "all", "all"])
    if scope in ("key", "keys"):
        operators = ["="] if scope == "key" else ["=", "IN"]
        query.conditions = [_condition(random, name, operators) for name in KEY[:2]]
    elif scope == "part of key":
        query.conditions = [_condition(random, "p1", ["=", "IN"])]
    elif scope == "tokens":
        ends = sorted(token(random.choice(DOMAINS["p1"]), random.choice(DOMAINS["p2"])) for _ in range(2))
        operators = random.choice([">", ">="]), random.choice(["<", "<="])
        bounds = [("token(p1, p2)", op, end) for op, end in zip(operators, ends, strict=True)]
        query.conditions = random.sample(bounds, random.randint(1, 2))

    narrowing = random.choice(["none", "slice", "filter", "index"])
    if narrowing == "slice":
        query.conditions += _slice(random, ["=", "IN"])
        query.filtering = scope not in ("key", "keys")
    elif narrowing == "filter" and (scope in INDEXABLE or not indexed):
        for name in random.sample(["a", "b", "c2"], random.randint(1, 3)):
            query.conditions.append(_condition(random, name, ["=", "=", "=", *RANGES]))
        query.filtering = True
    elif narrowing == "index" and indexed and scope in INDEXABLE:
        query.conditions.append(_condition(random, random.choice(indexed), ["="]))

    query.depth = random.choice([None, None, None, None, 0, 1, 2, 3, 4])
    query.filtering |= scope == "part of key" and query.depth is not None
    query.distinct = query.depth is None and narrowing == "none" and random.random() < 0.4
    orderable = scope == "key" or (scope == "keys" and query.depth is None and not query.distinct)
    query.reverse = orderable and (narrowing in ("none", "slice") or not indexed) and random.random() < 0.5
    query.sorts_across_partitions = query.reverse and scope == "keys"
    if query.depth not in (0, 1) and not query.distinct:
        query.partition_limit = random.choice([None, None, 1, 2, 3])
    query.limit = random.choice([None, None, 1, 2, 5, 11])
    return query


def _condition(random, name, operators):
    op = random.choice(operators)
    return name, op, random.sample(DOMAINS[name], 2) if op == "IN" else random.choice(DOMAINS[name])


def _slice(random, equalities=("=",)):
    prefix = [_condition(random, "c1", equalities)] if random.random() < 0.5 else []
    last = "c2" if prefix else "c1"
    bounds = [_condition(random, last, [">", ">="]), _condition(random, last, ["<", "<="])]
    return prefix + random.sample(bounds, random.randint(0 if prefix else 1, 2))
