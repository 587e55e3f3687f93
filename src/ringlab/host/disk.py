"""A node's disk: one flat folder of files that only grow."""

from typing import Protocol


class Disk(Protocol):
    """Any call may raise OSError. An `append` that does may have written a part."""

    def names(self) -> list[str]:
        """Every file, in sorted order."""

    def size(self, name: str) -> int: ...

    def read(self, name: str, offset: int = 0, size: int | None = None) -> bytes:
        """Up to `size` bytes; by default, all the rest."""

    def append(self, name: str, data: bytes) -> None:
        """Creates the file if need be. The data outlives the process at once, and a power cut once synced."""

    async def sync(self, name: str) -> None:
        """Make durable all that was appended before the call. Deleting the file meanwhile is harmless."""

    def truncate(self, name: str, size: int) -> None: ...

    def rename(self, name: str, new_name: str) -> None:
        """Atomic and durable; replaces any file of the new name."""

    def delete(self, name: str) -> None:
        """Durable."""
