"""What the tests of real processes share."""

import os
import subprocess
import sys
import time
from contextlib import suppress

import msgspec
import psutil
import pytest


def until(condition):
    deadline = time.monotonic() + 60
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            pytest.fail("the condition never held")
        time.sleep(0.01)
    return outcome


def leads_a_session(process):
    with suppress(ProcessLookupError):
        return os.getsid(process.pid) == process.pid
    return False


def keyspace(name, factor):
    replication = {"class": "SimpleStrategy", "replication_factor": factor}
    return f"CREATE KEYSPACE {name} WITH replication = {replication}"


class Shell:
    """A user at a terminal, in a folder of their own."""

    def __init__(self, home):
        self.home = home
        self.state = home / "state"
        self.environment = os.environ | {"RINGLAB_DIR": str(self.state), "HOME": str(home), "COLUMNS": "100"}

    def spawn(self, *arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "ringlab", *arguments],
            cwd=self.home,
            env=self.environment,
            encoding="utf-8",
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )

    def run(self, *arguments, stdin=""):
        process = self.spawn(*arguments)
        output, errors = process.communicate(stdin)
        return process.returncode, output, errors

    def __call__(self, *arguments, stdin=""):
        """The output of a command that succeeds without complaint."""
        status, output, errors = self.run(*arguments, stdin=stdin)
        assert (status, errors) == (0, ""), f"exit status {status}: {errors}"
        return output

    def json(self, *arguments):
        return msgspec.json.decode(self(*arguments, "--json"))

    def refusal(self, expected_status, *arguments):
        """The one line that a failing command prints."""
        status, output, errors = self.run(*arguments)
        assert (status, output) == (expected_status, ""), errors
        [line] = errors.splitlines()
        assert line.startswith("ringlab: ")
        return line

    def node_processes(self):
        """Each has its fork server's command line, but leads no session as that does."""
        return [process for process in self._processes() if not leads_a_session(process)]

    def _processes(self):
        return [p for p in psutil.process_iter(["cmdline"]) if str(self.state) in (p.info["cmdline"] or ())]

    def left_nothing(self):
        return not self._processes() and not self.state.exists()

    def close(self):
        for process in self._processes():
            with suppress(psutil.NoSuchProcess):
                process.kill()
