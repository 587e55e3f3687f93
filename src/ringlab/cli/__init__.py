"""The command line. It has no logic of its own: each command calls the method of its name, and prints."""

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
    if command == "cqlsh":  # It replaces this process, and gRPC would log a thread's start cut short.
        os.environ["GRPC_VERBOSITY"] = "NONE"
    elif command != "exec":  # Whose command would inherit it.
        os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Or gRPC prints each node's goodbye.
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Users' text may not fit the terminal's encoding.
    try:
        # The nodes' imports take as long as ours, so they run beside them.
        with forkserver.started_early(str(home())) if command in ("up", "start", "add") else nullcontext():
            _run(command)
    except (ClusterError, OSError) as error:
        print(f"ringlab: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)


def _run(command: str) -> None:
    gc.disable()  # Imports make little garbage, and a collection would only walk what they have built.
    try:
        from ringlab.cli.app import build
        from ringlab.config.spec import SpecError

        try:
            build(command)(prog_name="ringlab")
        except SpecError as error:
            raise UsageError(str(error)) from None
    finally:
        gc.enable()
