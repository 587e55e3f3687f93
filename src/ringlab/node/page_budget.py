"""Bounds the memory of the pages that a coordinator reads, and of the groups that a leader folds."""

from collections.abc import Iterable
from typing import NamedTuple

from ringlab.model.cells import AFTER, Partition, Row
from ringlab.model.errors import InvalidRequest, Overloaded
from ringlab.model.settings import Settings

MAX_PAGE_BYTES = 256 << 20  # This limits each page, and also all pages together.
BYTES_PER_ROW = 400  # An estimate of the memory that a decoded row takes, apart from its data.
_BYTES_PER_CELL = 100  # The same for each of its cells.
_SMALL_PAGE = 64 << 10  # A page of this size is never refused, however much the others take.


class PageMemory:
    """The bytes that a set of concurrent reads have reserved."""

    used = 0


class MemoryReservation:
    """The bytes that one page holds. Growing it raises an error if the budget is exceeded."""

    __slots__ = ("_memory", "size")

    def __init__(self, memory: PageMemory) -> None:
        self._memory = memory
        self.size = 0

    def grow(self, size: int) -> None:
        self.size += size
        self._memory.used += size
        if size > 0 and self._memory.used > MAX_PAGE_BYTES:
            check_page_size(self.size)
            if self.size > _SMALL_PAGE:
                raise Overloaded(f"The pages that are being read take more than {MAX_PAGE_BYTES} bytes")

    def resize(self, size: int) -> None:
        self.grow(size - self.size)

    def release(self) -> None:
        self._memory.used -= self.size
        self.size = 0


def check_page_size(size: int) -> None:
    if size > MAX_PAGE_BYTES:
        raise InvalidRequest(f"The result takes more than {MAX_PAGE_BYTES} bytes; ask for smaller pages")


def is_far_from_limit(size: float) -> bool:
    """Whether a result of at most this many bytes can be made without being measured."""
    return size < MAX_PAGE_BYTES >> 2


def memory_of(rows: Iterable[Row]) -> int:
    """Estimates the bytes that the rows take as Python objects."""
    size = 0
    for row in rows:
        size += BYTES_PER_ROW + len(row.position)
        for cell in row.cells.values():
            size += _BYTES_PER_CELL + len(cell.value)
        if row.collections:
            for elements in row.collections.values():
                for path, cell in elements.cells.items():
                    size += _BYTES_PER_CELL + len(path) + len(cell.value)
    return size


class _Unfinished(NamedTuple):
    """A partition that goes on beyond the latest answer."""

    so_far: int  # Its count, with that answer.
    cut: bytes  # Where that answer ended.
    positions: set[bytes]  # Those of that answer's rows.
    replicas: int


class CachedRows:
    """Counts the rows that replica filtering protection holds for one page of a filtered read.

    Cassandra holds one partition at a time, with a place for each replica's version of each row.
    """

    def __init__(self, settings: Settings, cql: str) -> None:
        self._settings = settings
        self._cql = cql
        self._unfinished: dict[bytes, _Unfinished] = {}  # By key.
        self.warnings: list[str] = []

    def add(self, versions: Iterable[Partition], replicas: int, cut: bytes | None) -> int:
        """Counts the versions of one partition, up to `cut`, and returns its count after a `check`."""
        first, *others = versions
        goes_on = cut is not None and cut not in (b"", AFTER)
        positions = (
            {row.position for each in (first, *others) for row in each.rows} if others or goes_on else set()
        )
        count = self._unfinished.pop(first.key, (0,))[0] + len(positions or first.rows) * replicas
        if cut and goes_on:
            self._unfinished[first.key] = _Unfinished(count, cut, positions, replicas)
        self.check(count)
        return count

    def check(self, count: int) -> None:
        """Warns of a partition with so many rows, or raises Overloaded past the limit."""
        if count > self._settings.cached_replica_rows_warn_threshold:
            self.warnings = [self._message("cached_replica_rows_warn_threshold")]
        if count > self._settings.cached_replica_rows_fail_threshold:
            raise Overloaded(self._message("cached_replica_rows_fail_threshold"))

    def counted_up_to(self, key: bytes) -> bytes | None:
        """Returns the position that the count has reached, or None if the partition ends there."""
        return self._unfinished[key].cut if key in self._unfinished else None

    def count_through(self, key: bytes, position: bytes) -> int:
        """Returns an unfinished partition's count up to a row of its latest answer, inclusive."""
        latest = self._unfinished[key]
        return latest.so_far - latest.replicas * sum(each > position for each in latest.positions)

    def _message(self, setting: str) -> str:
        return (
            f"Replica filtering protection has cached over {getattr(self._settings, setting)} rows during "
            f"query {self._cql[:512]}. (See '{setting}' in cassandra.yaml.)"
        )
