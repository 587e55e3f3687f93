"""Noticing that a running node's pid file has gone, without which no command can find the node."""

from pathlib import Path
from typing import NamedTuple, Self

POLL = 0.1  # Seconds between two looks.


class PidFile(NamedTuple):
    path: Path
    identity: tuple[int, int]  # Its device and inode. The node holds it open, so no new file can get them.

    @classmethod
    def at(cls, path: Path) -> Self:
        status = path.stat()
        return cls(path, (status.st_dev, status.st_ino))

    def is_gone(self) -> bool:
        """Whether it was deleted or moved, even if a new cluster has put another file in its place."""
        try:
            return self.at(self.path) != self
        except OSError as error:
            return isinstance(error, FileNotFoundError | NotADirectoryError)
