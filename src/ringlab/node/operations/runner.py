"""Runs a node's changes of topology, one at a time. They go on whether or not a command follows them."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

from ringlab.model.errors import InvalidRequest, RequestError, ServerError
from ringlab.model.topology.membership import Membership, Status
from ringlab.node.hints.service import Hints
from ringlab.node.operations import leaving
from ringlab.node.operations.joining import Joining
from ringlab.node.operations.removal import Removal
from ringlab.node.operations.steps import Steps
from ringlab.node.replica import STORAGE_ERRORS
from ringlab.node.streaming.streamer import StreamProgress
from ringlab.node.writes.batchlog import Batchlog
from ringlab.rpc.admin_pb2 import Progress, RingRequest

Report = Callable[[Progress], None]
Work = Callable[[StreamProgress], Awaitable[None]]

_UNFINISHED_JOIN = (Status.GOSSIP_ONLY, Status.JOINING, Status.HIBERNATING)
_CANCELLED_BY_RESTART = (Status.LEAVING, Status.MOVING, Status.REMOVING)


class Operations:
    """Decides what the node does about its place in the ring: when it starts, and when a command asks."""

    def __init__(self, steps: Steps, hints: Hints, batchlog: Batchlog) -> None:
        self._steps = steps
        self._services = steps.services
        self._topology = steps.services.topology
        self._decommission = partial(leaving.decommission, steps, hints, batchlog)
        self._joining = Joining(steps, self._serve_clients)
        self.removal = Removal(steps)
        self.available_ranges = steps.available_ranges
        self._latest: tuple[asyncio.Task[str], Progress] | None = None
        self._followers: list[Report] = []
        self.serves_clients = False
        # The node's owner sets these two.
        self.open_port: Callable[[], Awaitable[None]]
        self.close_port: Callable[[], None]
        # If the owner sets this, a node that has left the ring waits for it before it closes its port.
        self.let_clients_leave: Callable[[], Awaitable[None]] | None = None

    async def enter_gossip(self) -> None:
        """Raises ServerError if the node may not start."""
        if self._services.host.name not in self._topology.membership.entries:
            await self._joining.enter_gossip()
        elif self._topology.own.last_generation is not None:
            await self._steps.ring_sync.ask_to_rejoin()
        self._refuse_if_gone()

    async def start(self) -> None:
        """A member serves clients at once. Any other node goes on joining after this returns."""
        self._refuse_if_gone()
        own, options = self._topology.own, self._joining.options
        if own.status in _CANCELLED_BY_RESTART:
            with suppress(OSError):  # With a full disk, the node serves in its old status.
                await self._steps.finish(own.becomes(Status.NORMAL))
        if own.status not in _UNFINISHED_JOIN or (own.status is Status.GOSSIP_ONLY and not options.join_ring):
            await self._serve_clients()
        else:
            self._run(partial(self._joining.join, hold=options.write_survey))

    async def perform(self, request: RingRequest, report: Report) -> Progress:
        """Starts what the command asks for, and follows it to its end."""
        if request.operation != RingRequest.FOLLOW:
            if self.is_busy:
                raise ServerError(f"another change of topology is under way on {self._services.host.name}")
            if not self._services.gossiper.enabled:
                raise ServerError(f"{self._services.host.name} has gossip disabled, so no peer would hear")
            self._refuse_if_gone()
            self._run(self._work(request))
        if self._latest is None:
            return Progress()
        task, totals = self._latest
        report(totals)
        if not task.done():
            self._followers.append(report)
        if failure := await asyncio.shield(task):
            raise ServerError(failure)
        return totals

    def _work(self, request: RingRequest) -> Work:
        name, status, joining = self._services.host.name, self._topology.own.status, self._joining
        has_failed = status in (Status.JOINING, Status.HIBERNATING) and not joining.has_streamed
        match request.operation:
            case RingRequest.JOIN if has_failed:
                raise ServerError(f"the bootstrap of {name} has failed")
            case RingRequest.JOIN if status in _UNFINISHED_JOIN:
                return joining.join
            case RingRequest.JOIN:
                raise ServerError(f"{name} has joined the ring already")
            case RingRequest.RESUME_BOOTSTRAP if has_failed:
                return partial(joining.join, hold=joining.options.write_survey)
            case RingRequest.RESUME_BOOTSTRAP:
                raise ServerError(f"{name} has no failed bootstrap to resume")
            case RingRequest.DECOMMISSION if status in (Status.GOSSIP_ONLY, Status.JOINING):
                return lambda _: joining.give_up()
            case RingRequest.DECOMMISSION if status is Status.HIBERNATING:
                raise ServerError(f"{name} lacks the data to hand over; stop it, and `remove` it")
            case RingRequest.DECOMMISSION:
                return partial(self._decommission, request.force)
            case RingRequest.MOVE if status in _UNFINISHED_JOIN:
                raise ServerError(f"{name} has not joined the ring")
            case RingRequest.MOVE:
                return partial(leaving.move, self._steps, request.token)
            case RingRequest.REBUILD:
                return partial(leaving.rebuild, self._steps, request.datacenter or None)
            case RingRequest.REMOVE:
                return partial(self.removal.remove, request.node)
        raise InvalidRequest(f"this ringlab knows no operation {request.operation}")

    @property
    def is_busy(self) -> bool:
        return self._latest is not None and not self._latest[0].done()

    def _run(self, work: Work) -> None:
        host, progress = self._services.host, StreamProgress(self._report)

        async def run() -> str:
            """Returns what went wrong, or nothing."""
            failure = ""
            try:
                await work(progress)
            except RequestError as error:
                failure = error.message
            except STORAGE_ERRORS as error:
                failure = f"{host.name}: {error}"
            if failure:
                host.log.error("The change of topology has failed: %s", failure)
            if self._topology.has_left and self.let_clients_leave:
                await self.let_clients_leave()
            self._followers = []
            self._hang_up_if_gone()
            return failure

        self._latest = host.spawn(run()), progress.totals

    def _report(self, totals: Progress) -> None:
        for report in list(self._followers):
            try:
                report(totals)
            except ServerError:  # The command has gone.
                self._followers.remove(report)

    async def _serve_clients(self) -> None:
        if not self.serves_clients:
            self.serves_clients = True
            await self.open_port()

    def on_membership_change(self, previous: Membership) -> None:
        if not self.is_busy:
            self._hang_up_if_gone()

    def _hang_up_if_gone(self) -> None:
        if self._topology.has_left and self.serves_clients:
            self.serves_clients = False
            self.close_port()

    def _refuse_if_gone(self) -> None:
        if self._topology.has_left:
            raise ServerError(f"{self._services.host.name} was taken off the ring")
