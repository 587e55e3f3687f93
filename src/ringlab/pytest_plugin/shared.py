"""A cluster that one test after another uses, and that is restored between them."""

import os
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import Any, TypeVar

from cassandra.metadata import protect_name

from ringlab.cluster.asking import catalog_of, schema_entries
from ringlab.cluster.commands.base import Command, R
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.inspect import has_stalled_connections, sees_all_up
from ringlab.cluster.local import Cluster
from ringlab.cluster.processes.event_file import last_events
from ringlab.cluster.processes.lifecycle import ClusterLifecycle
from ringlab.cluster.real.backend import Tail
from ringlab.cluster.real.driver_client import DRIVER_ERRORS
from ringlab.config.spec import ClusterSpec
from ringlab.host.events import Event
from ringlab.host.faults.kinds import ClockFault
from ringlab.model.credentials import USERNAME
from ringlab.model.schema.system_keyspaces import STORED_KEYSPACES, SYSTEM_AUTH
from ringlab.model.schema.tables import AUTH
from ringlab.node.system_tables import LOCAL_KEYSPACES
from ringlab.pytest_plugin.housekeeping import Execute, Housekeeper
from ringlab.storage.files.names import SNAPSHOT_FILE
from ringlab.util.user_errors import ClusterError

T = TypeVar("T")

_SYSTEM_KEYSPACES = {*LOCAL_KEYSPACES, *STORED_KEYSPACES}
_SAVED_EVENTS = 1_000
_RECORDING = "no gossip"
_RECENT_BYTES = 64 << 10  # This much is read from the end of each node's event file.
_RECOVERY_TIMEOUT = 1.0  # If healed nodes need more seconds than this, starting a new cluster is quicker.
_POLL = 0.02


class SharedCluster(Cluster):
    """A `Cluster` that notes what a test does to it, so that it can undo that afterwards.

    Its nodes always record their events, for the report of a failure. It does not hold the listener's lock,
    so a test can still listen to events itself.
    """

    def __init__(self, description: ClusterSpec, directory: str | None = None) -> None:
        self._adopt(ClusterLifecycle(description, directory, detached=False, keys={}, for_tests=True))
        self.description = description
        self._effects = Effect.NONE  # Of all the commands that the present test has given.
        self._has_listener = False
        self._housekeeper: Housekeeper | None = None
        self._earlier_events: list[Event] = []  # These were saved from files that a listener deleted.

    def begin_test(self) -> None:
        self._before, self._pids = self.manifest, list(map(self.backend.pid, self.nodes))
        if self._before.recording != _RECORDING:
            self.backend.set_recording(_RECORDING)

    def begin_restoring(self) -> bool:
        """Undoes what the test did. Returns False if that is impossible, or slower than a new cluster.

        It does not wait for the last DROP, which the nodes carry out while pytest moves to the next test.
        """
        with suppress(ClusterError, *DRIVER_ERRORS):
            if self._is_changed_for_good():
                return False
            if disturbed := self._is_disturbed():
                self.heal()
            self.disconnect()
            if disturbed and not self._recovers():
                return False
            self._housekeeper = housekeeper = Housekeeper(self)
            keyspaces = dict(
                housekeeper.execute("SELECT keyspace_name, replication FROM system_schema.keyspaces")
            )
            if self._has_changed_roles(keyspaces[AUTH], housekeeper.execute):
                return False
            for name in sorted(keyspaces.keys() - _SYSTEM_KEYSPACES):
                housekeeper.start(f"DROP KEYSPACE {protect_name(name)}")
            return True
        return False

    def finish_restoring(self) -> bool:
        """Returns whether the cluster is as new. Between tests, a node may have died or met a fault."""
        housekeeper, self._housekeeper = self._housekeeper, None
        if housekeeper is None:  # The last test was interrupted before restoring began.
            return False
        with closing(housekeeper), suppress(ClusterError, *DRIVER_ERRORS):
            if self.faults():
                return False
            housekeeper.await_agreement()
            for tag in {each.tag for each in self.snapshots()} if self._may_have_snapshots() else ():
                self.clear_snapshot(tag)
            self._forget()
            return True
        return False

    def discard(self) -> None:
        self.__exit__()

    def __exit__(self, *exception: object) -> None:
        if self._housekeeper:
            self._housekeeper.close()
        super().__exit__(*exception)

    def recent_events(self) -> list[Event]:
        """Returns the last events that each node reported during this test, in order of time."""
        events = list(self._earlier_events)
        # A listener that a test left open may end after its cluster has been discarded.
        for path in self.folder.event_files() if self.folder.exists() else ():
            events += last_events(path, _RECENT_BYTES)
        return sorted(events, key=lambda event: event.time_us)

    def connect(self, keyspace: str | None = None, *, node: str | None = None, **driver_options: Any) -> Any:
        # A driver that has put off a refresh takes a tenth of a second to shut down.
        at_once = {"schema_event_refresh_window": 0, "topology_event_refresh_window": 0}
        return super().connect(keyspace, node=node, **at_once | driver_options)

    def perform(self, command: Command[R]) -> R:
        self._effects |= command.effects
        return super().perform(command)

    def events(self, gossip: bool = True) -> AbstractContextManager[list[Event]]:
        return self._lending_events(super().events(gossip))

    def tail(self) -> AbstractContextManager[Tail]:
        return self._lending_events(super().tail())

    @contextmanager
    def _lending_events(self, listening: AbstractContextManager[T]) -> Iterator[T]:
        """A listener deletes the event files when it starts and when it ends, so their events are saved."""
        before = self.recent_events()[-_SAVED_EVENTS:]
        try:
            with listening as heard:
                self._earlier_events, self._has_listener = before, True
                try:
                    yield heard
                finally:
                    self._earlier_events, self._has_listener = self.recent_events()[-_SAVED_EVENTS:], False
        finally:
            if self.folder.exists() and not self.manifest.recording:
                self.backend.set_recording(_RECORDING)

    def _is_changed_for_good(self) -> bool:
        now, before = self.manifest, self._before
        return (
            bool(self._effects & Effect.OUTLIVES_HEALING)
            or self._has_listener
            or (now.secret, now.inventory) != (before.secret, before.inventory)
            or bool(self.membership.changes)
            or now.faults.advanced_us > 0
            or any(isinstance(fault, ClockFault) for fault in now.faults.active.values())
        )

    def _is_disturbed(self) -> bool:
        return (
            bool(self._effects & Effect.FREEZES)
            or self.backend.faults != self._before.faults
            or list(map(self.backend.pid, self.nodes)) != self._pids
            or bool(self.faults())
        )

    def _has_recovered(self, node: str) -> bool:
        return sees_all_up(self.backend, node) and not has_stalled_connections(self.backend, node)

    def _recovers(self) -> bool:
        deadline = time.monotonic() + _RECOVERY_TIMEOUT
        while not (all(map(self._has_recovered, self.nodes)) and self._agrees_on_schema()):
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL)
        return True

    def _agrees_on_schema(self) -> bool:
        """Asks each node for its schema, since the versions that gossip reports may be stale."""
        return len({catalog_of(entries).version for entries in schema_entries(self.backend, self.nodes)}) == 1

    def _has_changed_roles(self, replication: Mapping[str, str], execute: Execute) -> bool:
        """Nodes cache roles, so only a new cluster is sure to have forgotten them."""
        if {**replication, "class": replication["class"].rpartition(".")[2]} != SYSTEM_AUTH.replication:
            return True
        if not self.backend.has_roles:
            return False
        written = "writetime(salted_hash), writetime(can_login), writetime(is_superuser)"
        return list(map(tuple, execute(f"SELECT role, {written} FROM {AUTH}.roles"))) != [(USERNAME, 0, 0, 0)]

    def _may_have_snapshots(self) -> bool:
        """Looking at the files is quicker than asking each node. An automatic one may not be there yet."""
        return any(
            self.backend.settings_of(each.member).auto_snapshot
            or any(SNAPSHOT_FILE.fullmatch(path.name) for path in self.folder.node(name).data.iterdir())
            for name, each in self.endpoints.items()
        )

    def _forget(self) -> None:
        """Empties the logs and the event files. That is safe while nodes run, since they only append."""
        self._effects, self._earlier_events = Effect.NONE, []
        for path in [*self.folder.event_files(), *(self.folder.node(node).log for node in self.nodes)]:
            with suppress(FileNotFoundError):
                os.truncate(path, 0)
