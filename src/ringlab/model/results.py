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
    """Success, with nothing to show for it."""

    warnings: list[str] = []


class Rows(Result):
    columns: tuple[ColumnSpec, ...]
    rows: list[Values]
    paging_state: bytes | None = None


class KeyspaceSet(Result):
    keyspace: str


class SchemaChange(Result):
    change: Literal["CREATED", "UPDATED", "DROPPED"]
    keyspace: str
    table: str | None = None
    type: str | None = None  # A user-defined type. With neither, the change is to the keyspace.

    @property
    def target(self) -> Literal["KEYSPACE", "TABLE", "TYPE"]:
        return "TABLE" if self.table else "TYPE" if self.type else "KEYSPACE"
