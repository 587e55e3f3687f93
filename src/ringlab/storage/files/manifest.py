"""A table's manifest: the one record that says which of its files are in use."""

from msgspec import Struct, msgpack

from ringlab.host.disk import Disk
from ringlab.storage.errors import CorruptionError
from ringlab.storage.files.names import manifest_name
from ringlab.storage.files.record_log import OnDamage, RecordLog

RepairStatus = tuple[bool, bytes]  # Whether an SSTable is repaired, and the session in which it is pending.


class SSTableState(Struct, frozen=True, omit_defaults=True):
    """What can change about an SSTable without rewriting it. The names of these fields are stored."""

    level: int = 0  # Only leveled compaction raises it.
    repaired_at: int = 0  # When the incremental repair that covered it began, or zero if none has.
    pending_repair: bytes = b""  # The id of the incremental repair session that has set it aside.

    @property
    def repair_status(self) -> RepairStatus:
        return bool(self.repaired_at), self.pending_repair


class TableManifest(Struct, frozen=True):
    """A table's state on disk. The names of these fields are stored."""

    sstables: tuple[str, ...] = ()
    replay_from: int = 0  # This table's writes in earlier commit log segments are flushed or truncated.
    truncated_at: int = 0  # The time of the latest TRUNCATE that reached this node, in microseconds.
    states: dict[str, SSTableState] = {}  # By name. An SSTable that is not here has the defaults.


class ManifestFile:
    """Reads a table's manifest, and replaces it atomically."""

    def __init__(self, disk: Disk, table_id: bytes) -> None:
        self._log = RecordLog(disk, manifest_name(table_id))
        self.name = self._log.name

    def load(self, files: list[str], on_damage: OnDamage) -> TableManifest:
        """Reads the manifest. If it is missing or damaged, every `.db` file is used, as all are complete."""
        if self.name in files:
            for record in list(self._log.replay(lambda error: None)):
                return msgpack.decode(record, type=TableManifest)
            on_damage(CorruptionError(self.name, 0, "every SSTable of the table is used; repair this node"))
        return TableManifest(tuple(name for name in files if name.endswith(".db")))

    async def save(self, manifest: TableManifest) -> None:
        # The record is written twice, so that damage to one copy loses nothing.
        await self._log.rewrite([msgpack.encode(manifest)] * 2)

    def delete(self) -> None:
        self._log.delete()
