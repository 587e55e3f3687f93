"""The command line. It has no logic of its own: each command calls the Python API, and prints the result.

The commands that change a cluster are built from their declarations, in `commands/declared`. The rest are
written by hand. `app` imports only as many groups of commands as it needs, so that `ringlab up` is quick.
"""

import gc
import os
import sys
from contextlib import nullcontext
from io import TextIOWrapper

from ringlab.cluster import home
from ringlab.cluster.processes import forkserver
from ringlab.util.user_errors import ClusterError, UsageError


def main() -> None:
    command = sys.argv[1] if sys.argv[1:] else ""
    if command == "cqlsh":
        # cqlsh replaces this process, and gRPC would log an error if one of its threads was just starting.
        os.environ["GRPC_VERBOSITY"] = "NONE"
    elif command != "exec":  # The user's command under `exec` would inherit the variable.
        os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Otherwise gRPC logs each node that stops.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Users' text may not fit the terminal's encoding.
    try:
        # The nodes' imports take as long as ours, so the fork server starts on them at the same time.
        with forkserver.started_early(home()) if command in ("up", "start", "add") else nullcontext():
            _run(command)
    except (ClusterError, OSError) as error:
        print(f"ringlab: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _run(command: str) -> None:
    gc.disable()  # Imports make little garbage, so collecting during them only costs time.
    try:
        from ringlab.cli.app import build
        from ringlab.config.spec import SpecError

        try:
            build(command)(prog_name="ringlab")
        except SpecError as error:
            raise UsageError(str(error)) from None
    finally:
        gc.enable()
