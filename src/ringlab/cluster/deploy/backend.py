"""The back end whose nodes are controlled through their keepers."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, Self

from msgspec import DecodeError, Struct, json, structs

from ringlab.cluster.backend import OnProgress
from ringlab.cluster.deploy.keeper_client import (
    ACT,
    ADOPT,
    CONFIGURE,
    EVENTS,
    LOG,
    Keepers,
    NoKeeper,
    Survey,
)
from ringlab.cluster.deploy.state_merge import changed
from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.cluster.processes.folder.files import write_json
from ringlab.cluster.processes.folder.manifest import ClusterManifest
from ringlab.cluster.real.backend import RealBackend, Tail
from ringlab.host.events import Event, SavedEvent
from ringlab.host.faults.kinds import Faults
from ringlab.host.tls import Tls
from ringlab.model.endpoint import Endpoint
from ringlab.model.switches import Switched
from ringlab.model.topology.inventory import Inventory
from ringlab.model.topology.membership import Membership
from ringlab.ring.ring import Member
from ringlab.rpc import admin_calls as calls
from ringlab.rpc.admin_calls import AdminCall, Reply, Request
from ringlab.rpc.admin_pb2 import Document, Nothing
from ringlab.rpc.grpc.server import ClusterAccess
from ringlab.rpc.keeper_pb2 import ActRequest, HoldRequest
from ringlab.storage.files.ring_file import view_in
from ringlab.util.user_errors import ClusterError, UsageError

# A survey is reused for this many seconds, since one command asks many times who is running.
_SURVEY_LIFETIME = 0.2
_CALL_TIMEOUT = 10.0
_ACT_TIMEOUT = 150.0  # A node may have a long commit log to replay.
_JOINING_WAIT = 24 * 3600.0  # The nodes that join first may have much to stream.
_LOCK_RELEASE_WAIT = 1.0  # A keeper releases a lock a moment after its holder has finished with it.


class Attachment(Struct, frozen=True):
    """The contents of deployment.json, which `ringlab attach` writes: how to reach the keepers."""

    keepers: list[str]
    secret: str
    tls: str | None


def known_machines(folder: ClusterFolder, manifest: ClusterManifest) -> list[Endpoint]:
    """The machines that a keeper knows of: its own, and its node's ring or else the seeds in its manifest."""
    name = manifest.kept.name if manifest.kept else ""
    ring = folder.node(name).view().endpoints or manifest.inventory.endpoints
    return [*(each for each in manifest.inventory.endpoints if each.name == name), *ring]


class DeploymentBackend(RealBackend):
    """Learns the cluster's state by surveying the keepers, and changes it by calling them.

    With `inside`, it reaches nodes by the host names that they use for each other, and not by the addresses
    that clients use.
    """

    def __init__(
        self, folder: ClusterFolder, seeds: Sequence[str], access: ClusterAccess, inside: bool = False
    ) -> None:
        super().__init__(folder)
        self._seeds = list(seeds)
        self._known: list[str] = []  # These keepers are asked too, since the seeds may have left.
        self._heard_at: dict[str, str] = {}  # The keepers that have answered, even for nodes removed since.
        self._attached = False
        self._inside = inside
        self._keepers = Keepers(access)
        self._surveyed: tuple[Survey, float] | None = None

    @classmethod
    def of(cls, folder: ClusterFolder) -> Self:
        """Opens the cluster of a keeper's own folder, or of a folder that `ringlab attach` has set up."""
        if not folder.attachment.exists():
            manifest = folder.load()
            seeds = [each.keeper_address for each in known_machines(folder, manifest)]
            return cls(folder, seeds, manifest.access, inside=True)
        try:
            stored = json.decode(folder.attachment.read_bytes(), type=Attachment)
        except DecodeError as error:
            raise ClusterError(f"{folder.attachment} is damaged: {error}") from None
        backend = cls(folder, [], ClusterAccess(stored.secret, Tls.of(stored.tls)))
        backend._known, backend._attached = stored.keepers, True
        return backend

    def attach(self) -> None:
        """Writes the attachment, so that later commands on the folder act on this cluster."""
        with self.folder.locked():
            if self.folder.exists() and not self.folder.attachment.exists():
                raise ClusterError(
                    f"{self.folder.path} holds a cluster of its own; set RINGLAB_DIR to another folder"
                )
            if not self._survey.nodes:
                addresses = ", ".join(map(self._keeper_address, self.inventory.endpoints))
                raise ClusterError(f"the nodes advertise {addresses}, which cannot be reached from here")
            self._save_attachment()

    @property
    def default_node(self) -> str:
        """On a node's own machine, it is that node."""
        kept = (
            None if self.folder.attachment.exists() or not self.folder.exists() else self.folder.load().kept
        )
        return kept.name if kept else super().default_node

    def down(self, wipe: bool) -> None:
        """Stops every node, and with `wipe` empties its disk. The keepers stay, and so does the ring."""
        if wipe:
            self._require_keepers(self.nodes)  # A node that missed the wipe would bring the data back.
        self._act(self.nodes, ActRequest.KILL if wipe else ActRequest.STOP)
        if wipe:
            self._act(self.nodes, ActRequest.WIPE)
            self.change_faults(lambda faults: Faults(last_number=faults.last_number))

    def close(self) -> None:
        self._keepers.close()

    @property
    def manifest(self) -> ClusterManifest:
        return self._survey.manifest

    def incarnation(self, node: str) -> int | None:
        reply = self._survey.nodes.get(node)
        return int(f"{reply.incarnation}{reply.pid:x}", 16) if reply and reply.pid else None

    def is_paused(self, node: str) -> bool:
        reply = self._survey.nodes.get(node)
        return bool(reply and reply.paused)

    @property
    def _survey(self) -> Survey:
        if (surveyed := self._surveyed) and time.monotonic() < surveyed[1] + _SURVEY_LIFETIME:
            return surveyed[0]
        survey = self._keepers.survey([*self._seeds, *self._known], self._keeper_address)
        machines = survey.manifest.inventory.by_name
        self._heard_at = {node: at for node, at in self._heard_at.items() if node not in machines}
        self._heard_at |= {node: self._keeper_address(machines[node]) for node in survey.nodes}
        known, self._known = (
            self._known,
            list(map(self._keeper_address, survey.manifest.inventory.endpoints)),
        )
        if self._attached and known != self._known:  # The keepers in the attachment could all leave in time.
            with self.folder.locked():
                if self.folder.attachment.exists():
                    self._save_attachment()
        tls = self._keepers.access.tls  # The TLS folder in the manifest is a path on another machine.
        spec = replace(survey.manifest.spec, tls=str(tls.folder) if tls else None)
        survey = replace(survey, manifest=structs.replace(survey.manifest, spec=spec, kept=None))
        self._surveyed = survey, time.monotonic()
        return survey

    def _save_attachment(self) -> None:
        access = self._keepers.access
        stored = Attachment(self._known, access.secret, str(access.tls.folder) if access.tls else None)
        write_json(self.folder.attachment, stored, Attachment)

    def host_of(self, endpoint: Endpoint) -> str:
        return endpoint.peer_host if self._inside else endpoint.address

    def _keeper_address(self, endpoint: Endpoint) -> str:
        return f"{self.host_of(endpoint)}:{endpoint.keeper_port}"

    def require_reachable(self, endpoints: list[Endpoint]) -> None:
        if any(self.host_of(endpoint) != endpoint.address for endpoint in endpoints):
            raise ClusterError("clients reach these nodes from outside; run `ringlab attach` there")

    def _require_keepers(self, nodes: Sequence[str]) -> None:
        for node in nodes:
            if node not in self._survey.nodes:
                address = self._keeper_address(self.endpoints[node])
                raise ClusterError(f"the `ringlab node` of {node} does not answer at {address}; start that")

    def _call_keepers(
        self, nodes: Sequence[str], call: AdminCall[Request, Reply], request: Request, timeout: float
    ) -> list[Reply]:
        """Calls the nodes' keepers side by side. Returns the replies of those that answered."""
        endpoints = self.endpoints
        nodes = [node for node in nodes if node in endpoints]  # A node may have left meanwhile.
        try:
            replies = self._keepers.call(
                [self._keeper_address(endpoints[n]) for n in nodes], call, request, timeout
            )
        finally:
            self._surveyed = None
        return [reply for reply in replies.values() if not isinstance(reply, ConnectionError)]

    def _act(self, nodes: list[str], action: ActRequest.Action) -> None:
        present = [node for node in nodes if node in self._survey.nodes]
        done = self._call_keepers(present, ACT, ActRequest(action=action), _ACT_TIMEOUT)
        if len(done) < len(nodes):
            self._require_keepers(nodes)
            raise ClusterError(f"a keeper of {', '.join(nodes)} did not answer; see `ringlab status`")

    def start(self, nodes: list[str]) -> None:
        self._act(nodes, ActRequest.START)

    def stop(self, nodes: list[str]) -> None:
        self._act(nodes, ActRequest.STOP)

    def kill(self, nodes: list[str], power_loss: bool = False) -> None:
        self._act(nodes, ActRequest.CUT_POWER if power_loss else ActRequest.KILL)

    def pause(self, nodes: list[str]) -> None:
        self._act(nodes, ActRequest.PAUSE)

    def resume(self, nodes: list[str]) -> None:
        self._act(nodes, ActRequest.RESUME)

    def wipe(self, node: str, identity: bool = False) -> None:
        self._act([node], ActRequest.LOSE_DISK if identity else ActRequest.WIPE)

    def discard(self, node: str) -> None:
        """Skips a keeper that does not answer. It learns that its node has left when it comes back."""
        if address := self._heard_at.pop(node, None):
            self._keepers.call([address], ACT, ActRequest(action=ActRequest.DISCARD), _ACT_TIMEOUT)
            self._surveyed = None

    def log(self, node: str) -> list[str]:
        replies = (
            self._call_keepers([node], LOG, Nothing(), _CALL_TIMEOUT) if node in self._survey.nodes else []
        )
        return [line for reply in replies for line in reply.lines]

    def match_counts(self, node: str) -> dict[str, int]:
        reply = self._survey.nodes.get(node)
        return dict(reply.tally) if reply else {}

    def call(
        self,
        node: str,
        call: AdminCall[Request, Reply],
        request: Request,
        timeout: float | None,
        report: OnProgress | None,
    ) -> Reply:
        reply = super().call(node, call, request, timeout, report)
        if call in (calls.SWITCH, calls.CHANGE_RING):
            self._surveyed = None  # The survey says what was switched, and has the ring.
        return reply

    def switched(self, node: str) -> Switched:
        reply = self._survey.nodes.get(node)
        return json.decode(reply.switched, type=Switched) if reply and reply.switched else Switched()

    def new_endpoint(self, member: Member) -> Endpoint:
        raise UsageError(
            "a node joins this cluster from its own machine or container: "
            "run `ringlab node --seeds ...` there, with --replace if it takes a dead node's place"
        )

    def store(self, **fields: Any) -> None:
        document = Document(json=json.encode(changed(self.manifest, **fields)))
        if not self._call_keepers(list(self._survey.nodes), ADOPT, document, _CALL_TIMEOUT):
            raise NoKeeper("no `ringlab node` of this cluster answers")

    @contextmanager
    def _holding(self, lock: HoldRequest.Lock, wait_s: float) -> Iterator[None]:
        self._surveyed = None
        addresses = [
            self._keeper_address(e) for e in self.inventory.endpoints if e.name in self._survey.nodes
        ]
        with self._keepers.holding(addresses, HoldRequest(lock=lock, wait_s=wait_s)):
            self._surveyed = None  # The last holder of the lock may have changed anything.
            yield

    def manifest_lock(self) -> AbstractContextManager[None]:
        return self._holding(HoldRequest.MANIFEST, _ACT_TIMEOUT)

    def joining_lock(self) -> AbstractContextManager[None]:
        """Is held by a keeper while its node joins, so that keepers that start together take turns."""
        return self._holding(HoldRequest.JOINING, _JOINING_WAIT)

    def view(self, node: str) -> Membership:
        reply = self._survey.nodes.get(node)
        return view_in(reply.ring if reply else b"")

    def change_inventory(self, change: Callable[[Inventory], Inventory]) -> Inventory:
        """Each survey makes the inventory anew. A keeper is told only of new options for its own node."""
        before, after = self.inventory, change(self.inventory)
        changed = [node for node in after.by_name if after.newcomers.get(node) != before.newcomers.get(node)]
        self._require_keepers(changed)
        self._call_keepers(changed, CONFIGURE, Document(json=json.encode(after)), _CALL_TIMEOUT)
        return after

    @contextmanager
    def listening(self, recording: str) -> Iterator[Tail]:
        with self._holding(HoldRequest.EVENTS, _LOCK_RELEASE_WAIT):
            # The last listener may have been killed before it could stop the recording.
            self.set_recording("")
            try:
                self.set_recording(recording)
                yield SimpleNamespace(read=self._recorded)
            finally:
                with suppress(NoKeeper):
                    self.set_recording("")

    def _recorded(self) -> list[Event]:
        replies = self._call_keepers(list(self._survey.nodes), EVENTS, Nothing(), _CALL_TIMEOUT)
        events = (
            each.restore() for reply in replies for each in json.decode(reply.json, type=list[SavedEvent])
        )
        return sorted(events, key=lambda event: event.time_us)
