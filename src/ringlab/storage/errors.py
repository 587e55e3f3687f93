"""The errors of storage. A failing disk raises its own OSError instead."""


class StorageError(Exception):
    """The base of the errors that a replica reports to its coordinator as a failure."""


class CorruptionError(StorageError):
    """Stored bytes fail their checksum."""

    def __init__(self, file: str, offset: int, remedy: str, escapes_policy: bool = False) -> None:
        super().__init__(f"{file} is corrupt at byte {offset}: {remedy}")
        self.file = file
        self.offset = offset
        self.escapes_policy = escapes_policy  # If so, `disk_failure_policy` does not act on it.


class FormatError(StorageError):
    """A later version of ringlab wrote the file. It is undamaged, and is left as it is."""

    def __init__(self, file: str, version: int, supported: int) -> None:
        super().__init__(
            f"{file} has format version {version}, and this ringlab reads up to version {supported}: "
            "use the ringlab that wrote it"
        )


class UnknownTable(StorageError):
    """The table was dropped, or this node has not heard of it yet."""

    def __init__(self, table_id: bytes) -> None:
        super().__init__(f"this node has no table with id {table_id.hex()}")


class UnknownColumn(StorageError):
    """A read or a write has a column that this node's schema lacks."""

    def __init__(self, table: str, column: str) -> None:
        super().__init__(f"this node's schema has no column {column} in {table}: wait for schema agreement")


class TombstoneOverwhelming(StorageError):
    """A read met more tombstones than `tombstone_failure_threshold` allows."""

    def __init__(self, table: str, threshold: int) -> None:
        super().__init__(
            f"Scanned over {threshold + 1} tombstones in {table}; query aborted "
            "(see tombstone_failure_threshold)"
        )


class Inapplicable(StorageError):
    """A mutation could not be decoded or merged, which only a bug can cause."""

    def __init__(self, cause: Exception) -> None:
        super().__init__(f"a write cannot be applied: {cause!r}")


class Backlogged(StorageError):
    """The write was refused, and had no effect."""

    def __init__(self) -> None:
        super().__init__("writes are arriving faster than the disk takes them: slow down and retry")


class PendingRepair(StorageError):
    """An incremental repair needs data that an earlier session still holds."""

    def __init__(self, table: str) -> None:
        super().__init__(
            f"SSTables of {table} are still pending in another incremental repair; `cancel-repair` ends it"
        )


class SnapshotError(StorageError):
    """A snapshot does not fit the table or the node that it is to be restored to."""

    def __init__(self, tag: str, reason: str) -> None:
        super().__init__(f"the snapshot {tag} cannot be restored, because {reason}")
