"""Brings a keeper's node into a cluster: it founds one, joins one, or returns to its own."""

import logging
import secrets
import time
from contextlib import closing, suppress
from dataclasses import replace
from functools import reduce

from msgspec import structs

from ringlab.cluster.commands.topology import await_death, newcomer
from ringlab.cluster.deploy.backend import DeploymentBackend
from ringlab.cluster.deploy.deployment import Deployment
from ringlab.cluster.deploy.keeper import Keeper
from ringlab.cluster.deploy.keeper_client import SURVEY, SURVEY_TIMEOUT, Keepers, NoKeeper, manifest_in
from ringlab.cluster.deploy.options import NodeOptions
from ringlab.cluster.deploy.state_merge import changed
from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.cluster.processes.folder.manifest import ClusterManifest, Kept
from ringlab.cluster.processes.lifecycle import MAX_PROCESSES
from ringlab.cluster.real.init_scripts import discarding_on_failure, run_scripts
from ringlab.config.spec import DEFAULT_DATACENTER, DEFAULT_RACK, ClusterSpec
from ringlab.model.errors import RequestError
from ringlab.model.topology.inventory import Inventory, JoinOptions
from ringlab.model.topology.membership import Status, combined
from ringlab.ring.ring import Member
from ringlab.rpc.admin_calls import CHANGE_RING
from ringlab.rpc.admin_pb2 import Nothing, Progress, RingRequest
from ringlab.rpc.grpc.admin import call_admin
from ringlab.rpc.grpc.server import ClusterAccess
from ringlab.rpc.keeper_pb2 import ActRequest
from ringlab.storage.files.header import FORMAT_VERSION
from ringlab.util.user_errors import ClusterError

_SEED_POLL = 0.2

log = logging.getLogger(__name__)


def enter(folder: ClusterFolder, keeper: Keeper, options: NodeOptions, access: ClusterAccess) -> None:
    """Founds, joins or rejoins a cluster, and returns once the node serves."""
    seeds = list(options.seeds)
    if options.scripts:
        folder.require_initialized()
    if folder.exists():
        _rejoin(folder, keeper, options, access)
    elif _is_founder(keeper, seeds, access):
        _found(folder, keeper, options, access)
    else:
        with (
            closing(DeploymentBackend(folder, seeds, access, inside=True)) as backend,
            backend.joining_lock(),
        ):
            _keep_newcomer(backend, keeper, options, access)
            _start(folder, keeper, is_new=True)
            if options.replaces not in (None, keeper.name) and keeper.status is Status.NORMAL:
                backend.discard(str(options.replaces))


def _start(folder: ClusterFolder, keeper: Keeper, is_new: bool = False) -> None:
    """Starts the node, and waits until it has joined. A new node that is refused leaves nothing behind."""
    try:
        keeper.perform(ActRequest.START)
        totals = follow(keeper)
    except ClusterError as error:
        if is_new and keeper.status in (None, Status.LEFT):
            keeper.perform(ActRequest.DISCARD)
            raise
        if keeper.status not in (Status.JOINING, Status.HIBERNATING):
            require_member(keeper, folder)
            raise
        log.error("The bootstrap has failed: %s; `ringlab resume-bootstrap %s` goes on", error, keeper.name)
    else:
        if (manifest := keeper.manifest) and keeper.name in manifest.inventory.newcomers:
            keeper.take_inventory(manifest.inventory.entered(keeper.name))
            log.info("Joined, with %d partitions streamed in", totals.partitions)


def follow(keeper: Keeper) -> Progress:
    """Waits for the end of the node's latest change of topology. Raises ClusterError if that has failed."""
    if (manifest := keeper.manifest) is None:
        return Progress()
    address = manifest.inventory.by_name[keeper.name].storage_address
    try:
        return call_admin(address, manifest.access, CHANGE_RING, RingRequest(), None)
    except (ConnectionError, RequestError) as error:
        raise ClusterError(str(error)) from None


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
        capacity="unlimited",
        datacenters={options.datacenter or DEFAULT_DATACENTER: {options.rack or DEFAULT_RACK: 1}},
        num_tokens=options.spec.num_tokens if options.spec else 16,
    )
    member = options.described(name) or replace(alone.members[0], name=name)
    folder.node(name).require_unused()
    inventory = Inventory.of_new_cluster([options.endpoint(member)])
    manifest = ClusterManifest(FORMAT_VERSION, alone, inventory, "", cluster_id=secrets.token_hex(8))
    log.info("Founding a cluster as %s", name)
    keeper.keep(_as_kept(manifest, name, options, access))
    keeper.perform(ActRequest.START)
    if options.scripts:
        with (
            discarding_on_failure(lambda: keeper.perform(ActRequest.DISCARD)),
            closing(Deployment(DeploymentBackend.of(folder))) as cluster,
        ):
            run_scripts(cluster, options.scripts)


def _rejoin(folder: ClusterFolder, keeper: Keeper, options: NodeOptions, access: ClusterAccess) -> None:
    """Loads the stored manifest, and learns what the other keepers have changed in it since."""
    stored = folder.load()
    if stored.kept is None:
        raise ClusterError(
            f"{folder.path} holds a cluster of `ringlab up`; set RINGLAB_DIR to another folder"
        )
    name, options = stored.kept.name, options.applied_to(stored.inventory)
    if was := stored.inventory.by_name.get(name):
        member = was.member
        location = options.datacenter or member.datacenter, options.rack or member.rack
        now = options.endpoint(Member(options.name or name, *location, member.tokens))
        if len(stored.inventory.endpoints) == 1 and now.member == member:
            # A container may get another address at each start, and a node alone has no peer to mislead.
            stored = structs.replace(stored, inventory=stored.inventory.with_endpoint(now))
        elif now != was:
            raise ClusterError(
                f"{folder.path} holds {name} of {member.datacenter}/{member.rack}, at {was.address} and "
                f"{was.peer_host} on ports {was.port}, {was.storage_port} and {was.keeper_port}; "
                "a node cannot change these"
            )
    keeper.keep(_as_kept(stored, name, options, access))
    with closing(DeploymentBackend.of(folder)) as backend, suppress(NoKeeper):
        keeper.learn(backend.manifest)
        if keeper.status is None and name in stored.inventory.founders:
            # The data is of format 2, whose manifest misses the changes made while this keeper was away.
            ring = combined((node, backend.view(node)) for node in backend.nodes)
            if ring.entries and name not in ring.by_name:
                raise _taken_off(name, folder)
            gone = [node for node in stored.inventory.founders if ring.entries and node not in ring.by_name]
            keeper.take_inventory(reduce(Inventory.without, gone, stored.inventory))
    if name in stored.inventory.dropped or keeper.status is Status.LEFT:
        keeper.perform(ActRequest.DISCARD)
    else:
        _start(folder, keeper)


def require_member(keeper: Keeper, folder: ClusterFolder) -> None:
    if keeper.status is Status.REMOVED:
        raise _taken_off(keeper.name, folder)


def _taken_off(name: str, folder: ClusterFolder) -> ClusterError:
    return ClusterError(
        f"{name} was taken off the ring while it was away; "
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
    manifest = structs.replace(
        shared, spec=spec, secret=access.secret, kept=Kept(name, options.listen, options.allows_all)
    )
    password = options.password or manifest.password or secrets.token_hex(16)
    # The file's nodes count, and not the inventory's, since a node with roles may have yet to join.
    if (manifest.asks_for_password or manifest.has_roles_on(spec.members)) and password != manifest.password:
        return changed(manifest, password=password)
    return manifest


def _keep_newcomer(
    backend: DeploymentBackend, keeper: Keeper, options: NodeOptions, access: ClusterAccess
) -> None:
    """Names and places the new node, and gives its keeper a manifest in which the others are its seeds."""
    if options.spec and options.spec.name != backend.spec.name:
        raise ClusterError(f"the seeds' cluster is named {backend.spec.name!r}, not {options.spec.name!r}")
    if options.spec and not options.is_placed and options.spec.num_tokens != backend.spec.num_tokens:
        raise ClusterError(f"the seeds' cluster has num_tokens {backend.spec.num_tokens}; give the same")
    dead = await_death(backend, options.replaces) if options.replaces else None
    inventory = backend.inventory
    options = options.applied_to(inventory)
    name = options.name or inventory.next_name
    if dead:
        member = replace(inventory.by_name[dead].member, name=name)
    elif described := options.described(name):
        member = newcomer(backend, name, described.datacenter, described.rack, described.tokens)
    else:
        member = newcomer(backend, name, options.datacenter, options.rack, ())
    new = options.endpoint(member)
    if len(inventory.endpoints) >= MAX_PROCESSES:
        raise ClusterError(f"the limit is {MAX_PROCESSES} nodes")
    for old in inventory.endpoints:
        is_in_the_way = old.name == name or (old.address, old.port) == (new.address, new.port)
        if is_in_the_way and not (old.name == dead and old == new):
            raise ClusterError(
                f"{old.name} is in the cluster already, at {old.address}:{old.port}, and its data is not in "
                f"{backend.folder.path}; if that is lost, give --name {old.name} --replace {old.name} at the "
                f"same address, or run `ringlab remove {old.name}` first"
            )
    backend.folder.node(name).require_unused()
    log.info("Joining as %s", name)
    how = JoinOptions(auto_bootstrap=options.auto_bootstrap, replaces=dead)
    shared = structs.replace(
        backend.manifest, inventory=inventory.with_endpoint(new).with_newcomer(name, how)
    )
    keeper.keep(_as_kept(shared, name, options, access))
