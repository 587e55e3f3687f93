"""A disk in memory. It outlives the node that writes to it."""

import errno
import os


class _Files(dict[str, bytearray]):
    def __missing__(self, name: str) -> bytearray:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)


class MemoryDisk:
    def __init__(self) -> None:
        self._files = _Files()

    def names(self) -> list[str]:
        return sorted(self._files)

    def size(self, name: str) -> int:
        return len(self._files[name])

    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes:
        return bytes(self._files[name][offset : None if size is None else offset + size])

    def append(self, name: str, data: bytes) -> None:
        self._files.setdefault(name, bytearray()).extend(data)

    async def sync(self, name: str) -> None:
        self.size(name)  # Memory needs no syncing, but a missing file is an error here too.

    def truncate(self, name: str, size: int) -> None:
        del self._files[name][size:]

    def rename(self, name: str, new_name: str) -> None:
        self._files[new_name] = self._files[name]
        del self._files[name]

    def delete(self, name: str) -> None:
        self.size(name)
        del self._files[name]
