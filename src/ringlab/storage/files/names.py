"""The name of every file that a node keeps on its disk. Wiping a node deletes exactly these files."""

import re

SCHEMA_FILE = "schema"
RING_FILE = "ring"
AVAILABLE_RANGES_FILE = "available-ranges"
BATCHLOG_FILE = "batchlog"
COUNTER_IDS_FILE = "counter-id"
REPAIR_SESSIONS_FILE = "repair-sessions"
VIEW_BUILDS_FILE = "view-builds"
COMMIT_LOG_PREFIX = "commitlog-"  # A segment's number follows.
HINT_FILE = re.compile(r"hints-(\w+)-([0-9]{12})")  # The groups are the target node and the file's number.
# A table's SSTables and its manifest. The group is the table's id.
TABLE_FILE = re.compile(r"((?:[0-9a-f]{2})+)(?:-\d+\.db|\.manifest)(?:\.tmp)?")
# A snapshot's record and its links to SSTables. The group is its number.
SNAPSHOT_FILE = re.compile(r"snapshot-(\d+)(?:-\d+\.db)?(?:\.tmp)?")

_NAMES = (
    SCHEMA_FILE,
    RING_FILE,
    AVAILABLE_RANGES_FILE,
    BATCHLOG_FILE,
    COUNTER_IDS_FILE,
    REPAIR_SESSIONS_FILE,
    VIEW_BUILDS_FILE,
    rf"{COMMIT_LOG_PREFIX}\d+",
    HINT_FILE.pattern,
)
DATA_FILE = re.compile(rf"(?:{'|'.join(_NAMES)})(?:\.tmp)?|{TABLE_FILE.pattern}|{SNAPSHOT_FILE.pattern}")


def manifest_name(table_id: bytes) -> str:
    return f"{table_id.hex()}.manifest"


def sstable_name(table_id: bytes, generation: int) -> str:
    """The generation rises with each SSTable that the table writes."""
    return f"{table_id.hex()}-{generation}.db"


def snapshot_name(number: int, sstable: int | None = None) -> str:
    """Names a snapshot's record or, given its index, one of its SSTables."""
    return f"snapshot-{number}" if sstable is None else f"snapshot-{number}-{sstable}.db"


def generation_of(sstable: str) -> int:
    return int(sstable.removesuffix(".db").rpartition("-")[2])
