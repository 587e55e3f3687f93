"""A new keyspace with an application's schema in it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from cassandra.encoder import Encoder

from ringlab.cluster.driver_access import DriverAccess
from ringlab.cluster.real.driver_client import DRIVER_ERRORS
from ringlab.cql.parse.script import statements
from ringlab.pytest_plugin.housekeeping import housekeeping
from ringlab.util.user_errors import ConnectionLost, UsageError

Sources = str | Path | Sequence[str | Path]  # A string is CQL, and a Path names a file of it.

_REPLICAS = 3


def create_keyspace(cluster: DriverAccess, name: str, schema: Sources) -> None:
    sizes = Counter(member.datacenter for member in cluster.spec.members)
    factors = {datacenter: min(size, _REPLICAS) for datacenter, size in sizes.items()}
    replication = {"class": "NetworkTopologyStrategy"} | factors
    with housekeeping(cluster) as execute:
        execute(f"CREATE KEYSPACE {name} WITH replication = {Encoder().cql_encode_all_types(replication)}")
        execute(f"USE {name}")
        for origin, script in _scripts(schema):
            for start, statement in statements(script):
                try:
                    execute(statement)
                except (ConnectionLost, *DRIVER_ERRORS) as error:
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
