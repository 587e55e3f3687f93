"""ccmlib's Cluster."""

import shutil
import signal
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

from ringlab.ccm import errors, folders
from ringlab.ccm.errors import ArgumentError, refuse, refuse_given
from ringlab.ccm.folders import ClusterRecord, FolderPath
from ringlab.ccm.logs import SYSTEM_LOG, Expression, LogReader, wait_for_any_log
from ringlab.ccm.machines import Machines
from ringlab.ccm.node import (
    BINARY_PORT,
    STORAGE_PORT,
    CcmNode,
    StartedProcess,
    check_log_level,
    start_together,
    stop_together,
)
from ringlab.ccm.options import YamlOptions, changed_options
from ringlab.ccm.version import ANSWERING, CassandraVersion, check_version
from ringlab.cluster.processes.lifecycle import MAX_PROCESSES, TOO_MANY
from ringlab.config.values import SpecError, as_name

_TOKENS_BETWEEN_DATACENTERS = 100


class CcmCluster:
    """A named cluster in a folder. Its methods have ccm's names and parameters, and its nodes outlive it."""

    def __init__(
        self,
        path: FolderPath,
        name: str,
        partitioner: str | None = None,
        install_dir: object = None,
        create_directory: bool = True,
        version: object = None,
        verbose: bool = False,
        derived_cassandra_version: object = None,
        *,
        cassandra_version: object = None,
        **others: object,
    ) -> None:
        refuse_given(install_dir=install_dir, **others)
        if asked := cassandra_version or version:
            check_version(asked)
        self.name = name
        self._folder = folders.cluster_folder(path, name)
        self.machines = Machines(self._folder)
        self.nodes: dict[str, CcmNode] = {}
        self.seeds: list[CcmNode | str] = []
        self.use_vnodes = False
        self.partitioner = partitioner
        self._config_options = changed_options({}, {"partitioner": partitioner})
        if create_directory:
            self._folder.mkdir(parents=True)
            self.save()
            return
        record = folders.load_record(self._folder)
        self.use_vnodes, self._config_options = record.use_vnodes, record.options
        for each in record.nodes:
            self.nodes[each] = CcmNode.of_record(folders.load_node_record(self._folder, each), self)
        self.seeds = list(record.seeds)

    @classmethod
    def load(cls, path: FolderPath, name: str) -> Self:
        return cls(path, name, create_directory=False)

    def save(self) -> None:
        for node in self.nodes.values():
            folders.save_node_record(self._folder, node.record())
        record = ClusterRecord(self.use_vnodes, self._config_options, list(self.nodes), self.get_seeds())
        folders.save_record(self._folder, record)

    def __getattr__(self, name: str) -> Any:
        raise errors.missing_attribute("Cluster", name)

    # Description.

    def get_path(self) -> str:
        return str(self._folder)

    def nodelist(self) -> list[CcmNode]:
        return [self.nodes[name] for name in sorted(self.nodes)]

    def get_seeds(self) -> list[str]:
        return [seed if isinstance(seed, str) else seed.address() for seed in self.seeds]

    def version(self) -> CassandraVersion:
        """The version that answers, whichever was asked for, so that a suite picks the right tests."""
        return ANSWERING

    cassandra_version = version

    def set_install_dir(
        self, install_dir: object = None, version: object = None, verbose: bool = False
    ) -> Self:
        refuse_given(install_dir=install_dir)
        check_version(version)
        return self

    def set_partitioner(self, partitioner: str) -> Self:
        self.set_configuration_options({"partitioner": partitioner})
        self.partitioner = partitioner
        return self

    def set_datadir_count(self, n: int | str) -> Self:
        if int(n) != 1:
            refuse("several data directories")
        return self

    def set_configuration_options(self, values: Mapping[str, Any] | None = None) -> Self:
        """Takes effect on each node when it next starts."""
        self._config_options = changed_options(self._config_options, values)
        self.save()
        return self

    def set_batch_commitlog(self, enabled: bool) -> None:
        for node in self.nodes.values():
            node.set_batch_commitlog(enabled)

    def enable_pwd_auth(self) -> None:
        self.set_configuration_options({"authenticator": "PasswordAuthenticator"})

    def set_log_level(self, new_level: str, class_names: object = None) -> None:
        check_log_level(new_level)

    def show(self, verbose: bool) -> None:
        title = f"Cluster: '{self.name}'"
        print(title, "-" * len(title), sep="\n")
        if not self.nodes:
            print("No node in this cluster yet")
        for node in self.nodes.values():
            node.show(only_status=not verbose, show_cluster=False)
            if verbose:
                print()

    # Nodes.

    def create_node(self, name: str, *arguments: Any, **keywords: Any) -> CcmNode:
        return CcmNode(name, self, *arguments, **keywords)

    def add(
        self, node: CcmNode, is_seed: bool, data_center: str | None = None, rack: str | None = None
    ) -> Self:
        self._require_room([node])
        try:
            node.data_center = as_name(data_center, ("data_center",)) if data_center else None
            node.rack = as_name(rack, ("rack",)) if rack else None
        except SpecError as error:
            raise ArgumentError(str(error)) from None
        self.nodes[node.name] = node
        if is_seed:
            self.seeds.append(node)
        self.save()
        return self

    def populate(
        self,
        nodes: int | Sequence[int],
        debug: bool = False,
        tokens: Sequence[object] | None = None,
        use_vnodes: bool | None = None,
        ipprefix: str | None = "127.0.0.",
        ipformat: str | None = None,
        install_byteman: bool = False,
    ) -> Self:
        """Describes node1 and so on. A list gives the number of nodes in dc1, dc2 and so on."""
        refuse_given(install_byteman=install_byteman)
        counts = [nodes] if isinstance(nodes, int) else nodes
        if min(counts, default=0) < 0 or not 1 <= sum(counts) <= MAX_PROCESSES:
            raise ArgumentError(f"invalid node count {nodes}: a cluster has 1 to {MAX_PROCESSES} nodes")
        datacenters = [f"dc{number}" for number, count in enumerate(counts, 1) for _ in range(count)]
        vnodes = bool(use_vnodes) or (YamlOptions.of(self._config_options).number("num_tokens") or 1) > 1
        if tokens is None:
            tokens = [] if vnodes else self.balanced_tokens_across_dcs(datacenters)
        described = []
        for number in range(1, len(datacenters) + 1):
            address = _address(ipformat or f"{ipprefix or '127.0.0.'}%d", number)
            token = tokens[number - 1] if number <= len(tokens) else None
            interfaces = None, (address, STORAGE_PORT), 7000 + 100 * number, "0"
            described.append(
                self.create_node(
                    f"node{number}", False, *interfaces, token, binary_interface=(address, BINARY_PORT)
                )
            )
        self._require_room(described)
        self.use_vnodes = vnodes
        if not isinstance(nodes, int):
            self._config_options["endpoint_snitch"] = "org.apache.cassandra.locator.PropertyFileSnitch"
        for node, datacenter in zip(described, datacenters, strict=True):
            self.add(node, True, None if isinstance(nodes, int) else datacenter)
        return self

    def balanced_tokens(self, node_count: int) -> list[int]:
        return [-(2**63) + index * (2**64 // node_count) for index in range(node_count)]

    def balanced_tokens_across_dcs(self, dcs: Sequence[str]) -> list[int]:
        return [
            token + index * _TOKENS_BETWEEN_DATACENTERS
            for index, count in enumerate(Counter(dcs).values())
            for token in self.balanced_tokens(count)
        ]

    def _require_room(self, nodes: Sequence[CcmNode]) -> None:
        for node in nodes:
            if node.name in self.nodes:
                raise ArgumentError(f"the cluster already has a node named {node.name}")
        if len(self.nodes) + len(nodes) > MAX_PROCESSES:
            raise ArgumentError(TOO_MANY)

    # Control.

    def start(
        self,
        no_wait: bool = False,
        verbose: bool = False,
        wait_for_binary_proto: bool = True,
        wait_other_notice: bool = True,
        jvm_args: Sequence[str] | None = None,
        profile_options: object = None,
        quiet_start: bool = False,
        allow_root: bool = False,
        jvm_version: object = None,
        timeout: object = None,
    ) -> list[tuple[CcmNode, StartedProcess, int]]:
        """Starts the nodes that are down. Returns each with its process and a mark in its log."""
        refuse_given(profile_options=profile_options is not None)
        if nodes := [node for node in self.nodes.values() if not node.is_running()]:
            start_together(nodes, jvm_args or (), wait_other_notice and not no_wait)
        return [(node, StartedProcess(node, node.pid), node.mark) for node in nodes]

    def stop(
        self,
        wait: bool = True,
        signal_event: int = signal.SIGTERM,
        gently: bool = True,
        wait_other_notice: bool = False,
    ) -> list[CcmNode]:
        """Returns the nodes that were not running."""
        stopped = stop_together(list(self.nodes.values()), wait_other_notice, signal_event, gently)
        return [node for node in self.nodes.values() if node not in stopped]

    def clear(self) -> None:
        self.stop(gently=False)
        self.machines.wipe()

    def remove(self, node: CcmNode | None = None, gently: bool = False) -> None:
        """Deletes one node, which the others keep in their rings, or else the whole cluster."""
        if node is None:
            if folders.is_cluster(self._folder):
                remove_cluster(self._folder.parent, self.name)
        elif (own := self.nodes.get(node.name)) is not None:
            own.stop(gently=gently)
            own.clear()
            del self.nodes[own.name]
            self.seeds = [seed for seed in self.seeds if seed not in (own, own.address())]
            self.save()
            shutil.rmtree(own.get_path())

    # Tools.

    def nodetool(self, nodetool_cmd: str) -> Self:
        for node in self._live():
            node.nodetool(nodetool_cmd)
        return self

    def flush(self) -> None:
        self.nodetool("flush")

    def compact(self) -> None:
        self.nodetool("compact")

    def drain(self) -> None:
        self.nodetool("drain")

    def repair(self) -> None:
        self.nodetool("repair")

    def cleanup(self) -> None:
        self.nodetool("cleanup")

    def wait_for_compactions(self, timeout: float = 600) -> Self:
        for node in self._live():
            node.wait_for_compactions(timeout)
        return self

    def wait_for_any_log(
        self,
        pattern: Expression,
        timeout: float,
        filename: str = SYSTEM_LOG,
        marks: Mapping[CcmNode, int] | None = None,
    ) -> LogReader:
        return wait_for_any_log(self.nodelist(), pattern, timeout, filename, marks)

    def _live(self) -> list[CcmNode]:
        return [node for node in self.nodes.values() if node.is_live()]


def remove_cluster(path: FolderPath, name: str) -> None:
    """Ends the nodes and deletes the folder, even if the description is damaged."""
    if not folders.is_cluster(folder := folders.cluster_folder(path, name)):
        raise ArgumentError(f"{name} is not a cluster of ringlab's ccm; `ccm list` names those")
    Machines(folder).wipe()
    folders.forget_if_current(path, name)
    shutil.rmtree(folder)


def _address(ipformat: str, number: int) -> str:
    try:
        return ipformat % number
    except (TypeError, ValueError):
        raise ArgumentError(f"expected a format such as 127.0.0.%d, not {ipformat!r}") from None
