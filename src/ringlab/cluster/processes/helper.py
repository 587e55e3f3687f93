"""What the fork server and the two watchdogs share: how they start, and how they notice their owner's death.

`watchdog` ends a cluster's nodes when their owner dies, and `pause_watchdog` kills paused nodes whose folder
is deleted. The owner of a helper process is the program that started it.
"""

import os
import select
import subprocess
import sys
from collections.abc import Mapping

_POLL = 0.1  # Seconds between checks that the owner is alive.


def start_helper(
    module: str,
    *arguments: str,
    variables: Mapping[str, str],
    stdin: int = subprocess.DEVNULL,
    stderr: int | None = subprocess.DEVNULL,
) -> subprocess.Popen[bytes]:
    """Runs a module in a session of its own, which Ctrl-C and signals to the owner's group do not reach.

    Secrets belong in the environment `variables`, since anyone can read a command line.
    """
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module, *arguments],
        env={**os.environ, **variables, "RINGLAB_OWNER": str(os.getpid())},
        stdin=stdin,
        stdout=subprocess.DEVNULL,
        stderr=stderr,
        start_new_session=True,
    )


def wait_for_owner() -> bool:
    """Waits until the owner writes to standard input or closes it. Returns False if the owner has died.

    The owner's death closes standard input at once, unless a fork of the owner still holds it open.
    For that case, the parent's process id is polled too.
    """
    owner = int(os.environ["RINGLAB_OWNER"])
    while os.getppid() == owner:
        if select.select([sys.stdin], [], [], _POLL)[0]:
            return True
    return False
