"""Locks by name, for a read and the write that depends on it."""

import asyncio
from collections.abc import Hashable, Iterable


class Locks:
    """Locks that are granted in the order in which they were asked for.

    A holder joins the queues for all its names at once, so two holders can never deadlock.
    """

    def __init__(self) -> None:
        self._last: dict[Hashable, _Holder] = {}  # The last holder in each name's queue.

    def holding(self, names: Iterable[Hashable]) -> "_Holder":
        """Use it with `async with`."""
        return _Holder(self._last, names)


class _Holder:
    __slots__ = ("_last", "_mine", "_released")

    def __init__(self, last: dict[Hashable, "_Holder"], names: Iterable[Hashable]) -> None:
        self._last = last
        self._mine = tuple(names)
        self._released: asyncio.Event | None = None  # It is made only if another holder must wait.

    async def __aenter__(self) -> None:
        last, ahead = self._last, []
        for name in self._mine:
            if (holder := last.get(name, self)) is not self:
                holder._released = holder._released or asyncio.Event()
                ahead.append(holder._released)
            last[name] = self
        try:
            for released in ahead:
                await released.wait()
        except BaseException:
            await self.__aexit__()
            raise

    async def __aexit__(self, *exception: object) -> None:
        if self._released:
            self._released.set()
        for name in self._mine:
            if self._last.get(name) is self:
                del self._last[name]
