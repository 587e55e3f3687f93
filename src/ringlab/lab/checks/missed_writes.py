"""Finds the writes that each read should have shown, and did not.

Only what is certain counts. A write whose fate is unknown may take effect at any later time, so nothing is
ever expected of it, and nothing is held against a read that shows it.
"""

import math
from bisect import bisect_left, bisect_right
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import accumulate, islice
from operator import attrgetter
from typing import Any, NamedTuple

from sortedcontainers import SortedList, SortedSet

from ringlab.lab.history import FINAL, History, Op, grouped

REMOVALS = ("delete", "remove")

_start = attrgetter("start")
_end = attrgetter("end")


class ReadCheck(NamedTuple):
    """One read, and the writes that it missed.

    A write is missed if it was acknowledged before the read began, and nothing that the read shows replaced
    it. Listing them all would take quadratic time when a replica is cut off for long. So for a register,
    `missed` holds only the first and the last. For a set, it holds the missed removals and the least missing
    element, or every missing element if this is the final read.
    """

    read: Op
    missed: list[Op]
    own: Op | None  # A missed write that the reading client made itself.
    seen: Op | None  # For a register, the write that the read shows.


def check_reads(history: History) -> Iterator[ReadCheck]:
    """Checks each successful read. The reads of one key come in order of their start."""
    for ops in history.by_key.values():
        yield from check_reads_of_key(history, ops)


def check_reads_of_key(history: History, ops: list[Op]) -> Iterator[ReadCheck]:
    key = RegisterReads(ops) if history.model == "register" else SetReads(ops, history.window)
    return map(key.check, successful_reads(ops))


def successful_reads(ops: list[Op]) -> list[Op]:
    return [op for op in ops if op.f == "read" and op.status == "ok"]


def _certain_end(op: Op) -> float:
    """Returns when the operation was certainly over: never, unless it was acknowledged."""
    return op.end if op.status == "ok" else math.inf


def _last_over(one: Op, other: Op) -> Op:
    return max(other, one, key=_certain_end)


def _first_ended(one: Op, other: Op) -> Op:
    return other if other.end < one.end else one


def _last_started(one: Op, other: Op) -> Op:
    return other if other.start > one.start else one


class _Acknowledged:
    """Acknowledged writes, indexed to find those within an interval in logarithmic time."""

    def __init__(self, writes: list[Op]) -> None:
        self._by_start = writes
        self._by_end = sorted(writes, key=_end)
        self._first_over = list(accumulate(reversed(writes), _first_ended))[::-1]
        self._last_begun = list(accumulate(self._by_end, _last_started))

    def between(self, after: float, before: float) -> list[Op]:
        """Among the writes wholly between the two times, returns the first to end and the last to begin."""
        begun = bisect_right(self._by_start, after, key=_start)
        if begun == len(self._by_start) or self._first_over[begun].end >= before:
            return []
        first = self._first_over[begun]
        last = self._last_begun[bisect_left(self._by_end, before, key=_end) - 1]
        return [first] if first is last else [first, last]


class RegisterReads:
    """Checks the reads of one register against its writes."""

    def __init__(self, ops: list[Op]) -> None:
        self.writes = {op.value: op for op in ops if op.f == "write"}
        self._changes = [op for op in ops if op.f in ("write", "delete") and op.status == "ok"]
        self._deletes = [op for op in ops if op.f == "delete" and op.status != "failed"]
        self._last_deletes = list(accumulate(self._deletes, _last_over))

    @cached_property
    def _acknowledged(self) -> _Acknowledged:
        return _Acknowledged(self._changes)

    @cached_property
    def _own(self) -> dict[str, _Acknowledged]:
        return {client: _Acknowledged(own) for client, own in grouped(self._changes, "client").items()}

    def source(self, read: Op) -> tuple[Op | None, float]:
        """The latest write that the read may be showing, and when that was over."""
        if read.value is not None:
            write = None if isinstance(read.value, list) else self.writes.get(read.value)
            return write, _certain_end(write) if write else math.inf
        if begun := bisect_right(self._deletes, read.end, key=_start):
            return self._last_deletes[begun - 1], _certain_end(self._last_deletes[begun - 1])
        return None, -math.inf

    def check(self, read: Op) -> ReadCheck:
        seen, over = self.source(read)
        missed = self._acknowledged.between(over, read.start)
        own = self._own[read.client].between(over, read.start) if missed and read.client in self._own else []
        return ReadCheck(read, missed, own[-1] if own else None, seen)


class SetReads:
    """Checks the reads of one set against its additions and removals. Give it reads in order of start."""

    def __init__(self, ops: list[Op], window: int | None) -> None:
        self._window = window
        self.adds = {op.value: op for op in ops if op.f == "add"}
        self._removes = {op.value: op for op in ops if op.f == "remove" and op.status != "failed"}
        self._coming = deque(sorted(self.adds.values(), key=_certain_end))
        self._due: SortedList[Any] = SortedList()
        self._own: dict[str, SortedList[Any]] = defaultdict(SortedList)

    def check(self, read: Op) -> ReadCheck:
        while self._coming and self._coming[0].precedes(read):
            add = self._coming.popleft()
            self._due.add(add.value)
            self._own[add.client].add(add.value)
        removals = [
            remove
            for element in filter(self._removes.__contains__, read.value)
            if (remove := self._removes[element]).precedes(read)
            if element in self.adds and self.adds[element].precedes(remove)
        ]
        missed = self.lacking(read, self._due, None if read.client == FINAL else 1) + removals
        own = self.lacking(read, self._own[read.client], 1) if missed else []
        own += [remove for remove in removals if remove.client == read.client]
        return ReadCheck(read, missed, next(iter(own), None), None)

    def lacking(self, read: Op, added: SortedList[Any] | SortedSet[Any], most: int | None) -> list[Op]:
        """Returns the additions of the least elements in `added` that the read should show and does not.

        Elements whose removal had begun before the read are dropped from `added`, to speed later calls.
        """
        is_full = read.client != FINAL and len(read.value) == self._window
        present, gone = set(read.value), []

        def owed(elements: Iterable[Any]) -> Iterator[Op]:
            for element in elements:
                if element not in present:
                    add, remove = self.adds[element], self._removes.get(element)
                    if remove is None or remove.start > read.end or remove.precedes(add):
                        yield add
                    elif remove.start <= read.start:
                        gone.append(element)

        found = list(islice(owed(added.irange(min(present) if is_full else None)), most))
        for element in gone:
            added.remove(element)
        return found
