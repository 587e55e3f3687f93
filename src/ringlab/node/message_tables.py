"""Finds the tables that a request between nodes is about, for the link faults that name a table."""

from collections.abc import Iterable

from ringlab.model.codec import decode_head, decode_read_command
from ringlab.node.schema.local import LocalSchema
from ringlab.rpc.internode_pb2 import Envelope


def tables_of(schema: LocalSchema, request: Envelope) -> list[str]:
    """Returns each as KEYSPACE.TABLE. Only the users' tables that this node knows are named."""
    tables = filter(None, map(schema.current.user_tables.get, _table_ids(request)))
    return [f"{table.keyspace}.{table.name}" for table in tables]


def _table_ids(request: Envelope) -> list[bytes]:
    verb = request.WhichOneof("body") or ""
    body = getattr(request, verb)
    match verb:
        case "mutation" | "read_repair":
            return _updated([body])
        case "hint":
            return _updated([body.mutation])
        case "mutations" | "counter" | "batchlog_store":
            return _updated(body.mutations)
        case "read" | "fold":
            return [decode_read_command(body.command).table_id]
        case "paxos_prepare" | "paxos_propose" | "paxos_commit" | "truncate" | "validate" | "fetch":
            return [body.table_id]
        case "stream_prepare" | "stream_receive":
            return [body.table_id]
        case "repair_step":
            return list(body.table_ids)
    return []


def _updated(mutations: Iterable[bytes]) -> list[bytes]:
    return [decode_head(mutation).table_id for mutation in mutations]
