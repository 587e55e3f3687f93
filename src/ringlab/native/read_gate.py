"""A small request can have a large answer. So a connection's reads keep to the pace of its client."""

import asyncio
from collections.abc import Awaitable, Callable

from ringlab.model.results import Result
from ringlab.node.client_links import Lost

MAX_READS = 128  # As many as a whole Cassandra node runs at once.


class ReadGate:
    def __init__(self) -> None:
        self._places = asyncio.Semaphore(MAX_READS)
        self._open = asyncio.Event()
        self._open.set()
        self._closed = False

    def pause(self) -> None:
        self._open.clear()

    def resume(self) -> None:
        self._open.set()

    def close(self) -> None:
        self._closed = True
        self._open.set()

    async def run(self, read: Callable[[], Awaitable[Result]]) -> Result:
        """Raises Lost if the client has gone before the read begins."""
        async with self._places:
            while not self._open.is_set():
                await self._open.wait()
            if self._closed:
                raise Lost(reset=False)
            return await read()
