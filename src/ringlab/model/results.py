"""What a statement returns."""

from typing import Literal

from msgspec import Struct

from ringlab.model.types import CqlType

Values = list[bytes | None]


class ColumnSpec(Struct, frozen=True):
    """A column of a result, or a bind marker."""

    keyspace: str
    table: str
    name: str
    type: CqlType


class Result(Struct, kw_only=True):
    """The answer to a statement that succeeded. This base class is for one that returns nothing."""

    warnings: list[str] = []


class Rows(Result):
    """One page of a query's rows. `paging_state` is set if another page may follow."""

    columns: tuple[ColumnSpec, ...]
    rows: list[Values]
    paging_state: bytes | None = None


class KeyspaceSet(Result):
    """The answer to USE."""

    keyspace: str


class SchemaChange(Result):
    """The answer to a statement that changed the schema, and the event that tells other clients of it."""

    change: Literal["CREATED", "UPDATED", "DROPPED"]
    keyspace: str
    table: str | None = None
    type: str | None = None  # A user-defined type. If this and `table` are None, the keyspace changed.

    @property
    def target(self) -> Literal["KEYSPACE", "TABLE", "TYPE"]:
        return "TABLE" if self.table else "TYPE" if self.type else "KEYSPACE"
