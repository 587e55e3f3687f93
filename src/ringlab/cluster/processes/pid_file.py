"""Notices when a running node's pid file has gone. Without that file, no command can find the node."""

from pathlib import Path
from typing import NamedTuple, Self

POLL = 0.1  # Seconds between two checks of the file.


class PidFile(NamedTuple):
    """One particular pid file, as opposed to whichever file is at its path now."""

    path: Path
    # The device and inode, which no new file can get while the node holds this one open.
    identity: tuple[int, int]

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
