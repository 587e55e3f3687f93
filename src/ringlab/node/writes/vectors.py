"""Fails the write of a vector that its index could not search.

Cassandra's replicas fail such a write as they apply it. Here the coordinator gives the same error before it
sends anything, so the vector reaches no commit log, hint or Paxos proposal.
"""

import math
import struct

from ringlab.model.cells import TOMBSTONE
from ringlab.model.consistency import Consistency
from ringlab.model.errors import WriteFailure
from ringlab.model.schema.tables import Index
from ringlab.model.types import VectorOf
from ringlab.node.replica_errors import describe_failures
from ringlab.node.services import Services
from ringlab.node.writes.mutations import EncodedUpdate, Mutation
from ringlab.rpc.internode_pb2 import Failure

_LARGEST_ELEMENT = 1e17  # An indexed vector may hold no float of a greater magnitude.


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
                if cell and cell.kind != TOMBSTONE and (fault := _fault_in(cell.value, index)):
                    return f"Index {index.name} cannot hold {fault}"
    return None


def _fault_in(vector: bytes, index: Index) -> str | None:
    elements = struct.unpack(f">{len(vector) // 4}f", vector)
    for element in elements:
        if not math.isfinite(element) or abs(element) > _LARGEST_ELEMENT:
            return f"a vector with the element {element:g}"
    if not any(elements) and index.options.get("similarity_function", "cosine").upper() == "COSINE":
        return "a zero vector, which has no cosine similarity"
    return None
