"""A new keyspace with an application's schema in it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from cassandra import ConsistencyLevel, DriverException
from cassandra.cluster import NoHostAvailable
from cassandra.protocol import ErrorMessage
from cassandra.query import SimpleStatement

from ringlab.cql.parse.lexer import spans
from ringlab.pytest_plugin.shared import SharedCluster
from ringlab.util.user_errors import UsageError

Sources = str | Path | Sequence[str | Path]  # A string is CQL, and a Path names a file of it.

_REPLICAS = 3
_numbers = count(1)


def new_keyspace(cluster: SharedCluster, schema: Sources) -> str:
    name = f"test_{next(_numbers)}"
    sizes = Counter(member.datacenter for member in cluster.description.members)
    factors = {datacenter: min(size, _REPLICAS) for datacenter, size in sizes.items()}
    replication = {"class": "NetworkTopologyStrategy"} | factors
    with cluster.housekeeping() as session:
        session.execute(f"CREATE KEYSPACE {name} WITH replication = %s", [replication])
        session.set_keyspace(name)
        for origin, script in _scripts(schema):
            for start, statement in statements(script):
                try:
                    session.execute(SimpleStatement(statement, consistency_level=ConsistencyLevel.ALL))
                except (DriverException, ErrorMessage, NoHostAvailable) as error:
                    line = script.count("\n", 0, start) + 1
                    raise UsageError(f"{origin}, line {line}: {error}") from None
    return name


def statements(script: str) -> Iterator[tuple[int, str]]:
    """Yields each statement with its offset. A semicolon in a string, a comment or a batch ends nothing."""
    script += "\n"  # The newline ends a comment on the last line.
    start, words = 0, list[str]()
    for begin, end in spans(script, 0):
        token = script[begin:end].upper()
        if token.isspace() or (token.startswith(("--", "//", "/*")) and len(token) > 2):
            continue
        if token != ";" or (words[:1] == ["BEGIN"] and words[-2:] != ["APPLY", "BATCH"]):
            start = start if words else begin
            words.append(token)
        elif words:
            yield start, script[start:begin]
            words = []
    if words:
        yield start, script[start:]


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
