"""The memory of the pages that a coordinator is putting together, or the groups that a leader is."""

from collections.abc import Iterable

from ringlab.model.cells import Row
from ringlab.model.errors import InvalidRequest, Overloaded

MAX_PAGE_BYTES = 256 << 20  # For one page, and for all of them together.
ROW_WEIGHT = 400
_CELL_WEIGHT = 100
_SMALL_PAGE = 64 << 10  # Is never refused for the sake of others.


class PageMemory:
    used = 0


class MemoryReservation:
    """One page's share."""

    __slots__ = ("_memory", "_size")

    def __init__(self, memory: PageMemory) -> None:
        self._memory = memory
        self._size = 0

    def grow(self, size: int) -> None:
        self._size += size
        self._memory.used += size
        if size > 0 and self._memory.used > MAX_PAGE_BYTES:
            check_page_size(self._size)
            if self._size > _SMALL_PAGE:
                raise Overloaded(f"The pages that are being read take more than {MAX_PAGE_BYTES} bytes")

    def resize(self, size: int) -> None:
        self.grow(size - self._size)

    def release(self) -> None:
        self._memory.used -= self._size
        self._size = 0


def check_page_size(size: int) -> None:
    if size > MAX_PAGE_BYTES:
        raise InvalidRequest(f"The result takes more than {MAX_PAGE_BYTES} bytes; ask for smaller pages")


def weight_of(rows: Iterable[Row]) -> int:
    weight = 0
    for row in rows:
        weight += ROW_WEIGHT + len(row.position)
        for cell in row.cells.values():
            weight += _CELL_WEIGHT + len(cell.value)
        for elements in row.collections.values():
            for path, cell in elements.cells.items():
                weight += _CELL_WEIGHT + len(path) + len(cell.value)
    return weight
