"""Run real Cassandra on loopback. Needs JDK 17, and Maven the first time.

with Cassandra(nodes=3, settings={"hinted_handoff_enabled": False}) as cassandra:
    cassandra.kill("n2")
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
from pathlib import Path
from typing import Self

VERSION = "5.0.9"
CACHE = Path.home() / ".cache" / "cassandra-reference" / VERSION
NATIVE_PORT = 9042
STORAGE_PORT = 7000
START_TIMEOUT_S = 300

# What a release's cassandra.yaml sets, where the code's own default is different or missing.
RELEASE_SETTINGS = {
    "allocate_tokens_for_local_replication_factor": 3,
    "cas_contention_timeout": "1000ms",
    "commitlog_sync": "periodic",
    "commitlog_sync_period": "10000ms",
    "disk_failure_policy": "stop",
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


class Node:
    def __init__(self, number: int, root: Path, heap_mib: int, jvm_options: Sequence[str]) -> None:
        self.name = f"n{number}"
        self.address = f"127.0.8.{number}"
        self.jmx_port = 7800 + number
        self.folder = root / self.name
        self.heap_mib = heap_mib
        self.jvm_options = jvm_options
        self.process: subprocess.Popen[bytes] | None = None

    def configure(self, seed: str, settings: Mapping[str, object]) -> None:
        config = RELEASE_SETTINGS | dict(settings)
        # With tokens given, nodes can start together instead of joining one by one.
        rng = random.Random(self.name)
        tokens = [str(rng.randint(1 - 2**63, 2**63 - 1)) for _ in range(config["num_tokens"])]
        placement = {
            "auto_bootstrap": False,
            "endpoint_snitch": "GossipingPropertyFileSnitch",
            "initial_token": ",".join(tokens),
            "listen_address": self.address,
            "rpc_address": self.address,
            "seed_provider": [
                {
                    "class_name": "org.apache.cassandra.locator.SimpleSeedProvider",
                    "parameters": [{"seeds": seed}],
                }
            ],
        }
        self.folder.mkdir()
        (self.folder / "cassandra.yaml").write_text(json.dumps(placement | config, indent=2))
        (self.folder / "rackdc.properties").write_text("dc=dc1\nrack=rack1\n")
        (self.folder / "logback.xml").write_text(LOGGING)

    def java(self, log_level: str) -> list[str]:
        require("java")
        return [
            "java",
            *(f"--add-opens={package}=ALL-UNNAMED" for package in JDK_PACKAGES),
            f"--class-path={':'.join(map(str, sorted(fetch_jars().glob('*.jar'))))}",
            "-Djava.net.preferIPv4Stack=true",
            f"-Dlogback.configurationFile={self.folder / 'logback.xml'}",
            f"-Dreferee.log={log_level}",
        ]

    def launch(self) -> None:
        if self.listens():
            raise LaunchError(f"something already listens on {self.address}:{NATIVE_PORT}")
        properties = {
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
            "user.timezone": "UTC",  # A timestamp literal without a zone is read in the server's.
        }
        command = [
            *self.java("INFO"),
            *(f"-Xmx{self.heap_mib}m", "-XX:+UseG1GC"),
            f"-javaagent:{next(fetch_jars().glob('jamm-*.jar'))}",
            *(f"-D{name}={value}" for name, value in properties.items()),
            *self.jvm_options,
            "org.apache.cassandra.service.CassandraDaemon",
        ]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                command, cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def listens(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((self.address, NATIVE_PORT)) == 0

    def await_clients(self) -> None:
        deadline = time.monotonic() + START_TIMEOUT_S
        while not self.listens():
            if self.process.poll() is not None or time.monotonic() > deadline:
                last_lines = (self.folder / "log").read_text().splitlines()[-20:]
                raise LaunchError("\n".join([f"{self.name} did not start. Its log ends:", *last_lines]))
            time.sleep(0.02)

    def end(self, how: signal.Signals) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.send_signal(signal.SIGCONT)  # A paused node cannot shut itself down.
            self.process.wait()
            self.process = None


class Cassandra:
    """Nodes n1, n2, ... of dc1 on 127.0.8.x. Leaving the block kills them and deletes their data."""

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
        self._jvm_options = jvm_options
        self._settings = settings or {}

    def __enter__(self) -> Self:
        self._root = Path(tempfile.mkdtemp(prefix="ringlab-referee-"))
        nodes = [
            Node(number, self._root, self._heap_mib, self._jvm_options) for number in range(1, self._size + 1)
        ]
        self.nodes = {node.name: node for node in nodes}
        self.contact_points = [node.address for node in nodes]
        try:
            for node in nodes:
                node.configure(seed=nodes[0].address, settings=self._settings)
            self.start(*self.nodes)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.kill(*self.nodes)
        shutil.rmtree(self._root)

    def start(self, *names: str) -> None:
        """Start the nodes side by side, and return once all accept clients."""
        for name in names:
            self.nodes[name].launch()
        for name in names:
            self.nodes[name].await_clients()

    def stop(self, *names: str) -> None:
        """Shut down in good order: the nodes drain and tell their peers."""
        for name in names:
            self.nodes[name].end(signal.SIGTERM)

    def kill(self, *names: str) -> None:
        for name in names:
            self.nodes[name].end(signal.SIGKILL)

    def pause(self, *names: str) -> None:
        for name in names:
            self.nodes[name].process.send_signal(signal.SIGSTOP)

    def resume(self, *names: str) -> None:
        for name in names:
            self.nodes[name].process.send_signal(signal.SIGCONT)

    def is_running(self, name: str) -> bool:
        return self.nodes[name].process is not None

    def nodetool(self, name: str, *arguments: str) -> str:
        node = self.nodes[name]
        tool = [QUICK_START, "-Xmx128m", "org.apache.cassandra.tools.NodeTool", "--port", str(node.jmx_port)]
        command = [*node.java("ERROR"), *tool, *arguments]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
