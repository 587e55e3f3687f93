"""The tables that a node stores, and the damage that is found in them."""

from ringlab.host.events import CorruptionFound
from ringlab.host.host import Host
from ringlab.model.reports.storage import StorageTotals
from ringlab.model.schema.tables import Schema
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


class Tables(dict[bytes, TableStore]):
    """Each table's data, by the table's id."""

    def __init__(self, host: Host, settings: Settings, failures: FailurePolicies, place: PlaceInRing) -> None:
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

    def add_and_alter(self, schema: Schema, files: dict[bytes, list[str]]) -> None:
        """A table that is added takes its entry out of `files`."""
        for table_id, table in schema.replicated_tables.items():
            stored = self.get(table_id)
            if stored is None:
                stored = TableStore(
                    self._host, self._settings, table, self.report, self._place, self.totals, self._throttles
                )
                stored.open(files.pop(table_id, []), self._failures.cannot_open)
                self[table_id] = stored
            elif stored.table is not table:
                stored.alter(table)
            stored.durable_writes = schema.keyspaces[table.keyspace].durable_writes
            stored.views = schema.views.get(table_id, ())

    def report(self, error: CorruptionError) -> None:
        self.met_damage = True
        self._host.log.error("%s", error)
        self._host.emit(CorruptionFound(error.file, error.offset))
        if self.are_serving:
            self._failures.met_corruption(error)
