"""Namespaces that have no name, so that their links and mounts vanish when this process ends in any way."""

import subprocess
from pathlib import Path

from tests.oracles.referee.launcher import LaunchError, require


def run(*command: object, stdin: str = "") -> str:
    words = list(map(str, command))
    require(words[0])
    done = subprocess.run(words, input=stdin, capture_output=True, text=True)
    if done.returncode:
        raise LaunchError(f"{' '.join(words):.200} failed: {done.stderr.strip()}")
    return done.stdout


class Namespace:
    """A network and a table of mounts. A process keeps them alive until its input, our pipe, is closed."""

    def __init__(self) -> None:
        require("unshare")
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", "echo; exec cat"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C must leave it for us to close, after the nodes.
        )
        if not self._holder.stdout.readline():
            raise LaunchError("cannot make a namespace; scenarios on Cassandra need Linux and root")
        self.pid = self._holder.pid
        self.enter = ["nsenter", f"--target={self.pid}", "--net", "--mount"]

    def run(self, *command: object, stdin: str = "") -> str:
        return run(*self.enter, *command, stdin=stdin)

    def outside(self, path: Path) -> Path:
        """The name by which this process reaches a file that is mounted inside."""
        return Path(f"/proc/{self.pid}/root{path}")

    def close(self) -> None:
        if self._holder.returncode is None:
            self._holder.communicate()
