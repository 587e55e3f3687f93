"""Limits how much of a node's memory all of its clients together may use.

Running requests are limited in weight, an estimate of their memory in bytes. They are also limited in number,
because too many at once would all time out together. Further requests wait in a queue.

Buffered bytes have a separate budget. These are the frames that have yet to run and the responses that
clients have yet to read. When that budget is exceeded, the connection that has made no progress for longest
loses its buffers. Connections that hold at most half of the average are spared.
"""

from typing import Protocol

from ringlab.model.errors import Overloaded
from ringlab.model.settings import MAX_INT, Settings
from ringlab.native.wire import Frame, Opcode
from ringlab.node.page_budget import PageMemory
from ringlab.node.statements import TERM_WEIGHT

REQUEST_WEIGHT = 4 << 10  # Roughly the bytes that the smallest request uses while it runs.
SMALL_WEIGHT = 16 << 10
# This many small requests from otherwise idle connections may exceed the limits, so that busy clients cannot
# shut out quiet ones.
SPARE_REQUESTS = 4_096

_WITH_CQL = (Opcode.QUERY, Opcode.BATCH)


class AdmittedClient(Protocol):
    """The calls that admission control makes back to a connection."""

    def retry_admission(self) -> None:
        """Called when the node has room for the request that this connection has waiting."""

    def drop_for_overload(self) -> None:
        """Called when the buffer budget is exceeded and this connection must free its buffers."""


def weight_of(request: Frame) -> int:
    """Estimates the bytes that a request uses while it runs.

    Commas are counted because the plan of a long list of terms is far bigger than its text.
    """
    terms = request.body.count(b",") if request.opcode in _WITH_CQL else 0
    return REQUEST_WEIGHT + len(request.body) + TERM_WEIGHT * terms


class AdmissionControl:
    """Keeps one node's accounts of running requests and buffered bytes, across all its connections."""

    def __init__(self, settings: Settings, has_stage: bool = False) -> None:
        """Under a model of capacity, requests wait for their threads in a stage, and not here."""
        self.pages = PageMemory()
        self._budget = settings.native_transport_max_request_data_in_flight
        waits_in_stage = has_stage and not settings.native_transport_throw_on_overload
        self._max_requests = MAX_INT if waits_in_stage else settings.native_transport_max_threads
        self.max_per_connection = self._max_requests // 4
        self.throws_on_overload = settings.native_transport_throw_on_overload
        self.longest_wait = settings.native_transport_timeout
        self._weight = 0
        self._requests = 0
        self._queue: dict[AdmittedClient, None] = {}
        self._buffer_budget = settings.native_transport_max_buffered_data
        self._buffered = 0
        self._buffers: dict[AdmittedClient, int] = {}  # Ordered by last progress, oldest first.

    def admit(self, weight: int, alone: bool) -> bool:
        """Counts the request as running if there is room, and returns whether there was.

        `alone` means that its connection runs nothing else. The last request admitted may overdraw the
        budget, so that even one larger than the whole budget can run.
        """
        if (self._weight >= self._budget or self._requests >= self._max_requests) and not (
            alone and weight <= SMALL_WEIGHT and self._requests < self._max_requests + SPARE_REQUESTS
        ):
            return False
        self._weight += weight
        self._requests += 1
        return True

    def release(self, weight: int) -> None:
        """Counts a request as finished, and offers the room to the waiting connections in order."""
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
        """Records that the client now holds `size` bytes, and drops buffers if the total is over budget."""
        self._buffered += size - self._buffers.pop(client, 0)
        if size:
            self._buffers[client] = size
        while self._buffered > self._buffer_budget:
            spared_up_to = self._buffered // (2 * len(self._buffers))
            stalest = next(each for each, held in self._buffers.items() if held > spared_up_to)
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
