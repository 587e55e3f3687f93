"""Fails a write that no replica could store.

That is a vector that its index could not search, or a value that is too long for the key of a view. The
coordinator gives the replicas' error before it sends anything. Otherwise the write would reach commit logs,
hints and Paxos proposals, and fail again each time that one of them is replayed.
"""

from ringlab.cql.keys import MAX_KEY_BYTES
from ringlab.model.cells import TOMBSTONE
from ringlab.model.consistency import Consistency
from ringlab.model.errors import WriteFailure
from ringlab.model.types import VectorOf
from ringlab.model.vectors.floats import fault_for_search
from ringlab.node.replica_errors import describe_failures
from ringlab.node.services import Services
from ringlab.node.writes.mutations import EncodedUpdate, Mutation
from ringlab.rpc.internode_pb2 import Failure
from ringlab.storage.errors import StorageError
from ringlab.storage.views.updates import view_updates


def check_storable(
    services: Services, mutations: list[Mutation], level: Consistency, write_type: str
) -> None:
    for mutation in mutations:
        for part in mutation:
            fault = _vector_fault(part) if part.table.indexes else None
            if not fault and len(part.encoded) > MAX_KEY_BYTES:  # A shorter write cannot hold too long a key.
                fault = _view_fault(services, part)
            if fault:
                replicas = services.replica_plans.replicas(part.table, part.partition.key)
                failures = dict.fromkeys(replicas, Failure(reason=Failure.UNKNOWN))
                message, reasons = describe_failures(services.topology, 0, failures)
                block_for = services.replica_plans.read_requirement(part.table, level).block_for
                raise WriteFailure(
                    f"{message}. {fault}", level, 0, block_for, len(failures), write_type, reasons
                )


def _view_fault(services: Services, part: EncodedUpdate) -> str | None:
    if views := services.schema.current.views.get(part.table.id):
        try:
            view_updates(part.table, views, (), part.partition, services.host.clock.now())
        except StorageError as error:
            return f"A view cannot be updated: {error}"
    return None


def _vector_fault(part: EncodedUpdate) -> str | None:
    for index in part.table.indexes:
        column = part.table.columns[index.column]
        if index.sai and isinstance(column.type, VectorOf):
            for row in part.partition.all_rows():
                cell = row.cells.get(column.cell_name)
                if (
                    cell
                    and cell.kind != TOMBSTONE
                    and (fault := fault_for_search(cell.value, index.similarity))
                ):
                    return f"Index {index.name} cannot hold {fault}"
    return None
