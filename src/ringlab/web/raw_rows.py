"""Has the driver hand over each value as its bytes, so that the page spells it as the rest of ringlab does.

The driver's own decoding also fails on some valid values, such as a timestamp past the year 9999.
"""

from typing import Any, BinaryIO

from cassandra.protocol import ProtocolHandler, ResultMessage, read_int

from ringlab.model.types import BLOB, SCALARS, CqlType, ListOf, MapOf, SetOf, TupleOf, UserType, VectorOf

_COMPOSITES = {"list": ListOf, "set": SetOf, "map": MapOf, "tuple": TupleOf}


class _RawResult(ResultMessage):  # type: ignore[misc]
    """The underscore keeps the driver from using this class in every other session."""

    def recv_results_rows(self, body: BinaryIO, version: int, user_types: Any, *_: object) -> None:
        self.recv_results_metadata(body, user_types)
        self.column_names = [name for _, _, name, _ in self.column_metadata]
        self.column_types = [type for _, _, _, type in self.column_metadata]
        types = [_cql_type(type) for type in self.column_types]
        self.parsed_rows = [
            tuple(zip(types, self.recv_row(body, len(types)), strict=True)) for _ in range(read_int(body))
        ]


class RawRowsHandler(ProtocolHandler):  # type: ignore[misc]
    """A session's `client_protocol_handler`, under which each value of a row is its type and its bytes."""

    message_types_by_opcode = ProtocolHandler.message_types_by_opcode | {_RawResult.opcode: _RawResult}


def _cql_type(driver_type: Any) -> CqlType:
    if hasattr(driver_type, "vector_size"):
        return VectorOf(_cql_type(driver_type.subtype), driver_type.vector_size)
    inner = [_cql_type(each) for each in driver_type.subtypes]
    if getattr(driver_type, "fieldnames", None):
        return UserType("", driver_type.typename, dict(zip(driver_type.fieldnames, inner, strict=True)))
    if composite := _COMPOSITES.get(driver_type.typename):
        return composite(*inner)  # type: ignore[no-any-return]
    return inner[0] if inner else SCALARS.get(driver_type.typename, BLOB)  # `frozen` wraps one type.
