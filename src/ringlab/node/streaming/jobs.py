"""Asks other nodes for the steps of a stream or a repair, over a network that may lose or repeat messages."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from enum import Enum, auto
from functools import partial

from ringlab.model.errors import ServerError
from ringlab.model.settings import Settings
from ringlab.node.replica import STORAGE_ERRORS, failure
from ringlab.node.services import Services
from ringlab.rpc.internode_pb2 import Envelope, Failure, JobState
from ringlab.rpc.messenger import Request, failed
from ringlab.storage.errors import PendingRepair

_ATTEMPT_TIMEOUT_S = 0.5  # A request is sent again after this long, in case a message was lost.
_REPORT_AFTER_S = 0.25  # A job that takes longer than this is reported as still running.

# It does a job, and may record its progress in the state that it is given.
JobWork = Callable[[JobState], Awaitable[None]]


class Patience(Enum):
    """How long a silent peer is waited for."""

    REQUEST = auto()  # For `request_timeout`, or until the peer is convicted.
    # For `internode_streaming_tcp_user_timeout`, or until the peer's process ends. Gossip has no say.
    STREAM = auto()
    REPAIR_STREAM = auto()  # As for a stream, but a repair also ends when the peer is convicted.

    @property
    def at_first(self) -> "Patience":
        """A repair's stream connects with its first request. Other streams have connected beforehand."""
        return Patience.REQUEST if self is Patience.REPAIR_STREAM else self


def longest_silence_s(settings: Settings) -> float:
    """After this long without a request, whoever asked for a job or a stream has given up."""
    return settings.internode_streaming_tcp_user_timeout + 2 * settings.request_timeout


async def ask(
    services: Services, peer: str, envelope: Envelope, patience: Patience = Patience.REQUEST
) -> Envelope:
    """Repeats the request until it is answered. Raises ServerError once the patience has run out."""
    host, settings = services.host, services.config.settings
    replies: asyncio.Queue[Envelope | None] = asyncio.Queue()
    is_local = peer == host.name  # A request to this node is never lost, so is sent only once.
    is_stream = patience is not Patience.REQUEST
    limit_s = settings.internode_streaming_tcp_user_timeout if is_stream else settings.request_timeout
    deadline = host.clock.monotonic() + limit_s

    def on_reply(_: str, reply: Envelope) -> None:
        if not failed(reply) or reply.failure.reason != Failure.TIMEOUT:
            replies.put_nowait(reply)

    def is_gone() -> bool:
        is_convicted = patience is not Patience.STREAM and not services.gossiper.is_up(peer)
        return is_convicted or (is_stream and host.is_refusing(peer))

    while (
        time_left := min(deadline - host.clock.monotonic(), settings.request_timeout)
    ) > 0 and not is_gone():
        services.messenger.request([peer], envelope, time_left, on_reply)
        wait_s = time_left if is_local else _ATTEMPT_TIMEOUT_S
        timer = services.host.call_later(wait_s, lambda: replies.put_nowait(None))
        reply = await replies.get()
        timer.cancel()
        if reply is not None and failed(reply):
            raise storage_failed(peer)
        if reply is not None:
            return reply
    raise ServerError(f"{services.host.name} gets no answer from {peer}")


def storage_failed(node: str) -> ServerError:
    return ServerError(f"{node} cannot read or store the data; see `ringlab logs {node}`")


class RemoteJobs:
    """Runs the steps that can take longer than a request may, such as a flush.

    The first request starts the job, and each one is answered with its state. The asker repeats the request
    until the job has ended.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self._jobs: dict[Hashable, tuple[asyncio.Task[None], JobState]] = {}

    async def run(
        self,
        peer: str,
        envelope: Envelope,
        report: Callable[[JobState], None] = lambda _: None,
        patience: Patience = Patience.REQUEST,
    ) -> JobState:
        """Has the peer do a job, and returns its last state. Raises ServerError."""
        reply = await ask(self._services, peer, envelope, patience.at_first)
        while True:
            state = reply.job
            report(state)
            if state.error:
                raise ServerError(state.error)
            if state.ended:
                return state
            reply = await ask(self._services, peer, envelope, patience)

    async def answer(self, request: Request, key: Hashable, work: JobWork) -> None:
        """`key` tells a new job from a repeated request."""
        host = self._services.host
        if key not in self._jobs:
            state = JobState()
            self._jobs[key] = host.spawn(self._do(key, work, state)), state
        task, state = self._jobs[key]
        if not state.ended:
            waiting = host.spawn(host.wait(_REPORT_AFTER_S))
            await asyncio.wait([task, waiting], return_when=asyncio.FIRST_COMPLETED)
            waiting.cancel()
        self._services.messenger.reply(request, Envelope(job=state))

    async def _do(self, key: Hashable, work: JobWork, state: JobState) -> None:
        services = self._services
        try:
            await work(state)
        except ServerError as error:
            state.error = str(error)
        except PendingRepair as error:
            state.error = f"{services.host.name}: {error}"
        except STORAGE_ERRORS as error:
            failure(services, error)
            state.error = str(storage_failed(services.host.name))
        state.ended = True
        services.host.call_later(longest_silence_s(services.config.settings), partial(self._jobs.pop, key))
