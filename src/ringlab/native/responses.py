"""The bodies of results, errors and events."""

from collections.abc import Sequence
from ipaddress import ip_address
from itertools import chain

from ringlab.model import errors
from ringlab.model.endpoint import Endpoint
from ringlab.model.results import ColumnSpec, KeyspaceSet, Result, Rows, SchemaChange
from ringlab.native.wire import integer, nullable_bytes, short, short_bytes, string
from ringlab.node.statements import Statement

_VOID, _ROWS, _SET_KEYSPACE, _PREPARED, _SCHEMA_CHANGE = map(integer, range(1, 6))
_ONE_TABLE, _MORE_PAGES, _NO_METADATA = 0x01, 0x02, 0x04


def result(outcome: Result, skip_metadata: bool) -> bytes:
    match outcome:
        case Rows(columns=columns, rows=rows, paging_state=paging_state):
            cells = b"".join(map(nullable_bytes, chain.from_iterable(rows)))
            return _ROWS + _metadata(columns, paging_state, skip_metadata) + integer(len(rows)) + cells
        case KeyspaceSet(keyspace=keyspace):
            return _SET_KEYSPACE + string(keyspace)
        case SchemaChange():
            return _SCHEMA_CHANGE + schema_change(outcome)
    return _VOID


def prepared(statement: Statement) -> bytes:
    plan = statement.plan
    return b"".join(
        [
            _PREPARED,
            short_bytes(statement.id),
            integer(_ONE_TABLE if plan.variables else 0),
            integer(len(plan.variables)),
            integer(len(plan.partition_key_indexes)),
            *map(short, plan.partition_key_indexes),
            _specs(plan.variables),
            _metadata(plan.columns, None, skip=not plan.columns),
        ]
    )


def error(cause: errors.RequestError) -> bytes:
    body = integer(cause.code) + string(cause.message)
    match cause:
        case errors.Unavailable():
            body += short(cause.consistency) + integer(cause.required) + integer(cause.alive)
        case errors.ReplicaError():
            body += short(cause.consistency) + integer(cause.received) + integer(cause.block_for)
        case errors.AlreadyExists():
            body += string(cause.keyspace) + string(cause.table)
        case errors.Unprepared():
            body += short_bytes(cause.statement_id)
    if isinstance(cause, errors.ReadFailure | errors.WriteFailure):
        body += integer(cause.failures)
    if isinstance(cause, errors.ReadFailure | errors.ReadTimeout):
        body += bytes([cause.data_present])
    if isinstance(cause, errors.WriteFailure | errors.WriteTimeout):
        body += string(cause.write_type)
    return body


def node_event(change: str, endpoint: Endpoint) -> bytes:
    address = ip_address(endpoint.address).packed
    return string(change) + bytes([len(address)]) + address + integer(endpoint.port)


def schema_change(change: SchemaChange) -> bytes:
    target = (
        ["KEYSPACE", change.keyspace] if change.table is None else ["TABLE", change.keyspace, change.table]
    )
    return b"".join(map(string, [change.change, *target]))


def _metadata(columns: Sequence[ColumnSpec], paging_state: bytes | None, skip: bool) -> bytes:
    flags = (_NO_METADATA if skip else _ONE_TABLE) | (0 if paging_state is None else _MORE_PAGES)
    state = b"" if paging_state is None else nullable_bytes(paging_state)
    return integer(flags) + integer(len(columns)) + state + (b"" if skip else _specs(columns))


def _specs(columns: Sequence[ColumnSpec]) -> bytes:
    if not columns:
        return b""
    table = string(columns[0].keyspace) + string(columns[0].table)
    return table + b"".join(string(column.name) + column.type.option for column in columns)
