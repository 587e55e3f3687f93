"""Opens a table as a column family, creating its keyspace and itself if asked to."""

from typing import Any, TypeVar

from ringlab.cluster.asking import require_awake, schema_known_to
from ringlab.cluster.backend import Backend
from ringlab.cluster.targets import text_of
from ringlab.columns.families import ColumnFamily, Family, RunCql, SuperColumnFamily
from ringlab.cql.parse.parser import parse_name
from ringlab.model.errors import InvalidRequest
from ringlab.util.user_errors import UsageError

F = TypeVar("F", bound=Family[Any])

_KINDS: dict[type[Family[Any]], str] = {
    ColumnFamily: "a column family",
    SuperColumnFamily: "a super column family",
}


def open_family(
    backend: Backend, run: RunCql, kinds: list[type[F]], name: str, create: bool, consistency: str
) -> F:
    keyspace, table = parse_name(text_of(name))
    if keyspace is None:
        raise UsageError(f"name the family as KEYSPACE.TABLE, not as {name}")
    parts = ['"' + part.replace('"', '""') + '"' for part in (keyspace, table)]
    quoted = ".".join(parts)
    if create:
        replication = {"class": "SimpleStrategy", "replication_factor": min(3, len(backend.nodes))}
        run(
            f"CREATE KEYSPACE IF NOT EXISTS {parts[0]} WITH replication = {replication}",
            [],
            "ONE",
        )
        run(f"CREATE TABLE IF NOT EXISTS {quoted} {kinds[0].definition()}", [], "ONE")
    require_awake(backend, backend.awake() or backend.nodes)
    try:
        existing = schema_known_to(backend).table(keyspace, table)
    except InvalidRequest as error:
        raise UsageError(error.message) from None
    for kind in kinds:
        if kind.fits(existing):
            return kind(run, existing, consistency)
    actual = next((words for kind, words in _KINDS.items() if kind.fits(existing)), "an ordinary table")
    raise UsageError(f"{name} is {actual}, not {_KINDS[kinds[0]]}")
