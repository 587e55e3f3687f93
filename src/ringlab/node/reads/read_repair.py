"""Read repair: a read that finds a stale replica sends it what it lacks."""

import asyncio
from typing import NamedTuple

from ringlab.host.events import ReadRepaired
from ringlab.model.cells import Partition, PartitionUpdate
from ringlab.model.codec import encode
from ringlab.node.reads.executor import ReadContext
from ringlab.rpc.internode_pb2 import Envelope
from ringlab.rpc.messenger import failed


class RepairMutation(NamedTuple):
    """The cells and deletions of one partition that one replica lacks."""

    replica: str
    lacking: Partition


async def read_repair(context: ReadContext, repairs: list[RepairMutation], truncation: int) -> None:
    """Sends the repairs and waits for them. Raises ReadTimeout unless every one is acknowledged.

    The read waits so that a quorum holds what it returns. A later quorum read then cannot return older data.
    The repairs carry the data's truncation time, so that a replica ignores them after a later TRUNCATE.
    """
    services, table = context.services, context.table
    if table.options.read_repair == "NONE":
        return
    replies: asyncio.Queue[tuple[str, Envelope]] = asyncio.Queue()
    for replica, lacking in repairs:
        services.host.emit(ReadRepaired(context.trace, replica, lacking.key.hex()))
        envelope = Envelope(
            read_repair=encode(PartitionUpdate(table.id, lacking, truncation)), trace=context.trace
        )
        services.messenger.request(
            [replica], envelope, context.time_left(), lambda *reply: replies.put_nowait(reply)
        )
    outcomes = [await replies.get() for _ in repairs]
    if unrepaired := {replica for replica, reply in outcomes if failed(reply)}:
        raise context.timed_out(max(0, context.requirement.block_for - len(unrepaired)), data_present=True)
