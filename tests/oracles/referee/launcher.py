"""Run real Cassandra on loopback. Needs JDK 17, and Maven the first time.

with Cassandra(nodes=3, settings={"hinted_handoff_enabled": False}) as cassandra:
    cassandra.stop("n2")
    print(cassandra.nodetool("n1", "status"))
"""

import json
import random
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from tests.oracles.referee.places import locked, take_place

VERSION = "5.0.9"
CACHE = Path.home() / ".cache" / "cassandra-reference" / VERSION
NATIVE_PORT = 9042
STORAGE_PORT = 7000
START_TIMEOUT_S = 300

# Linux kills a node when the thread that started it ends, so one lasting thread starts them all.
_DIES_WITH_US = ("setpriv", "--pdeathsig", "KILL") if shutil.which("setpriv") else ()
_NICENESS = -7
_PARENT = ThreadPoolExecutor(1)

# What a release's cassandra.yaml sets, where the code's own default is different or missing.
RELEASE_SETTINGS = {
    "allocate_tokens_for_local_replication_factor": 3,
    "cas_contention_timeout": "1000ms",
    "commitlog_sync": "periodic",
    "commitlog_sync_period": "10000ms",
    "disk_failure_policy": "stop",
    "memtable": {
        "configurations": {
            "skiplist": {"class_name": "SkipListMemtable"},
            "trie": {"class_name": "TrieMemtable"},
            "default": {"inherits": "skiplist"},
        }
    },
    "num_tokens": 16,
    "partitioner": "org.apache.cassandra.dht.Murmur3Partitioner",
    "storage_compatibility_mode": "CASSANDRA_4",
}

# The parts of the JDK that Cassandra reflects on.
JDK_PACKAGES = [
    *(f"java.base/java.{name}" for name in ("io", "lang", "math", "net", "nio", "util")),
    *(f"java.base/java.lang.{name}" for name in ("module", "ref", "reflect")),
    *(f"java.base/jdk.internal.{name}" for name in ("loader", "math", "misc", "module", "ref", "reflect")),
    "java.base/java.util.concurrent",
    "java.base/java.util.concurrent.atomic",
    "java.base/jdk.internal.util",
    "java.base/sun.nio.ch",
    "java.management/com.sun.jmx.remote.security",
    "java.management.rmi/com.sun.jmx.remote.internal.rmi",
    "java.rmi/sun.rmi.registry",
    "java.rmi/sun.rmi.server",
    "java.sql/java.sql",
    "jdk.management/com.sun.management.internal",
]

# Short lives: starting quickly matters more than running quickly.
QUICK_START = "-XX:TieredStopAtLevel=1"
CHECKED = (QUICK_START, "-ea", "-da:net.openhft...")

POM = f"""\
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>ringlab</groupId> <artifactId>referee</artifactId> <version>0</version>
  <dependencies>
    <dependency>
      <groupId>org.apache.cassandra</groupId> <artifactId>cassandra-all</artifactId>
      <version>{VERSION}</version>
    </dependency>
  </dependencies>
</project>
"""

LOGGING = """\
<configuration>
  <appender name="console" class="ch.qos.logback.core.ConsoleAppender">
    <encoder><pattern>%date %level %logger{0}: %message%n</pattern></encoder>
  </appender>
  <root level="${referee.log}"><appender-ref ref="console"/></root>
</configuration>
"""


class LaunchError(Exception):
    """Cassandra could not be fetched or started."""


def fetch_jars() -> Path:
    """The folder of Cassandra's jars, which appears only once it is complete."""
    jars = CACHE / "lib"
    if not jars.exists():
        require("mvn")
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            Path(scratch, "pom.xml").write_text(POM)
            fetch = ["mvn", "--quiet", "--batch-mode", "dependency:copy-dependencies"]
            if subprocess.run(fetch, cwd=scratch).returncode:
                raise LaunchError(f"Maven could not fetch Cassandra {VERSION}")
            Path(scratch, "target", "dependency").rename(jars)
    return jars


def require(program: str) -> None:
    if not shutil.which(program):
        raise LaunchError(f"{program} is not on PATH; real Cassandra needs JDK 17 and Maven")


def java(folder: Path, log_level: str) -> list[str]:
    """The start of a command that runs one of Cassandra's classes."""
    require("java")
    return [
        "java",
        *(f"--add-opens={package}=ALL-UNNAMED" for package in JDK_PACKAGES),
        f"--class-path={class_path()}",
        "-Djava.net.preferIPv4Stack=true",
        f"-Dlogback.configurationFile={folder / 'logback.xml'}",
        f"-Dreferee.log={log_level}",
    ]


def class_path() -> str:
    return ":".join(map(str, sorted(fetch_jars().glob("*.jar"))))


class Node:
    """One Cassandra process, with its configuration, data and log in a folder."""

    main_class = "org.apache.cassandra.service.CassandraDaemon"

    def __init__(
        self, name: str, address: str, folder: Path, heap_mib: int, jvm_options: Sequence[str]
    ) -> None:
        self.name = name
        self.address = address
        self.jmx_port = 7800 + int(address.rpartition(".")[2])
        self.folder = folder
        self.heap_mib = heap_mib
        self.jvm_options = jvm_options
        self.process: subprocess.Popen[bytes] | None = None
        folder.mkdir(parents=True)
        (folder / "logback.xml").write_text(LOGGING)

    def configure(
        self,
        seed: str,
        tokens: Sequence[int],
        settings: Mapping[str, object],
        datacenter: str = "datacenter1",
        rack: str = "rack1",
    ) -> None:
        """With tokens given, nodes can start together instead of joining one by one."""
        placement = {
            "auto_bootstrap": False,
            "endpoint_snitch": "GossipingPropertyFileSnitch",
            "initial_token": ",".join(map(str, tokens)),
            "listen_address": self.address,
            "num_tokens": len(tokens),
            "rpc_address": self.address,
            "seed_provider": [
                {
                    "class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
                    "parameters": [{"seeds": seed}],
                }
            ],
        }
        config = RELEASE_SETTINGS | placement | dict(settings)
        given = {name: value for name, value in config.items() if value is not None}
        (self.folder / "cassandra.yaml").write_text(json.dumps(given, indent=2))
        (self.folder / "rackdc.properties").write_text(f"dc={datacenter}\nrack={rack}\n")

    def command(self, properties: Mapping[str, object]) -> list[str]:
        usual = {
            "cassandra-foreground": "true",
            "cassandra-rackdc.properties": (self.folder / "rackdc.properties").as_uri(),
            "cassandra.config": (self.folder / "cassandra.yaml").as_uri(),
            "cassandra.jmx.local.port": self.jmx_port,
            "cassandra.logdir": self.folder,
            "cassandra.ring_delay_ms": 10_000,
            "cassandra.skip_wait_for_gossip_to_settle": 0,
            "cassandra.storagedir": self.folder,
            "cassandra.superuser_setup_delay_ms": 0,
            "cassandra.triggers_dir": self.folder,
            "io.netty.tryReflectionSetAccessible": "true",
            "java.io.tmpdir": self.folder,
            "user.home": self.folder,
            "user.timezone": "UTC",  # A timestamp literal without a zone is read in the server's.
        }
        return [
            *java(self.folder, "INFO"),
            f"-Xmx{self.heap_mib}m",
            f"-javaagent:{next(fetch_jars().glob('jamm-*.jar'))}",
            *(f"-D{name}={value}" for name, value in (usual | dict(properties)).items()),
            *self.jvm_options,
            self.main_class,
        ]

    def launch(self, properties: Mapping[str, object] | None = None) -> None:
        """Starts the process, without waiting for it. `properties` hold for this start only."""
        if self.is_ready():
            raise LaunchError(f"something already listens on {self.address}:{NATIVE_PORT}")
        command = [*_DIES_WITH_US, *self.command(properties or {})]
        with (self.folder / "log").open("ab") as log:
            # Linux shares the processors out by session, so a session of its own keeps a node's timing.
            options = {"cwd": self.folder, "stdout": log, "stderr": log, "start_new_session": True}
            self.process = _PARENT.submit(
                subprocess.Popen, command, stdin=subprocess.DEVNULL, **options
            ).result()
        with suppress(OSError):  # Only root may raise a session's share.
            Path(f"/proc/{self.process.pid}/autogroup").write_text(str(_NICENESS))

    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def is_ready(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((self.address, NATIVE_PORT)) == 0

    def await_ready(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self.is_ready():
            if not self.is_running() or time.monotonic() > deadline:
                # The lines of its shutdown may push the reason far from the end.
                lines = self.log().splitlines()
                last_lines = [*[line for line in lines[:-20] if "Exception" in line][-5:], *lines[-20:]]
                raise LaunchError("\n".join([f"{self.name} did not start. Its log ends:", *last_lines]))
            time.sleep(0.05)

    def log(self) -> str:
        return (self.folder / "log").read_text(errors="replace")

    def end(self, how: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.send_signal(signal.SIGCONT)  # A paused node cannot shut itself down.
            self.process.wait()
            self.process = None


class Cassandra:
    """Nodes n1, n2, ... on 127.0.8.x. Leaving the block kills them and deletes their data."""

    port = NATIVE_PORT

    def __init__(
        self,
        nodes: int = 1,
        settings: Mapping[str, object] | None = None,
        heap_mib: int = 1024,
        jvm_options: Sequence[str] = CHECKED,
    ) -> None:
        self._size = nodes
        self._heap_mib = heap_mib
        self._jvm_options = ("-XX:+UseG1GC", *jvm_options)
        self._settings = RELEASE_SETTINGS | dict(settings or {})

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            stack.enter_context(locked("loopback"))  # There is only one set of these addresses.
            root = stack.enter_context(take_place()).folder
            self.contact_points = [f"127.0.8.{number}" for number in range(1, self._size + 1)]
            self.nodes: dict[str, Node] = {}
            for number, address in enumerate(self.contact_points, start=1):
                name = f"n{number}"
                node = self.nodes[name] = Node(name, address, root / name, self._heap_mib, self._jvm_options)
                rng = random.Random(name)
                tokens = [rng.randint(1 - 2**63, 2**63 - 1) for _ in range(self._settings["num_tokens"])]
                node.configure(self.contact_points[0], tokens, self._settings)
                stack.callback(node.end, signal.SIGKILL)
            self.start(*self.nodes)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def start(self, *names: str) -> None:
        """Start the nodes side by side, and return once all accept clients."""
        for name in names:
            self.nodes[name].launch()
        for name in names:
            self.nodes[name].await_ready()

    def stop(self, *names: str) -> None:
        """Shut down in good order: the nodes drain and tell their peers."""
        for name in names:
            self.nodes[name].end(signal.SIGTERM)

    def nodetool(self, name: str, *arguments: str) -> str:
        command = self.nodetool_command(name, *arguments)
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def nodetool_command(self, name: str, *arguments: str) -> list[str]:
        node = self.nodes[name]
        tool = [QUICK_START, "-Xmx128m", "org.apache.cassandra.tools.NodeTool", "--port", str(node.jmx_port)]
        return [*java(node.folder, "ERROR"), *tool, *arguments]
