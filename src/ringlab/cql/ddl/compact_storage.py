"""WITH COMPACT STORAGE, which lays a table out as a column family, and DROP COMPACT STORAGE.

A compact table always has clustering columns and one regular column, the *compact value*. Its rows have no
liveness, so a row exists only while it has that value. There are two layouts:

- A *dense* table declares clustering columns. If it declares no value, it gets a hidden one of type `empty`.
- A *static* table declares none. Its columns are static, beside a hidden clustering column and value.

DROP COMPACT STORAGE changes no data. It only shows the hidden columns, and lets INSERT write liveness.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from itertools import chain, count

from ringlab.cql.ddl.plan import PlannedChange, TablePlan, refuse_view
from ringlab.model.errors import InvalidRequest
from ringlab.model.results import SchemaChange
from ringlab.model.schema.build import COMPACT_STORAGE
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.tables import ColumnMetadata, Keyspace, Table
from ringlab.model.settings import Settings
from ringlab.model.types import BLOB, COUNTER, TEXT, CqlType
from ringlab.model.types.strings import EMPTY_TYPE


def check_compact(others: Mapping[str, CqlType], is_dense: bool, has_static: bool) -> None:
    """Refuses a table that no column family could hold. `others` are the columns outside the primary key."""
    if any(type.multi_cell for type in others.values()):
        raise InvalidRequest("Non-frozen collections and UDTs are not supported with COMPACT STORAGE")
    if has_static:
        raise InvalidRequest("Static columns are not supported in COMPACT STORAGE tables")
    if not (is_dense or others):
        raise InvalidRequest("No definition found that is not part of the PRIMARY KEY")
    if is_dense and len(others) > 1:
        raise InvalidRequest(
            "COMPACT STORAGE with composite PRIMARY KEY allows no more than one column not part of the "
            f"PRIMARY KEY (got: {', '.join(sorted(others))})"
        )


def compact_columns(declared: list[ColumnMetadata]) -> list[ColumnMetadata]:
    """Returns the columns that a compact table really has."""
    kinds = {column.kind for column in declared}

    def unused(names: Iterable[str]) -> str:
        return next(name for name in names if all(name != column.name for column in declared))

    value = unused(chain(["value"], map("value{}".format, count(1))))
    if "clustering" in kinds:
        return declared if "regular" in kinds else [*declared, ColumnMetadata(value, EMPTY_TYPE, "regular")]
    return [
        *(replace(each, kind="static") if each.kind == "regular" else each for each in declared),
        ColumnMetadata(unused(map("column{}".format, count(1))), TEXT, "clustering", 0),
        ColumnMetadata(value, COUNTER if any(each.type is COUNTER for each in declared) else BLOB, "regular"),
    ]


class DropCompactStorage(TablePlan):
    """The plan of ALTER TABLE ... DROP COMPACT STORAGE."""

    def check_against(self, settings: Settings) -> None:
        if not settings.drop_compact_storage_enabled:
            raise InvalidRequest("DROP COMPACT STORAGE is disabled. Enable in cassandra.yaml to use.")

    def _change(self, catalog: Catalog, keyspace: Keyspace, table: Table, timestamp: int) -> PlannedChange:
        refuse_view(table)
        if not table.compact:
            raise InvalidRequest("Cannot DROP COMPACT STORAGE on table without COMPACT STORAGE")
        entries = catalog.entries_to_alter(table.catalog_id, {COMPACT_STORAGE: None}, timestamp)
        return entries, SchemaChange("UPDATED", self.keyspace, self.name)
