"""A disk in memory. It outlives the node that writes to it."""

import errno
import os

from ringlab.host.disk import Synced


class _Files(dict[str, bytes | bytearray]):
    def __missing__(self, name: str) -> bytes | bytearray:
        raise _not_found(name)


class MemoryDisk:
    """The `Disk` of a simulated node. `FaultyDisk` wraps it, to add the time that a sync takes."""

    def __init__(self) -> None:
        self._files = _Files()

    def names(self) -> list[str]:
        return sorted(self._files)

    def size(self, name: str) -> int:
        return len(self._files[name])

    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes:
        return bytes(self._files[name][offset : None if size is None else offset + size])

    def append(self, name: str, data: bytes) -> None:
        if isinstance(file := self._files.get(name), bytearray):
            file.extend(data)
        elif not file:
            # Disks that are given the same bytes share them until they change.
            self._files[name] = bytes(data)
        else:
            self._files[name] = bytearray(file) + data

    def sync(self, name: str, done: Synced) -> None:
        done(None if name in self._files else _not_found(name))

    def truncate(self, name: str, size: int) -> None:
        del self._changeable(name)[size:]

    def rename(self, name: str, new_name: str) -> None:
        self._files[new_name] = self._files[name]
        del self._files[name]

    def link(self, name: str, new_name: str) -> None:
        """As with a hard link, a change under one name shows under the other."""
        self._files[new_name] = self._changeable(name)

    def delete(self, name: str) -> None:
        self.size(name)
        del self._files[name]

    def _changeable(self, name: str) -> bytearray:
        if not isinstance(file := self._files[name], bytearray):
            file = self._files[name] = bytearray(file)
        return file


def _not_found(name: str) -> OSError:
    return FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)
