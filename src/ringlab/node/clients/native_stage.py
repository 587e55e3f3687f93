"""Runs a client's request on a thread of Native-Transport-Requests, under a model of capacity."""

from collections.abc import Awaitable, Callable
from itertools import chain
from typing import TYPE_CHECKING, Final, TypeVar

from ringlab.model.errors import Overloaded, RequestError
from ringlab.model.results import Rows
from ringlab.node.services import Services

if TYPE_CHECKING:
    from ringlab.host.capacity.node import NodeCapacity

T = TypeVar("T")

_STAGE: Final = "Native-Transport-Requests"


async def in_native_stage(
    services: Services, capacity: "NodeCapacity", answer: Callable[[], Awaitable[T]], size: int
) -> T:
    """As in Cassandra, the thread is taken for as long as the coordinator waits for its replicas."""
    host = services.host
    job = capacity.stages[_STAGE].start() or await capacity.thread(
        _STAGE, services.config.settings.native_transport_timeout, size
    )
    if job is None:
        services.metrics.requests_shed += host.scale
        raise Overloaded("Query timed out before it could start")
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
