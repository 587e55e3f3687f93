"""`ringlab node` on loopback, each in a folder of its own."""

import signal
import subprocess
import sys
from random import Random

from ringlab.cluster.deploy import secret
from ringlab.cluster.deploy.keeper_client import is_healthy
from ringlab.config.addresses import bind
from tests.support.processes import Shell, until

_STEPS = (0, 100, 200, 300)


def free_port():
    """With the three above it that a node takes by default."""
    while True:
        port = Random().randrange(10_000, 29_000)
        try:
            for step in _STEPS:
                bind("0.0.0.0", port + step).close()
        except OSError:
            continue
        return port


class Machine:
    def __init__(self, site, number):
        self.site = site
        self.address = f"127.0.0.{number}"
        self.keeper = f"{self.address}:{site.port + 200}"
        self.folder = site.home / f"machine{number}"
        self.output = site.home / f"machine{number}.log"
        self.process = None

    def boot(self, *flags, seeds=None, **variables):
        site = self.site
        seeds = site.machine(1).keeper if seeds is None else seeds
        usual = ["--address", self.address, "--port", str(site.port), "--secret-file", site.secret]
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "ringlab", "node", *usual, "--seeds", seeds, *flags],
                cwd=site.home,
                env=site.ringlab.environment | {"RINGLAB_DIR": str(self.folder)} | variables,
                stdout=output,
                stderr=subprocess.STDOUT,
            )
        return self

    def is_healthy(self, tls=None):
        assert self.process.poll() is None, self.output.read_text()
        try:
            return is_healthy(self.keeper, tls)
        except ConnectionError:
            return False

    def serving(self, tls=None):
        until(lambda: self.is_healthy(tls))
        return self

    def ending(self):
        """The exit status, and the last line printed."""
        status, output = self.process.wait(), self.output.read_text()
        assert "Traceback" not in output
        return status, output.splitlines()[-1]

    def shut_down(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        return self.process.wait()


class Site:
    def __init__(self, home):
        self.home = home
        self.port = free_port()
        self.secret = str(home / "secret")
        self.ringlab = Shell(home)
        self._machines = {}
        secret.create(home / "secret")

    def machine(self, number):
        return self._machines.setdefault(number, Machine(self, number))

    def boot(self, count, *flags):
        machines = [self.machine(n).boot("--name", f"n{n}", *flags) for n in range(1, count + 1)]
        for machine in machines:
            machine.serving()
        self.ringlab("attach", machines[0].keeper, "--secret-file", self.secret)
        return machines

    def close(self):
        for machine in self._machines.values():
            if machine.process:
                machine.process.kill()
                machine.process.wait()
