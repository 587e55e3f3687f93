"""A node's folder, which holds its data, log and process id."""

import fcntl
import re
import signal
from contextlib import closing, suppress
from io import FileIO
from pathlib import Path

import msgspec

from ringlab.cluster.processes import hanging_sockets
from ringlab.cluster.processes.folder.files import (
    draft_of,
    remove_if_empty,
    require_absent,
    write_json,
)
from ringlab.model.switches import Switched
from ringlab.model.topology.membership import Membership
from ringlab.storage.errors import FormatError
from ringlab.storage.files.names import COMMIT_LOG_PREFIX, DATA_FILE, RING_FILE
from ringlab.util.user_errors import ClusterError

# A node's process and its launcher communicate by this word and these signals.
READY = "ready"
POWER_LOSS = signal.SIGUSR1
RELOAD = signal.SIGUSR2  # Tells a node to read the manifest again.
STOP_TIMEOUT = 15.0  # A node that takes longer to stop gracefully is killed.


class NodeFolder:
    """The files of one node. It deletes only the files that a node makes."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.data = path / "data"
        self.log = path / "node.log"
        self.pid_file = path / "pid"
        self.sockets_lock = path / "sockets.lock"  # It exists while a power loss leaves the sockets hanging.
        # The events are kept beside the node's folder, so that they can be read after the node has left.
        self.events = path.with_name(f"{path.name}.events")
        self._match_counts = path / "tally.json"
        self._switched = path / "switched.json"

    def pid(self) -> int | None:
        """Returns the id of the running node, or None.

        A node locks its pid file for as long as it lives, so the id in an unlocked file is stale.
        """
        with suppress(FileNotFoundError, NotADirectoryError), FileIO(self.pid_file) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return int(text) if (text := file.readall()).isdigit() else None
        return None

    def is_ringlabs(self) -> bool:
        """Whether ringlab made this folder: a node is running in it, or has left its log or data there."""
        with suppress(OSError), self.log.open(errors="replace") as log:
            if re.match(rf"[-\d]+ [:,\d]+ {self.path.name} [A-Z]+ ", log.read(100)):
                return True
        return bool(self.pid()) or any(
            DATA_FILE.fullmatch(path.name) for path in self.data.glob(f"{COMMIT_LOG_PREFIX}*")
        )

    def require_unused(self) -> None:
        """Refuses a folder that has files with the node's names already, since `wipe` would delete them."""
        notes = self.sockets_lock, self._match_counts, self._switched
        require_absent(self.data, self.log, self.pid_file, *notes, self.events)

    def require_this_version(self) -> None:
        """Refuses data that a later release wrote. Call it before starting a node or deleting anything."""
        if self.data.is_dir():
            from ringlab.host.file_disk import FileDisk  # asyncio is slow to import.
            from ringlab.storage.files.header import require_this_version

            try:
                with closing(FileDisk(self.data)) as disk:
                    require_this_version(disk)
            except FormatError as error:
                raise ClusterError(f"{self.data}: {error}") from None

    def match_counts(self) -> dict[str, int]:
        """How many of the node's messages have matched each link fault that has a `next` limit."""
        return (
            msgspec.json.decode(self._match_counts.read_bytes(), type=dict[str, int])
            if self._match_counts.exists()
            else {}
        )

    def save_match_counts(self, match_counts: dict[str, int]) -> None:
        write_json(self._match_counts, match_counts, dict[str, int])

    def switched(self) -> Switched:
        """What the running node last noted. Commands read it here, since a paused node cannot be asked."""
        with suppress(FileNotFoundError):
            return msgspec.json.decode(self._switched.read_bytes(), type=Switched)
        return Switched()

    def save_switched(self, switched: Switched) -> None:
        if switched == Switched():
            self._switched.unlink(missing_ok=True)
        else:
            write_json(self._switched, switched, Switched)

    def ring_file(self) -> bytes:
        with suppress(FileNotFoundError, NotADirectoryError):
            return (self.data / RING_FILE).read_bytes()
        return b""

    def view(self) -> Membership:
        from ringlab.storage.files.ring_file import view_in  # asyncio is slow to import.

        return view_in(self.ring_file())

    def wipe_data(self, identity: bool) -> None:
        self.require_this_version()
        with suppress(FileNotFoundError, NotADirectoryError):
            for path in self.data.iterdir():
                if DATA_FILE.fullmatch(path.name) and path.is_file() and (identity or path.name != RING_FILE):
                    path.unlink()
        remove_if_empty(self.data)

    def reset_sockets(self) -> None:
        hanging_sockets.release(self.sockets_lock)

    def wipe(self) -> None:
        self.reset_sockets()
        self.wipe_data(identity=True)
        notes = self._match_counts, self._switched
        for file in (self.log, self.pid_file, *notes, *map(draft_of, notes)):
            with suppress(FileNotFoundError, NotADirectoryError):
                file.unlink()
        remove_if_empty(self.path)
