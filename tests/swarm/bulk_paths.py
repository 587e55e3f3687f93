"""Lets a seed's few rows take the paths that reads otherwise keep for many rows."""

from contextlib import ExitStack
from unittest.mock import patch

from ringlab.node import replica
from ringlab.node.reads import executor
from ringlab.storage import memtable, row_encoding, sstable_writer
from ringlab.storage.files import column_blocks
from ringlab.storage.finding import picker, sifted_sources
from ringlab.storage.gathering import row_by_row
from tests.swarm.features import option

BULK_PATHS = option("the paths for many rows")


def _serve_unwatched(services, command, trace, keep_encoded=False, columns=None):
    """A replica would decode every row for the event of its read, which the model does not need."""
    services.metrics.replica_reads += 1
    return services.store.read(command, keep_encoded, columns)


_REPLACED = {
    column_blocks: {"BLOCK_ROWS": 4, "FEWEST_ROWS": 1, "_MANY_ROWS": 2},
    executor: {"_MANY_ROWS": 1, "serve_read": _serve_unwatched},
    memtable: {"_SMALL_ITEMS": 2},
    picker: {"_FEWEST_ROWS": 1, "_FEWEST_HASHED_ROWS": 1},
    replica: {"serve_read": _serve_unwatched},
    row_by_row: {"MAX_EXAMINED_ROWS": 5},
    row_encoding: {"_FEWEST_COLUMN_ROWS": 1},
    sifted_sources: {"_FEWEST_BLOCKS": 0},
    sstable_writer: {"CHUNK_BYTES": 300},
}


def thresholds_for(features):
    """Returns a context in which the thresholds are low, if the seed has the option."""
    stack = ExitStack()
    if BULK_PATHS in features:
        for module, values in _REPLACED.items():
            stack.enter_context(patch.multiple(module, **values))
    return stack
