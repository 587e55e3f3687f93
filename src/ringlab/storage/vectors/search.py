"""Answers a ReadCommand that asks for the rows nearest to a vector."""

import heapq
import sys
from collections.abc import Iterator
from itertools import groupby, islice, repeat
from operator import itemgetter
from typing import NamedTuple

from msgspec.structs import replace

from ringlab.model.cells import AFTER, ALL_ROWS, Partition, Slice
from ringlab.model.read_command import Cursor, Fragment, Nearest, ReadCommand, ReadResult, value_reader
from ringlab.model.vectors.floats import fault_for_search
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import token_of
from ringlab.storage.errors import StorageError, UnknownColumn
from ringlab.storage.gathering.row_by_row import MAX_RESULT_BYTES, LocalRead
from ringlab.storage.index import lookup_for
from ringlab.storage.merge import (
    bounds_of,
    decorate_key,
    estimated_row_bytes,
    split_decorated_key,
    undecorate_key,
)
from ringlab.storage.reader import read_sources
from ringlab.storage.table import TableStore
from ringlab.storage.vectors.loading import LoadedVectors
from ringlab.storage.vectors.matrix import VectorMatrix

# If a query's restrictions leave fewer rows than this, only those are read and scored.
FEW_ROWS = 500


class _Match(NamedTuple):
    """A live row that passes the filters and has a vector."""

    place: bytes  # Its decorated key and its position.
    vector: bytes
    partition: Partition  # It holds only this row, and the static one.


_Ranked = Iterator[tuple[float, _Match]]  # Rows with their negated scores, the best first.


def search(store: TableStore, command: ReadCommand, nearest: Nearest) -> LocalRead:
    """Returns the best rows, up to the command's limit or for as long as they fit in one answer."""
    if fault := fault_for_search(nearest.vector, nearest.similarity):
        raise StorageError(f"ANN OF cannot search for {fault}")
    after = nearest.after and (-nearest.after[0], decorate_key(nearest.after[1]) + nearest.after[2])
    fragments, room = [], MAX_RESULT_BYTES
    for rank, match in _Search(store, command, nearest).ranked():
        if after is None or (rank, match.place) > after:
            fragments.append(Fragment(match.partition))
            room -= sum(map(estimated_row_bytes, match.partition.all_rows()))
            if len(fragments) == command.limit or room <= 0:
                break
    return LocalRead(ReadResult(fragments, more=room <= 0), len(fragments), 0)


class _Search:
    """One search of one table's memtables and SSTables."""

    def __init__(self, store: TableStore, command: ReadCommand, nearest: Nearest) -> None:
        table = store.table
        column = next((each for each in table.columns.values() if each.id == nearest.column_id), None)
        if column is None or column.type.width != len(nearest.vector):
            raise UnknownColumn(f"{table.keyspace}.{table.name}", nearest.column_id)
        self._store = store
        self._column = column
        self._command = replace(command, nearest=None, limit=FEW_ROWS)
        self._nearest = nearest
        self._vector_in = value_reader(table, column, command.now)
        self._ranges = nearest.ranges
        if isinstance(command.span, bytes):
            self._ranges = (TokenRange(token_of(command.span) - 1, token_of(command.span)),)

    def ranked(self) -> _Ranked:
        command = self._command
        if isinstance(command.span, bytes) or self._index_finds_few(command.span):
            matches, rest = self._read(command)
            if rest is None:
                return self._among({match.place: match for match in matches})
        return self._among_all()

    def _index_finds_few(self, span: TokenRange) -> bool:
        """Counts the entries of the query's index, which is much quicker than reading their rows."""
        sources = self._store.sources
        if (lookup := lookup_for(self._store.table, sources, self._command)) is None:
            return False
        indexer, conditions = lookup
        rows = (row for _, rows in indexer.candidates(sources, conditions, *bounds_of(span)) for row in rows)
        return next(islice(rows, FEW_ROWS, None), None) is None

    def _among(self, matches: dict[bytes, _Match]) -> _Ranked:
        matrix = VectorMatrix(len(self._nearest.vector) // 4)
        matrix.update({place: match.vector for place, match in matches.items()})
        return ((rank, matches[place]) for rank, place in self._rank(matrix))

    def _among_all(self) -> _Ranked:
        """Visits the vectors of all sources, the best first. Several sources may hold one row's vector."""
        matrices = self._matrices()
        candidates = heapq.merge(
            *(zip(self._rank(each), repeat(each)) for each in matrices), key=itemgetter(0)
        )
        for (rank, place), holders in groupby(candidates, key=itemgetter(0)):
            vectors = {matrix.vector_at(place) for _, matrix in holders}
            yield from ((rank, match) for match in self._matches_at(place) if match.vector in vectors)

    def _rank(self, matrix: VectorMatrix) -> Iterator[tuple[float, bytes]]:
        return matrix.ranked(self._nearest.vector, self._nearest.similarity, self._ranges)

    def _matrices(self) -> list[VectorMatrix]:
        store, column = self._store, self._column
        for source in store.sources:
            if (source, column.id) not in store.vectors:
                store.vectors[source, column.id] = LoadedVectors(store.table, column, source)
        return [store.vectors[source, column.id].current() for source in store.sources]

    def _matches_at(self, place: bytes) -> Iterator[_Match]:
        """Reads the row at a place. The place of a static vector stands for all the rows of its partition."""
        decorated_key, position = split_decorated_key(place)
        key, command = undecorate_key(decorated_key), self._command
        if isinstance(command.span, bytes) and key != command.span:
            return
        within = Slice(position, position + AFTER) if self._column.kind != "static" else ALL_ROWS
        overlaps = (
            Slice(max(each.start, within.start), min(each.end, within.end)) for each in command.slices
        )
        slices = tuple(each for each in overlaps if each.start < each.end)
        rest = replace(command, span=key, slices=slices, index="") if slices else None
        while rest:
            matches, rest = self._read(rest)
            yield from (match for match in matches if self._column.kind == "static" or match.place == place)

    def _read(self, command: ReadCommand) -> tuple[list[_Match], ReadCommand | None]:
        """Makes an ordinary read. If that stops early, it also returns the command that reads on."""
        store, matches = self._store, []
        result = read_sources(
            store.table, store.sources, command, sys.maxsize, False, store.gc_grace_of
        ).result
        for fragment in result.fragments:
            key, static = fragment.partition.key, fragment.partition.static
            for row in fragment.partition.rows:
                vector = self._vector_in(key, row.with_static(static) if static else row)
                if vector and len(vector) == self._column.type.width and row.is_live(command.now):
                    place = decorate_key(key) + row.position
                    matches.append(_Match(place, vector, Partition(key, [row], static=static)))
        if not result.more:
            return matches, None
        last = result.fragments[-1]
        return matches, replace(command, after=Cursor(last.partition.key, last.cut))
