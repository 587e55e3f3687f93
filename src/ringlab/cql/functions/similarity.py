"""How alike two vectors of floats are. Every step is rounded to a float, as in Cassandra."""

import math
from array import array
from collections.abc import Iterable
from operator import mul, sub

from ringlab.cql.functions.numbers import write
from ringlab.model.errors import InvalidRequest
from ringlab.model.types import FLOAT, VectorOf


def similarity(name: str, type: VectorOf, first: bytes, second: bytes) -> bytes:
    a, b = type.decode(first), type.decode(second)
    assert a is not None and b is not None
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


def _dot(a: Iterable[object], b: Iterable[object]) -> float:
    total = array("f", [0])
    for product in array("f", map(mul, a, b)):
        total[0] += product
    return total[0]


def _float(number: float) -> float:
    return array("f", [number])[0]
