"""Filters all-live rows by vectors of the filtered columns' values, and so without decoding the rows.

The rows that survive are decoded whole. If the read has filters that no vector has settled, they are then
tested as any row is.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, compress, repeat

from ringlab.model.cells import Row
from ringlab.model.read_command import COMPARISONS, Filter, RowTest
from ringlab.model.schema.tables import Table
from ringlab.storage.finding.column_tests import ColumnTest, can_test
from ringlab.storage.finding.kept_vectors import CountedVector
from ringlab.storage.merge import PartitionVersion, undecorate_key
from ringlab.storage.row_encoding import LiveChunk, Sifted, decoded_key, rows_at

# A number stands for an all-live partition of so many rows, of which none passes. Zero stands for a partition
# that has not been sifted, and must be read.
SiftedVersion = PartitionVersion | Sifted | int

_FEWEST_READ = 32  # If other filters may still refuse them, at least this many survivors are read at a time.
_FEW_LEFT = 0.1  # Reading this share of the rows takes about as long as making another vector.


class Sieve:
    """Finds the all-live rows that pass a read's filters."""

    def __init__(self, tests: list[ColumnTest], others_pass: RowTest | None) -> None:
        self.tests = tests
        self._others_pass = others_pass

    @classmethod
    def of(cls, table: Table, filters: Sequence[Filter], passes: RowTest) -> "Sieve | None":
        """Returns None if no filter can be sieved. `passes` is the test of them all."""
        able = [each for each in filters if can_test(table, each)]
        by_column: dict[str, list[Filter]] = defaultdict(list)
        for each in sorted(able, key=lambda each: each.operator in COMPARISONS):  # Equality passes fewest.
            by_column[each.column].append(each)
        tests = [ColumnTest(table, conditions) for conditions in by_column.values()]
        return cls(tests, None if len(tests) == 1 and len(able) == len(filters) else passes) if able else None

    def survivors(
        self, vector_for: Callable[[ColumnTest], CountedVector], tests: Sequence[ColumnTest] = ()
    ) -> tuple[list[int], list[int]]:
        """Returns the row counts of some chunks, and the numbers of their rows that may pass.

        It applies the `tests`, or by default all, in turn, until few rows are left.
        """
        first, *others = tests or self.tests
        counts, vector = vector_for(first)
        survivors = first.survivors(vector)
        for test in others:
            if len(survivors) > _FEW_LEFT * sum(counts):
                survivors = sorted({*survivors}.intersection(test.survivors(vector_for(test)[1])))
        return counts, survivors

    def sift(self, decorated_keys: list[bytes], chunks: list[bytes]) -> list[SiftedVersion]:
        """Sifts whole partitions. Each is a chunk with a live header, or else no bytes."""
        counts, survivors = self.survivors(lambda test: test.vector_of(chunks))
        starts = list(accumulate(counts, initial=0))
        read = partial(rows_among, lambda number, *which: rows_at(chunks[number], *which), starts)
        return sifted_versions(decorated_keys, counts, starts, survivors, read)

    def sift_chunk(self, chunk: LiveChunk) -> Sifted:
        (count,), survivors = self.survivors(lambda test: test.vector_of([chunk]))
        return Sifted(decoded_key(chunk), 0, count, survivors, partial(rows_at, chunk, count=count))

    def matches(self, chunk: Sifted, wanted: int) -> tuple[list[int], list[Row]]:
        """Returns the numbers of the rows that pass the filters, and those rows. It may stop at `wanted`."""
        survivors = chunk.survivors
        first, beyond = bisect_left(survivors, chunk.first), bisect_left(survivors, chunk.beyond)
        if self._others_pass is None:
            numbers = survivors[first : min(beyond, first + wanted)]
            return numbers, chunk.read(numbers) if numbers else []
        numbers = []
        rows: list[Row] = []
        while first < beyond and len(rows) < wanted:
            some = survivors[first : min(beyond, first + max(wanted, _FEWEST_READ))]
            verdicts = list(map(self._others_pass, repeat(chunk.key), found := chunk.read(some)))
            numbers += compress(some, verdicts)
            rows += compress(found, verdicts)
            first += len(some)
        return numbers, rows


def sifted_versions(
    decorated_keys: list[bytes],
    counts: list[int],
    starts: list[int],
    survivors: list[int],
    read: Callable[[Sequence[int]], list[Row]],
) -> list[SiftedVersion]:
    """Takes each partition's count of all-live rows, and the number of its first among the sifted rows."""
    versions: list[SiftedVersion] = [*counts]
    beyond = starts[0] if counts else 0
    for survivor in survivors:
        if survivor >= beyond and (number := bisect_right(starts, survivor) - 1) >= 0:
            beyond = starts[number] + counts[number]
            if survivor < beyond:
                key = undecorate_key(decorated_keys[number])
                versions[number] = Sifted(key, starts[number], beyond, survivors, read)
    return versions


def rows_among(
    rows_of: Callable[[int, list[int], int], list[Row]], starts: list[int], numbers: Sequence[int]
) -> list[Row]:
    """Returns some rows of several chunks. `starts` says how many rows come before each, and in all.

    `rows_of` does the work of `rows_at`, given the number of a chunk.
    """
    rows: list[Row] = []
    while (first := len(rows)) < len(numbers):
        number = bisect_right(starts, numbers[first]) - 1
        start, end = starts[number], starts[number + 1]
        indexes = [each - start for each in numbers[first : bisect_left(numbers, end, first)]]
        rows += rows_of(number, indexes, end - start)
    return rows
