"""The functions that say how alike two vectors are."""

from collections.abc import Iterator
from functools import partial
from math import isnan
from typing import Final

from ringlab.cql.functions.generic import GenericFunction, GenericParameter, KnownTypes, Types
from ringlab.cql.functions.numbers import write
from ringlab.cql.functions.signature import CallSite, Function, FunctionFactory, of_values
from ringlab.cql.parse.syntax import ListLiteral
from ringlab.model.errors import InvalidRequest
from ringlab.model.types import FLOAT, VectorOf
from ringlab.model.vectors.floats import floats_of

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
    from ringlab.model.vectors.similarity import as_columns, similarities  # It imports NumPy.

    similarity = name.removeprefix("similarity_").upper()
    (score,) = similarities(as_columns([first]), as_columns([second]), similarity).tolist()
    # A vector of zeros divides zero by zero.
    if similarity == "COSINE" and isnan(score) and not (any(floats_of(first)) and any(floats_of(second))):
        raise InvalidRequest(f"Function system.{name} doesn't support all-zero vectors.")
    return write(FLOAT, score)
