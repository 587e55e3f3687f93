"""Calls keepers, each of which is named by its address, HOST:PORT."""

import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import reduce
from typing import Any

import grpc
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse  # type: ignore[import-untyped]
from grpc_health.v1.health_pb2_grpc import HealthStub  # type: ignore[import-untyped]
from msgspec import DecodeError
from msgspec.structs import replace

from ringlab.cluster.deploy.state_merge import merged
from ringlab.cluster.processes.folder.manifest import ClusterManifest, decode_manifest
from ringlab.config.addresses import DEFAULT_PORT
from ringlab.host.tls import Tls
from ringlab.model.endpoint import Endpoint
from ringlab.model.errors import RequestError
from ringlab.model.topology.inventory import Inventory
from ringlab.model.topology.membership import Status, combined, number_of
from ringlab.rpc import keeper_pb2 as pb
from ringlab.rpc.admin_calls import AdminCall, Reply, Request
from ringlab.rpc.admin_pb2 import Document, Nothing
from ringlab.rpc.grpc.admin import methods_of, stub, translated
from ringlab.rpc.grpc.server import ClusterAccess
from ringlab.storage.files.header import FORMAT_VERSION
from ringlab.storage.files.ring_file import view_in
from ringlab.util.user_errors import ClusterError, UsageError

# By default, a node's other ports lie this far above its client port.
STORAGE_STEP, KEEPER_STEP, METRICS_STEP = 100, 200, 300
KEEPER_PORT = DEFAULT_PORT + KEEPER_STEP
KEEPER, TURNS = (pb.DESCRIPTOR.services_by_name[name] for name in ("Keeper", "Turns"))
SURVEY_TIMEOUT = 2.0
HOST_NAME = r"[A-Za-z0-9]([A-Za-z0-9._-]{0,251}[A-Za-z0-9])?"

# Both ends send pings. A machine that vanishes then loses its locks, and later calls to it fail quickly.
KEEPALIVE = [
    ("grpc.keepalive_time_ms", 3_000),
    ("grpc.http2.ping_timeout_ms", 5_000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.http2.max_ping_strikes", 0),
]
_REDIAL = [
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 500),
    # Despite its name, this option is the time allowed to connect.
    ("grpc.min_reconnect_backoff_ms", int(SURVEY_TIMEOUT * 1_000)),
    ("grpc.dns_min_time_between_resolutions_ms", 500),  # A container has no name until it starts.
]
_METHODS = methods_of(KEEPER) | methods_of(TURNS)

SURVEY = AdminCall("survey", Nothing, pb.SurveyReply)
ADOPT = AdminCall("adopt", Document, Nothing)
CONFIGURE = AdminCall("configure", Document, Nothing)
ACT = AdminCall("act", pb.ActRequest, Nothing)
LOG = AdminCall("log", Nothing, pb.LogReply)
EVENTS = AdminCall("events", Nothing, Document)
_HOLD = AdminCall("hold", pb.HoldRequest, Nothing)


class NoKeeper(ClusterError):
    """No keeper answers, or none has a cluster yet."""


@dataclass(frozen=True)
class Survey:
    """The cluster as its keepers report it: their merged manifest, and the state of each node."""

    manifest: ClusterManifest
    nodes: dict[str, pb.SurveyReply]  # Only the nodes whose keepers answered are here.


def keeper_address(seed: str) -> str:
    """Turns HOST or HOST:PORT, as the user typed it, into HOST:PORT."""
    match = re.fullmatch(rf"(?P<host>{HOST_NAME})(:(?P<port>[0-9]{{1,5}}))?", seed.strip())
    if not match or not 0 < int(match["port"] or KEEPER_PORT) < 2**16:
        raise UsageError(f"{seed!r} is not HOST or HOST:PORT, with a name or an IPv4 address")
    return f"{match['host']}:{match['port'] or KEEPER_PORT}"


class Keepers:
    """Makes calls to keepers, and keeps a gRPC channel to each."""

    def __init__(self, access: ClusterAccess) -> None:
        self.access = access
        # A channel that has failed keeps failing for a while, even if its keeper is back. So a failed channel
        # is dropped, unless its keeper is in `_slow`, where connecting again would mean another long wait.
        self._channels: dict[str, grpc.Channel] = {}
        self._slow: set[str] = set()

    def call(
        self, addresses: Iterable[str], call: AdminCall[Request, Reply], request: Request, timeout: float
    ) -> dict[str, Reply | ConnectionError]:
        """Calls the keepers side by side. A silent keeper's result is a ConnectionError.

        Raises ClusterError if a keeper refuses the call.
        """
        futures = {
            address: self._stub(address, call).future(
                request.SerializeToString(), timeout, metadata=[self.access.header]
            )
            for address in addresses
        }
        began = time.monotonic()
        # gRPC cancels a call whose future is dropped, so all must end before any of them raises.
        for address, future in futures.items():
            if future.exception() is None:
                self._slow.discard(address)
            elif time.monotonic() - began > SURVEY_TIMEOUT / 2:
                self._slow.add(address)
            elif address not in self._slow:
                self._channels.pop(address, None)
        return {address: _outcome(address, future.result) for address, future in futures.items()}

    def survey(self, seeds: Sequence[str], address_of: Callable[[Endpoint], str]) -> Survey:
        """Asks the seeds, and then the keepers of the nodes in their rings."""
        replies: dict[str, Any] = {}
        manifests: dict[str, ClusterManifest] = {}
        wanted = list(seeds)
        while new := [each for each in dict.fromkeys(wanted) if each not in replies]:
            replies |= self.call(new, SURVEY, Nothing(), SURVEY_TIMEOUT)
            manifests |= {each: held for each in new if (held := manifest_in(replies[each]))}
            if not manifests:
                raise NoKeeper(_why_no_cluster(replies))
            survey = _survey_of([(held, replies[each]) for each, held in manifests.items()])
            wanted = [address_of(endpoint) for endpoint in survey.manifest.inventory.endpoints]
        # A keeper counts only if this program reaches it at the address that its node advertises.
        reached = zip(survey.manifest.inventory.by_name, wanted, strict=True)
        nodes = {name: replies[at] for name, at in reached if _is_same(survey.nodes.get(name), replies[at])}
        return Survey(survey.manifest, nodes)

    @contextmanager
    def holding(self, addresses: Iterable[str], request: pb.HoldRequest) -> Iterator[None]:
        """Holds a lock on every keeper. All callers lock in the same order, so they cannot deadlock."""
        with ExitStack() as held:
            for address in addresses:
                call = self._stub(address, _HOLD)(request.SerializeToString(), metadata=[self.access.header])
                held.callback(call.cancel)
                _outcome(address, call.next, named=False)
            yield

    def close(self) -> None:
        while self._channels:
            self._channels.popitem()[1].close()

    def _stub(self, address: str, call: AdminCall[Request, Reply]) -> Any:
        if (channel := self._channels.get(address)) is None:
            channel = self._channels[address] = self.access.channel(address, [*KEEPALIVE, *_REDIAL])
        return stub(channel, _METHODS[call.name])


def _survey_of(answers: list[tuple[ClusterManifest, pb.SurveyReply]]) -> Survey:
    """The machines are the nodes in the ring, and those whose keepers answer for a node that is not yet."""
    manifest = reduce(merged, (held for held, _ in answers))
    ours = [(held.kept.name, held, reply) for held, reply in answers if held.kept]
    ours = [each for each in ours if each[1].cluster_id == manifest.cluster_id]
    ring = combined((name, view_in(reply.ring)) for name, _, reply in ours)
    if not ring.entries:  # No node has started since the cluster was founded, or since format 2.
        ring = manifest.inventory.founding_ring
    inventory = Inventory(ring.endpoints, names_used=max(map(number_of, ring.entries), default=0))
    nodes = {}
    for name, held, reply in ours:
        own, entry = held.inventory.by_name.get(name), view_in(reply.ring).entries.get(name)
        is_former = entry and entry.predecessors < ring.entries.get(name, entry).predecessors
        is_removed = entry and ring.status(name) is Status.REMOVED and not held.inventory.was_removed(name)
        if own and not is_former and not is_removed:
            nodes[name] = reply
            tokens = ring.by_name[name].member.tokens if name in ring.by_name else ()
            inventory = inventory.with_endpoint(own.with_tokens(tokens or own.member.tokens))
            if name in held.inventory.newcomers:
                inventory = inventory.with_newcomer(name, held.inventory.newcomers[name])
    names_used = max(inventory.names_used, *(held.inventory.names_used for _, held, _ in ours))
    return Survey(replace(manifest, inventory=replace(inventory, names_used=names_used)), nodes)


def _is_same(reply: pb.SurveyReply | None, other: pb.SurveyReply | ConnectionError) -> bool:
    return bool(reply and not isinstance(other, ConnectionError) and reply.incarnation == other.incarnation)


def is_healthy(address: str, tls: Tls | None) -> bool:
    """Makes gRPC's standard health check, which needs no secret. Raises ConnectionError."""
    with ClusterAccess("", tls).channel(address) as channel, translated():
        reply = HealthStub(channel).Check(HealthCheckRequest(), SURVEY_TIMEOUT)
    return bool(reply.status == HealthCheckResponse.SERVING)


def manifest_in(reply: pb.SurveyReply | ConnectionError) -> ClusterManifest | None:
    if isinstance(reply, ConnectionError) or not reply.manifest:
        return None
    with suppress(DecodeError):
        if (manifest := decode_manifest(reply.manifest)).format_version <= FORMAT_VERSION:
            return manifest
    raise ClusterError("a node of this cluster runs a newer ringlab")


def _outcome(address: str, result: Callable[[], Any], named: bool = True) -> Any | ConnectionError:
    try:
        with translated():
            return result()
    except ConnectionError as error:
        return error
    except RequestError as error:
        raise ClusterError(f"{address}: {error.message}" if named else error.message) from None


def _why_no_cluster(replies: dict[str, Any]) -> str:
    address, reply = next(iter(replies.items()))
    why = (
        str(reply).rpartition("last error: ")[2] if isinstance(reply, ConnectionError) else "it has none yet"
    )
    return f"no `ringlab node` at {', '.join(replies)} answers for a cluster ({address}: {why})"
