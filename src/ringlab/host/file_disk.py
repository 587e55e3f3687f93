"""A disk made of real files."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from ringlab.host.disk import Synced

_MOST_OPEN = 64  # macOS allows a process 256 descriptors by default, sockets included.
_MOST_THREADS = 8  # With several, the commit log's sync does not wait for an SSTable's.
_SMALL_READ = 64 << 10  # A larger read first asks for the file's size, so as not to allocate too much.


class FileDisk:
    """The `Disk` of a node process. Only syncs run on other threads; all else blocks the event loop.

    With `skips_fsync`, synced data survives every fault of ringlab's, but not a crash of the real machine.
    A power loss is made by `FaultyDisk`, from its own record of what was synced.
    """

    def __init__(self, folder: Path, skips_fsync: bool = False) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self._skips_fsync = skips_fsync
        self._open: dict[str, int] = {}  # Descriptors by name, the least recently used first.
        self._unlisted: set[str] = set()  # New files, whose entry in the folder is not yet durable.
        # Plain threads take jobs from this queue. An executor's overhead would match a fast disk's sync.
        self._jobs: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._threads = self._syncs = 0

    def names(self) -> list[str]:
        return sorted(path.name for path in self._folder.iterdir())

    def size(self, name: str) -> int:
        return os.fstat(self._descriptor(name)).st_size

    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes:
        if size is None or size > _SMALL_READ:  # pread allocates all that it is asked for.
            rest = max(0, self.size(name) - offset)
            size = rest if size is None else min(size, rest)
        return os.pread(self._descriptor(name), size, offset)

    def append(self, name: str, data: bytes) -> None:
        if name not in self._open:
            self._unlisted.add(name)
        descriptor = self._descriptor(name, os.O_CREAT)
        written = os.write(descriptor, data)
        while written < len(data):
            written += os.write(descriptor, data[written:])

    def sync(self, name: str, done: Synced) -> None:
        loop = asyncio.get_running_loop()
        try:
            # The thread gets its own descriptor, since the file may be deleted and closed while it waits.
            descriptor = os.dup(self._descriptor(name))
        except OSError as error:
            done(error)
            return
        if self._skips_fsync:
            os.close(descriptor)
            loop.call_soon(done, None)
            return

        def job() -> None:
            failure = None
            try:
                _sync_and_close(descriptor)
            except OSError as error:
                failure = error
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(self._finish_sync, name, done, failure)

        self._syncs += 1
        if self._threads < min(self._syncs, _MOST_THREADS):
            self._threads += 1
            Thread(target=self._work, daemon=True).start()
        self._jobs.put(job)

    def truncate(self, name: str, size: int) -> None:
        os.ftruncate(self._descriptor(name), min(size, self.size(name)))

    def rename(self, name: str, new_name: str) -> None:
        (self._folder / name).replace(self._folder / new_name)
        self._forget(name)
        self._forget(new_name)
        self._sync_folder()

    def link(self, name: str, new_name: str) -> None:
        (self._folder / new_name).hardlink_to(self._folder / name)
        self._sync_folder()

    def delete(self, name: str) -> None:
        (self._folder / name).unlink()
        self._forget(name)
        self._sync_folder()

    def close(self) -> None:
        for name in list(self._open):
            self._forget(name)
        for _ in range(self._threads):
            self._jobs.put(None)

    def _work(self) -> None:
        while job := self._jobs.get():
            job()

    def _finish_sync(self, name: str, done: Synced, failure: OSError | None) -> None:
        self._syncs -= 1
        if name in self._unlisted and not failure:
            try:
                self._sync_folder()
            except OSError as error:
                failure = error
        done(failure)

    def _descriptor(self, name: str, flags: int = 0) -> int:
        descriptor = self._open.pop(name, None)
        if descriptor is None:
            if len(self._open) >= _MOST_OPEN:
                self._forget(next(iter(self._open)))
            descriptor = os.open(self._folder / name, os.O_RDWR | os.O_APPEND | flags, 0o600)
        self._open[name] = descriptor
        return descriptor

    def _forget(self, name: str) -> None:
        if name in self._open:
            os.close(self._open.pop(name))

    def _sync_folder(self) -> None:
        if not self._skips_fsync:
            _sync_and_close(os.open(self._folder, os.O_RDONLY))
        self._unlisted.clear()


def _sync_and_close(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
