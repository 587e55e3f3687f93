"""The functions of one collection: map_keys, map_values, and collection_count, _min, _max, _sum and _avg."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Final

from ringlab.cql.functions.aggregates import Extreme, sum_or_average
from ringlab.cql.functions.generic import GenericFunction, GenericParameter, Types
from ringlab.cql.functions.numbers import NUMBERS
from ringlab.cql.functions.signature import Aggregator, CallSite, Function, FunctionFactory, of_values
from ringlab.model.types import INT, Collection, CqlType, ListOf, MapOf, SetOf
from ringlab.model.types.composite import split

_parameter = partial(GenericParameter, accepts_descending=False)
_MAP: Final = _parameter("map", "a map argument", lambda type: isinstance(type, MapOf))
_COLLECTION: Final = _parameter(
    "collection", "a collection argument", lambda type: isinstance(type, Collection)
)
_ELEMENTS: Final = _parameter(
    "numeric_set_or_list", "a set or list argument", lambda type: isinstance(type, SetOf | ListOf)
)
_NUMBERS: Final = _parameter(
    "numeric_set_or_list",
    "a numeric set/list argument",
    lambda type: isinstance(type, SetOf | ListOf) and type.element in NUMBERS,
)


def functions() -> Iterator[FunctionFactory]:
    yield GenericFunction("map_keys", [_MAP], _keys)
    yield GenericFunction("map_values", [_MAP], _values)
    yield GenericFunction("collection_count", [_COLLECTION], _count)
    yield _of_elements("collection_min", _ELEMENTS, partial(Extreme, greatest=False))
    yield _of_elements("collection_max", _ELEMENTS, partial(Extreme, greatest=True))
    yield _of_elements("collection_sum", _NUMBERS, partial(sum_or_average, average=False))
    yield _of_elements("collection_avg", _NUMBERS, partial(sum_or_average, average=True))


def _keys(name: str, types: Types, _: CallSite) -> Function:
    (type,) = types
    assert isinstance(type, MapOf)
    result = SetOf(type.key, frozen=True)
    return Function(name, (type,), result, of_values(lambda data: result.pack(type.unpack(data)[::2])))


def _values(name: str, types: Types, _: CallSite) -> Function:
    (type,) = types
    assert isinstance(type, MapOf)
    result = ListOf(type.value, frozen=True)
    return Function(name, (type,), result, of_values(lambda data: result.pack(type.unpack(data)[1::2])))


def _count(name: str, types: Types, _: CallSite) -> Function:
    """A collection's bytes begin with the number of its elements, as an int."""
    return Function(name, (types[0],), INT, of_values(lambda data: data[:4]))


def _of_elements(
    name: str, parameter: GenericParameter, aggregator_for: Callable[[CqlType], Aggregator]
) -> GenericFunction:
    """Returns a function that aggregates the elements of a set or a list."""

    def make(name: str, types: Types, _: CallSite) -> Function:
        (type,) = types
        assert isinstance(type, SetOf | ListOf)
        aggregator = aggregator_for(type.element)
        body = of_values(lambda data: aggregator.finish(aggregator.start(list(split(data, 4)))))
        return Function(name, (type,), type.element, body)

    return GenericFunction(name, [parameter], make)
