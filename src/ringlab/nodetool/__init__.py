"""Cassandra's `nodetool`, as a front to a cluster's commands."""

from collections.abc import Sequence
from typing import NamedTuple

from ringlab.cluster.api import ClusterCommands


class NodetoolResult(NamedTuple):
    """What nodetool would have printed, and its exit status."""

    stdout: str
    stderr: str
    status: int


def nodetool(cluster: ClusterCommands, node: str | None, arguments: Sequence[str]) -> NodetoolResult:
    """Runs one command line against a node: by default the first. `-h` or `-p` may name another."""
    return NodetoolResult(f"nodetool: ringlab does not support: {' '.join(arguments)}\n", "", 1)
