"""Delta debugging: leave out a half, then a quarter, and so on down to single items, and keep what fails."""

from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def leave_out(
    kept: Callable[[], list[T]], attempt: Callable[[list[T]], object], is_spent: Callable[[], bool]
) -> bool:
    """Leaves out as many items as it can in one pass, and returns whether it left out any.

    `attempt` tries a shorter list. If that still fails, `kept` must from then on return it, or a part of it.
    """
    size = before = len(kept())
    while size:
        end = len(kept())  # Later items go first, as those after the failure cannot matter.
        while end and not is_spent():
            items, start = kept(), max(0, end - size)
            attempt(items[:start] + items[end:])
            end = min(start, len(kept()))
        size = 0 if size == 1 else (min(size, len(kept())) + 1) // 2
    return len(kept()) < before
