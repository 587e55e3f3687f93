"""What the back ends of real processes share, whether these run on this machine or are deployed."""

import time
from abc import abstractmethod
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple, Protocol

import grpc
from msgspec import json

from ringlab.cluster.asking import tell_all
from ringlab.cluster.backend import Backend, OnProgress
from ringlab.cluster.event_list import EventList
from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.cluster.processes.folder.manifest import ClusterManifest
from ringlab.config.spec import ClusterSpec
from ringlab.host.events import Event
from ringlab.host.faults.kinds import Faults
from ringlab.model.endpoint import Endpoint
from ringlab.model.settings import Overrides, Settings
from ringlab.model.topology.inventory import Inventory
from ringlab.ring.ring import Member
from ringlab.rpc import admin_calls as calls
from ringlab.rpc.admin_calls import AdminCall, Reply, Request
from ringlab.rpc.admin_pb2 import Document, Recording

# This import is not deferred, since gRPC is left broken if Ctrl-C interrupts its import.
from ringlab.rpc.grpc.admin import admin_channel, call_admin


class Tail(Protocol):
    """Reads the nodes' events while they are being recorded."""

    def read(self) -> list[Event]:
        """Returns the events since the last call, in order of time."""


class _KeptChannel(NamedTuple):
    process: tuple[str, int | None]  # The address and the incarnation of the node that it is connected to.
    channel: grpc.Channel


class RealBackend(Backend):
    """A back end whose state is a manifest, and whose nodes answer admin calls over gRPC."""

    def __init__(self, folder: ClusterFolder) -> None:
        self.folder = folder
        # During `keeping_channels`, the channels that no call is using, by node.
        self._idle: dict[str, _KeptChannel] | None = None

    @property
    @abstractmethod
    def manifest(self) -> ClusterManifest: ...

    @abstractmethod
    def incarnation(self, node: str) -> int | None:
        """Returns a number that changes when the node restarts, or None if the node is not running."""

    @abstractmethod
    def manifest_lock(self) -> AbstractContextManager[None]:
        """Is held while the manifest is read and changed, so that no other command's change is lost."""

    @abstractmethod
    def store(self, **fields: Any) -> None:
        """Replaces these fields of the manifest. The caller holds `manifest_lock`."""

    @abstractmethod
    def listening(self, recording: str) -> AbstractContextManager[Tail]:
        """Has the nodes record events during the block. A cluster has one listener at a time."""

    @property
    def spec(self) -> ClusterSpec:
        return self.manifest.spec

    @property
    def inventory(self) -> Inventory:
        return self.manifest.inventory

    def is_running(self, node: str) -> bool:
        return self.incarnation(node) is not None

    def sleep(self, duration_s: float) -> None:
        time.sleep(duration_s)

    def now_us(self) -> int:
        return time.time_ns() // 1_000

    @contextmanager
    def events(self, gossip: bool) -> Iterator[list[Event]]:
        heard = EventList()
        with self.listening("all" if gossip else "no gossip") as tail:
            try:
                yield heard
            finally:
                self.set_recording("")
                heard += tail.read()

    def set_recording(self, recording: str) -> None:
        """Says which events the nodes write to their files. Returns once every awake node obeys."""
        with self.manifest_lock():
            self.store(recording=recording)
            tell_all(self, self.nodes, calls.SET_RECORDING, Recording(events=recording))

    @property
    def faults(self) -> Faults:
        return self.manifest.faults

    def change_faults(self, change: Callable[[Faults], Faults]) -> Faults:
        """Stores the faults in the manifest. They reach a node's process in one of three ways.

        1. A node that is awake is sent the SetFaults call, here. The fault stands when the command returns.
        2. A node that is down reads the manifest when it starts, in `node_main.run`.
        3. A node that could not be called rereads the manifest on a signal, in `node_main._reload`. That is
           SIGCONT if it was paused. It is RELOAD if its keeper heard of the change from other keepers.
        """
        with self.manifest_lock():
            self.store(faults=(faults := change(self.faults)))
            tell_all(self, self.nodes, calls.SET_FAULTS, Document(json=json.encode(faults)))
        return faults

    def settings_of(self, member: Member) -> Settings:
        return self.manifest.settings_of(member)

    def store_settings(self, node: str, overrides: Overrides) -> None:
        with self.manifest_lock():
            self.store(added_settings=self.manifest.added_settings | {node: overrides})

    def call(
        self,
        node: str,
        call: AdminCall[Request, Reply],
        request: Request,
        timeout: float | None,
        report: OnProgress | None,
    ) -> Reply:
        if (endpoint := self.inventory.by_name.get(node)) is None:
            raise ConnectionError(f"{node} has left the cluster")
        address = f"{self.host_of(endpoint)}:{endpoint.storage_port}"
        try:
            with self._kept_channel(node, address) as channel:
                return call_admin(address, self.manifest.access, call, request, timeout, report, channel)
        except ConnectionError:
            raise ConnectionError(f"{node} does not answer") from None

    @contextmanager
    def keeping_channels(self) -> Iterator[None]:
        """Is for a program that polls the nodes, since connecting costs more than most calls do.

        Otherwise no channel outlives its call, because a program with an open one cannot safely fork.
        """
        idle: dict[str, _KeptChannel] = {}
        self._idle = idle
        try:
            yield
        finally:
            self._idle = None
            while idle:
                idle.popitem()[1].channel.close()

    @contextmanager
    def _kept_channel(self, node: str, address: str) -> Iterator[grpc.Channel | None]:
        """A channel is kept only after a call that succeeds, and serves only the process that answered."""
        if (idle := self._idle) is None:
            yield None
            return
        process, kept = (address, self.incarnation(node)), idle.pop(node, None)
        if kept and kept.process != process:
            kept.channel.close()
            kept = None
        kept = kept or _KeptChannel(process, admin_channel(address, self.manifest.access))
        is_kept = False
        try:
            yield kept.channel
            is_kept = self._idle is idle and idle.setdefault(node, kept) is kept
        finally:
            if not is_kept:
                kept.channel.close()

    def host_of(self, endpoint: Endpoint) -> str:
        """The host name or address by which this program reaches the node."""
        return endpoint.address
