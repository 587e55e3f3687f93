"""What all of a node's clients together may have in its memory.

Requests that run are bounded in weight, and in number: with too many at once, all would time out together.
Further requests wait their turn, and their connections are not read.

Bytes that only wait, in frames that have yet to run and in responses that the client has yet to read, have a
budget of their own. When it is spent, the connection that has stood still for longest gives up what it
holds, unless that is much less than the others do.
"""

from typing import Protocol

from ringlab.model.errors import Overloaded
from ringlab.model.settings import Settings
from ringlab.native.wire import Frame, Opcode
from ringlab.node.page_budget import PageMemory
from ringlab.node.statements import TERM_WEIGHT

REQUEST_WEIGHT = 4 << 10  # About what the smallest takes while it runs.
SMALL_WEIGHT = 16 << 10
SPARE_REQUESTS = 4_096  # Small ones, beyond the bounds: so that busy clients cannot shut out quiet ones.

_WITH_CQL = (Opcode.QUERY, Opcode.BATCH)


class AdmittedClient(Protocol):
    def retry_admission(self) -> None:
        """There is room for the request that waits."""

    def drop_for_overload(self) -> None:
        """Give up what is buffered."""


def weight_of(request: Frame) -> int:
    """Roughly the memory that it takes to run. The plan of a long list is far bigger than its text."""
    terms = request.body.count(b",") if request.opcode in _WITH_CQL else 0
    return REQUEST_WEIGHT + len(request.body) + TERM_WEIGHT * terms


class AdmissionControl:
    def __init__(self, settings: Settings) -> None:
        self.pages = PageMemory()
        self._budget = settings.native_transport_max_request_data_in_flight
        self._max_requests = settings.native_transport_max_threads
        self.max_per_connection = self._max_requests // 4
        self.throws_on_overload = settings.native_transport_throw_on_overload
        self._weight = 0
        self._requests = 0
        self._queue: dict[AdmittedClient, None] = {}
        self._buffer_budget = settings.native_transport_max_buffered_data
        self._buffered = 0
        self._buffers: dict[AdmittedClient, int] = {}  # From the one that has stood still for longest.

    def admit(self, weight: int, alone: bool) -> bool:
        """`alone`: its connection runs nothing else. The last to get in may overdraw the budget."""
        if (self._weight >= self._budget or self._requests >= self._max_requests) and not (
            alone and weight <= SMALL_WEIGHT and self._requests < self._max_requests + SPARE_REQUESTS
        ):
            return False
        self._weight += weight
        self._requests += 1
        return True

    def release(self, weight: int) -> None:
        self._weight -= weight
        self._requests -= 1
        while self._queue and self._weight < self._budget and self._requests < self._max_requests:
            del self._queue[client := next(iter(self._queue))]
            client.retry_admission()

    def refusal(self) -> Overloaded:
        if self._requests >= self._max_requests:
            return overloaded("requests in flight", "native_transport_max_threads")
        return overloaded("bytes in flight", "native_transport_max_request_data_in_flight")

    def enqueue(self, client: AdmittedClient) -> None:
        self._queue[client] = None

    def set_buffered(self, client: AdmittedClient, size: int) -> None:
        """`size` replaces what the client was known to hold."""
        self._buffered += size - self._buffers.pop(client, 0)
        if size:
            self._buffers[client] = size
        while self._buffered > self._buffer_budget:
            modest = self._buffered // (2 * len(self._buffers))
            stalest = next(each for each, held in self._buffers.items() if held > modest)
            self._buffered -= self._buffers.pop(stalest)
            stalest.drop_for_overload()

    def forget(self, client: AdmittedClient) -> None:
        self._queue.pop(client, None)
        self._buffered -= self._buffers.pop(client, 0)


def overloaded(what: str, setting: str) -> Overloaded:
    return Overloaded(
        f"Request breached limit on {what}. (See {setting}.) "
        "Server is currently in an overloaded state and cannot accept more requests."
    )
