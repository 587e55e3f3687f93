"""What a replica remembers of a partition's Paxos: its promise, the proposal it accepted and the last commit.

Each table has a hidden Paxos table. Each of the three values is a cell there, under the partition's key and
with its ballot as the timestamp. The storage engine does the rest: last-write-wins keeps the highest ballot,
and the state is stored and expired like any other data. It is not streamed.
"""

from collections.abc import Awaitable
from typing import Literal

from msgspec import Struct

from ringlab.model.cells import EXPIRING, Cell, Partition, PartitionUpdate, Row
from ringlab.model.codec import encode
from ringlab.model.read_command import ReadCommand
from ringlab.model.schema.table_options import TableOptions
from ringlab.model.schema.tables import ColumnMetadata, Table
from ringlab.model.types import BLOB
from ringlab.node.replica import store_all
from ringlab.node.services import Services
from ringlab.rpc.internode_pb2 import Proposal
from ringlab.storage.errors import UnknownTable
from ringlab.storage.store import HIDDEN_KEYSPACE

PaxosStep = Literal["accepted", "committed", "promised"]

_LEAST_LIFETIME_S = 3 * 3600  # Paxos state is kept for the table's gc_grace, but at least this long.
_OPTIONS = TableOptions(gc_grace_seconds=0)
_COLUMNS = {
    "key": ColumnMetadata("key", BLOB, "partition_key", 0),
    **{name: ColumnMetadata(name, BLOB, "regular") for name in ("accepted", "committed", "promised")},
}


class PaxosState(Struct, frozen=True):
    """One replica's state for one partition."""

    promised: int  # This ballot is never lower than the other two.
    accepted: Cell | None  # None unless it is newer than the commit.
    committed: Cell | None


def paxos_table_for(table: Table) -> Table:
    return Table(HIDDEN_KEYSPACE, table.id.hex(), _paxos_id(table.id), _COLUMNS, _OPTIONS)


def load(services: Services, proposal: Proposal) -> PaxosState:
    """Reads the state of the proposal's partition. Raises STORAGE_ERRORS.

    Expiry is judged at the ballot's time, so that replicas agree on it whatever their clocks say.
    """
    table_id, key = proposal.table_id, proposal.key
    read = services.store.read(ReadCommand(_paxos_id(table_id), key, proposal.ballot // 1_000_000))
    promised, known = 0, {}
    for fragment in read.result.fragments:
        for row in fragment.partition.rows:
            for step, cell in row.cells.items():
                if cell.kind == EXPIRING:
                    promised, known[step] = max(promised, cell.timestamp), cell
    accepted, committed = known.get("accepted"), known.get("committed")
    if accepted and committed and accepted.timestamp <= committed.timestamp:
        accepted = None
    return PaxosState(promised, accepted, committed)


def proposal_in(cell: Cell | None, like: Proposal) -> Proposal | None:
    """Returns the proposal that a cell of the state records. `like` is any other for that partition."""
    if cell is None:
        return None
    return Proposal(table_id=like.table_id, key=like.key, ballot=cell.timestamp, mutation=cell.value)


def save(services: Services, step: PaxosStep, proposal: Proposal) -> Awaitable[None]:
    """Records one step, and ends once the record is as durable as any write. Raises STORAGE_ERRORS."""
    table_id, ballot = proposal.table_id, proposal.ballot
    second = ballot // 1_000_000
    expiry = second + _lifetime(services, table_id) + 1
    row = Row(b"", (), {step: Cell(ballot, EXPIRING, expiry, second, proposal.mutation)})
    return store_all(services, [encode(PartitionUpdate(_paxos_id(table_id), Partition(proposal.key, [row])))])


def _lifetime(services: Services, table_id: bytes) -> int:
    table = services.schema.current.user_tables.get(table_id)
    if table is None:
        raise UnknownTable(table_id)
    return max(_LEAST_LIFETIME_S, table.options.gc_grace_seconds)


def _paxos_id(table_id: bytes) -> bytes:
    return table_id + b"\x01"
