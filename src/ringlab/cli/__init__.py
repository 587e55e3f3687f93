"""The command line. It has no logic of its own: each command calls the method of its name, and prints."""

import os
import sys
from io import TextIOWrapper


def main() -> None:
    if sys.argv[1:2] != ["exec"]:  # Whose command would inherit it.
        os.environ.setdefault("GRPC_VERBOSITY", "ERROR")  # Or gRPC prints each node's goodbye.
    from ringlab.cli.app import build
    from ringlab.cluster.errors import ClusterError, UsageError
    from ringlab.cluster.spec import SpecError

    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Users' text may not fit the terminal's encoding.
    try:
        build(*sys.argv[1:2])(prog_name="ringlab")
    except (ClusterError, SpecError, OSError) as error:
        print(f"ringlab: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError | SpecError) else 1)
