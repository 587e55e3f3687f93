"""The back end whose nodes are processes on this machine, and whose state is a folder."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from typing import Any

from msgspec import structs

from ringlab.cluster.processes.event_file import EventTail
from ringlab.cluster.processes.folder.manifest import ClusterManifest
from ringlab.cluster.processes.lifecycle import MAX_PROCESSES, TOO_MANY, ClusterLifecycle
from ringlab.cluster.real.backend import RealBackend, Tail
from ringlab.config import addresses
from ringlab.model.endpoint import Endpoint
from ringlab.model.switches import Switched
from ringlab.model.topology.inventory import Inventory
from ringlab.model.topology.membership import Membership
from ringlab.ring.ring import Member
from ringlab.storage.files.names import SCHEMA_FILE
from ringlab.util.user_errors import UsageError


class LocalBackend(RealBackend):
    """Controls the nodes by signals. A lock on the folder keeps the commands of several programs apart."""

    def __init__(self, lifecycle: ClusterLifecycle) -> None:
        super().__init__(lifecycle.folder)
        self._lifecycle = lifecycle
        self._launcher = lifecycle.launcher

    def up(self, nodes: list[str]) -> None:
        self._lifecycle.up(nodes)

    def down(self, wipe: bool) -> None:
        self._lifecycle.down(wipe)

    @property
    def manifest(self) -> ClusterManifest:
        return self.folder.load()

    def incarnation(self, node: str) -> int | None:
        return self.pid(node)

    def is_paused(self, node: str) -> bool:
        return self._launcher.is_paused(node)

    @contextmanager
    def listening(self, recording: str) -> Iterator[Tail]:
        secret = self.manifest.secret
        with self.folder.listener_lock(), closing(EventTail(self.folder.event_files)) as tail:
            # The last listener may have been killed before it could stop the recording.
            self._stop_recording()
            try:
                self.set_recording(recording)
                yield tail
            finally:
                # Each `up` makes a new secret. A cluster that was started since is left alone.
                if self.folder.exists() and self.manifest.secret == secret:
                    self._stop_recording()

    def _stop_recording(self) -> None:
        if self.manifest.recording:
            self.set_recording("")
        for path in self.folder.event_files():
            path.unlink(missing_ok=True)

    def manifest_lock(self) -> AbstractContextManager[None]:
        return self.folder.locked()

    def store(self, **fields: Any) -> None:
        self.folder.save(structs.replace(self.manifest, **fields))

    def pid(self, node: str) -> int | None:
        return self.folder.node(node).pid()

    def start(self, nodes: list[str]) -> None:
        with self.folder.locked():
            self.folder.require_this_version()
            self._launcher.start([node for node in nodes if not self.is_running(node)])

    def stop(self, nodes: list[str]) -> None:
        with self.folder.locked():
            self._launcher.stop(nodes)

    def kill(self, nodes: list[str], power_loss: bool = False) -> None:
        with self.folder.locked():
            (self._launcher.cut_power if power_loss else self._launcher.kill)(nodes)

    def pause(self, nodes: list[str]) -> None:
        with self.folder.locked():
            self._launcher.pause(nodes)

    def resume(self, nodes: list[str]) -> None:
        with self.folder.locked():
            self._launcher.resume(nodes)

    def wipe(self, node: str, identity: bool = False) -> None:
        self.folder.node(node).wipe_data(identity)

    def discard(self, node: str) -> None:
        self.folder.node(node).wipe()

    def log(self, node: str) -> list[str]:
        with suppress(FileNotFoundError):
            return self.folder.node(node).log.read_text(errors="replace").splitlines()
        return []

    def schema_file(self, node: str) -> bytes:
        with suppress(FileNotFoundError):
            return (self.folder.node(node).data / SCHEMA_FILE).read_bytes()
        return b""

    def match_counts(self, node: str) -> dict[str, int]:
        return self.folder.node(node).match_counts()

    def switched(self, node: str) -> Switched:
        return self.folder.node(node).switched()

    def new_endpoint(self, member: Member) -> Endpoint:
        if len(self.nodes) >= MAX_PROCESSES:
            raise UsageError(TOO_MANY)
        self.folder.node(member.name).require_unused()
        return addresses.beside(self.inventory.endpoints[0], member)

    def change_inventory(self, change: Callable[[Inventory], Inventory]) -> Inventory:
        with self.manifest_lock():
            self.store(inventory=(inventory := change(self.inventory)))
        return inventory

    def view(self, node: str) -> Membership:
        return self.folder.node(node).view()

    @property
    def membership(self) -> Membership:
        return self.inventory.readdress(super().membership)
