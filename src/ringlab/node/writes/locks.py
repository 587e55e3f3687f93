"""Locks by name, for a read and the write that depends on it."""

import asyncio
from collections.abc import AsyncIterator, Hashable, Iterable
from contextlib import asynccontextmanager


class Locks:
    """Locks that are granted in the order in which they were asked for.

    A holder joins the queues for all its names at once, so two holders can never deadlock.
    """

    def __init__(self) -> None:
        self._last: dict[Hashable, asyncio.Event] = {}  # The last holder in each name's queue sets it.

    @asynccontextmanager
    async def holding(self, names: Iterable[Hashable]) -> AsyncIterator[None]:
        mine = dict.fromkeys(names, released := asyncio.Event())
        ahead = [self._last[name] for name in mine if name in self._last]
        self._last |= mine
        try:
            for holder in ahead:
                await holder.wait()
            yield
        finally:
            released.set()
            for name in mine:
                if self._last.get(name) is released:
                    del self._last[name]
