"""Runs a client's request on a thread of Native-Transport-Requests, under a model of capacity."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from ringlab.model.errors import Overloaded, RequestError
from ringlab.model.results import Rows
from ringlab.node.services import Services

if TYPE_CHECKING:
    from ringlab.host.capacity.node import NodeCapacity
    from ringlab.host.capacity.stage import Job, Stage

T = TypeVar("T")


async def in_native_stage(
    services: Services, capacity: "NodeCapacity", answer: Callable[[], Awaitable[T]], size: int
) -> T:
    """As in Cassandra, the thread is taken for as long as the coordinator waits for its replicas."""
    host, stage = services.host, capacity.stages["Native-Transport-Requests"]
    job = stage.start() or await _wait_for_thread(services, stage, size)
    outcome: T | RequestError
    result_size = 0
    try:
        outcome = await answer()
        if isinstance(outcome, Rows):
            result_size = sum(map(len, filter(None, chain.from_iterable(outcome.rows))))
    except RequestError as error:
        outcome = error
    finally:
        held_s = capacity.coordinate(job, size, result_size)
        job.release()
    await host.sleep(held_s)
    if isinstance(outcome, RequestError):
        raise outcome
    return outcome


async def _wait_for_thread(services: Services, stage: "Stage", size: int) -> "Job":
    turn: asyncio.Future[Job | None] = services.host.loop.create_future()

    def end_wait(job: "Job | None") -> None:
        if not turn.cancelled():
            turn.set_result(job)
        elif job:
            job.release()

    stage.enqueue(end_wait, partial(end_wait, None), services.config.settings.native_transport_timeout, size)
    if job := await turn:
        return job
    services.metrics.requests_shed += services.host.scale
    raise Overloaded("Query timed out before it could start")
