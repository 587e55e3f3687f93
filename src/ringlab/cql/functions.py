"""Cassandra's native functions, and the choice among those that share a name."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from functools import cache, partial
from typing import Final

from msgspec import Struct

from ringlab.cql.keys import partition_key
from ringlab.cql.plans import Binding
from ringlab.cql.syntax import Call
from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.schema import Table
from ringlab.model.types import (
    BIGINT,
    BLOB,
    DATE,
    DECIMAL,
    DOUBLE,
    FLOAT,
    INT,
    SCALARS,
    SMALLINT,
    TIME,
    TIMESTAMP,
    TIMEUUID,
    TINYINT,
    UUID,
    VARINT,
    CqlType,
)
from ringlab.ring.token import token_of

_DAY_MS: Final = 86_400_000
_EPOCH_DAY: Final = 1 << 31  # A date is an unsigned count of days, with 1970 in the middle.
_EPOCH_TICKS: Final = 0x01B21DD213814000  # A timeuuid counts 100 ns ticks from 1582.
_TICKS_PER_MS: Final = 10_000

_MISSING: Final = frozenset(
    """abs exp log log10 round floor tojson to_json fromjson from_json map_keys map_values collection_count
    collection_min collection_max collection_sum collection_avg mask_null mask_default mask_replace mask_inner
    mask_outer mask_hash similarity_cosine similarity_euclidean similarity_dot_product counterasblob
    counter_as_blob blobascounter blob_as_counter""".split()  # noqa: SIM905
)

# Types whose bytes are also good values of another type.
_STAND_INS: Final = {
    "text": ("ascii",),
    "uuid": ("timeuuid",),
    "bigint": ("timestamp",),
    "timestamp": ("bigint",),
    "time": ("bigint",),
    "date": ("int",),
    "varint": ("int", "bigint", "timestamp"),
}


class Fit(IntEnum):
    """How well a value suits the place it is put in."""

    NONE = 0
    WEAK = 1
    EXACT = 2


def fit(given: CqlType, wanted: CqlType) -> Fit:
    if given == wanted:
        return Fit.EXACT
    return Fit.WEAK if wanted is BLOB or given.name in _STAND_INS.get(wanted.name, ()) else Fit.NONE


class Function(Struct, frozen=True):
    name: str
    parameters: tuple[CqlType, ...]
    result: CqlType
    body: Callable[..., bytes | None] | None = (
        None  # Takes the binding, then the arguments. None: an aggregate.
    )

    def __call__(self, binding: Binding, arguments: Sequence[bytes | None]) -> bytes | None:
        assert self.body
        return None if None in arguments else self.body(binding, *arguments)

    def __str__(self) -> str:
        parameters = ", ".join(parameter.name for parameter in self.parameters)
        return f"system.{self.name} : ({parameters}) -> {self.result.name}"


def overloads(call: Call, table: Table, argument_types: Sequence[CqlType | None]) -> list[Function]:
    """Every function that goes by this name. Some take their signature from the table or the argument."""
    if call.keyspace not in (None, "system"):
        return []
    if call.name in _MISSING:
        raise Unsupported(f"the function {call.name}")
    if call.name == "token":
        return [Function("token", tuple(column.type for column in table.partition_key), BIGINT, _token)]
    if call.name not in ("min", "max"):
        return _catalogue().get(call.name, [])
    if len(argument_types) != 1:
        raise InvalidRequest(f"Invalid number of arguments for function system.{call.name}(any)")
    if argument_types[0] is None:
        raise InvalidRequest(
            f"Cannot infer type of argument {call.arguments[0]} in call to function system.{call.name}(any): "
            "use type casts to disambiguate"
        )
    return [Function(call.name, (argument_types[0],), argument_types[0])]


@cache
def _catalogue() -> dict[str, list[Function]]:
    catalogue: dict[str, list[Function]] = {}

    def add(
        name: str, parameters: tuple[CqlType, ...], result: CqlType, body: Callable[..., bytes | None] | None
    ) -> None:
        for spelling in _spellings(name):
            catalogue.setdefault(spelling, []).append(Function(spelling, parameters, result, body))

    add("count", (BLOB,), BIGINT, None)
    catalogue["count_rows"] = [Function("count_rows", (), BIGINT)]
    for number in INT, FLOAT, DECIMAL, TINYINT, SMALLINT, BIGINT, DOUBLE, VARINT:
        add("sum", (number,), number, None)
        add("avg", (number,), number, None)

    add("uuid", (), UUID, _random_uuid)
    add("now", (), TIMEUUID, _now)
    add("current_timeuuid", (), TIMEUUID, _now)
    add("current_timestamp", (), TIMESTAMP, lambda binding: _long(binding.next_micros() // 1000))
    add("current_date", (), DATE, lambda binding: _date(binding.next_micros() // 1000))
    add("current_time", (), TIME, lambda binding: _long(binding.next_micros() // 1000 % _DAY_MS * 10**6))
    for name, sources, result, from_millis in (
        ("min_timeuuid", [TIMESTAMP], TIMEUUID, _min_timeuuid),
        ("max_timeuuid", [TIMESTAMP], TIMEUUID, _max_timeuuid),
        ("to_date", [TIMEUUID, TIMESTAMP], DATE, _date),
        ("to_timestamp", [TIMEUUID, DATE], TIMESTAMP, _long),
        ("to_unix_timestamp", [TIMEUUID, TIMESTAMP, DATE], BIGINT, _long),
    ):
        for source in sources:
            add(name, (source,), result, partial(_convert_time, source, from_millis))

    for name, scalar in SCALARS.items():
        if scalar is not BLOB:
            add(f"{name}_as_blob", (scalar,), BLOB, lambda _, value: value)
            for spelling in _spellings(f"blob_as_{name}"):
                catalogue[spelling] = [
                    Function(spelling, (BLOB,), scalar, partial(_from_blob, spelling, scalar))
                ]
    return catalogue


def _spellings(name: str) -> list[str]:
    """Cassandra 5.0 put underscores in its functions' names, and kept the old names too."""
    return [name, name.replace("_", "")] if "_" in name else [name]


def _token(_: Binding, *components: bytes) -> bytes:
    return _long(token_of(partition_key(components)))


def _from_blob(function: str, type: CqlType, _: Binding, value: bytes) -> bytes:
    try:
        type.validate(value)
    except InvalidRequest:
        raise InvalidRequest(
            f"In call to function system.{function}, value 0x{value.hex()} "
            f"is not a valid binary representation for type {type.name}"
        ) from None
    return value


def _random_uuid(binding: Binding) -> bytes:
    high = binding.random.getrandbits(64) & ~0xF000 | 0x4000
    return high.to_bytes(8) + _random_low_half(binding)


def _now(binding: Binding) -> bytes:
    return _timeuuid(binding.next_micros() * 10, _random_low_half(binding))


def _random_low_half(binding: Binding) -> bytes:
    """Its first two bits mark the variant of UUID."""
    return (1 << 63 | binding.random.getrandbits(62)).to_bytes(8)


def _convert_time(
    source: CqlType, from_millis: Callable[[int], bytes], _: Binding, value: bytes
) -> bytes | None:
    if not value:
        return None
    if source is TIMESTAMP:
        return from_millis(int.from_bytes(value, signed=True))
    if source is DATE:
        return from_millis((int.from_bytes(value) - _EPOCH_DAY) * _DAY_MS)
    ticks = int.from_bytes(value[6:8] + value[4:6] + value[:4]) % (1 << 60)
    return from_millis(_divide(ticks - _EPOCH_TICKS, _TICKS_PER_MS))


def _divide(number: int, unit: int) -> int:
    """As Java does, toward zero."""
    return abs(number) // unit * (-1 if number < 0 else 1)


def _long(number: int) -> bytes:
    return number.to_bytes(8, signed=True)


def _date(millis: int) -> bytes:
    return ((_divide(millis, _DAY_MS) + _EPOCH_DAY) % (1 << 32)).to_bytes(4)


# Timeuuids of one instant are ordered by their low halves, as signed bytes.
def _min_timeuuid(millis: int) -> bytes:
    return _timeuuid(millis * _TICKS_PER_MS, b"\x80" * 8)


def _max_timeuuid(millis: int) -> bytes:
    return _timeuuid((millis + 1) * _TICKS_PER_MS - 1, b"\x7f" * 8)


def _timeuuid(unix_ticks: int, low_half: bytes) -> bytes:
    time = ((unix_ticks + _EPOCH_TICKS) % (1 << 60) | 1 << 60).to_bytes(8)
    return time[4:] + time[2:4] + time[:2] + low_half
