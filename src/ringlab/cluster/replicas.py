"""What each replica holds of a partition, which version of each cell wins, and by which rule. No I/O."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from ringlab.model.cells import AFTER, EXPIRING, LIVE, TOMBSTONE, Cell, Deletion, Partition, Row
from ringlab.model.literals import printable, show
from ringlab.model.reconcile import covering, merge
from ringlab.model.schema import Column, Table


@dataclass(frozen=True)
class Version:
    nodes: list[str]
    state: str  # live, expiring, expired, tombstone or missing.
    value: str | None = None
    timestamp: int | None = None
    expires_at: int | None = None
    wins: bool = False
    ttl: int | None = None
    deleted_at: int | None = None  # Seconds, like `expires_at`. gc_grace runs from here.


@dataclass(frozen=True)
class Item:
    """A cell, a row's marker, or the deletion of a row, a range or the partition."""

    row: str
    column: str
    versions: list[Version]  # The best first.
    rule: str  # Why the winner wins, or why none does.


@dataclass(frozen=True)
class Replicas:
    token: int
    replicas: list[str]
    silent: dict[str, str] = field(default_factory=dict)  # Why a replica could not be read.
    items: list[Item] = field(default_factory=list)
    agree: bool = True  # Those that were read hold the same.
    more: bool = False  # Later rows are left out.


def compare(table: Table, held: Mapping[str, Partition], now: int) -> Iterator[Item]:
    merged = merge(list(held.values()))
    yield from _item(
        "", "(partition deletion)", {node: _as_cell(p.deletion) for node, p in held.items()}, now
    )
    # Replicas' ranges may overlap in part, so each stretch between two bounds is judged by itself.
    bounds = {at for each in held.values() for r in each.range_tombstones for at in (r.start, r.end)}
    for start, end in pairwise(sorted(bounds)):
        cells = {node: _as_cell(covering(each.range_tombstones, start)) for node, each in held.items()}
        yield from _item(
            _range(table, start, end), "(range deletion)", cells, now, {"partition": merged.deletion}
        )

    rows = {node: {row.position: row for row in partition.rows} for node, partition in held.items()}
    for position, row in sorted({at: row for each in rows.values() for at, row in each.items()}.items()):
        versions = {node: each.get(position) or Row(position, (), {}) for node, each in rows.items()}
        label = _label(table, row.clustering)
        above = {"partition": merged.deletion, "range": covering(merged.range_tombstones, position)}
        yield from _item(
            label, "(row deletion)", {n: _as_cell(v.deletion) for n, v in versions.items()}, now, above
        )
        above["row"] = max(filter(None, (version.deletion for version in versions.values())), default=None)
        yield from _item(label, "(row marker)", {n: v.liveness for n, v in versions.items()}, now, above)
        for column in table.columns.values():
            cells = {node: version.cells.get(column.name) for node, version in versions.items()}
            yield from _item(label, printable(column.name), cells, now, above, column)


def rule(winner: Cell, loser: Cell) -> str:
    """The first of Cassandra's rules that tells two cells apart."""
    if winner.timestamp != loser.timestamp:
        return "newer timestamp"
    if winner.kind != loser.kind:
        return "tie: a tombstone wins" if winner.kind == TOMBSTONE else "tie: a cell with a TTL wins"
    if winner.dies_at != loser.dies_at:
        return "tie: the later deletion wins" if winner.kind == TOMBSTONE else "tie: the later expiry wins"
    if winner.written_at != loser.written_at:
        return "tie: the smaller TTL wins"
    return "tie: the greater bytes win"


def _item(
    row: str,
    name: str,
    cells: Mapping[str, Cell | None],
    now: int,
    deletions: Mapping[str, Deletion | None] | None = None,
    column: Column | None = None,
) -> Iterator[Item]:
    """Nothing, if no replica holds a version."""
    distinct = sorted(set(filter(None, cells.values())), reverse=True)
    if not distinct:
        return
    best = distinct[0]
    # A deletion shadows data of its own timestamp, but yields to another deletion that was made later.
    rank = Deletion(best.timestamp, best.dies_at if best.kind == TOMBSTONE and not column else 0)
    shadows = [level for level, deletion in (deletions or {}).items() if deletion and deletion >= rank]
    versions = [
        Version(
            [node for node in cells if cells[node] == cell],
            _state(cell, now),
            show(column.type, cell.value) if column and cell.kind != TOMBSTONE else None,
            cell.timestamp,
            cell.dies_at if cell.kind == EXPIRING else None,
            wins=cell is best and not shadows,
            ttl=cell.dies_at - cell.written_at if cell.kind == EXPIRING else None,
            deleted_at=cell.dies_at if cell.kind == TOMBSTONE else None,
        )
        for cell in distinct
    ]
    if lacking := [node for node, cell in cells.items() if cell is None]:
        versions.append(Version(lacking, "missing"))
    if shadows:
        why = f"shadowed by the {shadows[0]} deletion"
    else:
        why = rule(best, distinct[1]) if len(distinct) > 1 else "the only version" if lacking else "all agree"
    yield Item(row, name, versions, why)


def _state(cell: Cell, now: int) -> str:
    if cell.kind == EXPIRING:
        return "expiring" if cell.is_live(now) else "expired"
    return "live" if cell.kind == LIVE else "tombstone"


def _as_cell(deletion: Deletion | None) -> Cell | None:
    return Cell.written(None, deletion.timestamp, deletion.deleted_at) if deletion else None


def _label(table: Table, values: Sequence[bytes]) -> str:
    columns = zip(table.clustering, values, strict=False)
    return ", ".join(f"{printable(column.name)}={show(column.type, value)}" for column, value in columns)


def _range(table: Table, start: bytes, end: bytes) -> str:
    """In the table's clustering order."""

    def bound(position: bytes, before: str, after: str) -> str:
        values = table.values_at(position)
        return f"{before if position == table.position(values) else after} {_label(table, values)}"

    if start and end == start + AFTER:
        return f"every row with {_label(table, table.values_at(start))}"
    first = bound(start, "from", "after") if start else "from the first row"
    return f"{first} {bound(end, 'until before', 'through') if end != AFTER else 'through the last row'}"
