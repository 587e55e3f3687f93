"""Encodes results, errors, and the bodies of events."""

from collections.abc import Sequence
from hashlib import md5
from itertools import chain

from ringlab.model import errors
from ringlab.model.endpoint import Endpoint
from ringlab.model.results import ColumnSpec, KeyspaceSet, Result, Rows, SchemaChange
from ringlab.model.types.composite import join
from ringlab.native.wire import (
    V4,
    V5,
    WARNING,
    Opcode,
    Response,
    address,
    integer,
    nullable_bytes,
    short,
    short_bytes,
    string,
    string_list,
)
from ringlab.node.replica_errors import timeout_message
from ringlab.node.statements import PlannedStatement

_VOID, _ROWS, _SET_KEYSPACE, _PREPARED, _SCHEMA_CHANGE = map(integer, range(1, 6))
_ONE_TABLE, _MORE_PAGES, _NO_METADATA, _METADATA_CHANGED = 0x01, 0x02, 0x04, 0x08
_LARGEST_SHORT = 0xFFFF
_RESULT = Opcode.RESULT  # Looking up an enum's member is slow, so it is done once.
_MAX_CACHED, _MAX_CACHED_BYTES = 256, 4_096
_METADATA_CACHE: dict[tuple[int, int], tuple[object, tuple[int, bytes, bytes]]] = {}
_VOID_RESPONSE = Response(_RESULT, _VOID)


def result(
    outcome: Result, version: int, skip_metadata: bool = False, known_metadata_id: bytes | None = None
) -> Response:
    """Encodes a RESULT.

    If `known_metadata_id` is stale, it sends the new id and metadata, even if the client asked to skip the
    metadata.
    """
    if type(outcome) is Result and not outcome.warnings:
        return _VOID_RESPONSE
    match outcome:
        case Rows():
            body = _rows(outcome, version, skip_metadata, known_metadata_id)
        case KeyspaceSet(keyspace=keyspace):
            body = _SET_KEYSPACE + string(keyspace)
        case SchemaChange():
            body = _SCHEMA_CHANGE + schema_change(outcome)
        case _:
            body = _VOID
    return _with_warnings(_RESULT, body, outcome.warnings, version)


def prepared(statement: PlannedStatement, version: int, warnings: Sequence[str]) -> Response:
    plan = statement.plan
    variable_flags, variables = _specs(plan.variables, version)
    column_flags, columns = _specs(plan.columns, version)
    parts = [
        _PREPARED,
        short_bytes(statement.id),
        short_bytes(_metadata_id(columns)) if version >= V5 else b"",
        integer(variable_flags),
        integer(len(plan.variables)),
        _routing(plan.partition_key_indexes) if version >= V4 else b"",
        variables,
        integer(column_flags if plan.columns else _NO_METADATA),
        integer(len(plan.columns)),
        columns,
    ]
    return _with_warnings(_RESULT, b"".join(parts), warnings, version)


def error(cause: errors.RequestError, version: int) -> Response:
    if version < V5:
        cause = _before_v5(cause)
    if version < V4:
        cause = _before_v4(cause)
    body = integer(cause.code) + string(cause.message)
    match cause:
        case errors.Unavailable():
            body += short(cause.consistency) + integer(cause.required) + integer(cause.alive)
        case errors.ReplicaError():
            body += short(cause.consistency) + integer(cause.received) + integer(cause.block_for)
        case errors.FunctionFailure():
            body += string(cause.keyspace) + string(cause.function) + string_list(cause.argument_types)
        case errors.AlreadyExists():
            body += string(cause.keyspace) + string(cause.table)
        case errors.Unprepared():
            body += short_bytes(cause.statement_id)
    if isinstance(cause, errors.ReadFailure | errors.WriteFailure):
        body += _reasons(cause.reasons) if version >= V5 else integer(cause.failures)
    if isinstance(cause, errors.ReadFailure | errors.ReadTimeout):
        body += bytes([cause.data_present])
    if isinstance(cause, errors.WriteFailure | errors.WriteTimeout):
        body += string(cause.write_type)
    if isinstance(cause, errors.WriteTimeout) and version >= V5 and cause.write_type == "CAS":
        body += short(min(cause.contentions or 0, _LARGEST_SHORT))
    return _with_warnings(Opcode.ERROR, body, cause.warnings, version)


def node_event(change: str, endpoint: Endpoint) -> bytes:
    return string(change) + address(endpoint.address) + integer(endpoint.port)


def schema_change(change: SchemaChange) -> bytes:
    names = filter(None, [change.keyspace, change.table, change.type])
    return b"".join(map(string, [change.change, change.target, *names]))


def _with_warnings(opcode: Opcode, body: bytes, warnings: Sequence[str], version: int) -> Response:
    if warnings and version >= V4:
        return Response(opcode, string_list(warnings) + body, WARNING)
    return Response(opcode, body)


def _routing(partition_key_indexes: Sequence[int]) -> bytes:
    """Says which markers make up the partition key, so that a driver can choose a replica."""
    return integer(len(partition_key_indexes)) + b"".join(map(short, partition_key_indexes))


def _rows(rows: Rows, version: int, skip_metadata: bool, known_metadata_id: bytes | None) -> bytes:
    flags, metadata = _ONE_TABLE | _NO_METADATA, b""  # The columns of a result are all of one table.
    if not skip_metadata or known_metadata_id is not None:
        flags, metadata, metadata_id = _metadata(rows.columns, version)
        if known_metadata_id is not None and metadata_id != known_metadata_id:
            flags, metadata = flags | _METADATA_CHANGED, short_bytes(metadata_id) + metadata
        elif skip_metadata:
            flags, metadata = flags | _NO_METADATA, b""
    if rows.paging_state is not None:
        flags, metadata = flags | _MORE_PAGES, nullable_bytes(rows.paging_state) + metadata
    head = _ROWS, integer(flags), integer(len(rows.columns)), metadata, integer(len(rows.rows))
    return b"".join([*head, join(chain.from_iterable(rows.rows))])


def _metadata(columns: Sequence[ColumnSpec], version: int) -> tuple[int, bytes, bytes]:
    """Returns the flags, the encoded columns and the metadata id of a result.

    The cache is keyed by the identity of `columns`: a plan gives the same object at every run, and hashing it
    would be slow.
    """
    if not (known := _METADATA_CACHE.get((id(columns), version))):
        flags, specs = _specs(columns, version)
        # The entry keeps `columns` alive, so that no other object can take its id.
        known = columns, (flags, specs, _metadata_id(specs))
        if len(_METADATA_CACHE) >= _MAX_CACHED:
            _METADATA_CACHE.clear()
        if len(specs) <= _MAX_CACHED_BYTES:
            _METADATA_CACHE[id(columns), version] = known
    return known[1]


def _specs(columns: Sequence[ColumnSpec], version: int) -> tuple[int, bytes]:
    """Returns the metadata flags and the encoded columns. Only a batch's markers can span several tables."""
    specs = [string(c.name) + c.type.option(version) for c in columns]
    if len({(column.keyspace, column.table) for column in columns}) == 1:
        return _ONE_TABLE, b"".join([_table(columns[0]), *specs])
    return 0, b"".join(_table(column) + spec for column, spec in zip(columns, specs, strict=True))


def _table(column: ColumnSpec) -> bytes:
    return string(column.keyspace) + string(column.table)


def _metadata_id(specs: bytes) -> bytes:
    return md5(specs, usedforsecurity=False).digest()


def _reasons(reasons: dict[str, int]) -> bytes:
    return integer(len(reasons)) + b"".join(address(node) + short(code) for node, code in reasons.items())


def _before_v5(cause: errors.RequestError) -> errors.RequestError:
    """Version 4 cannot say that a transaction's outcome is unknown, so it gets a plain CAS write timeout."""
    if isinstance(cause, errors.CasWriteUnknown) or (
        isinstance(cause, errors.WriteTimeout) and cause.contentions is not None
    ):
        message = timeout_message(cause.received)
        return errors.WriteTimeout(message, cause.consistency, cause.received, cause.block_for, "CAS")
    return cause


def _before_v4(cause: errors.RequestError) -> errors.RequestError:
    """Version 3 cannot say that a replica or a function has failed."""
    if isinstance(cause, errors.FunctionFailure):
        return errors.InvalidRequest(f"ERROR FUNCTION_FAILURE: {cause.message}")
    if not isinstance(cause, errors.ReadFailure | errors.WriteFailure):
        return cause
    counts = timeout_message(cause.received), cause.consistency, cause.received, cause.block_for
    if isinstance(cause, errors.ReadFailure):
        return errors.ReadTimeout(*counts, cause.data_present)
    return errors.WriteTimeout(*counts, cause.write_type)
