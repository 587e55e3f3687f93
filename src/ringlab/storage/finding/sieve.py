"""Filters all-live rows by the filtered columns' values alone, and so without decoding the rows.

The rows that survive are decoded whole. If those values have not settled all the read's filters, the rows are
then tested as any row is.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import accumulate, compress, repeat

from ringlab.model.cells import Row
from ringlab.model.read_command import COMPARISONS, Filter, RowTest
from ringlab.model.schema.tables import ColumnMetadata, Table
from ringlab.storage.files.column_blocks import ColumnBlock, decode_values
from ringlab.storage.finding.column_tests import ColumnTest, can_test
from ringlab.storage.finding.kept_values import CountedValues
from ringlab.storage.merge import PartitionVersion, undecorate_key
from ringlab.storage.row_encoding import LiveChunk, Sifted, SiftedRun, decoded_key

# A number stands for an all-live partition of so many rows, of which none passes. Zero stands for a partition
# that has not been sifted, and must be read.
SiftedVersion = PartitionVersion | Sifted | int
MergedBatch = tuple[list[bytes], Sequence[SiftedVersion | list[SiftedVersion]]]
ChunkAt = Callable[[int], LiveChunk]
# Returns a memtable's kept values of a column. If it has none, it calls the function, and keeps those.
KeptOrDecoded = Callable[[ColumnMetadata, Callable[[], CountedValues]], CountedValues]

_FEWEST_READ = 32  # If other filters may still refuse them, at least this many survivors are read at a time.
_FEW_LEFT = 0.1  # Reading this share of the rows takes about as long as decoding another column.


class Sieve:
    """Finds the all-live rows that pass a read's filters."""

    def __init__(self, tests: list[ColumnTest], others_pass: RowTest | None) -> None:
        self._tests = tests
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

    def of_chunks(
        self, chunks: Callable[[], Sequence[LiveChunk]], chunk_at: ChunkAt, kept: KeptOrDecoded
    ) -> SiftedRun:
        """Sifts the chunks of a memtable."""
        return _run(
            self._tests, lambda test: kept(test.column, lambda: test.values_of(chunks())), chunk_at, {}
        )

    def of_block(self, block: ColumnBlock, chunk_at: ChunkAt) -> SiftedRun | None:
        """Sifts the chunks of a column block. Returns None if it has none of the filtered columns."""
        if not (tests := [test for test in self._tests if test.name in block.by_column]):
            return None
        return _run(
            tests,
            lambda test: (block.counts, decode_values(block.by_column[test.name])),
            chunk_at,
            block.row_sizes,
        )

    def versions(
        self, decorated_keys: list[bytes], counts: list[int], starts: list[int], run: SiftedRun
    ) -> list[SiftedVersion]:
        """Takes some partitions of the run, with each one's count of all-live rows and its first row."""
        versions: list[SiftedVersion] = [*counts]
        beyond = starts[0] if counts else 0
        for survivor in run.survivors:
            if survivor >= beyond and (number := bisect_right(starts, survivor) - 1) >= 0:
                beyond = starts[number] + counts[number]
                if survivor < beyond:
                    versions[number] = Sifted(
                        undecorate_key(decorated_keys[number]), starts[number], beyond, run
                    )
        return versions

    def sift(self, decorated_keys: list[bytes], chunks: list[bytes]) -> list[SiftedVersion]:
        """Sifts whole partitions by decoding columns. Each is a chunk with a live header, or no bytes."""
        run = _run(self._tests, lambda test: test.values_of(chunks), chunks.__getitem__, {})
        return self.versions(decorated_keys, run.counts, run.starts, run)

    def sift_chunk(self, chunk: LiveChunk) -> Sifted:
        run = _run(self._tests, lambda test: test.values_of([chunk]), lambda _: chunk, {})
        return Sifted(decoded_key(chunk), 0, run.counts[0], run)

    def matches(self, chunk: Sifted, wanted: int) -> tuple[list[int], list[Row]]:
        """Returns the numbers of the rows that pass the filters, and those rows. It may stop at `wanted`."""
        survivors = chunk.run.survivors
        first, beyond = bisect_left(survivors, chunk.first), bisect_left(survivors, chunk.beyond)
        if self._others_pass is None:
            numbers = survivors[first : min(beyond, first + wanted)]
            return numbers, chunk.run.rows(numbers) if numbers else []
        numbers = []
        rows: list[Row] = []
        while first < beyond and len(rows) < wanted:
            some = survivors[first : min(beyond, first + max(wanted, _FEWEST_READ))]
            verdicts = list(map(self._others_pass, repeat(chunk.key), found := chunk.run.rows(some)))
            numbers += compress(some, verdicts)
            rows += compress(found, verdicts)
            first += len(some)
        return numbers, rows


def _run(
    tests: list[ColumnTest],
    values_for: Callable[[ColumnTest], CountedValues],
    chunk_at: ChunkAt,
    row_sizes: dict[int, bytes],
) -> SiftedRun:
    """Applies the tests in turn, until few rows are left."""
    counts, values = values_for(tests[0])
    starts, survivors = list(accumulate(counts, initial=0)), tests[0].survivors(values)
    for test in tests[1:]:
        if len(survivors) > _FEW_LEFT * starts[-1]:
            survivors = sorted({*survivors}.intersection(test.survivors(values_for(test)[1])))
    return SiftedRun(counts, starts, chunk_at, survivors, row_sizes)
