"""Read repair: a read that finds a stale replica sends it what it lacks, and waits for a write quorum.

The read waits so that enough replicas hold what it returns. A later quorum read cannot then return older
data, even if the ring changes in between.
"""

import asyncio

from ringlab.host.events import ReadRepaired
from ringlab.model.cells import Partition, PartitionUpdate
from ringlab.model.codec import encode
from ringlab.model.read_command import ReadCommand, as_repaired
from ringlab.model.reconcile import merge, missing
from ringlab.node.reads.executor import ReadContext
from ringlab.rpc.internode_pb2 import Envelope
from ringlab.rpc.messenger import failed

# A partition as the merge left it, and the version that each replica returned.
Reconciled = tuple[Partition, dict[str, Partition]]


async def read_repair(context: ReadContext, command: ReadCommand, partitions: list[Reconciled]) -> None:
    """Repairs the queried columns. Raises Unavailable or ReadTimeout if too few replicas take a repair."""
    host, table = context.services.host, context.table
    if table.options.read_repair == "NONE":
        return
    repairs = []
    for merged, versions in partitions:
        lacking = {
            replica: part
            for replica, version in versions.items()
            if version != merged
            and not (part := as_repaired(missing(merged, version), table, command)).is_empty()
        }
        if lacking:
            repairs.append(_PartitionRepair(context, merged.key, list(versions), lacking))
    if not repairs:
        return

    def speculate() -> None:
        for repair in repairs:
            repair.speculate()

    def give_up() -> None:
        for repair in repairs:
            repair.ended.set()

    for repair in repairs:
        repair.start()
    timers = [host.call_later(host.clock.time_until(context.deadline), give_up)]
    if (delay := context.services.write_latencies.speculation_delay(table)) is not None:
        timers.append(host.call_later(delay, speculate))
    for repair in repairs:
        await repair.ended.wait()
    for timer in timers:
        timer.cancel()
    for repair in repairs:
        repair.require_quorum()


class _PartitionRepair:
    """The repair of one partition. Replicas that answered the read and lack nothing count as repaired."""

    def __init__(
        self, context: ReadContext, key: bytes, answered: list[str], lacking: dict[str, Partition]
    ) -> None:
        self._context = context
        plan = context.services.replica_plans.for_write(context.table, key, context.requirement.consistency)
        plan.requirement.require(plan.alive)
        self._block_for = plan.requirement.block_for
        # Pending replicas raise the write quorum above the read's. The replicas that make up the difference
        # were not read, so they get whatever any other lacks.
        alive = list(filter(plan.requirement.counts, plan.alive))
        contacts = plan.requirement.choose(sorted(alive, key=lambda name: name not in answered))
        self._unacknowledged = dict(lacking)
        if unread := [name for name in contacts if name not in answered]:
            self._unacknowledged |= dict.fromkeys(unread, merge(list(lacking.values())))
        self._spares = [name for name in alive if name not in contacts and name not in answered]
        self._received = sum(name not in self._unacknowledged for name in contacts)
        self.ended = asyncio.Event()

    def start(self) -> None:
        for replica, lacking in self._unacknowledged.items():
            self._send([replica], lacking)
        if self._received >= self._block_for:
            self.ended.set()

    def speculate(self) -> None:
        """Sends the repairs that are still unacknowledged to all the other live replicas."""
        if self._spares and not self.ended.is_set():
            self._send(self._spares, merge(list(self._unacknowledged.values())))

    def require_quorum(self) -> None:
        if self._received < self._block_for:
            raise self._context.timed_out(self._received, data_present=True, block_for=self._block_for)

    def _send(self, replicas: list[str], lacking: Partition) -> None:
        context = self._context
        for replica in replicas:
            context.services.host.emit(ReadRepaired(context.trace, replica, lacking.key.hex()))
        update = PartitionUpdate(context.table.id, lacking)
        envelope = Envelope(read_repair=encode(update), trace=context.trace)
        time_left = context.services.host.clock.time_until(context.deadline)
        context.services.messenger.request(replicas, envelope, time_left, self._on_reply)

    def _on_reply(self, replica: str, reply: Envelope) -> None:
        """As in Cassandra, a replica that fails a repair counts as silent."""
        if not failed(reply):
            self._unacknowledged.pop(replica, None)
            self._received += 1
            if self._received >= self._block_for:
                self.ended.set()
