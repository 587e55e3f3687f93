"""How a node enters the ring: by bootstrap, without it, or in the place of a dead node."""

from collections.abc import Awaitable, Callable
from functools import partial

from ringlab.model.errors import ServerError
from ringlab.model.topology.inventory import JoinOptions
from ringlab.model.topology.membership import GONE, OWNING, RingEntry, Status, number_of
from ringlab.node.membership.gossiper import INTERVAL
from ringlab.node.operations.steps import Steps
from ringlab.node.streaming.bootstrap import Done, NoSource, gained, owned
from ringlab.node.streaming.streamer import StreamProgress


class Joining:
    """Takes a node from its first start to the status NORMAL."""

    def __init__(self, steps: Steps, serve_clients: Callable[[], Awaitable[None]]) -> None:
        self._steps = steps
        self._services = services = steps.services
        self._topology = services.topology
        self._name = services.host.name
        self._serve_clients = serve_clients
        self.options = services.config.inventory.newcomers.get(self._name, JoinOptions())
        # A failed bootstrap resumes after these ranges. After a restart it starts over, since the node has
        # missed writes to them meanwhile.
        self._done: Done = set()
        self.has_streamed = False

    async def enter_gossip(self) -> None:
        """Learns the ring from the seeds, and makes itself known. Raises ServerError if it may not join."""
        ring_sync, local = self._steps.ring_sync, self._services.config.local
        if (view := await ring_sync.ask_seeds()) is None:
            raise ServerError("it cannot gossip with any other node, and has no stored ring")
        known, replaces = view.entries.get(self._name), self.options.replaces
        if replaces and view.status(replaces) not in OWNING:
            raise ServerError(f"it cannot replace {replaces}, which is not in the ring")
        if known and replaces == self._name:
            entry = known.becomes(Status.HIBERNATING)
        elif known and known.status in OWNING:
            raise ServerError(
                f"a node named {self._name} is in the ring already, and this one lacks its identity; "
                f"run `ringlab replace {self._name} --same-address`"
            )
        else:
            predecessors = known.predecessors + 1 if known else 0
            entry = RingEntry(local.with_tokens(()), Status.GOSSIP_ONLY, predecessors=predecessors)
        try:
            await ring_sync.adopt(entry, into=view)
        except OSError as error:
            raise ServerError(f"it cannot store the ring: {error.strerror}") from None
        await ring_sync.announce(INTERVAL)

    async def join(self, progress: StreamProgress, hold: bool = False) -> None:
        """Carries on from wherever the node stands. With `hold`, it stops short of becoming a replica."""
        if self._topology.own.status is Status.HIBERNATING:
            await self._steps.ring_sync.announce(self._services.config.settings.ring_delay, confirm=True)
            await self._steps.fetch(partial(owned, self._services, None), progress, self._done)
        elif self.options.auto_bootstrap and not self.has_streamed:
            await self._bootstrap(progress)
        self.has_streamed = True
        # Drivers connect as soon as they hear of a new node, so its port opens first.
        await self._serve_clients()
        if not hold:
            await self._become_normal()

    async def _bootstrap(self, progress: StreamProgress) -> None:
        services, steps, topology = self._services, self._steps, self._topology
        replaces, is_first_try = self.options.replaces, topology.own.status is Status.GOSSIP_ONLY
        strict = services.config.settings.consistent_range_movement and not replaces
        try:
            if is_first_try:
                self._refuse_if_unsafe()
            await steps.begin(topology.own.becomes(Status.JOINING, tokens=self._tokens(), replaces=replaces))
            if is_first_try:
                self._refuse_if_unsafe(only_older=True)
        except ServerError:
            await self.give_up()
            raise
        try:
            await steps.fetch(
                lambda strategy: gained(
                    services,
                    topology.membership.ring_after([topology.own]),
                    strategy,
                    strict=strict,
                    dead=replaces,
                ),
                progress,
                self._done,
            )
        except NoSource:
            # Cassandra's node exits if it finds no sources at the outset. It stays if a stream breaks.
            if is_first_try and not self._done:
                await self.give_up()
            raise

    def _refuse_if_unsafe(self, only_older: bool = False) -> None:
        """Of two nodes that announce themselves at the same moment, the one with the lower number goes on."""
        services, replaces = self._services, self.options.replaces
        if replaces and services.gossiper.is_up(replaces):
            raise ServerError(f"{self._name} cannot replace {replaces}, which is alive")
        claimed = set(self._tokens())
        for other in self._topology.endpoints.values():
            if other.name not in (self._name, replaces) and not claimed.isdisjoint(other.member.tokens):
                raise ServerError(f"{self._name} claims a token that belongs to {other.name}")
        for change in self._topology.changes if services.config.settings.consistent_range_movement else ():
            is_younger = change.status is Status.JOINING and number_of(change.name) > number_of(self._name)
            if change.name != self._name and not (only_older and is_younger):
                raise ServerError(
                    f"{self._name} cannot bootstrap while {change.name} is {change.status}, "
                    "unless consistent_range_movement is off"
                )

    def _tokens(self) -> tuple[int, ...]:
        if replaces := self.options.replaces:
            return self._topology.membership.entries[replaces].endpoint.member.tokens
        return self._services.config.local.member.tokens

    async def _become_normal(self) -> None:
        own, view = self._topology.own, self._topology.membership
        if own.status in GONE:
            raise ServerError(f"{self._name} was taken off the ring while it joined")
        entries = [own.becomes(Status.NORMAL, tokens=own.endpoint.member.tokens or self._tokens())]
        if own.replaces:
            if self._services.gossiper.is_up(own.replaces):
                await self.give_up()
                raise ServerError(f"{self._name} cannot replace {own.replaces}, which has come back")
            entries.append(view.entries[own.replaces].becomes(Status.REMOVED))
        await self._steps.finish(*entries)
        if own.status is Status.HIBERNATING:
            await self._services.gossiper.greet_all()

    async def give_up(self) -> None:
        await self._steps.finish(self._topology.own.becomes(Status.LEFT))
