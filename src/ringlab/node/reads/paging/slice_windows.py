"""Reads on through a long IN on clustering columns, without sending all its slices with each request.

A request gets only the next few slices. If the replicas reach the end of those, the result is marked as cut
there, and the reader asks again for the rows that it still lacks.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Awaitable, Callable
from operator import attrgetter

from msgspec.structs import replace

from ringlab.model.cells import AFTER, Partition, Slice
from ringlab.model.read_command import Fragment, ReadCommand, ReadResult

FEWEST_SLICES = 256  # A command with no more slices than this is sent as it is.
_SLICES_PER_ROW = 2  # Some slices may hold no row, so there are more than the rows that are wanted.


def can_narrow(command: ReadCommand) -> bool:
    """A filtered read is left whole, because replica filtering protection counts its rows by partition."""
    if len(command.slices) <= FEWEST_SLICES or command.filters or not isinstance(command.span, bytes):
        return False
    return command.after is not None and command.after.position is not None


class WindowEnd(ReadResult, frozen=True):
    """A result that was cut by its window, and not by its limit."""


class SliceWindows:
    """The windows of one page. They double whenever one has too few rows, so that rounds are few."""

    _fewest = 0

    async def read(
        self, read: Callable[[ReadCommand], Awaitable[ReadResult]], command: ReadCommand
    ) -> ReadResult:
        """Reads with the slices that follow the command's cursor. `can_narrow` must allow it."""
        assert command.after and command.after.position is not None
        size = max(FEWEST_SLICES, self._fewest, _SLICES_PER_ROW * command.limit)
        window = _before if command.reversed else _after
        slices, cut = window(command.slices, command.after.position, size)
        result = await read(replace(command, slices=slices))
        (fragment,) = result.fragments or [Fragment(Partition(command.after.key))]
        if cut is None or not fragment.is_whole(command.reversed):
            return result
        self._fewest = 2 * size
        return WindowEnd([Fragment(fragment.partition, cut)], more=True)


def _after(slices: tuple[Slice, ...], position: bytes, size: int) -> tuple[tuple[Slice, ...], bytes | None]:
    """Returns the window, and the position from which a read would go on to the slices beyond, if any."""
    first = min(bisect_right(slices, position, key=attrgetter("end")), len(slices) - 1)
    for beyond in range(first + size, len(slices)):
        cut = slices[beyond - 1].end
        if cut + AFTER <= slices[beyond].start:  # A read resumes at `cut + AFTER`, which must skip nothing.
            return slices[first:beyond], cut
    return slices[first:], None


def _before(slices: tuple[Slice, ...], position: bytes, size: int) -> tuple[tuple[Slice, ...], bytes | None]:
    """Does what `_after` does, for a reversed read."""
    beyond = max(bisect_left(slices, position, key=attrgetter("start")), 1)
    first = max(beyond - size, 0)
    return slices[first:beyond], slices[first].start if first else None
