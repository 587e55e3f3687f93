"""A node's disk: one flat folder of files that only grow."""

import asyncio
from collections.abc import Callable
from typing import Protocol

Synced = Callable[[OSError | None], None]


class Disk(Protocol):
    """The files of one node.

    Any call but `sync` may raise OSError. An `append` that raises may have written a part of its data.
    """

    def names(self) -> list[str]:
        """Returns the name of every file, in sorted order."""

    def size(self, name: str) -> int: ...

    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes:
        """Returns up to `size` bytes, or by default all the rest of the file."""

    def append(self, name: str, data: bytes) -> None:
        """Creates the file if need be. The data survives a crash at once, but a power cut once synced."""

    def sync(self, name: str, done: Synced) -> None:
        """Makes durable all that was appended before the call. Deleting the file meanwhile is harmless.

        `done` is called once, perhaps before this returns.
        """

    def truncate(self, name: str, size: int) -> None: ...

    def rename(self, name: str, new_name: str) -> None:
        """Renames a file atomically and durably, replacing any file that has the new name."""

    def link(self, name: str, new_name: str) -> None:
        """Durably gives a synced file a second name, under which it stays when the first is deleted."""

    def delete(self, name: str) -> None:
        """Deletes a file durably."""


async def synced(disk: Disk, name: str) -> None:
    """Calls `Disk.sync`, and waits for it. Raises OSError."""
    outcome: asyncio.Future[OSError | None] = asyncio.get_running_loop().create_future()
    disk.sync(name, lambda error: None if outcome.cancelled() else outcome.set_result(error))
    if error := await outcome:
        raise error
