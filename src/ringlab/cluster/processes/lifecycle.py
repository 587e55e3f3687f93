"""Brings a folder's nodes up and down. It imports none of the commands, so `ringlab up` starts quickly."""

import secrets
import tempfile
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from ringlab.cluster.processes.folder import ClusterFolder, ClusterManifest
from ringlab.cluster.processes.launcher import Launcher
from ringlab.cluster.processes.watchdog import Watchdog
from ringlab.config import addresses
from ringlab.config.load import describe
from ringlab.config.spec import ClusterSpec
from ringlab.host.faults.kinds import Faults
from ringlab.model.membership import Membership
from ringlab.storage.files.header import FORMAT_VERSION
from ringlab.util.user_errors import ClusterError, UsageError

MAX_PROCESSES = 100
TOO_MANY = f"the limit is {MAX_PROCESSES} node processes; ringlab.Simulation runs more"


class ClusterLifecycle:
    """Writes the manifest and starts every node, and later stops them. It takes `Cluster`'s arguments."""

    def __init__(
        self,
        file: str | PathLike[str] | ClusterSpec | None,
        directory: str | PathLike[str] | None,
        detached: bool,
        keys: dict[str, Any],
    ) -> None:
        self._keys = keys
        self._spec = describe(file, keys) if file or keys.keys() - {"port"} else None
        self._temporary = directory is None
        self._detached = detached
        self.folder = ClusterFolder(
            Path(directory or Path(tempfile.gettempdir(), f"ringlab-{secrets.token_hex(8)}"))
        )
        self.launcher = Launcher(self.folder, exit_with_parent=not detached)
        self._watchdog = Watchdog(self.folder.path)

    def up(self) -> None:
        with self.folder.locked():
            stored = self.folder.load() if self.folder.has_nodes() else None
            if stored and stored.kept:
                raise ClusterError(f"{self.folder.path} belongs to a `ringlab node`")
            if stored:
                self._refuse_if_running(self.folder.node_names())
                self.folder.require_this_version()
                self.launcher.reset_sockets(self.folder.node_names())
                if outsider := stored.membership.node_to_drop:
                    self.folder.node(outsider).wipe()
            spec = self._spec_to_run(stored)
            membership = stored.membership.serving() if stored else Membership(())
            members = [endpoint.member for endpoint in membership.endpoints] or spec.members
            if len(members) > MAX_PROCESSES:
                raise UsageError(TOO_MANY)
            if not stored:
                self.folder.require_unused()
                for member in members:
                    self.folder.node(member.name).require_unused()
            membership = replace(membership, endpoints=addresses.assign(spec, members))
            faults = stored.faults if stored else Faults()
            secret = secrets.token_hex(16)
            if not self._detached:
                self._watchdog.watch(secret, self._temporary)
            password = (stored and stored.password) or secrets.token_hex(16)
            self.folder.save(
                ClusterManifest(
                    FORMAT_VERSION,
                    spec,
                    membership,
                    secret,
                    faults,
                    added_settings=stored.added_settings if stored else {},
                    password=password if spec.authentication else "",
                )
            )
            names = [member.name for member in members]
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

    def _refuse_if_running(self, nodes: list[str]) -> None:
        down = [node for node in nodes if not self.folder.node(node).pid()]
        if len(down) < len(nodes):
            remedy = (
                f"`ringlab start {' '.join(down)}` starts the rest" if down else "`ringlab down` stops it"
            )
            raise ClusterError(f"a cluster is already running in {self.folder.path}; {remedy}")

    def _spec_to_run(self, stored: ClusterManifest | None) -> ClusterSpec:
        spec = self._spec or (stored.spec if stored else ClusterSpec.build())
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
