"""The SSTables that one flush, compaction or stream writes, until they become part of their table."""

from collections.abc import Callable, Iterable
from contextlib import suppress

from msgspec.structs import replace

from ringlab.host.disk import synced
from ringlab.host.host import Host
from ringlab.model.schema.tables import Table
from ringlab.storage.files.manifest import SSTableState
from ringlab.storage.files.record_log import OnDamage, discard
from ringlab.storage.merge import token_at
from ringlab.storage.sstable import SSTable
from ringlab.storage.sstable_writer import SSTableWriter

# Is called once for each partition, with its decorated key. Returns where to write it, or None to drop it.
Router = Callable[[bytes], SSTableWriter | None]


def total_size(sstables: Iterable[SSTable]) -> int:
    return sum(each.size for each in sstables)


class OutputLayout:
    """Says where a job's result is cut into SSTables, and which level they get. This one never cuts."""

    def __init__(self, level: int = 0, expected_count: int = 1) -> None:
        self.level = level
        self.expected_count = expected_count

    def begins_another(self, size: int, first_token: int, token: int) -> bool:
        """Whether the partition at `token` ends the SSTable that has `size` bytes from `first_token` on."""
        return False


class NewSSTables:
    """Writes SSTables under temporary names. `seal` gives them their real names."""

    def __init__(self, host: Host, table: Table, next_name: Callable[[], str], on_damage: OnDamage) -> None:
        self._host = host
        self._table = table
        self._next_name = next_name
        self._on_damage = on_damage
        self._begun: list[tuple[str, SSTableWriter, SSTableState]] = []
        self.sealed: list[SSTable] = []
        self.is_added = False  # They have become part of their table.

    def begin(self, state: SSTableState, expected_partitions: int) -> SSTableWriter:
        name = self._next_name()
        writer = SSTableWriter(self._host.disk, f"{name}.tmp", self._table, expected_partitions)
        self._begun.append((name, writer, state))
        return writer

    def router(self, layout: OutputLayout, state: SSTableState, expected_partitions: int) -> Router:
        """Returns a router that begins a new SSTable wherever the layout says."""
        writer: SSTableWriter | None = None
        first_token, is_undivided = 0, type(layout) is OutputLayout

        def route(decorated_key: bytes) -> SSTableWriter:
            nonlocal writer, first_token
            if writer and is_undivided:
                return writer
            token = token_at(decorated_key)
            if writer:
                writer.end_partition()  # Until then, its size may lack the last partition.
            if writer is None or layout.begins_another(writer.size, first_token, token):
                if writer:
                    writer.finish(self._host.clock.now())
                expected = expected_partitions // layout.expected_count
                writer, first_token = self.begin(replace(state, level=layout.level), expected), token
            return writer

        return route

    async def seal(self) -> None:
        """Finishes, syncs, renames and opens each SSTable that is not empty."""
        disk = self._host.disk
        for name, writer, state in self._begun:
            writer.finish(self._host.clock.now())
            if writer.partition_count:
                await synced(disk, f"{name}.tmp")
                disk.rename(f"{name}.tmp", name)
                self.sealed.append(SSTable.open(disk, name, self._on_damage, state))

    def discard_unsealed(self) -> None:
        for name, _, _ in self._begun:
            with suppress(OSError):
                discard(self._host.disk, f"{name}.tmp")
