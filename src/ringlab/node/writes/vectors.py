"""Fails the write of a vector that its index could not search.

Cassandra's replicas fail such a write as they apply it. Here the coordinator gives the same error before it
sends anything, so the vector reaches no commit log, hint or Paxos proposal.
"""

from ringlab.model.cells import TOMBSTONE
from ringlab.model.consistency import Consistency
from ringlab.model.errors import WriteFailure
from ringlab.model.types import VectorOf
from ringlab.model.types.vector import fault_for_search
from ringlab.node.replica_errors import describe_failures
from ringlab.node.services import Services
from ringlab.node.writes.mutations import EncodedUpdate, Mutation
from ringlab.rpc.internode_pb2 import Failure


def check_vectors(services: Services, mutations: list[Mutation], level: Consistency, write_type: str) -> None:
    for mutation in mutations:
        for part in mutation:
            if part.table.indexes and (fault := _first_fault(part)):
                replicas = services.replica_plans.replicas(part.table, part.partition.key)
                failures = dict.fromkeys(replicas, Failure(reason=Failure.UNKNOWN))
                message, reasons = describe_failures(services.topology, 0, failures)
                block_for = services.replica_plans.read_requirement(part.table, level).block_for
                raise WriteFailure(
                    f"{message}. {fault}", level, 0, block_for, len(failures), write_type, reasons
                )


def _first_fault(part: EncodedUpdate) -> str | None:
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
