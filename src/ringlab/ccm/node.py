"""ccmlib's Node."""

import logging
import os
import re
import shlex
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

from ringlab.ccm import errors
from ringlab.ccm.errors import ArgumentError, LoadError, NodeError, ToolError, refuse, refuse_given
from ringlab.ccm.folders import Interface, NodeRecord, checked_name
from ringlab.ccm.logs import LogReader, polling
from ringlab.ccm.machines import MachinePlan, Machines
from ringlab.ccm.options import MAX_PORT, StartOptions, YamlOptions, changed_options, parse_tokens
from ringlab.ccm.version import ANSWERING, CassandraVersion, check_version
from ringlab.config.values import SpecError
from ringlab.nodetool import nodetool
from ringlab.util.user_errors import ClusterError

log = logging.getLogger(__name__)

BINARY_PORT, STORAGE_PORT = 9042, 7000
_DEFAULT_NUM_TOKENS = 16
_NOTICE_TIMEOUT_S = 120


class CcmStatus:
    """The states of a node."""

    UNINITIALIZED = "UNINITIALIZED"
    UP = "UP"
    DOWN = "DOWN"
    DECOMMISSIONED = "DECOMMISSIONED"


class ToolOutput(NamedTuple):
    """What nodetool or cqlsh printed, and its exit status."""

    stdout: str
    stderr: str
    rc: int


@dataclass
class StartedProcess:
    """Stands for the Popen that ccm returns. A node is no child of the program, so its status is unknown."""

    node: "CcmNode"
    pid: int | None

    def poll(self) -> int | None:
        return None if self.node.pid == self.pid else 0

    returncode = property(poll)


class _Owner(Protocol):
    """What a node needs from its cluster."""

    name: str
    use_vnodes: bool
    machines: Machines
    nodes: dict[str, "CcmNode"]
    _config_options: dict[str, Any]

    def get_path(self) -> str: ...
    def get_seeds(self) -> list[str]: ...
    def save(self) -> None: ...


class CcmNode(LogReader):
    """One node of a `CcmCluster`. Its methods have ccm's names and parameters."""

    def __init__(
        self,
        name: str,
        cluster: _Owner,
        auto_bootstrap: bool,
        thrift_interface: Interface | None,
        storage_interface: Interface,
        jmx_port: object,
        remote_debug_port: object,
        initial_token: object,
        save: bool = True,
        binary_interface: Interface | None = None,
        byteman_port: object = "0",
        environment_variables: Mapping[str, str] | None = None,
        byteman_startup_script: str | None = None,
        derived_cassandra_version: object = None,
    ) -> None:
        refuse_given(
            byteman=str(byteman_port) != "0" or byteman_startup_script,
            environment_variables=environment_variables,
        )
        self.name, self.cluster, self.auto_bootstrap = checked_name(name, "node"), cluster, auto_bootstrap
        storage = _checked_interface(storage_interface)
        binary = _checked_interface(binary_interface or (storage[0], BINARY_PORT))
        if binary[0] != storage[0]:
            refuse("a node with different addresses for clients and for its peers")
        # Cassandra 5.0 has no Thrift, so ccm ignores that interface too.
        self.network_interfaces: dict[str, Any] = {"thrift": None, "storage": storage, "binary": binary}
        self.ip_addr = binary[0]
        self.jmx_port, self.remote_debug_port = str(jmx_port), str(remote_debug_port)
        self.byteman_port = "0"
        parse_tokens(initial_token)
        self.initial_token = initial_token
        self.data_center: str | None = None
        self.rack: str | None = None
        self.mark = 0  # Where the log of the latest start begins.
        self._options: dict[str, Any] = {}

    @classmethod
    def of_record(cls, record: NodeRecord, cluster: _Owner) -> Self:
        ports = record.jmx_port, record.remote_debug_port
        storage, binary = record.interfaces.get("storage"), record.interfaces.get("binary")
        if storage is None:
            raise LoadError(f"{record.name} has no storage interface")
        described = record.name, cluster, record.auto_bootstrap, None, storage
        node = cls(*described, *ports, record.initial_token, binary_interface=binary)
        node.data_center, node.rack, node._options = record.data_center, record.rack, record.config_options
        return node

    def record(self) -> NodeRecord:
        return NodeRecord(
            self.name,
            bool(self.auto_bootstrap),
            self.network_interfaces,
            str(self.jmx_port),
            str(self.remote_debug_port),
            None if self.initial_token is None else str(self.initial_token),
            self.data_center,
            self.rack,
            self._options,
        )

    def __getattr__(self, name: str) -> Any:
        raise errors.missing_attribute("Node", name)

    # Description.

    def get_path(self) -> str:
        return str(Path(self.cluster.get_path(), self.name))

    def address(self) -> str:
        return str(self.network_interfaces["storage"][0])

    def address_and_port(self) -> str:
        return f"{self.address()}:{self.plan().storage_port}"

    def get_cassandra_version(self) -> CassandraVersion:
        return ANSWERING

    def get_base_cassandra_version(self) -> float:
        return float(ANSWERING.rpartition(".")[0])

    def set_install_dir(
        self, install_dir: object = None, version: object = None, verbose: bool = False
    ) -> Self:
        refuse_given(install_dir=install_dir)
        check_version(version)
        return self

    def set_configuration_options(self, values: Mapping[str, Any] | None = None) -> None:
        """Takes effect when the node next starts."""
        options = changed_options(self._options, values)
        YamlOptions.of(self.cluster._config_options | options)
        self._options = options
        self.cluster.save()

    def get_conf_option(self, option: str) -> Any:
        """Returns a value that was set for the node or its cluster, or else None."""
        return (self.cluster._config_options | self._options).get(option)

    def set_batch_commitlog(self, enabled: bool = False) -> None:
        self.set_configuration_options({"commitlog_sync": "batch" if enabled else "periodic"})

    def set_log_level(self, new_level: str, class_name: str | None = None) -> Self:
        check_log_level(new_level)
        return self

    def plan(self) -> MachinePlan:
        """As in ccm, cassandra.yaml's keys win over the node's own attributes."""
        options = YamlOptions.of(self.cluster._config_options | self._options)
        tokens = options.initial_tokens or parse_tokens(self.initial_token)
        num_tokens = options.number("num_tokens") or len(tokens)
        bootstraps = self.auto_bootstrap if options.auto_bootstrap is None else options.auto_bootstrap
        return MachinePlan(
            node=self.name,
            address=_checked_interface(self.network_interfaces["storage"])[0],
            port=options.number("port") or self.network_interfaces["binary"][1],
            storage_port=options.storage_port or self.network_interfaces["storage"][1],
            location=options.location(self.data_center, self.rack),
            tokens=tokens,
            num_tokens=num_tokens or (_DEFAULT_NUM_TOKENS if self.cluster.use_vnodes else 1),
            bootstraps=bool(bootstraps) and self.address() not in self.cluster.get_seeds(),
            keys={"name": self.cluster.name} | options.translation.keys,
            settings=options.translation.settings,
        )

    # State.

    @property
    def pid(self) -> int | None:
        return self.cluster.machines.pid(self.name)

    @property
    def status(self) -> str:
        """A decommissioned node counts as running until `stop`, since Cassandra's process lives on."""
        if self._pid_file.exists() and self.cluster.machines.has_left(self.name):
            return CcmStatus.DECOMMISSIONED
        if self.pid:
            return CcmStatus.UP
        return CcmStatus.DOWN if Path(self.logfilename()).parent.exists() else CcmStatus.UNINITIALIZED

    def is_running(self) -> bool:
        return self.status in (CcmStatus.UP, CcmStatus.DECOMMISSIONED)

    def is_live(self) -> bool:
        return self.status == CcmStatus.UP

    def show(self, only_status: bool = False, show_cluster: bool = True) -> None:
        status = self.status
        print(f"{self.name}: {'DOWN (Not initialized)' if status == CcmStatus.UNINITIALIZED else status}")
        if only_status:
            return
        details = {
            **({"cluster": self.cluster.name} if show_cluster else {}),
            "auto_bootstrap": self.auto_bootstrap,
            "binary": self.network_interfaces["binary"],
            "storage": self.network_interfaces["storage"],
            "jmx_port": self.jmx_port,
            "remote_debug_port": self.remote_debug_port,
            "byteman_port": self.byteman_port,
            "initial_token": self.initial_token,
            **({"pid": pid} if (pid := self.pid) else {}),
        }
        for key, value in details.items():
            print(f"{'':{len(self.name) + 2}}{key}={value}")

    # Control.

    def start(
        self,
        join_ring: bool = True,
        no_wait: bool = False,
        verbose: bool = False,
        update_pid: bool = True,
        wait_other_notice: bool | int = True,
        replace_token: object = None,
        replace_address: str | None = None,
        jvm_args: Sequence[str] | None = None,
        wait_for_binary_proto: bool | int = False,
        profile_options: object = None,
        use_jna: bool = False,
        quiet_start: bool = False,
        allow_root: bool = False,
        set_migration_task: bool = True,
        jvm_version: object = None,
    ) -> StartedProcess:
        """Always returns with the node serving, since that takes about a second."""
        refuse_given(replace_token=replace_token is not None, profile_options=profile_options is not None)
        if self.is_running():
            raise NodeError(f"{self.name} is already running")
        arguments = [f"-Dcassandra.join_ring={join_ring}", *(jvm_args or ())]
        if replace_address:
            arguments.append(f"-Dcassandra.replace_address={replace_address}")
        start_together([self], arguments, wait_other_notice)
        return StartedProcess(self, self.pid)

    def stop(
        self,
        wait: bool = True,
        wait_other_notice: bool = False,
        signal_event: int = signal.SIGTERM,
        gently: bool = True,
    ) -> bool:
        """Returns whether the node was running. It has ended by then."""
        return bool(stop_together([self], wait_other_notice, signal_event, gently))

    def pause(self) -> None:
        with _as_node_error():
            if not self.cluster.machines.cluster.is_paused(machine := self._running_machine()):
                self.cluster.machines.cluster.pause(machine)

    def resume(self) -> None:
        with _as_node_error():
            if self.cluster.machines.cluster.is_paused(machine := self._running_machine()):
                self.cluster.machines.cluster.resume(machine)

    def clear(self, clear_all: bool = False, only_data: bool = False) -> None:
        """Deletes the node's data. `only_data` keeps its identity, and `clear_all` deletes its log too."""
        if self.is_running():
            raise NodeError(f"{self.name} is running; stop it before it is cleared")
        machines = self.cluster.machines
        with _as_node_error():
            if not only_data:
                machines.clear(self.name)
            elif machine := machines.of(self.name):
                machines.cluster.disk(machine, wipe=True)
        if clear_all:
            Path(self.logfilename()).unlink(missing_ok=True)

    # Tools.

    def nodetool(self, cmd: str) -> ToolOutput:
        try:
            arguments = shlex.split(cmd)
        except ValueError as error:
            raise ArgumentError(f"cannot split {cmd!r} into words, as a shell would: {error}") from None
        if (machine := self.cluster.machines.of(self.name)) is None:
            output = ToolOutput("", f"nodetool: Failed to connect to {self.name}, which is not running\n", 1)
        else:
            output = ToolOutput(*nodetool(self.cluster.machines.cluster, machine, arguments))
        return _successful(["nodetool", *arguments], output)

    def flush(self, options: Sequence[str] | None = None) -> None:
        self.nodetool(" ".join(["flush", *(options or ())]))

    def compact(self, options: Sequence[str] | None = None) -> None:
        self.nodetool(" ".join(["compact", *(options or ())]))

    def cleanup(self, options: Sequence[str] | None = None) -> None:
        self.nodetool(" ".join(["cleanup", *(options or ())]))

    def repair(self, options: Sequence[str] | None = None) -> ToolOutput:
        return self.nodetool(" ".join(["repair", *(options or ())]))

    def drain(self, block_on_log: bool = False) -> None:
        self.nodetool("drain")

    def move(self, new_token: object) -> None:
        self.nodetool(f"move -- {new_token}")

    def decommission(self, force: bool = False) -> None:
        self.nodetool("decommission --force" if force else "decommission")

    def wait_for_compactions(self, timeout: float = 120) -> None:
        for _ in polling(timeout, f"{self.name} is still compacting"):
            if re.search(r"pending tasks +0\b", self.nodetool("compactionstats").stdout):
                return

    def run_cqlsh(self, cmds: str | None = None, cqlsh_options: Sequence[str] | None = None) -> ToolOutput:
        """With no `cmds`, cqlsh takes the place of this process, as it does in ccm."""
        with _as_node_error():
            cluster, machine = self.cluster.machines.cluster, self._running_machine()
            usual = cluster.cqlsh_command(node=machine)
        # As under ccm, it is the caller who logs in, and so ringlab's own login is left out.
        command = [*(word for word in usual if not word.startswith("--credentials=")), *(cqlsh_options or ())]
        if cmds is None:
            os.execv(command[0], command)
        script = f"{cmds.strip().removesuffix(';')};\n"
        done = subprocess.run(command, input=script, capture_output=True, text=True, check=False)
        return _successful(["cqlsh", cmds], ToolOutput(done.stdout, done.stderr, done.returncode))

    @property
    def _pid_file(self) -> Path:
        return Path(self.get_path(), "cassandra.pid")

    def _running_machine(self) -> str:
        if not self.pid:
            raise NodeError(f"{self.name} is not running")
        return str(self.cluster.machines.of(self.name))


def start_together(nodes: Sequence[CcmNode], jvm_args: Sequence[str], wait_other_notice: bool | int) -> None:
    """Starts stopped nodes of one cluster. A number for `wait_other_notice` is a timeout."""
    cluster = nodes[0].cluster
    how = StartOptions.of([os.environ.get("JVM_EXTRA_OPTS", ""), *jvm_args])
    plans = [node.plan() for node in nodes]
    for node, plan in zip(nodes, plans, strict=True):
        if cluster.nodes.get(node.name) is not node:
            raise NodeError(f"{node.name} has not been added to the cluster")
        if plan.tokens and len(plan.tokens) != plan.num_tokens:
            raise NodeError(
                f"{node.name} has {len(plan.tokens)} initial_token for {plan.num_tokens} num_tokens"
            )
        if node.data_center not in (None, plan.location[0]):
            log.warning(
                "With SimpleSnitch, %s is in %s, not %s.", node.name, plan.location[0], node.data_center
            )
        node.mark = node.mark_log()
    cluster.save()
    marks = _witnesses(cluster) | {node: node.mark for node in nodes}
    others = [node.plan() for node in cluster.nodes.values() if node not in nodes]
    try:
        with _as_node_error():
            cluster.machines.start(plans, others, how)
    finally:
        for node in nodes:
            if pid := node.pid:
                node._pid_file.write_text(str(pid))
    timeout = _NOTICE_TIMEOUT_S if wait_other_notice is True else wait_other_notice
    for witness, mark in marks.items() if wait_other_notice else ():
        witness.watch_log_for_alive([node for node in nodes if node is not witness], mark, timeout)


def stop_together(
    nodes: Sequence[CcmNode], wait_other_notice: bool, signal_event: int, gently: bool
) -> list[CcmNode]:
    """Stops nodes of one cluster, and returns those that were running."""
    if signal_event not in (signal.SIGTERM, signal.SIGKILL):
        refuse(f"stopping a node by signal {signal_event}")
    running = [node for node in nodes if node.is_running()]
    if live := [node for node in running if node.pid]:
        cluster = live[0].cluster.machines.cluster
        marks = _witnesses(live[0].cluster) if wait_other_notice else {}
        end = cluster.stop if gently and signal_event == signal.SIGTERM else cluster.kill
        with _as_node_error():
            end([node._running_machine() for node in live])
        for witness in marks.keys() - live:
            witness.watch_log_for_death(live, marks[witness])
    for node in nodes:
        node._pid_file.unlink(missing_ok=True)
    return running


def check_log_level(level: str) -> None:
    if level not in ("TRACE", "DEBUG", "INFO", "WARN", "ERROR", "OFF"):
        raise ArgumentError(f"{level!r} is not a log level")
    if level != "INFO":
        log.warning("The log level %s has no effect on ringlab, which always logs at INFO.", level)


def _witnesses(cluster: _Owner) -> dict[CcmNode, int]:
    """Marks the log of each node that can notice a change."""
    live = [node for node in cluster.nodes.values() if node.is_live()]
    is_paused = cluster.machines.cluster.is_paused
    return {node: node.mark_log() for node in live if not is_paused(node._running_machine())}


def _checked_interface(interface: Interface) -> Interface:
    host, port = interface
    try:
        address = IPv4Address("127.0.0.1" if host == "localhost" else host)
    except ValueError:
        address = None
    if not (address and address.is_loopback):
        refuse(f"the address {host}; nodes listen only on 127.x.y.z")
    if not (str(port).isdecimal() and 1 <= int(port) <= MAX_PORT):
        raise ArgumentError(f"{port} is not a port")
    return str(address), int(port)


def _successful(command: list[str], output: ToolOutput) -> ToolOutput:
    if output.rc:
        raise ToolError(command, output.rc, output.stdout, output.stderr)
    return output


@contextmanager
def _as_node_error() -> Iterator[None]:
    try:
        yield
    except (ClusterError, SpecError) as error:
        raise NodeError(str(error)) from None
