"""What each read must have seen, and did not.

Only what is certain counts. A write whose fate is unknown may take effect at any later time, so nothing is
ever expected of it, and nothing is held against a read that shows it.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

from ringlab.lab.history import FINAL, History, Op


class Sighting(NamedTuple):
    read: Op
    missed: list[Op]  # Acknowledged before the read began, and not superseded by anything that it shows.
    seen: Op | None  # For a register, the write that it shows.


def sightings(history: History) -> Iterator[Sighting]:
    """One for each successful read. Those of a key come in order of their start."""
    for ops in history.by_key.values():
        key = Register(ops) if history.model == "register" else Elements(ops, history.window)
        yield from (key.sight(op) for op in ops if op.f == "read" and op.status == "ok")


def _over_by(op: Op) -> float:
    return op.end if op.status == "ok" else math.inf


def _last_over(one: Op, other: Op) -> Op:
    return max(other, one, key=_over_by)


class Register:
    def __init__(self, ops: list[Op]) -> None:
        self.writes = {op.value: op for op in ops if op.f == "write"}
        acknowledged = (op for op in ops if op.f in ("write", "delete") and op.status == "ok")
        self._acknowledged = sorted(acknowledged, key=lambda op: op.end)
        self._deletes = [op for op in ops if op.f == "delete" and op.status != "failed"]
        self._last_deletes = list(accumulate(self._deletes, _last_over))

    def source(self, read: Op) -> tuple[Op | None, float]:
        """The latest write that the read may be showing, and when that was over."""
        if read.value is None:
            begun = bisect_left(self._deletes, read.end + 1e-9, key=lambda op: op.start)
            return (
                (self._last_deletes[begun - 1], _over_by(self._last_deletes[begun - 1]))
                if begun
                else (None, -math.inf)
            )
        write = None if isinstance(read.value, list) else self.writes.get(read.value)
        return write, _over_by(write) if write else math.inf

    def sight(self, read: Op) -> Sighting:
        seen, over = self.source(read)
        first, last = (
            bisect_left(self._acknowledged, at, key=lambda op: op.end) for at in (over, read.start)
        )
        return Sighting(read, [op for op in self._acknowledged[first:last] if op.start > over], seen)


class Elements:
    def __init__(self, ops: list[Op], window: int | None) -> None:
        self._window = window
        self.adds = {op.value: op for op in ops if op.f == "add"}
        self._removes = {op.value: op for op in ops if op.f == "remove" and op.status != "failed"}

    def sight(self, read: Op) -> Sighting:
        present = set(read.value)
        missed = [
            add
            for add in self.adds.values()
            if add.value not in present and add.precedes(read) and self.owed(add, read)
        ]
        for element, remove in self._removes.items():
            add = self.adds.get(element)
            if element in present and add and add.precedes(remove) and remove.precedes(read):
                missed.append(remove)
        return Sighting(read, missed, None)

    def owed(self, add: Op, read: Op) -> bool:
        """Whether nothing could excuse the read for lacking an element that is known to have been added."""
        if read.client != FINAL and len(read.value) == self._window and add.value < min(read.value):
            return False
        remove = self._removes.get(add.value)
        return remove is None or remove.start > read.end or remove.precedes(add)
