"""A Cassandra cluster that starts in a second, breaks on command and shows what happened inside."""

from importlib import import_module

TYPE_CHECKING = False  # Not from `typing`, since `ringlab up` passes through here before it starts anything.

if TYPE_CHECKING:
    from ringlab.cluster.columns import Column, SuperColumn
    from ringlab.cluster.errors import ClientTimeout, ClusterError, ConnectionLost
    from ringlab.cluster.processes import Cluster
    from ringlab.cluster.simulation import Simulation
    from ringlab.cluster.spec import SpecError
    from ringlab.model import errors

    __version__: str

__all__ = [
    "ClientTimeout",
    "Cluster",
    "ClusterError",
    "Column",
    "ConnectionLost",
    "Simulation",
    "SpecError",
    "SuperColumn",
    "errors",
]

_HOMES = {
    "Cluster": "cluster.processes",
    "ClientTimeout": "cluster.errors",
    "ClusterError": "cluster.errors",
    "Column": "cluster.columns",
    "SuperColumn": "cluster.columns",
    "ConnectionLost": "cluster.errors",
    "Simulation": "cluster.simulation",
    "SpecError": "cluster.spec",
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
