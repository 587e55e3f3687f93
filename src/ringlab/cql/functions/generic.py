"""Functions whose signature is made from the types of a call's arguments, or of the place for its result."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Final, NamedTuple

from ringlab.cql.functions import masks
from ringlab.cql.functions.aggregates import fold_for
from ringlab.cql.functions.json_values import from_json, to_json
from ringlab.cql.functions.numbers import NUMBERS
from ringlab.cql.functions.signature import Function, fit, of_values
from ringlab.cql.functions.similarity import similarity
from ringlab.cql.parse.syntax import Expression, FunctionCall, ListLiteral
from ringlab.model.errors import InvalidRequest
from ringlab.model.types import (
    ASCII,
    BLOB,
    FLOAT,
    INT,
    TEXT,
    Collection,
    CqlType,
    ListOf,
    MapOf,
    SetOf,
    VectorOf,
)
from ringlab.model.types.composite import split


class Parameter(NamedTuple):
    spelling: str
    requirement: str = ""
    accepts: Callable[[CqlType], object] = lambda _: True
    default: CqlType | None = None  # For an argument whose type is not known.


def _fixed(type: CqlType, name: str, optional: bool = False) -> Parameter:
    spelling = f"[{name}]" if optional else name
    return Parameter(spelling, f"an argument of type {name}", lambda given: fit(given, type), type)


_ANY: Final = Parameter("any")
_INT: Final = _fixed(INT, "int")
_OPTIONAL_TEXT: Final = _fixed(TEXT, "text", optional=True)
_MAP: Final = Parameter("map", "a map argument", lambda type: isinstance(type, MapOf))
_COLLECTION: Final = Parameter(
    "collection", "a collection argument", lambda type: isinstance(type, Collection)
)
_ELEMENTS: Final = Parameter(
    "numeric_set_or_list", "a set or list argument", lambda type: isinstance(type, SetOf | ListOf)
)
_NUMBERS: Final = Parameter(
    "numeric_set_or_list",
    "a numeric set/list argument",
    lambda type: isinstance(type, SetOf | ListOf) and type.element in NUMBERS,
)
_VECTOR: Final = Parameter(
    "vector<float, n>",
    "a float vector argument",
    lambda type: isinstance(type, VectorOf) and type.element is FLOAT,
)
_PADDED: Final = (_fixed(TEXT, "[text|varchar|ascii]"), _INT, _INT, _OPTIONAL_TEXT)

Types = Sequence[CqlType]


def _extreme(name: str, types: Types, _: CqlType | None) -> Function:
    return Function(name, (types[0],), types[0])


def _to_json(name: str, types: Types, _: CqlType | None) -> Function:
    type = types[0]
    return Function(name, (type,), TEXT, lambda _, value: to_json(type, value).encode(), takes_null=True)


def _from_json(name: str, _: Types, wanted: CqlType | None) -> Function:
    if wanted is None:
        raise InvalidRequest(f"{name}() cannot be used in the selection clause of a SELECT statement")
    return Function(name, (TEXT,), wanted, lambda _, text: from_json(name, wanted, text.decode()))


def _of_map(name: str, types: Types, _: CqlType | None) -> Function:
    (type,) = types
    assert isinstance(type, MapOf)
    result, start = (
        (SetOf(type.key, frozen=True), 0) if name == "map_keys" else (ListOf(type.value, frozen=True), 1)
    )
    return Function(name, (type,), result, of_values(lambda data: result.pack(type.unpack(data)[start::2])))


def _count(name: str, types: Types, _: CqlType | None) -> Function:
    return Function(name, (types[0],), INT, of_values(lambda data: data[:4]))


def _of_elements(name: str, types: Types, _: CqlType | None) -> Function:
    (type,) = types
    assert isinstance(type, SetOf | ListOf)
    fold = fold_for(name.removeprefix("collection_"), type.element)
    body = of_values(lambda data: fold.finish(fold.start(list(split(data, 4)))))
    return Function(name, (type,), type.element, body)


def _similarity(name: str, types: Types, _: CqlType | None) -> Function:
    first, second = types
    assert isinstance(first, VectorOf)
    if first != second:
        raise InvalidRequest("All arguments must have the same vector dimensions")
    return Function(name, (first, first), FLOAT, of_values(partial(similarity, name, first)))


def _mask_whole(name: str, types: Types, _: CqlType | None) -> Function:
    mask = masks.default_of(types[0]) if name == "mask_default" else None
    return Function(name, (types[0],), types[0], lambda *_: mask, takes_null=True)


def _mask_replace(name: str, types: Types, _: CqlType | None) -> Function:
    return Function(name, (types[0], types[0]), types[0], lambda *arguments: arguments[-1], takes_null=True)


def _mask_part(name: str, types: Types, _: CqlType | None) -> Function:
    type = types[0]

    def body(*arguments: bytes | None) -> bytes | None:
        masked = masks.padded(name, *arguments[1:])
        return masked.decode().encode("ascii", "replace") if masked and type is ASCII else masked

    return Function(name, (type, INT, INT, TEXT)[: len(types)], type, body, takes_null=True)


def _mask_hash(name: str, types: Types, _: CqlType | None) -> Function:
    return Function(name, (types[0], TEXT)[: len(types)], BLOB, masks.hashed, takes_null=True)


GENERIC: Final[dict[str, tuple[Sequence[Parameter], Callable[[str, Types, CqlType | None], Function]]]] = {
    "min": ([_ANY], _extreme),
    "max": ([_ANY], _extreme),
    "to_json": ([_ANY], _to_json),
    "tojson": ([_ANY], _to_json),
    "from_json": ([_fixed(TEXT, "text")], _from_json),
    "fromjson": ([_fixed(TEXT, "text")], _from_json),
    "map_keys": ([_MAP], _of_map),
    "map_values": ([_MAP], _of_map),
    "collection_count": ([_COLLECTION], _count),
    "collection_min": ([_ELEMENTS], _of_elements),
    "collection_max": ([_ELEMENTS], _of_elements),
    "collection_sum": ([_NUMBERS], _of_elements),
    "collection_avg": ([_NUMBERS], _of_elements),
    "similarity_cosine": ([_VECTOR, _VECTOR], _similarity),
    "similarity_euclidean": ([_VECTOR, _VECTOR], _similarity),
    "similarity_dot_product": ([_VECTOR, _VECTOR], _similarity),
    "mask_null": ([_ANY], _mask_whole),
    "mask_default": ([_ANY], _mask_whole),
    "mask_replace": ([_ANY, _ANY], _mask_replace),
    "mask_inner": (_PADDED, _mask_part),
    "mask_outer": (_PADDED, _mask_part),
    "mask_hash": ([_ANY, _OPTIONAL_TEXT], _mask_hash),
}


def specialise(
    call: FunctionCall,
    known: Sequence[CqlType | None],
    descending: Sequence[Expression],
    wanted: CqlType | None,
    selecting: bool,
) -> Function:
    """`known` has the arguments' types, and `wanted` that of the place for the result, if it is a term.

    The arguments that are `descending` clustering columns do not pass for collections or vectors.
    """
    parameters, make = GENERIC[call.name]
    signature = f"system.{call.name}({', '.join(parameter.spelling for parameter in parameters)})"
    if not len(parameters) - (parameters[-1] is _OPTIONAL_TEXT) <= len(known) <= len(parameters):
        raise InvalidRequest(f"Invalid number of arguments for function {signature}")
    if make is _similarity:
        known = [
            VectorOf(FLOAT, len(argument.items))
            if selecting and isinstance(argument, ListLiteral) and argument.items
            else type
            for argument, type in zip(call.arguments, known, strict=True)
        ]
        known = [known[0] or known[1], known[1] or known[0]]
    elif make in (_mask_replace, _extreme):
        known = [known[0] or wanted] * len(known)
    types = []
    for argument, parameter, given in zip(call.arguments, parameters, known, strict=False):
        if (type := given or parameter.default) is None:
            raise InvalidRequest(
                f"Cannot infer type of argument {argument} in call to function {signature}: "
                "use type casts to disambiguate"
            )
        hidden = argument in descending and parameter in (_MAP, _COLLECTION, _ELEMENTS, _NUMBERS, _VECTOR)
        if hidden or not parameter.accepts(type):
            raise InvalidRequest(
                f"Function system.{call.name} requires {parameter.requirement}, "
                f"but found argument {argument} of type {type.name}"
            )
        types.append(type)
    return make(call.name, types, wanted)
