"""One Cassandra node on a machine of its own, and the requests that the agent inside it takes."""

import json
import signal
import socket
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ringlab.ring.ring import Member
from tests.oracles.referee.launcher import CHECKED, LaunchError, Node, class_path
from tests.oracles.referee.testbed.builds import CLASS_ARCHIVE, agent_jar
from tests.oracles.referee.testbed.namespaces import Namespace
from tests.oracles.referee.testbed.network import Switch
from tests.oracles.referee.testbed.volume import Volume

STORAGE_SERVICE = "org.apache.cassandra.db:type=StorageService"
_HEAP_MIB = 384
_JVM_OPTIONS = (
    *CHECKED,
    "-XX:+UseSerialGC",
    "-Xms384m",
    "-XX:-UsePerfData",
)

# Cassandra's own ways to shorten its waits, and to plug in the agent's classes.
_PROPERTIES = {
    "cassandra.NANOTIMETOMILLIS_TIMESTAMP_UPDATE_INTERVAL": 100,  # How soon messages follow a changed clock.
    "cassandra.approximate_time_precision_ms": 10,
    "cassandra.broadcast_interval_ms": 1_000,
    "cassandra.ring_delay_ms": 4_000,
    "cassandra.schema_pull_interval_ms": 3_000,
    "cassandra.shutdown_announce_in_ms": 300,
    "cassandra.skip_default_role_setup": "true",
    "cassandra.stream_hook": "referee.Streams",
    "org.apache.cassandra.mbean_registration_class": "referee.FewerMetrics",
}


class AgentError(Exception):
    """A request failed inside the node."""


@cache
def _libfaketime() -> Path:
    found = [
        path for lib in ("lib", "lib/*", "lib64") for path in Path("/usr").glob(f"{lib}/faketime/*MT.so.1")
    ]
    if not found:
        raise LaunchError("scenarios on Cassandra need libfaketime")
    return found[0]


class Machine(Node):
    """`settings` and `properties` are those of the node's next start."""

    main_class = "referee.Agent"

    def __init__(self, member: Member, address: str, folder: Path, seed: str) -> None:
        super().__init__(member.name, address, folder, _HEAP_MIB, _JVM_OPTIONS)
        self.member = member
        self.seed = seed
        self.settings: dict[str, object] = {}
        self.properties: dict[str, object] = {}
        self.is_paused = False
        self.class_list = folder / "classes"
        self.namespace = Namespace()
        self.set_clock(0)

    def install(self, switch: Switch) -> None:
        switch.plug(self.namespace, self.address)
        # This holds the volumes' images, and what libfaketime leaves behind when it is killed.
        self.namespace.run("mount", "-t", "tmpfs", "tmpfs", "/dev/shm")
        self.volumes = {name: Volume(self.namespace, self.folder / name) for name in ("data", "commitlog")}

    def close(self) -> None:
        self.end(signal.SIGKILL)
        self.namespace.close()

    def command(self, properties: Mapping[str, object]) -> list[str]:
        member, data = self.member, self.folder / "data"
        folders = {"data_file_directories": [str(data / "tables")], "hints_directory": str(data / "hints")}
        self.configure(self.seed, member.tokens, folders | self.settings, member.datacenter, member.rack)
        environment = {
            "LD_PRELOAD": _libfaketime(),
            "FAKETIME_TIMESTAMP_FILE": self.folder / "clock",
            "FAKETIME_CACHE_DURATION": 1,
            "FAKETIME_DONT_FAKE_MONOTONIC": 1,
            "FAKETIME_FORCE_MONOTONIC_FIX": 0,  # With it, the JVM's timed waits return at once.
            "NO_FAKE_STAT": 1,
        }
        ours = {"referee.folder": self.folder}
        *java, main_class = super().command(_PROPERTIES | ours | self.properties | dict(properties))
        return [
            *self.namespace.enter,
            *("env", f"--chdir={self.folder}", *(f"{name}={value}" for name, value in environment.items())),
            *java,
            f"--class-path={class_path()}:{agent_jar()}",
            f"-XX:SharedArchiveFile={CLASS_ARCHIVE}"
            if CLASS_ARCHIVE.exists()
            else f"-XX:DumpLoadedClassList={self.class_list}",
            main_class,
        ]

    def is_ready(self) -> bool:
        """Whether the node's start has run to its end. For a new node, that includes its bootstrap."""
        try:
            return self.is_running() and self.ask("has_started")
        except OSError:
            return False

    def is_awake(self) -> bool:
        return self.is_running() and not self.is_paused

    def end(self, how: signal.Signals) -> None:
        super().end(how)
        self.is_paused = False

    def pause(self) -> None:
        self.process.send_signal(signal.SIGSTOP)
        self.is_paused = True

    def resume(self) -> None:
        self.process.send_signal(signal.SIGCONT)
        self.is_paused = False

    def set_clock(self, offset_s: float) -> None:
        """Sets the wall clock so far from the true time. A running node follows within two seconds."""
        self.write("clock", f"{offset_s:+f}\n")

    def write(self, name: str, text: str) -> None:
        """Replaces a file in the node's folder, so that the node never reads half of it."""
        draft = self.folder / f"{name}.new"
        draft.write_text(text)
        draft.rename(self.folder / name)

    def ask(self, request: str, *arguments: object) -> Any:
        """Has the agent run one of the requests in Agent.java. No network fault gets in the way."""
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(str(self.folder / "agent.sock"))
            connection.sendall(json.dumps([request, *arguments]).encode() + b"\n")
            line = connection.makefile("rb").readline()
        if not line:
            raise ConnectionResetError(f"{self.name} ended during {request}")
        answer = json.loads(line)
        if "error" in answer:
            raise AgentError(f"{self.name}: {answer['error']}")
        return answer["value"]

    def nodetool(self, *arguments: object) -> str:
        """Runs nodetool inside the node, which saves starting a JVM. Returns what it prints."""
        return self.ask("nodetool", *map(str, arguments))

    def mbean(self, member: str, *arguments: object, name: str = STORAGE_SERVICE) -> Any:
        """Reads an attribute such as `LiveNodes`, sets it to the argument, or calls an operation."""
        return self.ask("mbean", name, member, *arguments)
