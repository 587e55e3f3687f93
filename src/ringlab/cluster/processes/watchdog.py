"""A small process that ends a cluster's nodes when the process that owns the cluster is gone.

The nodes cannot be left to notice by themselves: one may be paused, and one that another process started
knows nothing of the owner. Until it has work to do, the watchdog imports nothing of the cluster.
"""

import os
import select
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

_POLL = 0.1
_ANY_RUN = "any"


class Watchdog:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None

    def watch(self, secret: str, temporary: bool) -> None:
        """A temporary folder goes whole. In any other, a later `up` has another secret and is left alone."""
        self.dismiss()
        orders = {
            "RINGLAB_DIR": str(self._folder),
            "RINGLAB_OWNER": str(os.getpid()),
            "RINGLAB_RUN": _ANY_RUN if temporary else secret,
        }
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            env=os.environ | orders,  # Since anyone can read a command line.
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,  # Out of reach of what kills the owner's whole group.
        )

    def dismiss(self) -> None:
        if process := self._process:
            self._process = None
            with process:
                process.kill()


def _outlive(owner: int) -> None:
    """The pipe tells at once, unless a fork of the owner holds it open."""
    while os.getppid() == owner and not select.select([sys.stdin], [], [], _POLL)[0]:
        pass


def _clear_up(run: str) -> None:
    from ringlab.cluster.processes.folder import ClusterFolder
    from ringlab.cluster.processes.launcher import Launcher
    from ringlab.util.user_errors import DamagedManifest

    folder = ClusterFolder.default()
    launcher = Launcher(folder, tethered=False)

    def is_a_later_run() -> bool:
        with suppress(DamagedManifest):  # No `up` can have followed, since it would have been refused.
            return run not in (_ANY_RUN, folder.load().secret)
        return False

    def end_nodes() -> None:
        if folder.has_nodes() and not is_a_later_run():
            (launcher.kill if run == _ANY_RUN else launcher.stop)(folder.node_names())

    end_nodes()  # At once, for a command that holds the lock may take long.
    with folder.locked():
        end_nodes()
        if run == _ANY_RUN and folder.has_nodes():
            folder.wipe()
    if run == _ANY_RUN:  # The owner may have died while it wrote the manifest, or just before.
        for draft in folder.path.glob("*.ringlab-draft"):
            draft.unlink()
        with suppress(OSError):
            folder.path.rmdir()


if __name__ == "__main__":
    _outlive(int(os.environ["RINGLAB_OWNER"]))
    _clear_up(os.environ["RINGLAB_RUN"])
