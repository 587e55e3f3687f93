"""A small process that kills paused nodes whose folder is deleted.

A node exits by itself when its pid file has gone, since no command could find it any more. A paused node
cannot check the file, so this process checks for it. It exits once none of its nodes is paused.
"""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread

from ringlab.cluster.processes.helper import start_helper
from ringlab.cluster.processes.pid_file import POLL, PidFile


def watch(pid_files: Sequence[tuple[int, PidFile]]) -> None:
    """Starts a watchdog for these paused nodes, each given by its process id and its pid file."""
    orders = [(pid, str(file.path), file.identity) for pid, file in pid_files]
    process = start_helper(__name__, variables={"RINGLAB_PAUSED": json.dumps(orders)})
    # The thread reaps the process, so that it leaves no zombie.
    Thread(target=process.wait, daemon=True).start()


def _main() -> None:
    import psutil  # psutil is slow to import, and the launcher needs only `watch`.

    from ringlab.cluster.processes import forkserver

    paused: dict[psutil.Process, PidFile] = {}
    for pid, path, identity in json.loads(os.environ["RINGLAB_PAUSED"]):
        with suppress(psutil.Error):
            if forkserver.__name__ in (process := psutil.Process(pid)).cmdline():
                paused[process] = PidFile(Path(path), tuple(identity))
    while paused:
        for process, pid_file in list(paused.items()):
            with suppress(psutil.Error):
                if process.status() == psutil.STATUS_STOPPED:
                    if not pid_file.is_gone():
                        continue
                    process.kill()  # psutil refuses if the id has since passed to another process.
            del paused[process]
        time.sleep(POLL)


if __name__ == "__main__":
    _main()
