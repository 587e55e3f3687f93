"""A small process that ends a cluster's nodes when the program that owns the cluster dies.

The nodes cannot be left to notice by themselves. One may be paused, and one that another program started
knows nothing of the owner. The watchdog imports the cluster's code only when it has work to do.
"""

import os
import subprocess
from contextlib import suppress
from pathlib import Path

from ringlab.cluster.processes.helper import start_helper, wait_for_owner

_ANY_RUN = "any"


class Watchdog:
    """The owner's end of a watchdog process."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._process: subprocess.Popen[bytes] | None = None

    def watch(self, secret: str, temporary: bool) -> None:
        """Starts the watchdog. If the owner dies, it stops the nodes, and deletes a `temporary` folder.

        Each `up` makes a new secret. By that, the watchdog knows to leave a later run of the folder alone.
        """
        self.dismiss()
        orders = {"RINGLAB_DIR": str(self._folder), "RINGLAB_RUN": _ANY_RUN if temporary else secret}
        self._process = start_helper(__name__, variables=orders, stdin=subprocess.PIPE)

    def dismiss(self) -> None:
        if process := self._process:
            self._process = None
            with process:
                process.kill()


def _clear_up(run: str) -> None:
    from ringlab.cluster.processes.folder.cluster import ClusterFolder
    from ringlab.cluster.processes.launcher import Launcher
    from ringlab.util.user_errors import DamagedManifest

    folder = ClusterFolder.default()
    launcher = Launcher(folder, exit_with_parent=False)

    def is_a_later_run() -> bool:
        # A damaged manifest cannot be a later run's, since `up` would have refused it.
        with suppress(DamagedManifest):
            return run not in (_ANY_RUN, folder.load().secret)
        return False

    def end_nodes() -> None:
        if folder.has_nodes() and not is_a_later_run():
            (launcher.kill if run == _ANY_RUN else launcher.stop)(folder.node_names())

    end_nodes()  # This first try takes no lock, since a command that holds the lock may take long.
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
    wait_for_owner()  # The owner writes nothing, so this returns only when it has gone.
    _clear_up(os.environ["RINGLAB_RUN"])
