"""The types that a column can have. Each makes a value from the number of a write, so values tell apart."""

import datetime
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from uuid import UUID

from ringlab.model.types import CqlDuration
from tests.swarm.features import option

MARKER = "swarmed"  # In every partition key and text, so that what is left of them can be found.

_START = datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC)


@dataclass(frozen=True)
class Type:
    cql: str
    value: Callable[[int], object] | None = None  # Of a collection that is not frozen: one element's.
    shape: str = "single"  # Otherwise it has elements: "set", "list", "map", "fields" or "counter".
    ordered: bool = False  # Its first values ascend, so it can be a clustering column.


def text(number):
    return f"{MARKER}{number:04}"


_TYPES = (
    Type("int", int, ordered=True),
    Type("text", text, ordered=True),
    Type("ascii", text, ordered=True),
    Type("blob", lambda n: text(n).encode() * (1 + n % 4 * 40), ordered=True),
    Type("bigint", lambda n: n << 33, ordered=True),
    Type("smallint", lambda n: n - 2, ordered=True),
    Type("tinyint", lambda n: n % 128, ordered=True),
    Type("varint", lambda n: (n - 1) * 10**20, ordered=True),
    Type("decimal", lambda n: Decimal(n) + Decimal("0.25"), ordered=True),
    Type("float", lambda n: n + 0.5, ordered=True),
    Type("double", lambda n: n - 1.125, ordered=True),
    Type("boolean", lambda n: n % 2 == 0),
    Type("uuid", lambda n: UUID(int=n, version=4), ordered=True),
    Type("timeuuid", lambda n: UUID(int=n << 96, version=1), ordered=True),
    Type("inet", lambda n: f"10.0.{n // 256}.{n % 256}", ordered=True),
    Type("timestamp", lambda n: _START + datetime.timedelta(seconds=n), ordered=True),
    Type("date", lambda n: _START.date() + datetime.timedelta(days=n), ordered=True),
    Type("time", lambda n: datetime.time(microsecond=n), ordered=True),
    Type("duration", lambda n: CqlDuration(1, n, 0)),
    Type("vector<float, 2>", lambda n: [n + 1.0, 0.5]),
    Type("frozen<tuple<int, text>>", lambda n: (n, text(n)), ordered=True),
    Type("frozen<list<int>>", lambda n: [n, 1], ordered=True),
    Type("frozen<set<text>>", lambda n: {text(n)}),
    Type("frozen<map<int, text>>", lambda n: {n: text(n)}),
    Type("set<int>", lambda n: True, "set"),
    Type("list<int>", lambda n: True, "list"),
    Type("map<int, text>", text, "map"),
)
TYPES = {option(each.cql): each for each in _TYPES}
COUNTER = Type("counter", lambda n: True, "counter")
USER_TYPE = Type(option("user type"), shape="fields")
FROZEN_USER_TYPE = Type(option("frozen user type"))

# The fields that a user type can have. Two of them differ only in name, so that a swap would show.
FIELDS = {
    "x": Type("int", lambda n: 10 * n + 1),
    "y": TYPES["text"],
    "age": Type("int", lambda n: 10 * n + 2),
    "salary": Type("int", lambda n: 10 * n + 3),
    "weight": TYPES["float"],
}


def stem(name):
    """A name without what a rename or a conflict has added to it."""
    return name.partition("_")[0]


def elements_of(kind, value):
    """A column's value as the model keeps it: by element, or under None if it has no elements."""
    if hasattr(value, "_fields") and kind in (USER_TYPE, FROZEN_USER_TYPE):
        value = {stem(name): each for name, each in value._asdict().items() if each is not None}
    if value is None:
        return {}
    if kind.shape in ("set", "list"):
        return {each: list(value).count(each) == 1 or "repeated" for each in value}
    if kind.shape == "counter":
        # Each increment is another power of four, so a digit says how often it was applied.
        digits = {place: value >> 2 * place & 3 for place in range(32)}
        return {place: digit == 1 or "repeated" for place, digit in digits.items() if digit}
    return {None: value} if kind.shape == "single" else dict(value)
