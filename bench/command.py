"""What the benchmark commands have in common."""

import argparse
import signal
import sys
from collections.abc import Callable

from bench.report import Failure
from tests.oracles.referee.launcher import LaunchError


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def run(main: Callable[[], None]) -> None:
    """A wrong answer or an error fails the command. A missed target does not."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that no cluster is left running.
    try:
        main()
    except (Failure, LaunchError, OSError) as failure:
        sys.exit(str(failure))
    except KeyboardInterrupt:
        sys.exit("interrupted")
