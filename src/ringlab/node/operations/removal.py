"""Takes a dead node off the ring. One node coordinates, and those that gain ranges fetch them."""

from collections.abc import Iterator
from dataclasses import replace

from ringlab.model.errors import ServerError
from ringlab.model.topology.membership import GONE, OWNING, Status
from ringlab.node.operations.steps import Steps
from ringlab.node.streaming.bootstrap import Transfer, gained, is_reachable
from ringlab.node.streaming.streamer import StreamProgress
from ringlab.ring.replication import Strategy
from ringlab.rpc.admin_pb2 import Progress
from ringlab.rpc.internode_pb2 import Envelope, JobState, RestoreReplicas
from ringlab.rpc.messenger import Request

_FIGURES = "done", "total", "partitions", "size", "orphaned", "failed"  # Progress and JobState have these.


class Removal:
    """Both sides of Cassandra's `removenode`."""

    def __init__(self, steps: Steps) -> None:
        self._steps = steps
        self._services = steps.services

    async def remove(self, dead: str, progress: StreamProgress) -> None:
        """If this fails half way, the dead node stays REMOVING until it is removed again or comes back."""
        services, steps, topology = self._services, self._steps, self._services.topology
        if (entry := topology.membership.entries.get(dead)) is None or entry.status in GONE:
            raise ServerError(f"{dead} is not in the ring that {services.host.name} knows")
        generation = None
        if entry.status in OWNING:
            if services.gossiper.is_up(dead):
                raise ServerError(f"{services.host.name} sees {dead} as up; `decommission` a live node")
            if entry.status is not Status.HIBERNATING:
                generation = services.gossiper.peers[dead].state.generation
            await steps.begin(entry := entry.becomes(Status.REMOVING))
            order = RestoreReplicas(
                id=services.host.random.getrandbits(63),
                node=dead,
                ring=topology.membership.encoded,
            )
            for heir in self._heirs():
                if is_reachable(services, heir):
                    await self._follow(heir, order, progress)
                else:
                    progress.totals.absent.append(heir)
            if topology.membership.entries[dead] != entry or services.gossiper.is_up(dead):
                raise ServerError(f"{dead} came back, or changed its status, while it was being removed")
        await steps.finish(replace(entry.becomes(Status.REMOVED), last_generation=generation))

    def _heirs(self) -> list[str]:
        topology, after = self._services.topology, self._steps.ring_without_leavers()
        strategies = {each.strategy for each in self._services.maintained_keyspaces if each.strategy}
        moves = (move for strategy in strategies for move in topology.moves(strategy, after))
        heirs = {name for _, now, later in moves for name in later if name not in now}
        return [name for name in after.members if name in heirs]

    async def _follow(self, heir: str, order: RestoreReplicas, progress: StreamProgress) -> None:
        before = {figure: getattr(progress.totals, figure) for figure in _FIGURES}

        def report(state: JobState) -> None:
            for figure, earlier in before.items():
                setattr(progress.totals, figure, earlier + getattr(state, figure))
            progress.step()

        await self._steps.streamer.jobs.run(heir, Envelope(restore_replicas=order), report)

    async def on_restore_replicas(self, request: Request) -> None:
        services, steps, order = self._services, self._steps, request.envelope.restore_replicas

        def plan(strategy: Strategy) -> Iterator[Transfer]:
            return gained(services, steps.ring_without_leavers(), strategy, dead=order.node, best_effort=True)

        async def fetch(state: JobState) -> None:
            def report(totals: Progress) -> None:
                for figure in _FIGURES:
                    setattr(state, figure, getattr(totals, figure))

            steps.ring_sync.hear(request.sender, order.ring)
            if services.topology.membership.status(order.node) is not Status.REMOVING:
                raise ServerError(f"{services.host.name} knows that {order.node} is not being removed")
            # As in Cassandra, the removal goes on without the data of a stream that fails.
            sessions = await steps.try_to_stream(plan, StreamProgress(report), set())
            for source, error in sessions.failures.items():
                services.host.log.warning("Going on without the stream from %s: %s", source, error.message)

        await steps.streamer.jobs.answer(request, ("restore", order.id), fetch)
