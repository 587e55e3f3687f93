"""The steps that the changes of topology share."""

from collections.abc import Container

from ringlab.model.errors import ServerError
from ringlab.model.topology.membership import DEPARTING, RingEntry
from ringlab.node.membership.gossiper import INTERVAL
from ringlab.node.membership.ring_sync import RingSync
from ringlab.node.services import Services
from ringlab.node.streaming.available_ranges import AvailableRanges
from ringlab.node.streaming.bootstrap import Done, KeyspaceRange, Plan, Sessions, is_reachable
from ringlab.node.streaming.streamer import Streamer, StreamProgress
from ringlab.ring.ring import Ring

_POLL_S = 0.05


class Steps:
    """Announces changes of the ring, and streams the data that they move."""

    def __init__(self, services: Services, ring_sync: RingSync, streamer: Streamer) -> None:
        self.services = services
        self.ring_sync = ring_sync
        self.streamer = streamer
        self.available_ranges = AvailableRanges(services.host)

    async def begin(self, *entries: RingEntry) -> None:
        """Returns when every node sends writes to the pending replicas, or else after the ring delay."""
        await self.ring_sync.adopt(*entries)
        await self.ring_sync.announce(self.services.config.settings.ring_delay, confirm=True)

    async def finish(self, *entries: RingEntry) -> None:
        """Tells the peers that can be reached at once. The others hear by gossip."""
        await self.ring_sync.adopt(*entries)
        await self.ring_sync.announce(INTERVAL)

    async def stream(self, plan: Plan, progress: StreamProgress) -> None:
        """Raises ServerError if any session fails."""
        (await self.try_to_stream(plan, progress, set())).raise_failure()

    async def fetch(
        self, plan: Plan, progress: StreamProgress, done: Done, available: Container[KeyspaceRange] = ()
    ) -> None:
        """Streams for a bootstrap or a rebuild, and notes the ranges that have arrived."""
        sessions = await self.try_to_stream(plan, progress, done, available)
        await self.available_ranges.add(sessions.completed)
        sessions.raise_failure()

    async def try_to_stream(
        self, plan: Plan, progress: StreamProgress, done: Done, available: Container[KeyspaceRange] = ()
    ) -> Sessions:
        await self._await_schema()
        sessions = Sessions(self.services, self.streamer, done, available)
        await sessions.run(plan, progress)
        return sessions

    def ring_without_leavers(self) -> Ring:
        topology = self.services.topology
        return topology.membership.ring_after(each for each in topology.changes if each.status in DEPARTING)

    async def _await_schema(self) -> None:
        """A node that lacks a table would stream nothing for it, and report success."""
        services = self.services
        deadline = services.host.clock.monotonic() + services.config.settings.ring_delay
        while others := [
            name for name in services.gossiper.peers_with_other_schema() if is_reachable(services, name)
        ]:
            if services.host.clock.monotonic() > deadline:
                raise ServerError(f"{services.host.name} cannot agree on the schema with {others[0]}")
            await services.host.sleep(_POLL_S)
