"""CQL's types: how each is spelled, checked, ordered and converted.

Values are sent and stored as their wire bytes. Where Cassandra gives each type a comparator, ringlab gives it
a *sort key*: bytes that order as the comparator would, so storage compares bytes and needs no schema.
Most types allow an *empty* value of no bytes, which is not null and sorts first.

Unlike Cassandra, parsing does not depend on the machine: a timestamp without a zone is in UTC, the timestamp
`'now'` is refused, and an inet is never looked up as a host name.

`base` defines the interface, `CqlType`. The scalars are in `numbers`, `strings`, `temporal`, `duration` and
`identifiers`. Types made of other types start from `composite`, and are in `collections`, `records` and
`vector`. The other modules are helpers.
"""

from ringlab.model.types.base import CqlType, Scalar
from ringlab.model.types.collections import Collection, ListOf, MapOf, SetOf
from ringlab.model.types.composite import Composite
from ringlab.model.types.duration import DURATION, CqlDuration
from ringlab.model.types.identifiers import INET, TIMEUUID, UUID
from ringlab.model.types.numbers import (
    BIGINT,
    BOOLEAN,
    COUNTER,
    DECIMAL,
    DOUBLE,
    FLOAT,
    INT,
    SMALLINT,
    TINYINT,
    VARINT,
)
from ringlab.model.types.records import TupleOf, UserType
from ringlab.model.types.strings import ASCII, BLOB, TEXT
from ringlab.model.types.temporal import DATE, TIME, TIMESTAMP
from ringlab.model.types.vector import VectorOf

__all__ = [
    "ASCII",
    "BIGINT",
    "BLOB",
    "BOOLEAN",
    "COUNTER",
    "DATE",
    "DECIMAL",
    "DOUBLE",
    "DURATION",
    "FLOAT",
    "INET",
    "INT",
    "SCALARS",
    "SMALLINT",
    "TEXT",
    "TIME",
    "TIMESTAMP",
    "TIMEUUID",
    "TINYINT",
    "UUID",
    "VARINT",
    "Collection",
    "Composite",
    "CqlDuration",
    "CqlType",
    "ListOf",
    "MapOf",
    "Scalar",
    "SetOf",
    "TupleOf",
    "UserType",
    "VectorOf",
]  # fmt: skip

SCALARS: dict[str, Scalar] = {
    scalar.name: scalar
    for scalar in (
        ASCII, BIGINT, BLOB, BOOLEAN, COUNTER, DATE, DECIMAL, DOUBLE, DURATION, FLOAT, INET, INT,
        SMALLINT, TEXT, TIME, TIMESTAMP, TIMEUUID, TINYINT, UUID, VARINT,
    )
} | {"varchar": TEXT}  # fmt: skip
