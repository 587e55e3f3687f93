"""Estimates, as Cassandra does, how many of the ring's ranges a scan must read to fill its limit.

The estimate comes from the coordinator's own SSTables. What is still in a memtable does not count.
"""

import math
from collections.abc import Sequence
from itertools import islice

from ringlab.model.cells import AFTER
from ringlab.model.read_command import ReadCommand, index_for
from ringlab.model.schema.tables import Index, Table
from ringlab.storage.files.blocks import HASH_SIZE
from ringlab.storage.sstable import SSTable

_MARGIN = 0.9  # The rows are underestimated, so that one round is more likely to be enough.
_KEYS_PER_SAMPLE = 128  # Cassandra counts an SSTable's keys by its index summary, which samples them.
_SAMPLED_ENTRIES = 1_000


def concurrency_factor(table: Table, command: ReadCommand, sstables: Sequence[SSTable], ranges: int) -> float:
    """Returns the ranges to read in the first round. The coordinator holds the data of `ranges` of them."""
    indexes = [index_for(table, each) for each in command.filters if each.column == command.index]
    index = next(filter(None, indexes), None)
    if index and index.sai:
        return math.inf
    if index and index.sasi:  # It reports the fewest rows possible, so that the planner prefers it.
        return 1
    rows = _rows_per_term(index, sstables) if index else _rows(table, sstables)
    return math.ceil(command.limit * ranges / (_MARGIN * rows)) if rows else 1


def _rows(table: Table, sstables: Sequence[SSTable]) -> float:
    partitions = sum(each.partition_count for each in sstables)
    columns = sum(each.kind == "regular" for each in table.columns.values())
    if not (partitions and columns):
        return 0
    cells_per_partition = math.ceil(sum(each.statistics.cells for each in sstables) / partitions)
    samples = sum(math.ceil(each.partition_count / _KEYS_PER_SAMPLE) + 1 for each in sstables)
    return cells_per_partition / columns * samples * _KEYS_PER_SAMPLE


def _rows_per_term(index: Index, sstables: Sequence[SSTable]) -> float:
    """A legacy index is sorted by the hashes of its terms, so its first entries are a fair sample."""
    rows = terms = 0
    for sstable in sstables:
        if index.id in sstable.indexes:
            entries = sstable.index_entries(index.id, b"", AFTER * HASH_SIZE)
            sample = [entry[:HASH_SIZE] for entry in islice(entries, _SAMPLED_ENTRIES)]
            rows, terms = rows + len(sample), terms + len(set(sample))
    return rows // terms if terms else 0
