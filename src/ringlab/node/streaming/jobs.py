"""Asks other nodes for the steps of a stream or a repair, over a network that may lose or repeat messages."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from functools import partial

from ringlab.model.errors import ServerError
from ringlab.node.replica import STORAGE_ERRORS, failure
from ringlab.node.services import Services
from ringlab.rpc.internode_pb2 import Envelope, Failure, JobState
from ringlab.rpc.messenger import Request, failed
from ringlab.storage.errors import PendingRepair

_ATTEMPT_TIMEOUT_S = 0.5  # A request is sent again after this long, in case a message was lost.
_REPORT_AFTER_S = 0.25  # A job that takes longer than this is reported as still running.

# It does a job, and may record its progress in the state that it is given.
JobWork = Callable[[JobState], Awaitable[None]]


async def ask(services: Services, peer: str, envelope: Envelope) -> Envelope:
    """Repeats the request until it is answered. Raises ServerError once `request_timeout` has passed."""
    replies: asyncio.Queue[Envelope | None] = asyncio.Queue()
    is_local = peer == services.host.name  # A request to this node is never lost, so is sent only once.
    deadline = services.host.clock.monotonic() + services.config.settings.request_timeout
    while (time_left := deadline - services.host.clock.monotonic()) > 0 and services.gossiper.is_up(peer):
        services.messenger.request([peer], envelope, time_left, lambda _, reply: replies.put_nowait(reply))
        wait_s = time_left if is_local else _ATTEMPT_TIMEOUT_S
        timer = services.host.call_later(wait_s, lambda: replies.put_nowait(None))
        reply = await replies.get()
        timer.cancel()
        if reply is not None and not failed(reply):
            return reply
        if reply is not None and reply.failure.reason != Failure.TIMEOUT:
            raise storage_failed(peer)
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
        self, peer: str, envelope: Envelope, report: Callable[[JobState], None] = lambda _: None
    ) -> JobState:
        """Has the peer do a job, and returns its last state. Raises ServerError."""
        while True:
            state = (await ask(self._services, peer, envelope)).job
            report(state)
            if state.error:
                raise ServerError(state.error)
            if state.ended:
                return state

    async def answer(self, request: Request, key: Hashable, work: JobWork) -> None:
        """`key` tells a new job from a repeated request."""
        host = self._services.host
        if key not in self._jobs:
            state = JobState()
            self._jobs[key] = host.spawn(self._do(key, work, state)), state
        task, state = self._jobs[key]
        if not state.ended:
            waiting = host.spawn(host.sleep(_REPORT_AFTER_S))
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
        services.host.call_later(services.config.settings.request_timeout, partial(self._jobs.pop, key))
