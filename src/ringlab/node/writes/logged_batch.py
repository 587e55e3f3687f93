"""Coordinates a logged batch: stores it in two batchlogs, applies it, and then removes it from them."""

from ringlab.model.consistency import Consistency
from ringlab.model.errors import Unavailable
from ringlab.model.topology.membership import DEPARTING
from ringlab.node.hints.service import Hints
from ringlab.node.services import Services
from ringlab.node.writes.mutations import Mutation
from ringlab.node.writes.response_handler import WriteResponseHandler, plan_write, write_error
from ringlab.rpc.internode_pb2 import Envelope, LoggedBatch
from ringlab.rpc.messenger import failed

BATCHLOG_HOLDERS = 2  # The *holders* of a batch are the nodes that keep it in their batchlogs.


async def write_logged(
    services: Services, hints: Hints, mutations: list[Mutation], level: Consistency, trace: int
) -> None:
    """Writes the mutations so that, if this node dies part way, a holder applies all of them later."""
    host = services.host
    deadline = host.clock.monotonic() + services.config.settings.write_timeout_s
    holders = _holders(services, level)
    writes = [
        WriteResponseHandler(services, hints, plan_write(services, mutation, level), mutation, "BATCH", trace)
        for mutation in mutations
    ]

    encoded = [part.encoded for mutation in mutations for part in mutation]
    batch = LoggedBatch(
        id=host.random.randbytes(16), created_us=host.clock.now_us(), mutations=encoded, trace=trace
    )
    envelope = Envelope(batchlog_store=batch, trace=trace)
    replies = await services.messenger.ask_all(holders, envelope, host.clock.time_until(deadline))
    if failures := {name: reply.failure for name, reply in replies.items() if failed(reply)}:
        needed = len(holders)  # The error names the level ONE or TWO, whose numbers are 1 and 2.
        raise write_error(
            services, Consistency(needed), needed - len(failures), needed, "BATCH_LOG", failures
        )

    for write in writes:
        write.send_or_hint(host.clock.time_until(deadline))
    for write in writes:
        await write.wait()
    services.messenger.send(holders, Envelope(batchlog_remove=batch.id, trace=trace))


def _holders(services: Services, level: Consistency) -> list[str]:
    """Chooses the nodes that store the batch: two other live nodes of this datacenter, in two other racks.

    With too few racks it uses any, and a datacenter of one or two nodes uses all of them.
    """
    local, membership = services.topology.local.member, services.topology.membership
    members = [each.member for each in membership.serving().endpoints]
    members = [member for member in members if member.datacenter == local.datacenter]
    if len(members) > BATCHLOG_HOLDERS:
        unfit = [local.name, *(each.name for each in membership.changes if each.status in DEPARTING)]
        members = [each for each in members if each.name not in unfit and services.gossiper.is_up(each.name)]
    if not members:
        if level is Consistency.ANY:
            return [local.name]
        message = "Cannot achieve consistency level TWO for batchlog in local DC, required:2, available:0"
        raise Unavailable(message, Consistency.TWO, BATCHLOG_HOLDERS, 0)

    if len(elsewhere := [member for member in members if member.rack != local.rack]) >= BATCHLOG_HOLDERS:
        members = elsewhere
    services.host.random.shuffle(members)
    first, *others = members
    others.sort(key=lambda member: member.rack == first.rack)
    return [member.name for member in (first, *others)][:BATCHLOG_HOLDERS]
