"""A node's disk: one flat folder of files that only grow."""

import asyncio
from collections.abc import Callable
from typing import Protocol

Synced = Callable[[OSError | None], None]


class Disk(Protocol):
    """Any call but `sync` may raise OSError. An `append` that does may have written a part."""

    def names(self) -> list[str]:
        """Every file, in sorted order."""

    def size(self, name: str) -> int: ...

    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes:
        """Up to `size` bytes; by default, all the rest."""

    def append(self, name: str, data: bytes) -> None:
        """Creates the file if need be. The data outlives the process at once, and a power cut once synced."""

    def sync(self, name: str, done: Synced) -> None:
        """Make durable all that was appended before the call. Deleting the file meanwhile is harmless.

        `done` is called once, perhaps before this returns.
        """

    def truncate(self, name: str, size: int) -> None: ...

    def rename(self, name: str, new_name: str) -> None:
        """Atomic and durable; replaces any file of the new name."""

    def delete(self, name: str) -> None:
        """Durable."""


async def synced(disk: Disk, name: str) -> None:
    """`Disk.sync`, for a task. Raises OSError."""
    outcome: asyncio.Future[OSError | None] = asyncio.get_running_loop().create_future()
    disk.sync(name, lambda error: None if outcome.cancelled() else outcome.set_result(error))
    if error := await outcome:
        raise error
