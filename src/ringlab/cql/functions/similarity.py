"""The functions that say how alike two vectors are. Every step is rounded to 32 bits, as in Cassandra."""

import math
from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from operator import mul, sub
from typing import Final

from ringlab.cql.functions.generic import GenericFunction, GenericParameter, KnownTypes, Types
from ringlab.cql.functions.numbers import write
from ringlab.cql.functions.signature import CallSite, Function, FunctionFactory, of_values
from ringlab.cql.parse.syntax import ListLiteral
from ringlab.model.errors import InvalidRequest
from ringlab.model.types import FLOAT, VectorOf
from ringlab.model.types.vector import floats_of

_VECTOR: Final = GenericParameter(
    "vector<float, n>",
    "a float vector argument",
    lambda type: isinstance(type, VectorOf) and type.element is FLOAT,
    accepts_descending=False,
)


def functions() -> Iterator[FunctionFactory]:
    for name in "similarity_cosine", "similarity_euclidean", "similarity_dot_product":
        yield GenericFunction(name, [_VECTOR, _VECTOR], _make, _infer_vectors)


def _infer_vectors(known: KnownTypes, site: CallSite) -> KnownTypes:
    """Reads a list literal in a selection as a vector, and gives an untyped argument the other's type."""
    first, second = (
        VectorOf(FLOAT, len(argument.items))
        if site.selecting and isinstance(argument, ListLiteral) and argument.items
        else type
        for argument, type in zip(site.call.arguments, known, strict=True)
    )
    return [first or second, second or first]


def _make(name: str, types: Types, _: CallSite) -> Function:
    first, second = types
    assert isinstance(first, VectorOf)
    if first != second:
        raise InvalidRequest("All arguments must have the same vector dimensions")
    return Function(name, (first, first), FLOAT, of_values(partial(_similarity, name)))


def _similarity(name: str, first: bytes, second: bytes) -> bytes:
    a, b = floats_of(first), floats_of(second)
    if name == "similarity_euclidean":
        gaps = array("f", map(sub, a, b))
        return write(FLOAT, 1 / _float(1 + _dot(gaps, gaps)))
    product = _dot(a, b)
    if name == "similarity_cosine":
        if not (any(a) and any(b)):
            raise InvalidRequest(f"Function system.{name} doesn't support all-zero vectors.")
        norm = math.sqrt(_float(_dot(a, a) * _dot(b, b)))
        product = _float(product / norm if norm else product * math.inf)
    return write(FLOAT, _float(1 + product) / 2)


def _dot(a: Iterable[float], b: Iterable[float]) -> float:
    total = array("f", [0])
    for product in array("f", map(mul, a, b)):
        total[0] += product
    return total[0]


def _float(number: float) -> float:
    return array("f", [number])[0]
