"""Turns the nodes that ccm describes into those of a `ringlab.Cluster`.

A node's machine is the one that writes its system.log. It is named n3 for node3, unless that name is used up.
"""

import os
import re
import secrets
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from ringlab.ccm.environment import STARTED_CLUSTERS
from ringlab.ccm.errors import NodeError, UnavailableSocketError, refuse
from ringlab.ccm.options import StartOptions
from ringlab.cluster.commands.machines import discard, lose_disk, update_inventory
from ringlab.cluster.commands.topology import await_death, newcomer
from ringlab.cluster.local import Cluster
from ringlab.cluster.processes.folder.manifest import NODE_NAME, ClusterManifest
from ringlab.config import addresses
from ringlab.config.settings import parse_overrides
from ringlab.config.spec import ClusterSpec
from ringlab.config.tokens import with_tokens
from ringlab.model.endpoint import Endpoint
from ringlab.model.topology.inventory import Inventory, JoinOptions
from ringlab.model.topology.membership import GONE, OWNING
from ringlab.ring.ring import Member
from ringlab.storage.files.header import FORMAT_VERSION


@dataclass(frozen=True)
class MachinePlan:
    """All that a node's description says about its machine."""

    node: str
    address: str
    port: int
    storage_port: int
    location: tuple[str, str]
    tokens: tuple[int, ...]  # If there are none, they are allocated.
    num_tokens: int
    bootstraps: bool
    keys: dict[str, Any]  # For the top level of cluster.yaml.
    settings: dict[str, object]

    def endpoint(self, member: Member) -> Endpoint:
        usual = addresses.endpoint(member, self.port, self.storage_port)
        return replace(usual, address=self.address, broadcast_address=self.address)


class Machines:
    """The `ringlab.Cluster` behind one of ccm's clusters. It is empty until a node first starts."""

    def __init__(self, cluster_folder: Path) -> None:
        self.cluster = Cluster(directory=cluster_folder / ".ringlab", detached=True)
        self._folder, self._backend = self.cluster.folder, self.cluster.backend

    def of(self, node: str) -> str | None:
        """Returns the name of a node's machine, if it has one now."""
        machine = self._latest(node)
        return machine if machine and machine in self.cluster.nodes else None

    def has_left(self, node: str) -> bool:
        machine = self._latest(node)
        return machine is not None and self.cluster.membership.status(machine) in GONE

    def pid(self, node: str) -> int | None:
        return self._backend.pid(machine) if (machine := self.of(node)) else None

    def start(self, plans: Sequence[MachinePlan], others: Sequence[MachinePlan], how: StartOptions) -> None:
        """Returns once these nodes serve. `others` are the rest of the cluster's nodes."""
        if len({plan.address for plan in plans}) < len(plans):
            refuse("two nodes on one address")
        name = self.cluster.spec.name if self._folder.exists() else plans[0].keys["name"]
        for plan in plans:
            if plan.keys["name"] != name:
                raise NodeError(f"{plan.node} has another cluster_name than {name}")
            _require_free(plan)
        if links := os.environ.get(STARTED_CLUSTERS):
            Path(links, secrets.token_hex(8)).symlink_to(self._folder.path)
        if not self._folder.exists():
            self._found(plans, how)
            return
        update_inventory(self._backend)
        self._move_ports([*plans, *others])
        members = [plan for plan in plans if self._is_member(plan.node)]
        if members:
            self._restart(members, how)
        for plan in plans:
            if plan not in members:
                self._join(plan, how)

    def clear(self, node: str) -> None:
        """Deletes a stopped node's data and identity. The other nodes still have it in their rings."""
        if machine := self.of(node):
            lose_disk(self._backend, machine, JoinOptions())
        if self._folder.exists():
            self._link(node, None)
            if not any(self._backend.view(each).entries for each in self.cluster.nodes):
                self.wipe()

    def wipe(self) -> None:
        if self._folder.has_nodes():
            self.cluster.down(wipe=True)

    def _found(self, plans: Sequence[MachinePlan], how: StartOptions) -> None:
        if not how.join_ring or how.write_survey or how.replace_address:
            refuse("a first node that replaces another, or stays outside the ring")
        names: list[str] = []
        for plan in plans:
            names.append(_machine_name(plan.node, names))
        spec = ClusterSpec.build(**plans[0].keys, strict=True, nodes=1, tokens={"n1": [0]}).for_processes()
        members = [Member(name, *plan.location, plan.tokens) for name, plan in zip(names, plans, strict=True)]
        if len({token for each in members for token in each.tokens}) < sum(len(m.tokens) for m in members):
            raise NodeError("two nodes have the same initial_token")
        if len({plan.num_tokens for plan in plans if not plan.tokens}) > 1:
            refuse("first nodes that differ in num_tokens; start them one by one")
        count = next((plan.num_tokens for plan in plans if not plan.tokens), plans[0].num_tokens)
        spec = replace(spec, num_tokens=count, members=with_tokens(members, count, spec.allocation_factor))
        manifest = ClusterManifest(
            FORMAT_VERSION,
            spec,
            Inventory.of_new_cluster(list(map(MachinePlan.endpoint, plans, spec.members))),
            secrets.token_hex(16),
            password=secrets.token_hex(16),
            system_logs={name: _log_of(plan.node) for name, plan in zip(names, plans, strict=True)},
        )
        with self._folder.locked():
            self._folder.save(manifest)
        try:
            self._restart(plans, how)
        except BaseException:
            self.wipe()
            raise

    def _restart(self, plans: Sequence[MachinePlan], how: StartOptions) -> None:
        if not how.join_ring:
            refuse("join_ring=false for a node that has joined the ring")
        if how.replace_address and not how.replaces_on_first_boot_only:
            raise NodeError(f"{plans[0].node} has joined the ring, so it cannot replace a node")
        machines = [str(self.of(plan.node)) for plan in plans]
        for machine, plan in zip(machines, plans, strict=True):
            member = self.cluster.endpoints[machine].member
            if (member.datacenter, member.rack) != plan.location or len(member.tokens) != plan.num_tokens:
                raise NodeError(
                    f"{plan.node} has data, so it cannot change its datacenter, rack or num_tokens"
                )
            self._store_settings(machine, plan, how)
        self.cluster.start(machines)

    def _join(self, plan: MachinePlan, how: StartOptions) -> None:
        backend = self._backend
        if self.has_left(plan.node) and not how.override_decommission:
            raise NodeError(f"{plan.node} was decommissioned or removed; clear it before it joins again")
        replaces = await_death(backend, self._owner(how.replace_address)) if how.replace_address else None
        machine = self._at(plan.address)
        if machine and backend.membership.status(machine) in OWNING and machine != replaces:
            raise NodeError(f"a node with the address {plan.address} already exists; give replace_address")
        if machine is None:
            machine = _machine_name(plan.node, [*self.cluster.nodes, *backend.membership.entries])
        bootstraps = plan.bootstraps if how.auto_bootstrap is None else how.auto_bootstrap
        options = JoinOptions(bootstraps or bool(replaces), how.join_ring, how.write_survey, replaces)
        endpoint = plan.endpoint(self._new_member(machine, plan, replaces))
        backend.change_inventory(lambda old: old.with_endpoint(endpoint).with_newcomer(machine, options))
        self._link(plan.node, machine)
        try:
            self._store_settings(machine, plan, how)
            self.cluster.start(machine)
        except BaseException:
            if not backend.is_running(machine) and machine not in backend.membership.by_name:
                discard(backend, machine)
                self._link(plan.node, None)
            raise

    def _new_member(self, machine: str, plan: MachinePlan, replaces: str | None) -> Member:
        if replaces:
            return replace(self._backend.membership.by_name[replaces].member, name=machine)
        if plan.tokens:
            return newcomer(self._backend, machine, *plan.location, plan.tokens)
        members = [each.member for each in self.cluster.endpoints.values() if each.name != machine]
        members.append(Member(machine, *plan.location, ()))
        return with_tokens(members, plan.num_tokens, self.cluster.spec.allocation_factor)[-1]

    def _move_ports(self, plans: Sequence[MachinePlan]) -> None:
        """Nodes learn each other's ports when they start, so a port can change only while all are down."""
        for plan in plans:
            if (machine := self.of(plan.node)) is None:
                continue
            old = self.cluster.endpoints[machine]
            if (new := plan.endpoint(old.member)) != old:
                if any(map(self.cluster.is_running, self.cluster.nodes)):
                    refuse(f"a new address or port for {plan.node} while other nodes run")
                self._backend.change_inventory(partial(Inventory.with_endpoint, endpoint=new))

    def _store_settings(self, machine: str, plan: MachinePlan, how: StartOptions) -> None:
        overrides = parse_overrides(plan.settings | how.settings, ())
        if contradiction := self.cluster.spec.settings.overridden(overrides).contradiction:
            raise NodeError(f"{plan.node} cannot start: {contradiction}")
        self._backend.store_settings(machine, overrides)

    def _is_member(self, node: str) -> bool:
        machine = self.of(node)
        return machine is not None and machine not in self._backend.inventory.newcomers

    def _at(self, address: str) -> str | None:
        return next((name for name, each in self.cluster.endpoints.items() if each.address == address), None)

    def _owner(self, address: str) -> str:
        machine = self._at(address)
        if machine is None or self._backend.membership.status(machine) not in OWNING:
            raise NodeError(f"cannot replace {address}, which is not in the ring")
        return machine

    def _latest(self, node: str) -> str | None:
        logs = self._backend.manifest.system_logs if self._folder.exists() else {}
        return next((machine for machine, log in logs.items() if log == _log_of(node)), None)

    def _link(self, node: str, machine: str | None) -> None:
        with self._backend.manifest_lock():
            logs = self._backend.manifest.system_logs
            kept = {each: log for each, log in logs.items() if log != _log_of(node)}
            self._backend.store(system_logs=kept | ({machine: _log_of(node)} if machine else {}))


def _log_of(node: str) -> str:
    return f"../{node}/logs/system.log"


def _machine_name(node: str, used: Sequence[str]) -> str:
    alike = f"n{node.removeprefix('node')}"
    if re.fullmatch(NODE_NAME, alike) and alike not in used:
        return alike
    return f"n{max((int(name[1:]) for name in used), default=0) + 1}"


def _require_free(plan: MachinePlan) -> None:
    for port in plan.port, plan.storage_port:
        try:
            addresses.bind(plan.address, port).close()
        except OSError as error:
            raise UnavailableSocketError(
                f"{plan.node} cannot listen on {plan.address}:{port}: {error.strerror}"
            ) from None
