"""Clusters as users hold them: `Cluster`, `Simulation` and `Deployment`.

A cluster has a back end, which knows how to start, kill and call its nodes. Every command is written once, as
a function of that back end, and so works on all three. From the top down:

local       `Cluster`, whose nodes are processes on this machine.
deploy/     `Deployment`, whose nodes are in containers or on several machines.
real/       What those two share, such as drivers and gRPC; and the back end of `Cluster`.
simulated/  `Simulation` and its back end, in virtual time.
api         The public methods that all three have. Only these check their arguments.
commands/   What each command does.
asking      Admin calls, with errors that a user can act on.
targets     From names such as `dc1` or `all` to nodes.
backend     What a back end must provide.
processes/  A node as a process: its folder, its start, its signals and its end.
"""

import os

# These return text, since `ringlab up` starts the fork server sooner if it has not yet imported pathlib.


def home() -> str:
    """The folder of the command line's cluster."""
    given = os.environ.get("RINGLAB_DIR") or ".ringlab"
    return given if given.startswith("/") else f"{os.getcwd()}/{given}"  # noqa: PTH109


def temporary_home() -> str:
    """Chooses the folder of a temporary cluster, without creating it."""
    from tempfile import gettempdir  # It is slow to import, and most commands do not need it.

    return f"{gettempdir()}/ringlab-{os.urandom(8).hex()}"
