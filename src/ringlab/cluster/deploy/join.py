"""Brings a keeper's node into a cluster: it founds one, joins one, or returns to its own."""

import logging
import secrets
import time
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from msgspec import structs

from ringlab.cluster.commands.maintenance import settle_topology, settled
from ringlab.cluster.commands.topology import carry_out, joining, leaving, newcomer, next_name
from ringlab.cluster.deploy.backend import DeploymentBackend
from ringlab.cluster.deploy.keeper import Keeper
from ringlab.cluster.deploy.keeper_client import SURVEY, SURVEY_TIMEOUT, Keepers, NoKeeper, manifest_in
from ringlab.cluster.deploy.options import NodeOptions
from ringlab.cluster.deploy.state_merge import changed
from ringlab.cluster.processes.folder import ClusterFolder, ClusterManifest, Kept
from ringlab.cluster.processes.lifecycle import MAX_PROCESSES
from ringlab.config.spec import ClusterSpec
from ringlab.model.endpoint import Endpoint
from ringlab.model.membership import Membership
from ringlab.ring.ring import Member
from ringlab.rpc.admin_pb2 import Nothing
from ringlab.rpc.grpc.server import ClusterAccess
from ringlab.rpc.keeper_pb2 import ActRequest
from ringlab.storage.files.header import FORMAT_VERSION
from ringlab.util.user_errors import ClusterError

_SEED_POLL = 0.2

log = logging.getLogger(__name__)


def enter(folder: ClusterFolder, keeper: Keeper, options: NodeOptions, access: ClusterAccess) -> None:
    """Founds, joins or rejoins a cluster, and returns once the node serves."""
    seeds = list(options.seeds)
    if folder.exists():
        _rejoin(folder, keeper, options, access)
        change, name = folder.load().membership, keeper.name
        # The keeper died while its node was joining or leaving.
        if name in (change.joining, change.node_to_drop):
            with closing(DeploymentBackend.of(folder)) as backend:
                settle_topology(backend)
        if keeper.manifest:
            keeper.perform(ActRequest.START)
        if keeper.manifest or name == change.leaving:
            return
        keeper.discarded.clear()
        seeds = [each.keeper_address for each in change.serving().endpoints]
    if _is_founder(keeper, seeds, access):
        _found(folder, keeper, options, access)
    else:
        with closing(_JoiningBackend(folder, seeds, access, keeper, options)) as backend:
            backend.join()


def _is_founder(keeper: Keeper, seeds: list[str], access: ClusterAccess) -> bool:
    """Returns False once a seed serves, or True if no seed has a cluster and this keeper is the first."""
    reported = False
    with closing(Keepers(access)) as keepers:
        while seeds:
            replies = keepers.call(seeds, SURVEY, Nothing(), SURVEY_TIMEOUT)
            answers = [reply for reply in replies.values() if not isinstance(reply, ConnectionError)]
            members = list(filter(manifest_in, answers))
            if any(reply.entered for reply in members):
                return False
            silent = [f"{seed}: {reply}" for seed, reply in replies.items() if isinstance(reply, OSError)]
            if not (members or silent) and answers[0].incarnation == keeper.incarnation:
                break
            if not reported:
                reason = f" ({silent[0]})" if silent else ""
                log.info("Waiting for a cluster at %s%s", ", ".join(seeds), reason)
                reported = True
            time.sleep(_SEED_POLL)
    return True


def _found(folder: ClusterFolder, keeper: Keeper, options: NodeOptions, access: ClusterAccess) -> None:
    if options.replaces:
        raise ClusterError(f"there is no cluster in which to replace {options.replaces}; give --seeds")
    name = options.name or "n1"
    alone = ClusterSpec.build(
        datacenters={options.datacenter or "dc1": {options.rack or "rack1": 1}},
        num_tokens=options.spec.num_tokens if options.spec else 16,
    )
    member = options.described(name) or replace(alone.members[0], name=name)
    folder.node(name).require_unused()
    membership = Membership((options.endpoint(member),), names_used=int(name[1:]))
    manifest = ClusterManifest(FORMAT_VERSION, alone, membership, "", cluster_id=secrets.token_hex(8))
    log.info("Founding a cluster as %s", name)
    keeper.keep(_as_kept(changed(manifest, membership=membership), name, options, access))
    keeper.perform(ActRequest.START)


def _rejoin(folder: ClusterFolder, keeper: Keeper, options: NodeOptions, access: ClusterAccess) -> None:
    """Loads the stored manifest, and learns what the other keepers have changed in it since."""
    stored = folder.load()
    if stored.kept is None:
        raise ClusterError(
            f"{folder.path} holds a cluster of `ringlab up`; set RINGLAB_DIR to another folder"
        )
    name = stored.kept.name
    if was := stored.membership.endpoint(name):
        member = was.member
        location = options.datacenter or member.datacenter, options.rack or member.rack
        if options.endpoint(Member(options.name or name, *location, member.tokens)) != was:
            raise ClusterError(
                f"{folder.path} holds {name} of {member.datacenter}/{member.rack}, at {was.address} and "
                f"{was.peer_host} on ports {was.port}, {was.storage_port} and {was.keeper_port}; "
                "a node cannot change these"
            )
    keeper.keep(_as_kept(stored, name, options, access))
    with closing(DeploymentBackend.of(folder)) as backend, suppress(NoKeeper):
        keeper.learn(backend.manifest)
    require_member(keeper, folder)


def require_member(keeper: Keeper, folder: ClusterFolder) -> None:
    manifest = keeper.manifest
    if manifest and manifest.kept and not manifest.membership.endpoint(manifest.kept.name):
        raise ClusterError(
            f"{manifest.kept.name} was taken off the ring while it was away; "
            f"delete its data in {folder.path} to join as a new node"
        )


def _as_kept(
    shared: ClusterManifest, name: str, options: NodeOptions, access: ClusterAccess
) -> ClusterManifest:
    """Makes this node's own copy of a manifest.

    As with cassandra.yaml, each node has its own settings. A node that was given no file takes its seed's.
    """
    spec = replace(options.spec or shared.spec, tls=str(options.tls.folder) if options.tls else None)
    if options.password:
        spec = replace(spec, authentication=True)
    manifest = structs.replace(shared, spec=spec, secret=access.secret, kept=Kept(name, options.listen))
    password = options.password or manifest.password or secrets.token_hex(16)
    if manifest.asks_for_password and password != manifest.password:
        return changed(manifest, password=password)
    return manifest


class _JoiningBackend(DeploymentBackend):
    """Carries out `add` or `replace` from the keeper of the new node itself."""

    _topology_wait_s = 24 * 3600.0  # The nodes that join first may have much to stream.

    def __init__(
        self,
        folder: ClusterFolder,
        seeds: list[str],
        access: ClusterAccess,
        keeper: Keeper,
        options: NodeOptions,
    ) -> None:
        super().__init__(folder, seeds, access, inside=True)
        self._keeper = keeper
        self._options = options

    def join(self) -> None:
        options = self._options
        if options.spec and options.spec.name != self.spec.name:
            raise ClusterError(f"the seeds' cluster is named {self.spec.name!r}, not {options.spec.name!r}")
        with self.topology_lock():
            current = leaving(self, options.replaces, dead=True) if options.replaces else settled(self)
            name = options.name or next_name(current)
            if current.leaving:
                member = replace(self.endpoints[current.leaving].member, name=name)
            elif described := options.described(name):
                member = newcomer(self, name, described.datacenter, described.rack, described.tokens)
            else:
                member = newcomer(self, name, options.datacenter, options.rack, ())
            change = joining(self, current, member)
            log.info("Joining as %s", name)
            streamed = carry_out(self, change, None, dead=bool(options.replaces)).streamed
            log.info("Joined, with %d partitions streamed in", streamed.partitions)

    def new_endpoint(self, member: Member) -> Endpoint:
        new = self._options.endpoint(member)
        if len(self.nodes) >= MAX_PROCESSES:
            raise ClusterError(f"the limit is {MAX_PROCESSES} nodes")
        for old in self.membership.endpoints:
            if old.name == new.name or (old.address, old.port) == (new.address, new.port):
                raise ClusterError(
                    f"{old.name} is in the cluster already, at {old.address}:{old.port}, and its data is not "
                    f"in {self.folder.path}; if that is lost, run `ringlab remove {old.name}` first"
                )
        self.folder.node(member.name).require_unused()
        return new

    def store(self, **fields: Any) -> None:
        """Also gives this keeper its manifest, at the first step of the change that names its node."""
        change = fields.get("membership")
        if (
            self._keeper.manifest is None
            and change
            and change.joining
            and not self._keeper.discarded.is_set()
        ):
            shared = changed(self.manifest, **fields)
            self._keeper.keep(_as_kept(shared, change.joining, self._options, self._keepers.access))
        super().store(**fields)
