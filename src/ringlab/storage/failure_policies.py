"""What a node does when its disk fails: `disk_failure_policy` and `commit_failure_policy`."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ringlab.host.events import FailurePolicyActed
from ringlab.host.host import Host
from ringlab.model.settings import Settings
from ringlab.storage.errors import CorruptionError, StorageError

_GOING_ON = ("best_effort", "ignore")


class FailurePolicies:
    """Hears of each error of the disk, and decides whether the node goes on, stops its services or dies."""

    def __init__(self, host: Host, settings: Settings) -> None:
        self._host = host
        self._disk_policy = settings.disk_failure_policy
        self._commit_policy = settings.commit_failure_policy
        self._tolerating = 0
        self.failure = ""  # What the first policy to act has done. Only a restart clears it.
        # This is called after a policy has acted, with whether gossip and the client port must stop.
        self.on_failure: Callable[[bool], None] = lambda _: None
        self.on_die: Callable[[], object] = lambda: None  # The node's owner sets this to end the node.

    def commit_failed(self, error: OSError) -> bool:
        """The commit log could not be written or synced. Returns whether it may try again."""
        policy = self._commit_policy
        if policy == "ignore":
            return True
        self._act("commit_failure_policy", policy, error)
        return False

    def write_failed(self, error: OSError) -> None:
        """An SSTable or a hint could not be written.

        Under `best_effort` Cassandra retires the table's own directory, which later flushes use all the same.
        """
        if self._disk_policy not in _GOING_ON:
            self._act("disk_failure_policy", self._disk_policy, error)

    def schema_write_failed(self, error: OSError) -> None:
        """Cassandra logs a change of schema like any write, and flushes it at once. So both policies act."""
        self.commit_failed(error)
        self.write_failed(error)

    def compaction_failed(self, error: OSError) -> None:
        """Cassandra does not begin a compaction for which there is no room, so that is no disk failure."""
        if error.errno != errno.ENOSPC:
            self.write_failed(error)

    def met_corruption(self, error: CorruptionError) -> None:
        """A read, a compaction or a stream met a damaged block. Under `stop`, only that request fails."""
        if self._disk_policy in ("stop_paranoid", "die") and not (self._tolerating or error.escapes_policy):
            self._act("disk_failure_policy", self._disk_policy, error)

    @contextmanager
    def tolerating_corruption(self) -> Iterator[None]:
        """For work that looks for damage on purpose, as a scrub does."""
        self._tolerating += 1
        try:
            yield
        finally:
            self._tolerating -= 1

    def cannot_open(self, sstable: str) -> None:
        """An SSTable is unreadable at start-up. Raises StorageError, unless the node may go on without it."""
        if self._disk_policy not in _GOING_ON:
            raise StorageError(
                f"{sstable} is corrupt, and disk_failure_policy is {self._disk_policy}: "
                "delete that file, start the node, and repair it"
            )

    def _act(self, setting: str, policy: str, error: Exception) -> None:
        if not self._host.disk.is_connected:  # The node was killed, and this is one of its dying tasks.
            return
        stopped = "its commit log" if policy == "stop_commit" else "its services"
        if policy == "die" or not self.failure:
            action = "Exiting" if policy == "die" else f"Stopping {stopped}"
            self._host.log.error("%s, as %s is %s: %s", action, setting, policy, error)
            self._host.emit(FailurePolicyActed(setting, policy))
        self.failure = self.failure or f"has stopped {stopped}, as {setting} is {policy}: {error}"
        if policy == "die":
            self.on_die()
        else:
            self.on_failure(policy != "stop_commit")
