"""The driver's connection to a simulated node, and the thread that stands in for its I/O thread."""

import errno
import logging
import threading
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Protocol

from cassandra.connection import Connection, ConnectionShutdown

from ringlab.patching.driver.requests import RequestLog
from ringlab.patching.scheduler import Scheduler
from ringlab.patching.threads import DRIVER_THREAD
from ringlab.sim.sockets import ClientEnd, SimulatedSocket

_log = logging.getLogger("cassandra.connection")
_LONGEST_CONNECT_S = 127.0  # Linux gives up connecting after this long.


class Nodes(Protocol):
    """What a driver needs from the simulated cluster."""

    latency_s: float

    def dial(self, address: str, port: int, tls: bool, client: ClientEnd) -> SimulatedSocket:
        """Raises OSError as a real `connect` would."""

    def is_silent(self, address: str, port: int) -> bool:
        """Whether a `connect` would get no answer."""


class Reactor:
    """Runs the driver's callbacks one after another, in one thread, as the driver's own event loops do."""

    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._jobs: deque[Callable[[], object]] = deque()
        thread = threading.Thread(target=self._serve, name=f"{DRIVER_THREAD} I/O", daemon=True)
        thread.start()
        self._thread = scheduler.threads[thread]

    def call_soon(self, job: Callable[[], object]) -> None:
        self._jobs.append(job)
        if self._thread.waits_for is self:
            self._scheduler.wake(self._thread)

    def call_later(self, seconds: float, job: Callable[[], object]) -> "_Timer":
        timer = _Timer(job)
        timer.scheduled = self._scheduler.loop.call_later(seconds, self.call_soon, timer.fire)
        return timer

    def _serve(self) -> None:
        while True:
            while self._jobs:
                try:
                    self._jobs.popleft()()
                except Exception:
                    _log.exception("A callback failed in the driver's I/O thread")
            self._scheduler.wait(None, on=self)


class _Timer:
    """A timer of the driver. It can be cancelled even while it waits in the reactor's queue."""

    scheduled: Any

    def __init__(self, job: Callable[[], object]) -> None:
        self._job: Callable[[], object] | None = job

    def fire(self) -> None:
        job, self._job = self._job, None
        if job:
            job()

    def cancel(self) -> None:
        self._job = None
        self.scheduled.cancel()


class SimulatedDriverConnection(Connection):  # type: ignore[misc]
    """Has the few methods that the driver leaves to each of its event loops. The rest is the driver's own.

    Each run makes a subclass with the class variables set, since the driver is given a class.
    """

    is_closed: bool
    scheduler: ClassVar[Scheduler]
    reactor: ClassVar[Reactor]
    nodes: ClassVar[Nodes]
    requests: ClassVar[RequestLog]

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.scheduler.wait(2 * self.nodes.latency_s)  # TCP's handshake takes a round trip.
        address, port = self.endpoint.resolve()
        client = ClientEnd(self._on_data, partial(self.reactor.call_soon, self.close))
        try:
            self._await_answer(address, port)
            self.socket = self.nodes.dial(address, port, bool(self.ssl_context), client)
        except OSError as error:
            problem = f"Tried connecting to {[(address, port)]}. Last error: {error.strerror}"
            raise OSError(error.errno, problem) from None
        self._send_options_message()

    def _await_answer(self, address: str, port: int) -> None:
        """TCP repeats its first packet after 1 s, and then after twice as long each time."""
        time_left, wait_s = self.connect_timeout or _LONGEST_CONNECT_S, 1.0
        while self.nodes.is_silent(address, port):
            self.scheduler.wait(min(wait_s, time_left))
            if wait_s >= time_left:
                raise TimeoutError(errno.ETIMEDOUT, "timed out")
            time_left, wait_s = time_left - wait_s, 2 * wait_s

    def __hash__(self) -> int:
        return self.socket.number

    @classmethod
    def create_timer(cls, timeout: float, callback: Callable[[], object]) -> _Timer:
        return cls.reactor.call_later(timeout, callback)

    def send_msg(self, msg: Any, request_id: int, cb: Any, *arguments: Any, **keywords: Any) -> Any:
        if not self.is_closed:
            try:
                cb = self.requests.on_send(self, msg, cb)
            except Exception as error:  # The driver would take an observer's error for a failed send.
                self.scheduler.fail(error)
        return super().send_msg(msg, request_id, cb, *arguments, **keywords)

    def push(self, data: bytes) -> None:
        self.scheduler.stop_counting()
        self.socket.send(data)

    def close(self) -> None:
        with self.lock:
            if self.is_closed:
                return
            self.is_closed = True
        self.socket.hang_up()
        if not self.is_defunct:
            error = ConnectionShutdown(f"Connection to {self.endpoint} was closed")
            self.error_all_requests(error)
            if not self.connected_event.is_set():
                self.last_error = error
            self.connected_event.set()

    def _on_data(self, data: bytes) -> None:
        self.reactor.call_soon(partial(self._read, data))

    def _read(self, data: bytes) -> None:
        if not self.is_closed:
            self._iobuf.write(data)
            self.process_io_buffer()
