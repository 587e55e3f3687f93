"""The mechanism of disk faults, which is the same over a real disk and a simulated one."""

import errno
import os
from collections.abc import Callable
from functools import partial
from random import Random

from msgspec import Struct

from ringlab.host.disk import Disk, Synced
from ringlab.host.faults.kinds import NodeConditions

_TORN_BYTES = 32  # The most of an unsynced tail that a power loss leaves. No logged mutation is so short.
_SLOW_STEP_S = 0.1


class _Extent(Struct):
    """How long a file is, and how much of it would survive a power loss."""

    size: int
    durable: int  # How many of the file's bytes have been synced.


class FaultyDisk:
    """Wraps a `Disk`, so that it can be slow, fill up, corrupt a byte or lose what was not synced."""

    def __init__(self, disk: Disk, call_later: Callable[[float, Callable[[], None]], object]) -> None:
        self._connected: Disk | None = disk
        self._call_later = call_later
        self._extents: dict[str, _Extent] = {}  # For each file appended to since the node started.
        self.full = False
        self.sync_delay = 0.0  # The seconds that a healthy sync takes in a simulation.
        self.slowness_s = 0.0  # What faults add to each sync.

    def apply(self, conditions: NodeConditions) -> None:
        self.full, self.slowness_s = conditions.disk_is_full, conditions.sync_slowness_s

    @property
    def is_connected(self) -> bool:
        return self._connected is not None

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
        extent = self._extents.get(name)
        if extent is None:
            disk.append(name, b"")
            size = disk.size(name)
            extent = self._extents[name] = _Extent(size, size)
        try:
            if self.full:
                disk.append(name, data[: len(data) // 2])  # A disk that fills up takes part of a write.
                raise _error(errno.ENOSPC)
            disk.append(name, data)
        except OSError:
            extent.size = disk.size(name)
            raise
        extent.size += len(data)

    def sync(self, name: str, done: Synced) -> None:
        if self._connected is None:
            done(_error(errno.EIO))
            return
        extent = self._extents.get(name) or _Extent(0, 0)
        finish = partial(self._finish_sync, extent, extent.size, done)

        def delay(failure: OSError | None) -> None:
            if failure:
                done(failure)
            elif self.sync_delay:
                self._call_later(self.sync_delay, finish)
            else:
                finish()

        self._connected.sync(name, delay)

    def _finish_sync(self, extent: _Extent, size: int, done: Synced, waited: float = 0.0) -> None:
        if self._connected is None:
            done(_error(errno.EIO))
        elif (left := self.slowness_s - waited) > 0:
            # The wait is made in short steps, so that healing frees a sync that is under way.
            step = min(left, _SLOW_STEP_S)
            self._call_later(step, partial(self._finish_sync, extent, size, done, waited + step))
        else:
            if size > extent.durable:
                extent.durable = size if size < extent.size else extent.size
            done(None)

    def truncate(self, name: str, size: int) -> None:
        self._disk.truncate(name, size)
        if extent := self._extents.get(name):
            extent.size, extent.durable = min(extent.size, size), min(extent.durable, size)

    def rename(self, name: str, new_name: str) -> None:
        self._disk.rename(name, new_name)
        self._extents.pop(new_name, None)
        if name in self._extents:
            self._extents[new_name] = self._extents.pop(name)

    def link(self, name: str, new_name: str) -> None:
        self._disk.link(name, new_name)

    def delete(self, name: str) -> None:
        self._disk.delete(name)
        self._extents.pop(name, None)

    def corrupt(self, name: str, offset: int) -> None:
        """Flip the bits of one byte."""
        rest = self._disk.read(name, offset)
        self._disk.truncate(name, offset)
        self._disk.append(name, bytes([rest[0] ^ 0xFF]) + rest[1:])

    def cut_power(self, random: Random) -> None:
        """Drop what was not synced from each file, except for a few bytes that leave a torn tail."""
        for name, extent in self._extents.items():
            scrap = random.randint(0, min(extent.size - extent.durable, _TORN_BYTES))
            self._disk.truncate(name, extent.durable + scrap)
        self._extents.clear()

    def disconnect(self) -> None:
        """Fail every later call, so that a killed node's dying tasks cannot tidy up."""
        self._connected = None


def _error(number: int) -> OSError:
    return OSError(number, os.strerror(number))
