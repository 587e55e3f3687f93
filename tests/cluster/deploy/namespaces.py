"""As much of a Docker engine as a Compose file of ringlab's needs, from Linux namespaces.

The host is a namespace too, so nothing here touches the machine's own network.
"""

import json
import os
import secrets
import shlex
import signal
import subprocess
import sys
from pathlib import Path

from tests.support.processes import until

# Publishes ports as docker-proxy does. Its arguments are FROM_ADDRESS:PORT:TO_ADDRESS:PORT.
_PROXY = """
import asyncio, contextlib, sys
async def pipe(reader, writer):
    with contextlib.suppress(OSError), contextlib.closing(writer):
        while data := await reader.read(1 << 16):
            writer.write(data)
            await writer.drain()
async def publish(address, port, *target):
    async def relay(reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            far_reader, far_writer = await asyncio.open_connection(*target)
            await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))
    await (await asyncio.start_server(relay, address, port)).serve_forever()
async def main():
    await asyncio.gather(*(publish(*each.split(":")) for each in sys.argv[1:]))
asyncio.run(main())
"""


def sh(*command, **options):
    done = subprocess.run(list(map(str, command)), text=True, capture_output=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


class Network:
    def __init__(self):
        self._prefix = f"ringlab-{secrets.token_hex(3)}"
        self._namespaces = []
        self._processes = []
        self.addresses = {}
        self._create("host")
        self.ip("host", "link add bridge0 up type bridge")
        self.ip("host", "address add 192.0.2.254/24 dev bridge0")

    def plug(self, name):
        self.addresses[name] = address = f"192.0.2.{len(self.addresses) + 1}"
        self._create(name)
        self.ip("host", f"link add {name} up master bridge0 type veth peer eth0 netns {self._prefix}-{name}")
        self.ip(name, f"address add {address}/24 dev eth0")
        self.ip(name, "link set eth0 up")
        return address

    def ip(self, name, command):
        sh("ip", "-n", f"{self._prefix}-{name}", *command.split())

    def inside(self, name, *command):
        return ["ip", "netns", "exec", f"{self._prefix}-{name}", *map(str, command)]

    def spawn(self, name, *command, **options):
        self._processes.append(subprocess.Popen(self.inside(name, *command), **options))
        return self._processes[-1]

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()
        for namespace in self._namespaces:
            sh("ip", "netns", "delete", namespace)

    def _create(self, name):
        sh("ip", "netns", "add", namespace := f"{self._prefix}-{name}")
        self._namespaces.append(namespace)
        self.ip(name, "link set lo up")


class Engine:
    """Runs what `docker-compose config` makes of the files: commands, environment, mounts, user and ports."""

    def __init__(self, network, compose_file, image, home):
        self._network, self._image, self._home = network, image, home
        self.project = json.loads(sh("docker-compose", "-f", compose_file, "config", "--format", "json"))
        variables = sh("sh", "-ac", f". {compose_file.with_name('.env')}; env -0").split("\0")
        self._variables = dict(each.split("=", 1) for each in variables if each)
        self._running = {}
        services = self.project["services"]
        hosts = "".join(f"{network.plug(name)} {name}\n" for name in services)
        published = [
            f"{port['host_ip']}:{port['published']}:{network.addresses[name]}:{port['target']}"
            for name, service in services.items()
            for port in service["ports"]
        ]
        network.spawn("host", sys.executable, "-c", _PROXY, *published)
        for name, service in services.items():
            self._lay_out(name, service, hosts)

    def up(self, *names):
        """As `docker compose up --wait`."""
        services = self.project["services"]
        for name in names or services:
            with (self._home / f"{name}.log").open("a") as log:
                command = self._contained(name, services[name]["command"], own_pids=True)
                self._running[name] = self._network.spawn(name, *command, stdout=log, stderr=log)
        for name in names or services:
            until(lambda name=name: self.is_healthy(name))

    def is_healthy(self, name):
        assert self._running[name].poll() is None, (self._home / f"{name}.log").read_text()
        return self.execute(name, *self.project["services"][name]["healthcheck"]["test"][1:]).returncode == 0

    def execute(self, name, *command):
        inside = self._network.inside(name, *self._contained(name, command))
        return subprocess.run(inside, capture_output=True, text=True)

    def kill(self, name):
        self._running[name].send_signal(signal.SIGKILL)
        self._running[name].wait()

    def _lay_out(self, name, service, hosts):
        root = self._home / name
        files = {"/etc/hosts": hosts, "/etc/resolv.conf": "nameserver 127.0.0.1\n"}
        for config in service["configs"]:
            files[config["target"]] = self.project["configs"][config["source"]]["content"].replace("$$", "$")
        for path, text in files.items():
            _write(root / path.lstrip("/"), text).chmod(0o444)
        for secret in service["secrets"]:
            text = self._variables[self.project["secrets"][secret["source"]]["environment"]]
            file = _write(root / "run/secrets" / Path(secret.get("target", secret["source"])).name, text)
            file.chmod(0o444)
        [volume] = service["volumes"]
        (data := root / volume["target"].lstrip("/")).mkdir(parents=True)
        os.chown(data, self._image.user, self._image.user)

    def _contained(self, name, command, own_pids=False):
        root, user = self._home / name, self._image.user
        environment = self._image.environment | self.project["services"][name]["environment"]
        mounts = [f"mount --bind {root / path} /{path}" for path in ("etc", "run", "var")]
        program = [
            *("setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups", "--bounding-set=-all"),
            *(
                "--pdeathsig=keep",
                "env",
                "-i",
                *(f"{key}={value}" for key, value in environment.items()),
                *command,
            ),
        ]
        pids = ["--pid", "--kill-child", "--mount-proc"] if own_pids else []
        return [
            "unshare",
            "--mount",
            *pids,
            "sh",
            "-ec",
            "; ".join([*mounts, "cd /", f"exec {shlex.join(program)}"]),
        ]


def _write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path
