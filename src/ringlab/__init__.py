"""A Cassandra cluster that starts in a second, breaks on command and shows what happened inside."""

from importlib import import_module

TYPE_CHECKING = False  # Not from `typing`, since `ringlab up` passes through here before it starts anything.

if TYPE_CHECKING:
    from ringlab.cluster.local import Cluster
    from ringlab.cluster.simulated.simulation import Simulation
    from ringlab.columns.families import Column, SuperColumn
    from ringlab.config.spec import SpecError
    from ringlab.model import errors
    from ringlab.util.user_errors import (
        ClientTimeout,
        ClusterError,
        ConnectionLost,
        Deadlock,
        NotDeterministic,
        TimeLimit,
    )

    __version__: str

__all__ = [
    "ClientTimeout",
    "Cluster",
    "ClusterError",
    "Column",
    "ConnectionLost",
    "Deadlock",
    "NotDeterministic",
    "Simulation",
    "SpecError",
    "SuperColumn",
    "TimeLimit",
    "errors",
]

_HOMES = {
    "Cluster": "cluster.local",
    "ClientTimeout": "util.user_errors",
    "ClusterError": "util.user_errors",
    "Column": "columns.families",
    "SuperColumn": "columns.families",
    "ConnectionLost": "util.user_errors",
    "Deadlock": "util.user_errors",
    "NotDeterministic": "util.user_errors",
    "TimeLimit": "util.user_errors",
    "Simulation": "cluster.simulated.simulation",
    "SpecError": "config.spec",
}


def _load(name: str) -> object:
    """Imported on first use, since every node process passes through this file."""
    if name == "__version__":
        return import_module("importlib.metadata").version("ringlab")
    if name == "errors":
        return import_module("ringlab.model.errors")
    if name in _HOMES:
        return getattr(import_module(f"ringlab.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'ringlab' has no attribute {name!r}")


if not TYPE_CHECKING:  # Or a type checker would accept any misspelt name.
    __getattr__ = _load
