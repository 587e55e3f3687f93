"""Walks a token range for repair and streaming, while the table goes on changing."""

from msgspec import msgpack

from ringlab.model.cells import AFTER, ALL_ROWS, Partition, Slice
from ringlab.model.reconcile import purge, without_dropped
from ringlab.ring.ranges import TokenRange
from ringlab.storage.merge import Cutter, bounds_of, stored_pieces, token_at, versions_between
from ringlab.storage.row_encoding import decoded, weighed
from ringlab.storage.table import TableStore

NOTHING_PURGED = 0  # A scan as of this time finds no cell expired, and no tombstone past its grace.
PIECE_WEIGHT = 64 << 10
_PIECES_AT_ONCE = 256

# A place, the position from which its partition is yet to be read, and a piece that ended there.
_Step = tuple[bytes, bytes, Partition]


def scan(
    table: TableStore, span: TokenRange, now: int, resume: bytes
) -> tuple[list[tuple[int, Partition]], bytes]:
    """No iterator over the table outlives a call: each batch looks its place up again."""
    start, end = bounds_of(span)
    place, position = msgpack.decode(resume, type=tuple[bytes, bytes]) if resume else (start, b"")
    batch = _batch(table, place, position, end, now)
    if not batch:
        return [], b""
    place, position, _ = batch[-1]
    following = (place + AFTER, b"") if position == AFTER else (place, position)
    return [(token_at(place), piece) for place, _, piece in batch], msgpack.encode(following)


def _batch(table: TableStore, start: bytes, position: bytes, end: bytes, now: int) -> list[_Step]:
    batch: list[_Step] = []
    gc_grace, dropped = table.table.options.gc_grace_seconds, table.table.dropped
    weight = 0
    for place, versions in versions_between(table.sources, start, end):
        bounds = Slice(position, AFTER) if place == start else ALL_ROWS
        pieces, plain = stored_pieces(versions, (bounds,)), 0
        if isinstance(pieces, tuple) and not dropped:
            whole, plain = weighed(pieces[0], now, packed=False)
            pieces = (whole,)
        if 0 < plain < PIECE_WEIGHT:  # Nothing to purge, and nowhere to cut.
            weight += plain
            batch.append((place, AFTER, whole))
        else:
            cutter = Cutter(PIECE_WEIGHT, bounds.start)
            for piece in map(decoded, pieces):
                if full := cutter.add(purge(without_dropped(piece, dropped), now, gc_grace)):
                    return batch + [(place, cut.end, finished) for cut, finished in full]
            weight += cutter.weight
            batch += [(place, AFTER, finished) for _, finished in cutter.finish()]
        if len(batch) >= _PIECES_AT_ONCE or weight >= PIECE_WEIGHT:
            break
    return batch
