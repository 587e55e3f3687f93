"""A node's own copy of the schema, kept on disk."""

import asyncio
from collections.abc import Callable

from msgspec import msgpack

from ringlab.host.host import Host
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.definitions import Entry
from ringlab.model.schema.tables import Schema
from ringlab.node.system_tables import LOCAL_KEYSPACES
from ringlab.storage.files.names import SCHEMA_FILE
from ringlab.storage.files.record_log import RecordLog
from ringlab.storage.files.schema_file import logged_changes

_SPARE_ENTRIES = 64  # The file is rewritten once it holds this many more than twice the current entries.


class LocalSchema:
    """Holds the current schema, stores each change to it, and then tells the observers."""

    def __init__(self, host: Host, deterministic_table_ids: bool) -> None:
        self._host = host
        self._log = RecordLog(host.disk, SCHEMA_FILE)
        self._merging = asyncio.Lock()
        self._logged = 0  # The entries in the file, counting those that have been replaced.
        self.catalog = Catalog(self._new_author(), LOCAL_KEYSPACES)
        self.catalog.deterministic_table_ids = deterministic_table_ids
        self.current = self.catalog.schema
        self.observers: list[Callable[[Schema, Schema], None]] = []  # Each gets the old and new schema.
        self.on_write_failure: Callable[[OSError], None] = lambda _: None

    def open(self) -> None:
        """Reads the schema from the disk."""
        changes = logged_changes(self._log, lambda damage: self._host.log.error("%s", damage))
        entries = [entry for change in changes for entry in change]
        self.catalog.merge(entries)
        self._logged = len(entries) // 2
        self.current = self.catalog.schema

    async def merge(self, entries: list[Entry]) -> None:
        """Takes in the entries that are new. Raises OSError.

        They are stored first, so that the commit log never names a table that a restart would forget.
        """
        async with self._merging:
            if news := self.catalog.newer(entries):
                await self._store(news)
                # The drops go first. A table that was dropped then loses its rows here, even if the same
                # news brings its id back with a CREATE from a node that was cut off.
                drops = [entry for entry in news if entry.definition is None]
                for part in filter(None, (drops, [entry for entry in news if entry.definition is not None])):
                    self._adopt(part)

    def _adopt(self, entries: list[Entry]) -> None:
        self.catalog.merge(entries)
        before, self.current = self.current, self.catalog.schema
        self._report(before, self.current)
        for observer in self.observers:
            observer(before, self.current)

    async def _store(self, news: list[Entry]) -> None:
        """Each record is written twice, because a table whose only record was damaged would lose its data."""
        try:
            if self._logged > 2 * self.catalog.entry_count + _SPARE_ENTRIES:
                known = self.catalog.entries()
                await self._log.rewrite([msgpack.encode(known)] * 2)
                self._logged = len(known)
            self._log.append(*[msgpack.encode(news)] * 2)
            self._logged += len(news)
            await self._log.sync()
        except OSError as error:
            # The entries may turn up after a restart, so later changes must not use their keys.
            self.catalog.author = self._new_author()
            self.on_write_failure(error)
            raise

    def _new_author(self) -> str:
        """Returns the name that makes the keys of this node's entries unique.

        It differs at each start, because a node that was wiped has forgotten which keys it used.
        """
        return f"{self._host.name}.{self._host.clock.true_us():x}"

    def _report(self, before: Schema, after: Schema) -> None:
        for old in after.diff_from(before).removed:
            if (new := after.replicated_tables.get(old.id)) is None:
                keyspace = after.keyspaces.get(old.keyspace)
                is_replaced = (
                    keyspace and old.name in keyspace.tables and not self.catalog.deterministic_table_ids
                )
                cause = "has lost its name to another table" if is_replaced else "was dropped"
                self._host.log.info("Deleting %s.%s, which %s", old.keyspace, old.name, cause)
            elif (new.keyspace, new.name) != (old.keyspace, old.name):
                message = "Another node created %s.%s too. This node's table keeps its data as %s.%s"
                self._host.log.warning(message, old.keyspace, old.name, new.keyspace, new.name)
