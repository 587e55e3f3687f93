"""Brings a folder's nodes up and down. It imports none of the commands, so `ringlab up` starts quickly."""

import secrets
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from msgspec import structs

from ringlab.cluster import temporary_home
from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.cluster.processes.folder.manifest import ClusterManifest
from ringlab.cluster.processes.launcher import Launcher
from ringlab.cluster.processes.watchdog import Watchdog
from ringlab.config import addresses
from ringlab.config.load import describe
from ringlab.config.spec import ClusterSpec
from ringlab.host.faults.kinds import Faults
from ringlab.model.topology.inventory import Inventory
from ringlab.model.topology.membership import GONE, combined
from ringlab.ring.ring import Member
from ringlab.storage.files.header import FORMAT_VERSION
from ringlab.util.user_errors import ClusterError, UsageError

MAX_PROCESSES = 100
TOO_MANY = f"the limit is {MAX_PROCESSES} node processes; ringlab.Simulation runs more"


def nodes_to_start(members: Sequence[Member], named: Sequence[str]) -> list[str]:
    """Checks the names that were given to `up`. With none, it means all."""
    names = [member.name for member in members]
    if unknown := [name for name in named if name not in names]:
        raise UsageError(f"there is no node named {unknown[0]!r}; the nodes are {names[0]} to {names[-1]}")
    return list(dict.fromkeys(named)) or names


class ClusterLifecycle:
    """Writes the manifest and starts every node, and later stops them. It takes `Cluster`'s arguments.

    A cluster that is `for_tests` is temporary even in a given directory, and its nodes skip fsync.
    """

    def __init__(
        self,
        file: str | PathLike[str] | ClusterSpec | None,
        directory: str | PathLike[str] | None,
        detached: bool,
        keys: dict[str, Any],
        for_tests: bool = False,
    ) -> None:
        self._keys = keys
        self._spec = describe(file, keys).for_processes() if file or keys.keys() - {"port"} else None
        self._temporary = directory is None or for_tests
        self._for_tests = for_tests
        self._detached = detached
        self.folder = ClusterFolder(Path(directory or temporary_home()))
        self.launcher = Launcher(self.folder, exit_with_parent=not detached)
        self._watchdog = Watchdog(self.folder.path)

    def up(self, nodes: Sequence[str] = ()) -> None:
        """Starts the named nodes, or by default all. It leaves out the newcomers, which must take turns."""
        with self.folder.locked():
            stored = self.folder.load() if self.folder.has_nodes() else None
            if stored and stored.kept:
                raise ClusterError(f"{self.folder.path} belongs to a `ringlab node`")
            if stored and stored.system_logs:
                raise ClusterError(f"{self.folder.path} belongs to `ringlab ccm`, which starts its nodes")
            if stored and nodes and any(self.folder.node(name).pid() for name in stored.inventory.by_name):
                self.folder.require_this_version()
                members = [endpoint.member for endpoint in stored.inventory.endpoints]
                named = [name for name in nodes_to_start(members, nodes) if not self.folder.node(name).pid()]
                self.launcher.start([name for name in named if name not in stored.inventory.newcomers])
                return
            if stored:
                self._refuse_if_running(self.folder.node_names())
                self.folder.require_this_version()
                self.launcher.reset_sockets(self.folder.node_names())
            spec = self._spec_to_run(stored)
            if stored:
                stored = structs.replace(stored, inventory=self._without_departed(stored.inventory))
            inventory = stored.inventory if stored else Inventory()
            members = [endpoint.member for endpoint in inventory.endpoints] or list(spec.members)
            if len(members) > MAX_PROCESSES:
                raise UsageError(TOO_MANY)
            names = nodes_to_start(members, nodes)
            endpoints = addresses.assign(spec, members)
            if stored:
                inventory = structs.replace(inventory, endpoints=endpoints)
            else:
                self.folder.require_unused()
                for member in members:
                    self.folder.node(member.name).require_unused()
                inventory = Inventory.of_new_cluster(endpoints, names)
            faults = stored.faults if stored else Faults()
            secret = secrets.token_hex(16)
            if not self._detached:
                self._watchdog.watch(secret, self._temporary)
            password = (stored and stored.password) or secrets.token_hex(16)
            self.folder.save(
                ClusterManifest(
                    FORMAT_VERSION,
                    spec,
                    inventory,
                    secret,
                    faults,
                    added_settings=stored.added_settings if stored else {},
                    password=password,
                    skips_fsync=self._for_tests,
                )
            )
            names = [name for name in names if name not in inventory.newcomers]
            try:
                self.launcher.start(names, founding=stored is None)
            except BaseException:
                # Ctrl-C may have interrupted the launcher's own cleanup, and no node could be found after the
                # wipe.
                self.launcher.kill(names)
                if stored:
                    self.folder.save(stored)
                else:
                    self.folder.wipe()
                self.close()
                raise

    def down(self, wipe: bool) -> None:
        with self.folder.locked():
            nodes = self.folder.node_names()
            if wipe or self._temporary:
                self.launcher.kill(nodes)
                self.folder.wipe()
            else:
                self.launcher.stop(nodes)
            # This needs the lock, since it could otherwise close what another thread's `up` has just started.
            self.close()

    def close(self) -> None:
        self.launcher.close()
        self._watchdog.dismiss()

    def _without_departed(self, inventory: Inventory) -> Inventory:
        """Deletes the nodes that left the ring while no command was there to see it."""
        ring = combined((name, self.folder.node(name).view()) for name in inventory.by_name)
        for name in [*inventory.dropped, *(name for name in inventory.by_name if ring.status(name) in GONE)]:
            self.folder.node(name).wipe()
            inventory = inventory.without(name)
        return inventory

    def _refuse_if_running(self, nodes: list[str]) -> None:
        down = [node for node in nodes if not self.folder.node(node).pid()]
        if len(down) < len(nodes):
            remedy = (
                f"`ringlab start {' '.join(down)}` starts the rest" if down else "`ringlab down` stops it"
            )
            raise ClusterError(f"a cluster is already running in {self.folder.path}; {remedy}")

    def _spec_to_run(self, stored: ClusterManifest | None) -> ClusterSpec:
        if stored:
            spec = self._spec.applied_to(stored.spec.members) if self._spec else stored.spec
        else:
            spec = self._spec or ClusterSpec.build().for_processes()
        if stored and spec.members != stored.spec.members:
            raise ClusterError(
                f"{self.folder.path} holds the data of a cluster with other nodes or tokens "
                f"({len(stored.spec.members)} nodes); describe that one, "
                "or discard it with `ringlab down --wipe`"
            )
        if "port" in self._keys:
            return replace(spec, port=ClusterSpec.build(nodes=1, port=self._keys["port"]).port)
        if spec.port is None:
            return replace(spec, port=stored.spec.port if stored else 0 if self._temporary else None)
        return spec
