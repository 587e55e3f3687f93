"""The tables that a node stores, and the damage that is found in them."""

from collections.abc import Callable

from ringlab.host.events import CorruptionFound
from ringlab.host.host import Host
from ringlab.model.reports.storage import StorageTotals
from ringlab.model.schema.tables import Schema, SchemaDiff, Table
from ringlab.model.settings import Settings
from ringlab.storage.compaction.local_ranges import PlaceInRing
from ringlab.storage.errors import (
    CorruptionError,
    UnknownTable,
)
from ringlab.storage.failure_policies import FailurePolicies
from ringlab.storage.table import TableStore, Throttles

# The keyspace of the node's own tables. CQL cannot name it, and writes to it emit no events.
HIDDEN_KEYSPACE = "system.hidden"

# Given a user's table, this returns a table of that keyspace which is created and dropped along with it.
Companion = Callable[[Table], Table]


class Tables(dict[bytes, TableStore]):
    """Each table's data, by the table's id."""

    def __init__(
        self,
        host: Host,
        settings: Settings,
        failures: FailurePolicies,
        place: PlaceInRing,
        companion: Companion | None,
    ) -> None:
        self._companion = companion
        self._place = place
        self._host = host
        self._settings = settings
        self._failures = failures
        self.totals = StorageTotals()
        self._throttles = Throttles(host, settings)
        self.met_damage = False
        self.are_serving = False  # Damage that is found at the start has rules of its own.

    def get_known(self, table_id: bytes) -> TableStore:
        if table_id not in self:
            raise UnknownTable(table_id)
        return self[table_id]

    def add_and_alter(
        self, schema: Schema, diff: SchemaDiff, files: dict[bytes, list[str]]
    ) -> list[TableStore]:
        """Returns the tables that the change concerns. One that is added takes its entry out of `files`."""
        new = [table for table in diff.added if table.id not in self]
        for table in diff.added:
            if stored := self.get(table.id):
                stored.alter(table)
        for table in [*new, *self.companions(new, schema)]:
            stored = TableStore(
                self._host, self._settings, table, self.report, self._place, self.totals, self._throttles
            )
            stored.open(files.pop(table.id, []), self._failures.cannot_open)
            self[table.id] = stored
        ids = [table.id for table in diff.added]
        ids += (table.view.base_id for table in [*diff.removed, *diff.added] if table.view)
        for was, now, *_ in diff.keyspaces:
            if was and now and (was.strategy, was.durable_writes) != (now.strategy, now.durable_writes):
                ids += (table.id for table in now.tables.values())
        concerned = [self[id] for id in dict.fromkeys(ids) if id in schema.replicated_tables]
        for stored in concerned:
            stored.durable_writes = schema.keyspaces[stored.table.keyspace].durable_writes
            stored.views = schema.views_of(stored.table)
        return concerned

    def companions(self, tables: list[Table], schema: Schema) -> list[Table]:
        return [self._companion(t) for t in tables if t.id in schema.user_tables] if self._companion else []

    def report(self, error: CorruptionError) -> None:
        self.met_damage = True
        self._host.log.error("%s", error)
        self._host.emit(CorruptionFound(error.file, error.offset))
        if self.are_serving:
            self._failures.met_corruption(error)
