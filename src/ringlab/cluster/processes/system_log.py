"""A copy of a node's log in the format of Cassandra's system.log, with the lines that tools wait for."""

import logging
from pathlib import Path

from ringlab.model.endpoint import Endpoint
from ringlab.model.topology.membership import GONE, Membership, RingEntry, Status
from ringlab.native.server import NOT_SERVING, SERVING
from ringlab.node.membership.gossiper import MARKED
from ringlab.node.services import Services
from ringlab.node.system_tables.system import RELEASE_VERSION

_FORMAT = "%(levelname)-5s [main] %(asctime)s %(filename)s:%(lineno)d - %(message)s"
# What Cassandra logs when its own status changes.
_MODES = {
    Status.JOINING: "JOINING: Starting to bootstrap...",
    Status.NORMAL: "NORMAL",
    Status.MOVING: "MOVING: fetching new ranges and streaming old ranges",
    Status.LEAVING: "LEAVING: replaying batch log and streaming data to other nodes",
    Status.LEFT: "DECOMMISSIONED",
}


class SystemLog(logging.FileHandler):
    """Writes each line that the process logs. Where Cassandra has a line for the same thing, it uses that."""

    def __init__(self, path: Path, services: Services) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        super().__init__(path, encoding="utf-8", errors="backslashreplace")
        self.setFormatter(logging.Formatter(_FORMAT))
        self._topology, self._gossiper = services.topology, services.gossiper
        self._generations: dict[str, int] = {}
        self._up: set[str] = set()
        self._has_served = False

    def start(self) -> None:
        """Call it once the node has read its stored ring, whose entries are no news."""
        logging.getLogger().addHandler(self)
        self._topology.observers.append(self._on_membership_change)
        self._gossiper.observers.append(self._on_peer)
        self._note(f"Cassandra version: {RELEASE_VERSION}")

    def emit(self, record: logging.LogRecord) -> None:
        arguments = record.args if isinstance(record.args, tuple) else ()
        if record.msg == MARKED:
            self._mark(str(arguments[0]), arguments[1] == "UP")
        elif record.msg == SERVING:
            self._serve(f"/{arguments[0]}:{arguments[1]}")
        elif record.msg == NOT_SERVING:
            self._note("Stop listening for CQL clients")
        else:
            level = "WARN" if record.levelno == logging.WARNING else record.levelname
            super().emit(logging.makeLogRecord(vars(record) | {"levelname": level}))

    def _mark(self, name: str, up: bool) -> None:
        (self._up.add if up else self._up.discard)(name)
        address = _address(self._topology.membership.entries[name].endpoint)
        self._note(f"InetAddress {address} is now {'UP' if up else 'DOWN'}")

    def _on_peer(self, name: str) -> None:
        """As in Cassandra, a peer that has restarted is reported up, even if it was never marked down."""
        if (peer := self._gossiper.peers.get(name)) is None:
            return
        previous, self._generations[name] = self._generations.get(name), peer.state.generation
        if previous and previous != peer.state.generation:
            address = _address(self._topology.membership.entries[name].endpoint)
            self._note(f"Node {address} has restarted, now UP")
            if peer.up:
                self._mark(name, up=True)

    def _serve(self, address: str) -> None:
        if not self._has_served and self._topology.own.status is Status.NORMAL:
            self._report(self._topology.own)
        self._note(f"Starting listening for CQL clients on {address} (unencrypted)...")
        if not self._has_served:
            self._note("Startup complete")
        self._has_served = True

    def _on_membership_change(self, previous: Membership) -> None:
        for name, entry in self._topology.membership.entries.items():
            if name not in previous.entries and entry.status in GONE:
                continue
            if name not in previous.by_name and entry.status not in GONE and not self._is_own(entry):
                self._note(f"Node {_address(entry.endpoint)} is now part of the cluster")
            if entry.status != previous.status(name):
                self._report(entry)

    def _report(self, entry: RingEntry) -> None:
        address = _address(entry.endpoint)
        if entry.status is Status.NORMAL:
            self._note(f"Node {address} state jump to NORMAL")
        elif entry.status in GONE:
            self._note(f"Removing tokens {list(entry.endpoint.member.tokens)} for {address}")
            if entry.name in self._up:
                self._mark(entry.name, up=False)
        if self._is_own(entry) and entry.status in _MODES:
            self._note(_MODES[entry.status])

    def _is_own(self, entry: RingEntry) -> bool:
        return entry.name == self._topology.local.name

    def _note(self, message: str) -> None:
        path, line, _, _ = logging.getLogger().findCaller(stacklevel=2)
        super().emit(logging.LogRecord(__name__, logging.INFO, path, line, message, None, None))


def _address(endpoint: Endpoint) -> str:
    return f"/{endpoint.broadcast_address}:{endpoint.storage_port}"
