"""The Keeper and Turns services of proto/, which control one node and hand out the cluster's locks."""

import asyncio
import secrets
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Event, Lock
from typing import Any

import grpc
from msgspec import json, structs

from ringlab.cluster.commands.metrics import NodeMetrics, node_metrics
from ringlab.cluster.deploy.keeper_client import KEEPER, SURVEY_TIMEOUT, TURNS
from ringlab.cluster.deploy.state_merge import merged
from ringlab.cluster.processes.event_file import EventTail
from ringlab.cluster.processes.folder.cluster import EVENTS_LOCKED, ClusterFolder
from ringlab.cluster.processes.folder.manifest import ClusterManifest, decode_manifest
from ringlab.cluster.processes.launcher import Launcher
from ringlab.host.events import SavedEvent
from ringlab.model.errors import InvalidRequest, ServerError
from ringlab.model.topology.inventory import Inventory
from ringlab.model.topology.membership import OWNING, Status
from ringlab.rpc import admin_calls as calls
from ringlab.rpc import keeper_pb2 as pb
from ringlab.rpc.admin_pb2 import Document, Nothing
from ringlab.rpc.grpc.admin import call_admin, serve_admin
from ringlab.rpc.grpc.server import admit
from ringlab.util.user_errors import ClusterError

_LOG_LINES = 10_000
_SERVING = OWNING - {Status.HIBERNATING}
_REFUSALS = {
    pb.HoldRequest.MANIFEST: "another command is taking too long",
    pb.HoldRequest.JOINING: "another node is taking too long to join",
    pb.HoldRequest.EVENTS: EVENTS_LOCKED,
}


class Keeper:
    """Supervises one node: its process, its files and its copy of the manifest.

    The `async` methods answer the calls of the Keeper service that have the same names.
    """

    def __init__(self, folder: ClusterFolder) -> None:
        self.incarnation = secrets.token_hex(8)
        self.manifest: ClusterManifest | None = None  # This is None until the node has a cluster.
        self.entered = False  # True once the node has served. Others may then join through it.
        self.discarded = Event()
        self._folder = folder
        self._launcher = Launcher(folder, exit_with_parent=True)
        self._acting = Lock()
        self._saving = Lock()
        self._tail = EventTail(lambda: [folder.event_file(self.name)])
        self._locks: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def name(self) -> str:
        if self.manifest is None or self.manifest.kept is None:
            raise ClusterError("this node has no cluster")
        return self.manifest.kept.name

    @property
    def is_serving(self) -> bool:
        manifest = self.manifest
        if manifest is None or manifest.kept is None or self._acting.locked() or self.status not in _SERVING:
            return False
        name = manifest.kept.name
        return self._folder.node(name).pid() is not None and not self._launcher.is_paused(name)

    @property
    def status(self) -> Status | None:
        """The node's place in the ring, in its own view."""
        kept = self.manifest and self.manifest.kept
        return self._folder.node(kept.name).view().status(kept.name) if kept else None

    def metrics(self) -> dict[str, NodeMetrics | None]:
        manifest = self.manifest
        if manifest is None or manifest.kept is None:
            return {}
        name = manifest.kept.name
        if local := manifest.inventory.by_name.get(name):
            with suppress(ConnectionError):
                reply = call_admin(
                    local.storage_address, manifest.access, calls.METRICS, Nothing(), SURVEY_TIMEOUT
                )
                return {name: node_metrics(reply, self._folder.node(name).pid())}
        return {name: None}

    def keep(self, manifest: ClusterManifest) -> None:
        """Replaces this keeper's manifest."""
        with self._saving:
            self._folder.save(manifest)
            self.manifest = manifest

    def take_inventory(self, inventory: Inventory) -> None:
        """Gives the node its seeds and its options, for when it next starts."""
        with self._saving:
            if self.manifest:
                self.manifest = structs.replace(self.manifest, inventory=inventory)
                self._folder.save(self.manifest)

    def learn(self, other: ClusterManifest) -> None:
        """Takes the newer shared fields from another manifest, and has the node read the result."""
        with self._saving:
            own = self.manifest
            if own is None or (manifest := merged(own, other)) == own:
                return
            if manifest.recording and not own.recording:
                self._tail.close()
                self._folder.event_file(self.name).unlink(missing_ok=True)
            self._folder.save(manifest)
            self.manifest = manifest
        with self._acting:
            if self.manifest:
                self._launcher.reload([self.name])

    def perform(self, action: pb.ActRequest.Action) -> None:
        launcher = self._launcher
        actions: dict[int, Callable[[list[str]], None]] = {
            pb.ActRequest.START: self._start,
            pb.ActRequest.STOP: launcher.stop,
            pb.ActRequest.KILL: launcher.kill,
            pb.ActRequest.CUT_POWER: launcher.cut_power,
            pb.ActRequest.PAUSE: launcher.pause,
            pb.ActRequest.RESUME: launcher.resume,
            pb.ActRequest.WIPE: partial(self._wipe, identity=False),
            pb.ActRequest.LOSE_DISK: partial(self._wipe, identity=True),
            pb.ActRequest.DISCARD: self._discard,
        }
        if action not in actions:
            raise InvalidRequest(f"this ringlab knows no action {action}")
        with self._acting:
            actions[action]([self.name])

    def serve(self, server: grpc.aio.Server, secret: str) -> None:
        async def hold(request: pb.HoldRequest, context: grpc.aio.ServicerContext[Any, Any]) -> None:
            await admit(context, secret)
            lock = self._locks[request.lock]
            try:
                await asyncio.wait_for(lock.acquire(), request.wait_s)
            except TimeoutError:
                await context.abort(grpc.StatusCode.ABORTED, _REFUSALS[request.lock])
            try:
                await context.write(b"")
                await asyncio.Event().wait()  # gRPC cancels this wait when the call ends.
            finally:
                lock.release()

        serve_admin(server, self, secret, KEEPER)
        handler: Any = grpc.unary_stream_rpc_method_handler(hold, pb.HoldRequest.FromString)
        server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(TURNS.full_name, {"Hold": handler})]
        )

    async def survey(self, request: Nothing) -> pb.SurveyReply:
        manifest = self.manifest
        if manifest is None or manifest.kept is None:
            return pb.SurveyReply(incarnation=self.incarnation)
        node = self._folder.node(manifest.kept.name)
        return pb.SurveyReply(
            incarnation=self.incarnation,
            manifest=json.encode(manifest),
            pid=node.pid(),
            paused=self._launcher.is_paused(manifest.kept.name),
            tally=node.match_counts(),
            switched=json.encode(node.switched()),
            entered=self.entered,
            ring=node.ring_file(),
        )

    async def adopt(self, request: Document) -> Nothing:
        await _on_thread(lambda: self.learn(decode_manifest(request.json)))
        return Nothing()

    async def configure(self, request: Document) -> Nothing:
        await _on_thread(lambda: self.take_inventory(json.decode(request.json, type=Inventory)))
        return Nothing()

    async def act(self, request: pb.ActRequest) -> Nothing:
        await _on_thread(lambda: self.perform(request.action))
        return Nothing()

    async def log(self, request: Nothing) -> pb.LogReply:
        with suppress(FileNotFoundError, ClusterError), self._folder.node(self.name).log.open("rb") as file:
            lines = deque(file, _LOG_LINES)
            return pb.LogReply(lines=[line.decode(errors="replace").rstrip("\n") for line in lines])
        return pb.LogReply()

    async def events(self, request: Nothing) -> Document:
        with self._saving:
            events = self._tail.read() if self.manifest else []
            return Document(json=json.encode([SavedEvent.of(event) for event in events]))

    def _start(self, names: list[str]) -> None:
        self._launcher.start([name for name in names if not self._folder.node(name).pid()])

    def _wipe(self, names: list[str], identity: bool) -> None:
        self._launcher.kill(names)
        self._folder.node(self.name).wipe_data(identity)

    def _discard(self, names: list[str]) -> None:
        self._launcher.kill(names)
        with self._saving:
            self._folder.node(self.name).wipe()
            self._folder.wipe()
            self.manifest = None
        self.discarded.set()


async def _on_thread(work: Callable[[], None]) -> None:
    """Keeps the loop free to answer surveys, since starting or stopping a node takes seconds."""
    try:
        await asyncio.to_thread(work)
    except (ClusterError, OSError) as error:
        raise ServerError(str(error)) from None
