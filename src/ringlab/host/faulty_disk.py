"""Disk faults, laid over a real or a simulated disk alike."""

import errno
import os
from collections.abc import Awaitable, Callable
from random import Random

from ringlab.host.disk import Disk

_TORN_BYTES = 32  # Less than any logged mutation.
_SLOW_STEP = 0.1


class FaultyDisk:
    def __init__(self, disk: Disk, sleep: Callable[[float], Awaitable[None]]) -> None:
        self._connected: Disk | None = disk
        self._sleep = sleep
        self._synced: dict[str, int] = {}  # How much is durable, for each file that this run appended to.
        self.full = False
        self.sync_delay = 0.0  # What a sync takes anyway, where time is virtual.
        self.slowness = 0.0

    @property
    def _disk(self) -> Disk:
        if self._connected is None:
            raise _error(errno.EIO)
        return self._connected

    def names(self) -> list[str]:
        return self._disk.names()

    def size(self, name: str) -> int:
        return self._disk.size(name)

    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes:
        return self._disk.read(name, offset, size)

    def append(self, name: str, data: bytes) -> None:
        disk = self._disk
        if name not in self._synced:
            self._synced[name] = disk.size(name) if name in disk.names() else 0
        if self.full:
            disk.append(name, data[: len(data) // 2])  # The last free block takes a part.
            raise _error(errno.ENOSPC)
        disk.append(name, data)

    async def sync(self, name: str) -> None:
        size = self._disk.size(name)
        await self._disk.sync(name)
        if self.sync_delay:
            await self._sleep(self.sync_delay)
        waited = 0.0
        while (left := self.slowness - waited) > 0:  # In steps, so that healing frees a sync under way.
            await self._sleep(step := min(left, _SLOW_STEP))
            waited += step
        if name in self._synced:
            self._synced[name] = max(self._synced[name], min(size, self._disk.size(name)))

    def truncate(self, name: str, size: int) -> None:
        self._disk.truncate(name, size)
        if name in self._synced:
            self._synced[name] = min(self._synced[name], size)

    def rename(self, name: str, new_name: str) -> None:
        self._disk.rename(name, new_name)
        self._synced.pop(new_name, None)
        if name in self._synced:
            self._synced[new_name] = self._synced.pop(name)

    def delete(self, name: str) -> None:
        self._disk.delete(name)
        self._synced.pop(name, None)

    def corrupt(self, name: str, offset: int) -> None:
        """Flip the bits of one byte."""
        rest = self._disk.read(name, offset)
        self._disk.truncate(name, offset)
        self._disk.append(name, bytes([rest[0] ^ 0xFF]) + rest[1:])

    def cut_power(self, random: Random) -> None:
        """Lose what was not synced, but for a torn scrap of it."""
        for name, synced in self._synced.items():
            scrap = random.randint(0, min(self._disk.size(name) - synced, _TORN_BYTES))
            self._disk.truncate(name, synced + scrap)
        self._synced.clear()

    def disconnect(self) -> None:
        """Fail every later call, so that a killed node's dying tasks cannot tidy up."""
        self._connected = None


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
