"""The aggregate functions. Each builds a state from consecutive values, and merges such states in order.

Sometimes Cassandra's answer depends on the order of the values, as when it rounds at every step. The state
then keeps the values themselves, and the arithmetic is done at the end.
"""

import math
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from operator import itemgetter
from typing import Any, Final

from ringlab.cql.functions.generic import ANY, GenericFunction, Types, like_first_or_result
from ringlab.cql.functions.signature import AggregateState, Aggregator, CallSite, Function, FunctionFactory
from ringlab.model.errors import Unsupported
from ringlab.model.results import Values
from ringlab.model.types import (
    BIGINT,
    BLOB,
    COUNTER,
    DECIMAL,
    DOUBLE,
    FLOAT,
    INT,
    SMALLINT,
    TINYINT,
    VARINT,
    CqlType,
)
from ringlab.model.types.composite import join, split

# Up to this many floats are added as Cassandra adds them. More are added exactly, and rounded once.
MAX_REPLAYED_FLOATS: Final = 1024
MAX_DECIMAL_SCALE: Final = 10_000  # Adding 1 to 1e-N takes N digits.

_FLOAT_QUANTUM_BITS: Final = 1074  # Every finite double is a whole multiple of 2 ** -1074.
_LAYOUTS: Final[dict[CqlType, str]] = {
    TINYINT: "b",
    SMALLINT: "h",
    INT: "i",
    BIGINT: "q",
    COUNTER: "q",
    FLOAT: "f",
    DOUBLE: "d",
}


def functions() -> Iterator[FunctionFactory]:
    yield Function("count", (BLOB,), BIGINT, aggregator=CountAggregator())
    yield Function("count_rows", (), BIGINT, aggregator=RowCount())
    for number in INT, FLOAT, DECIMAL, TINYINT, SMALLINT, BIGINT, DOUBLE, VARINT, COUNTER:
        yield Function("sum", (number,), number, aggregator=sum_or_average(number, average=False))
        yield Function("avg", (number,), number, aggregator=sum_or_average(number, average=True))
    yield GenericFunction("min", [ANY], partial(_extreme, greatest=False), like_first_or_result)
    yield GenericFunction("max", [ANY], partial(_extreme, greatest=True), like_first_or_result)


def _extreme(name: str, types: Types, _: CallSite, greatest: bool) -> Function:
    return Function(name, (types[0],), types[0], aggregator=Extreme(types[0], greatest))


def sum_or_average(type: CqlType, average: bool) -> Aggregator:
    """Returns the aggregator that sums, or averages, numbers of this type."""
    if type is DECIMAL:
        return DecimalAverage() if average else DecimalSum()
    return FloatTotal(type, average) if type in (FLOAT, DOUBLE) else IntegerTotal(type, average)


class First(Aggregator):
    """Gives the value of the group's first row, even a null. A column selected among aggregates uses it."""

    def start(self, values: Values) -> AggregateState:
        return values[0] if values else None

    def merge(self, earlier: AggregateState, later: AggregateState) -> AggregateState:
        return earlier

    def finish(self, state: bytes | None) -> bytes | None:
        return state

    def finish_each(self, states: list[AggregateState]) -> Values:
        return states


class CountAggregator(Aggregator):
    """Computes `count(column)`, the number of values that are not null."""

    def start(self, values: Values) -> AggregateState:
        return len(values) - values.count(None)

    def merge(self, earlier: AggregateState, later: AggregateState) -> AggregateState:
        return earlier + later

    def finish(self, state: int) -> bytes:
        return state.to_bytes(8)

    def estimated_bytes(self, states: Iterable[AggregateState]) -> int:
        return 0


class RowCount(CountAggregator):
    """Computes `count(*)`."""

    def start(self, values: Values) -> AggregateState:
        return len(values)

    def start_each(self, values: Values, runs: list[slice]) -> Iterable[AggregateState]:
        return map(len, map(range(len(values)).__getitem__, runs))


class Extreme(Aggregator):
    """Computes `min` or `max`. Of values that compare equal, the first is kept."""

    def __init__(self, type: CqlType, greatest: bool) -> None:
        self._comparables = type.comparables
        self._pick = max if greatest else min

    def start(self, values: Values) -> AggregateState:
        present = [value for value in values if value is not None]
        if len(present) < 2:
            return present[0] if present else None
        keys = self._comparables(present)
        return present[keys.index(self._pick(keys))]

    def merge(self, earlier: AggregateState, later: AggregateState) -> AggregateState:
        return self.start([earlier, later])

    def finish(self, state: bytes | None) -> bytes | None:
        return state


class IntegerTotal(Aggregator):
    """Computes `sum` or `avg` of integers.

    The state is the count and the exact sum. So a sum wraps around only at the end, and an average never
    does.
    """

    def __init__(self, type: CqlType, average: bool) -> None:
        self._layout = _LAYOUTS.get(type)
        self._size = struct.calcsize(f">{self._layout or ''}")
        self._average = average

    def start(self, values: Values) -> AggregateState:
        if self._layout:
            packed = b"".join(filter(None, values))
            count = len(packed) // self._size
            return count, _carried(sum(struct.unpack(f">{count}{self._layout}", packed)))
        numbers = list(map(_integer, filter(None, values)))
        return len(numbers), _carried(sum(numbers))

    def start_each(self, values: Values, runs: list[slice]) -> Iterable[AggregateState]:
        if not (self._layout and all(values)):
            return super().start_each(values, runs)
        numbers = _unpack(self._layout, b"".join(filter(None, values)))
        parts = list(map(numbers.__getitem__, runs))
        totals = list(map(sum, parts))
        is_small = max(map(abs, totals), default=0).bit_length() < 64
        return zip(map(len, parts), totals if is_small else map(_carried, totals), strict=True)

    def merge(self, earlier: AggregateState, later: AggregateState) -> AggregateState:
        return earlier[0] + later[0], _carried(_total(earlier) + _total(later))

    def finish(self, state: AggregateState) -> bytes:
        count, total = state[0], _total(state)
        if self._average and count:
            total = abs(total) // count * (-1 if total < 0 else 1)
        if not self._layout:
            return _varint(total)
        return (total % (1 << 8 * self._size)).to_bytes(self._size)

    def finish_each(self, states: list[AggregateState]) -> Values:
        if self._layout and not self._average:
            with suppress(struct.error):  # A sum must wrap around.
                return list(map(struct.Struct(f">{self._layout}").pack, map(itemgetter(1), states)))
        return super().finish_each(states)

    def estimated_bytes(self, states: Iterable[AggregateState]) -> int:
        return 0 if self._layout else sum(len(total) for _, total in states if isinstance(total, bytes))


class FloatTotal(Aggregator):
    """Computes `sum` or `avg` of floats or doubles.

    While there are few values, the state keeps them, to add them in Cassandra's order at the end. After that
    it keeps two sums: an exact one of the finite values, and one of the infinities and NaNs.
    """

    def __init__(self, type: CqlType, average: bool) -> None:
        self._type = type
        self._layout = _LAYOUTS[type]
        self._average = average

    def start(self, values: Values) -> AggregateState:
        present = list(filter(None, values))
        return self._state(len(present), b"".join(present), 0, 0.0)

    def merge(self, earlier: AggregateState, later: AggregateState) -> AggregateState:
        exact = _integer(earlier[2]) + _integer(later[2])
        return self._state(earlier[0] + later[0], earlier[1] + later[1], exact, earlier[3] + later[3])

    def _state(self, count: int, kept: bytes, exact: int, not_finite: float) -> AggregateState:
        if count <= MAX_REPLAYED_FLOATS:
            return [count, kept, b"", 0.0]
        more_exact, more_not_finite = _exact_sum(_unpack(self._layout, kept))
        return [count, b"", _varint(exact + more_exact), not_finite + more_not_finite]

    def finish(self, state: AggregateState) -> bytes:
        count, kept, exact, not_finite = state
        divisor = count if self._average and count else 1
        if count > MAX_REPLAYED_FLOATS:
            result = not_finite or _rounded(_integer(exact), divisor)
        else:
            numbers = _unpack(self._layout, kept)
            result = _kahan_sum(numbers) / divisor
            if self._average and not math.isfinite(result):  # An average outlives a sum that overflows.
                exact, not_finite = _exact_sum(numbers)
                result = not_finite or _rounded(exact, divisor)
        return self._type.encode(math.nan if math.isnan(result) else result)

    def estimated_bytes(self, states: Iterable[AggregateState]) -> int:
        return sum(len(kept) + len(exact) for _, kept, exact, _ in states)


class DecimalSum(Aggregator):
    """Computes `sum` of decimals. The state is the sum, at the finest scale of any value."""

    def start(self, values: Values) -> AggregateState:
        total, scale = 0, 0
        for value in filter(None, values):
            total, number, scale = _aligned(total, scale, value)
            total += number
        return _decimal(total, scale)

    def merge(self, earlier: AggregateState, later: AggregateState) -> AggregateState:
        return self.start([earlier, later])

    def finish(self, state: bytes) -> bytes:
        return state


class DecimalAverage(Aggregator):
    """Computes `avg` of decimals. The state is all the values, because Cassandra rounds at every row."""

    def start(self, values: Values) -> AggregateState:
        return join(filter(None, values))

    def merge(self, earlier: AggregateState, later: AggregateState) -> AggregateState:
        return earlier + later

    def finish(self, state: bytes) -> bytes:
        average, scale = 0, 0
        for count, value in enumerate(filter(None, split(state)), start=1):
            average, number, scale = _aligned(average, scale, value)
            step, remainder = divmod(number - average, count)
            average += step + (2 * remainder + step % 2 > count)  # Halves round to even.
        return _decimal(average, scale)


def _unpack(layout: str, packed: bytes) -> tuple[Any, ...]:
    return struct.unpack(f">{len(packed) // struct.calcsize(f'>{layout}')}{layout}", packed)


def _integer(data: bytes) -> int:
    return int.from_bytes(data, signed=True)


_varint = VARINT.encode


def _carried(total: int) -> int | bytes:
    """Returns a total in a form that msgpack can carry: as bytes, if it does not fit in 64 bits."""
    return total if total.bit_length() < 64 else _varint(total)


def _total(state: AggregateState) -> int:
    return state[1] if isinstance(state[1], int) else _integer(state[1])


def _decimal(unscaled: int, scale: int) -> bytes:
    return scale.to_bytes(4) + _varint(unscaled)


def _aligned(total: int, scale: int, value: bytes) -> tuple[int, int, int]:
    """Returns a total and a decimal as integers of one scale, and that scale."""
    number, its_scale = _integer(value[4:]), _integer(value[:4])
    if abs(its_scale) > MAX_DECIMAL_SCALE:
        raise Unsupported(f"adding decimals with exponents beyond {MAX_DECIMAL_SCALE}")
    finest = max(scale, its_scale)
    return total * 10 ** (finest - scale), number * 10 ** (finest - its_scale), finest


def _kahan_sum(numbers: tuple[float, ...]) -> float:
    plain = total = error = 0.0
    for number in numbers:
        plain += number
        corrected = number - error
        total, before = total + corrected, total
        error = total - before - corrected
    total += error  # Kahan's algorithm subtracts the error, but Cassandra's last digit comes from adding it.
    return plain if math.isnan(total) and math.isinf(plain) else total


def _exact_sum(numbers: tuple[float, ...]) -> tuple[int, float]:
    """Returns the sum of the finite numbers in units of 2 ** -1074, and the sum of the others."""
    ratios = map(float.as_integer_ratio, filter(math.isfinite, numbers))
    exact = sum([top << _FLOAT_QUANTUM_BITS + 1 - bottom.bit_length() for top, bottom in ratios])
    return exact, sum(filterfalse(math.isfinite, numbers), 0.0)


def _rounded(quanta: int, divisor: int) -> float:
    try:
        return quanta / (divisor << _FLOAT_QUANTUM_BITS)
    except OverflowError:
        return math.inf if quanta > 0 else -math.inf
