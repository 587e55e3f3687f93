"""A new keyspace with an application's schema in it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cassandra import ConsistencyLevel, DriverException
from cassandra.cluster import NoHostAvailable
from cassandra.protocol import ErrorMessage
from cassandra.query import SimpleStatement

from ringlab.cluster.local import Cluster
from ringlab.cluster.simulated.simulation import Simulation
from ringlab.cql.parse.script import statements
from ringlab.util.user_errors import UsageError

Sources = str | Path | Sequence[str | Path]  # A string is CQL, and a Path names a file of it.

_REPLICAS = 3


@contextmanager
def housekeeping(cluster: Cluster | Simulation) -> Iterator[Any]:
    """Opens a session that connects quickly, since it reads neither the schema nor the ring."""
    session = cluster.connect(
        node=cluster.nodes[0],
        schema_metadata_enabled=False,
        token_metadata_enabled=False,
        schema_event_refresh_window=-1,
    )
    with session.cluster:
        yield session


def create_keyspace(cluster: Cluster | Simulation, name: str, schema: Sources) -> None:
    sizes = Counter(member.datacenter for member in cluster.spec.members)
    factors = {datacenter: min(size, _REPLICAS) for datacenter, size in sizes.items()}
    replication = {"class": "NetworkTopologyStrategy"} | factors
    with housekeeping(cluster) as session:
        session.execute(f"CREATE KEYSPACE {name} WITH replication = %s", [replication])
        session.set_keyspace(name)
        for origin, script in _scripts(schema):
            for start, statement in statements(script):
                try:
                    session.execute(SimpleStatement(statement, consistency_level=ConsistencyLevel.ALL))
                except (DriverException, ErrorMessage, NoHostAvailable) as error:
                    line = script.count("\n", 0, start) + 1
                    raise UsageError(f"{origin}, line {line}: {error}") from None


def _scripts(schema: Sources) -> Iterator[tuple[str, str]]:
    for source in schema if isinstance(schema, list | tuple) else [schema]:
        if isinstance(source, str):
            yield "ringlab_schema", source
        elif isinstance(source, Path):
            try:
                yield str(source), source.read_text(encoding="utf-8-sig")
            except UnicodeDecodeError:
                raise UsageError(f"{source} is not UTF-8") from None
        else:
            raise UsageError(f"ringlab_schema gave {source!r}; give CQL text, a Path, or a list of them")
