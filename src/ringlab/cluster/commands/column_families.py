"""Opening a cluster's column families."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, TypeVar

from ringlab.cluster.backend import Backend, text_of
from ringlab.columns.families import ColumnFamily, Family, SuperColumnFamily
from ringlab.config.levels import Level
from ringlab.cql.parse.parser import parse_name
from ringlab.model.errors import InvalidRequest
from ringlab.util.user_errors import UsageError

F = TypeVar("F", bound=Family[Any])

_KINDS: dict[type[Family[Any]], str] = {
    ColumnFamily: "a column family",
    SuperColumnFamily: "a super column family",
}


class FamilyCommands(Backend):
    """`name` is KEYSPACE.TABLE. With `create`, what is missing is made; a keyspace has up to 3 replicas."""

    @abstractmethod
    def _run(self, cql: str, values: Sequence[object], consistency: str) -> Sequence[Any]:
        """A statement's rows. Raises the errors of `ringlab.errors`."""

    def column_family(self, name: str, *, create: bool = True, consistency: Level = "QUORUM") -> ColumnFamily:
        return self._open([ColumnFamily], name, create, consistency)

    def super_column_family(
        self, name: str, *, create: bool = True, consistency: Level = "QUORUM"
    ) -> SuperColumnFamily:
        return self._open([SuperColumnFamily], name, create, consistency)

    def family(self, name: str, *, consistency: Level = "QUORUM") -> ColumnFamily | SuperColumnFamily:
        """One that exists, of either kind."""
        kinds: list[Any] = list(_KINDS)
        found: ColumnFamily | SuperColumnFamily = self._open(kinds, name, False, consistency)
        return found

    def _open(self, kinds: list[type[F]], name: str, create: bool, consistency: str) -> F:
        keyspace, table = parse_name(text_of(name))
        if keyspace is None:
            raise UsageError(f"name the family as KEYSPACE.TABLE, not as {name}")
        parts = ['"' + part.replace('"', '""') + '"' for part in (keyspace, table)]
        quoted = ".".join(parts)
        if create:
            replication = {"class": "SimpleStrategy", "replication_factor": min(3, len(self.nodes))}
            self._run(
                f"CREATE KEYSPACE IF NOT EXISTS {parts[0]} WITH replication = {replication}",
                [],
                "ONE",
            )
            self._run(f"CREATE TABLE IF NOT EXISTS {quoted} {kinds[0].definition()}", [], "ONE")
        self._require_awake(self._awake() or self.nodes)
        try:
            existing = self.schema().table(keyspace, table)
        except InvalidRequest as error:
            raise UsageError(error.message) from None
        for kind in kinds:
            if kind.fits(existing):
                return kind(self._run, quoted, consistency)
        actual = next((words for kind, words in _KINDS.items() if kind.fits(existing)), "an ordinary table")
        raise UsageError(f"{name} is {actual}, not {_KINDS[kinds[0]]}")
