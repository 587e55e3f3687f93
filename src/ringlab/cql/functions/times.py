"""Functions of the clock and the calendar, and those that make UUIDs."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from typing import Final

from ringlab.cql.functions.calendar import add_months, month_of
from ringlab.cql.functions.numbers import quotient, write
from ringlab.cql.functions.signature import Body, Function, of_values, spellings
from ringlab.cql.plans import Binding
from ringlab.model.errors import InvalidRequest
from ringlab.model.types import BIGINT, DATE, DURATION, TIME, TIMESTAMP, TIMEUUID, UUID, CqlDuration, CqlType

_DAY_MS: Final = 86_400_000
_NANOS_PER_MS: Final = 1_000_000
_EPOCH_DAY: Final = 1 << 31  # A date is an unsigned count of days, with 1970 in the middle.
_EPOCH_TICKS: Final = 0x01B21DD213814000  # A timeuuid counts 100 ns ticks from 1582.
_TICKS_PER_MS: Final = 10_000
_STEPS_TO_SHORTEST_MONTH: Final = 48


def functions() -> Iterator[Function]:
    def named(name: str, parameters: tuple[CqlType, ...], result: CqlType, body: Body) -> list[Function]:
        monotonic = name.startswith(("to_", "floor"))
        return [Function(each, parameters, result, body, monotonic=monotonic) for each in spellings(name)]

    yield from named("uuid", (), UUID, _random_uuid)
    yield from named("now", (), TIMEUUID, _now)
    yield from named("current_timeuuid", (), TIMEUUID, _now)
    for type in TIMESTAMP, DATE, TIME:
        yield from named(f"current_{type.name}", (), type, partial(_current, type))
    yield from named("min_timeuuid", (TIMESTAMP,), TIMEUUID, of_values(min_timeuuid))
    yield from named("max_timeuuid", (TIMESTAMP,), TIMEUUID, of_values(_max_timeuuid))
    for name, sources, result in (
        ("to_date", [TIMEUUID, TIMESTAMP], DATE),
        ("to_timestamp", [TIMEUUID, DATE], TIMESTAMP),
        ("to_unix_timestamp", [TIMEUUID, TIMESTAMP, DATE], BIGINT),
    ):
        for source in sources:
            yield from named(name, (source,), result, of_values(partial(convert, source, result)))
    for source, result in (TIMESTAMP, TIMESTAMP), (TIMEUUID, TIMESTAMP), (DATE, DATE):
        for parameters in (source, DURATION), (source, DURATION, result):
            yield from named("floor", parameters, result, of_values(partial(_floor, source, result)))
    yield from named("floor", (TIME, DURATION), TIME, of_values(_floor_time))


def convert(source: CqlType, target: CqlType, data: bytes) -> bytes:
    return _from_millis(target, _millis(source, data))


def shift(type: CqlType, backward: bool, data: bytes, by: bytes) -> bytes:
    duration = _duration(by)
    if duration.nanoseconds if type is DATE else duration.nanoseconds % _NANOS_PER_MS:
        precision = "day" if type is DATE else "millisecond"
        raise InvalidRequest(f"The duration must have a {precision} precision. Was: {DURATION.to_text(by)}")
    months, days, nanoseconds = (-part for part in duration) if backward else duration
    clock = quotient(nanoseconds, _NANOS_PER_MS)
    if months:
        clock = (clock + 2**31) % 2**32 - 2**31  # Java's calendar takes an int.
    return _from_millis(type, _add_months(_millis(type, data), months) + days * _DAY_MS + clock)


def _millis(type: CqlType, data: bytes) -> int:
    if type is TIMESTAMP:
        return int.from_bytes(data, signed=True)
    if type is DATE:
        return (int.from_bytes(data) - _EPOCH_DAY) * _DAY_MS
    ticks = int.from_bytes(data[6:8] + data[4:6] + data[:4]) % (1 << 60)
    return quotient(ticks - _EPOCH_TICKS, _TICKS_PER_MS)


def _from_millis(type: CqlType, millis: int) -> bytes:
    if type is DATE:
        return ((quotient(millis, _DAY_MS) + _EPOCH_DAY) % (1 << 32)).to_bytes(4)
    return write(BIGINT, millis % _DAY_MS * _NANOS_PER_MS if type is TIME else millis)


def _add_months(millis: int, months: int) -> int:
    day, clock = divmod(millis, _DAY_MS)
    return add_months(day, months) * _DAY_MS + clock if months else millis


def _floor(source: CqlType, result: CqlType, data: bytes, step: bytes, origin: bytes | None = None) -> bytes:
    time, start = _millis(source, data), _millis(result, origin) if origin else 0
    duration = _duration(step)
    if result is DATE and duration.nanoseconds:
        raise InvalidRequest(
            f"The floor on date values cannot be computed for the {DURATION.to_text(step)} duration "
            "as precision is below 1 day"
        )
    if duration.nanoseconds % _NANOS_PER_MS:
        raise InvalidRequest(
            f"The floor cannot be computed for the {DURATION.to_text(step)} duration "
            "as precision is below 1 millisecond"
        )
    if start > time:
        raise InvalidRequest("The floor function starting time is greater than the provided time")
    _refuse_negative(duration)
    months, length = duration.months, duration.days * _DAY_MS + duration.nanoseconds // _NANOS_PER_MS
    if not months:
        return _from_millis(result, time - (time - start) % length if length else time)
    return _from_millis(result, _floor_by_months(time, start, months, length))


def _floor_by_months(time: int, start: int, months: int, length: int) -> int:
    """Rounds down to a whole number of steps from `start`. A step is `months`, and then `length` ms."""
    steps = (month_of(time // _DAY_MS) - month_of(start // _DAY_MS)) // months
    base = _add_months(start, steps * months)
    if not length:
        return base  # Cassandra does not check that this is no later than the time.
    # Cassandra goes back one step at a time. A short month on the way lowers the day of the month
    # permanently.
    for _ in range(_STEPS_TO_SHORTEST_MONTH):
        if base + steps * length > time:
            steps, base = steps - 1, _add_months(base, -months)

    def after(count: int) -> int:
        return _add_months(base, (count - steps) * months) + count * length

    return max(start, after(bisect_right(range(steps + 1), time, key=after) - 1))


def _floor_time(data: bytes, step: bytes) -> bytes:
    time = int.from_bytes(data, signed=True)
    duration = _duration(step)
    _refuse_negative(duration)
    if duration.months or duration.days or duration.nanoseconds > _DAY_MS * _NANOS_PER_MS:
        raise InvalidRequest(
            "For time values, the floor can only be computed for durations smaller that a day"
        )
    length = duration.nanoseconds or 1
    return write(BIGINT, quotient(time, length) * length)


def _duration(data: bytes) -> CqlDuration:
    duration = DURATION.decode(data)
    assert duration is not None
    return duration


def _refuse_negative(duration: CqlDuration) -> None:
    if min(duration) < 0:
        raise InvalidRequest("Negative durations are not supported by the floor function")


def _current(type: CqlType, binding: Binding) -> bytes:
    return _from_millis(type, binding.next_micros() // 1000)


def _random_uuid(binding: Binding) -> bytes:
    high = binding.random.getrandbits(64) & ~0xF000 | 0x4000
    return high.to_bytes(8) + _random_low_half(binding)


def _now(binding: Binding) -> bytes:
    return _timeuuid(binding.next_micros() * 10, _random_low_half(binding))


def _random_low_half(binding: Binding) -> bytes:
    """Returns the last eight bytes of a new UUID. Their first two bits mark the variant."""
    return (1 << 63 | binding.random.getrandbits(62)).to_bytes(8)


# Timeuuids of one instant are ordered by their low halves, as signed bytes.
def min_timeuuid(timestamp: bytes) -> bytes:
    return _timeuuid(_millis(TIMESTAMP, timestamp) * _TICKS_PER_MS, b"\x80" * 8)


def _max_timeuuid(timestamp: bytes) -> bytes:
    return _timeuuid((_millis(TIMESTAMP, timestamp) + 1) * _TICKS_PER_MS - 1, b"\x7f" * 8)


def _timeuuid(unix_ticks: int, low_half: bytes) -> bytes:
    time = ((unix_ticks + _EPOCH_TICKS) % (1 << 60) | 1 << 60).to_bytes(8)
    return time[4:] + time[2:4] + time[:2] + low_half
