"""The masking functions, which hide all or part of a value."""

import hashlib
from collections.abc import Iterator
from typing import Final

from ringlab.cql.functions.generic import ANY, GenericFunction, Types, like_first_or_result, of_type
from ringlab.cql.functions.numbers import NUMBERS
from ringlab.cql.functions.signature import CallSite, Function, FunctionFactory, check_size
from ringlab.cql.functions.times import min_timeuuid
from ringlab.cql.plans import Binding
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import ASCII, BLOB, INT, TEXT, Collection, CqlType, TupleOf, UserType, VectorOf

_DEFAULTS: Final = {
    "ascii": b"****",
    "text": b"****",
    "blob": b"",
    "boolean": bytes(1),
    "duration": bytes(3),
    "inet": bytes(4),
    "date": (1 << 31).to_bytes(4),
    "time": bytes(8),
    "timestamp": bytes(8),
    "uuid": bytes(16),
    "timeuuid": min_timeuuid(bytes(8)),
}
_ALGORITHMS: Final = {
    "MD5": "md5", "SHA": "sha1", "SHA1": "sha1", "SHA-1": "sha1",
    "SHA-224": "sha224", "SHA-256": "sha256", "SHA-384": "sha384", "SHA-512": "sha512",
    "SHA224": "sha224", "SHA256": "sha256", "SHA384": "sha384", "SHA512": "sha512",
    "SHA-512/224": "sha512_224", "SHA-512/256": "sha512_256",
    "SHA3-224": "sha3_224", "SHA3-256": "sha3_256", "SHA3-384": "sha3_384", "SHA3-512": "sha3_512",
}  # fmt: skip


def functions() -> Iterator[FunctionFactory]:
    optional_text = of_type(TEXT, "text", optional=True)
    padding = [of_type(TEXT, "[text|varchar|ascii]"), of_type(INT, "int"), of_type(INT, "int"), optional_text]
    yield GenericFunction("mask_null", [ANY], _mask_whole)
    yield GenericFunction("mask_default", [ANY], _mask_whole)
    yield GenericFunction("mask_replace", [ANY, ANY], _mask_replace, like_first_or_result)
    yield GenericFunction("mask_inner", padding, _mask_part)
    yield GenericFunction("mask_outer", padding, _mask_part)
    yield GenericFunction("mask_hash", [ANY, optional_text], _mask_hash)


def function_of(column: ColumnMetadata) -> Function:
    """Returns the function of a masked column's mask."""
    assert column.mask
    name, types = column.mask.function, [column.type] * (1 + len(column.mask.arguments))
    return MASKS[name](name, types)


def _mask_whole(name: str, types: Types, _: CallSite | None = None) -> Function:
    mask = _default_of(types[0]) if name == "mask_default" else None
    return Function(name, (types[0],), types[0], lambda *_: mask, takes_null=True)


def _mask_replace(name: str, types: Types, _: CallSite | None = None) -> Function:
    return Function(name, (types[0], types[0]), types[0], lambda *arguments: arguments[-1], takes_null=True)


def _mask_part(name: str, types: Types, _: CallSite | None = None) -> Function:
    type = types[0]

    def body(*arguments: bytes | None) -> bytes | None:
        masked = _padded(name, *arguments[1:])
        return masked.decode().encode("ascii", "replace") if masked and type is ASCII else masked

    return Function(name, (type, INT, INT, TEXT)[: len(types)], type, body, takes_null=True)


def _mask_hash(name: str, types: Types, _: CallSite | None = None) -> Function:
    return Function(name, (types[0], TEXT)[: len(types)], BLOB, _hashed, takes_null=True)


MASKS: Final = {
    "mask_null": _mask_whole,
    "mask_default": _mask_whole,
    "mask_replace": _mask_replace,
    "mask_inner": _mask_part,
    "mask_outer": _mask_part,
    "mask_hash": _mask_hash,
}


def _default_of(type: CqlType) -> bytes:
    if isinstance(type, Collection):
        return type.pack([])
    if isinstance(type, VectorOf):
        element = _default_of(type.element)
        check_size((len(element) + 1) * type.dimension)
        return type.pack([element] * type.dimension)
    if isinstance(type, TupleOf | UserType):
        fields, size = [], 0
        for field in type.parameters:
            fields.append(_default_of(field))
            check_size(size := size + len(fields[-1]))
        return type.pack(fields)
    return type.encode(0) if type in NUMBERS else _DEFAULTS[type.name]


def _hashed(_: Binding, value: bytes | None, algorithm: bytes | None = None) -> bytes | None:
    name = "SHA-256" if algorithm is None else algorithm.decode()
    if name.upper() not in _ALGORITHMS:
        raise InvalidRequest(f"Hash algorithm not found: {name}")
    return None if value is None else hashlib.new(_ALGORITHMS[name.upper()], value).digest()


def _padded(
    name: str,
    value: bytes | None,
    begin: bytes | None,
    end: bytes | None,
    padding: bytes | None = None,
) -> bytes | None:
    """Replaces part of a text with padding. Characters are counted as Java counts them, in UTF-16."""
    pad = ("*" if padding is None else padding.decode()).encode("utf-16-be")
    if len(pad) != 2:
        raise InvalidRequest(
            f"The padding argument for function system.{name} should be single-character, "
            f"but '{pad.decode('utf-16-be')}' has {len(pad) // 2} characters."
        )
    if value is None:
        return None
    text = value.decode().encode("utf-16-be")
    length = len(text) // 2
    start = min(max(int.from_bytes(begin or b"", signed=True), 0), length)
    stop = max(length - max(int.from_bytes(end or b"", signed=True), 0), start)
    if name == "mask_inner":
        masked = text[: 2 * start] + pad * (stop - start) + text[2 * stop :]
    else:
        masked = pad * start + text[2 * start : 2 * stop] + pad * (length - stop)
    return masked.decode("utf-16-be", "surrogatepass").encode(errors="replace")
