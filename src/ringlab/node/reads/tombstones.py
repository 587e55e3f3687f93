"""Counts the tombstones that a read meets.

Cassandra counts them on each replica, for one page of one partition or token range. A ringlab replica answers
a few megabytes at a time, so the coordinator adds up the counts of those answers.
"""

from collections.abc import Iterable, Mapping

from msgspec import Struct

from ringlab.model.cells import TOMBSTONE, Partition
from ringlab.model.read_command import Fragment, ReadResult
from ringlab.model.reconcile import up_to


class ScanCounts(Struct, frozen=True, array_like=True, gc=False):
    """How many live rows and tombstones one replica met."""

    replica: str = ""
    live_rows: int = 0
    tombstones: int = 0


class TombstoneCounter:
    """Adds up each replica's counts over the rounds of one read."""

    __slots__ = ("_latest", "_settled", "worst")

    def __init__(self) -> None:
        self._settled: dict[str, ScanCounts] = {}
        self._latest: dict[str, ScanCounts] = {}
        self.worst = _NOTHING  # The count of the replica that met the most tombstones.

    def add(self, replica: str, live_rows: int, tombstones: int, threshold: int) -> bool:
        """Counts an answer, unless it takes its replica past `threshold` tombstones.

        A second answer to the same request replaces the first.
        """
        if earlier := self._settled.get(replica):
            live_rows, tombstones = earlier.live_rows + live_rows, earlier.tombstones + tombstones
        if tombstones > threshold:
            return False
        self._latest[replica] = total = ScanCounts(replica, live_rows, tombstones)
        if tombstones >= self.worst.tombstones:
            self.worst = total
        return True

    def settle(self) -> None:
        """Makes the latest answers final, so that the next add to them. Call it before reading on."""
        self._settled.update(self._latest)

    def trim(self, results: Mapping[str, ReadResult], merged: list[Fragment], backwards: bool) -> None:
        """Reduces each replica's latest count to the tombstones that went into the merged result.

        A replica that read past the end of that result will read the part again, and it must not count twice.
        """
        answered, self._latest = self._latest, {}
        cuts = {fragment.partition.key: fragment.cut for fragment in merged}
        for replica, result in results.items():
            if _ends(result.fragments) == _ends(merged):
                self._latest[replica] = answered[replica]
                continue
            held = (fragment.partition for fragment in result.fragments)
            used = (up_to(each, cuts[each.key], backwards) for each in held if each.key in cuts)
            earlier = self._settled.get(replica, _NOTHING)
            tombstones = earlier.tombstones + sum(map(_tombstones_in, used))
            self._latest[replica] = ScanCounts(replica, earlier.live_rows, tombstones)


_NOTHING = ScanCounts()


class Subpage(Struct, frozen=True, array_like=True, gc=False):
    """The counts for some rows of an aggregate. Cassandra reads those in inner pages, and counts for each."""

    rows: int
    scanned: ScanCounts


def joined(subpages: Iterable[Subpage], size: int) -> list[ScanCounts]:
    """Adds up the counts of consecutive subpages for as long as their rows would fit in one."""
    totals: list[ScanCounts] = []
    rows = size
    for subpage in subpages:
        scanned = subpage.scanned
        if rows + subpage.rows < size:
            earlier = totals.pop()
            replica = scanned.replica if scanned.tombstones else earlier.replica
            scanned = ScanCounts(
                replica, earlier.live_rows + scanned.live_rows, earlier.tombstones + scanned.tombstones
            )
        else:
            rows = 0
        rows += subpage.rows
        totals.append(scanned)
    return totals


def _ends(fragments: list[Fragment]) -> list[tuple[bytes, bytes]]:
    return [(fragment.partition.key, fragment.cut) for fragment in fragments if fragment.cut is not None]


def _tombstones_in(partition: Partition) -> int:
    count = 2 * len(partition.range_tombstones)
    for row in partition.rows:
        kinds = [cell.kind for cell in row.all_cells()]
        count += kinds.count(TOMBSTONE) if kinds else row.liveness is None or row.liveness.kind == TOMBSTONE
    return count
