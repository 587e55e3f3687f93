"""Compares what each replica holds of a partition: which version of each cell wins, and by which rule."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial, reduce
from itertools import pairwise

from ringlab.model.cells import AFTER, COUNTER, EXPIRING, TOMBSTONE, Cell, Deletion, Elements, Partition, Row
from ringlab.model.counters import shards_of, total
from ringlab.model.literals import show
from ringlab.model.multi_cell import element_at, keys_at
from ringlab.model.reconcile import covering, merge, merge_cells, newer
from ringlab.model.schema.tables import ColumnMetadata, Table
from ringlab.model.types import BLOB, CqlType, ListOf, MapOf, SetOf, UserType
from ringlab.util.display import html_table
from ringlab.util.text import clipped, counted, printable

_WIDEST_VALUE = 30  # Longer values are clipped in a table.

Deletions = Mapping[str, Deletion | None]  # The deletions that cover an item, by level, such as "row".


@dataclass(frozen=True)
class ItemVersion:
    """One version of a compared item, and the replicas that hold it."""

    nodes: list[str]
    state: str  # live, expiring, expired, tombstone or missing.
    value: str | None = None
    timestamp: int | None = None
    expires_at: int | None = None
    wins: bool = False
    ttl: int | None = None
    deleted_at: int | None = None  # In seconds, like `expires_at`. gc_grace is counted from this time.

    def cells(self) -> list[str]:
        moment = self.deleted_at if self.expires_at is None else self.expires_at
        verb = {"expiring": "expires", "tombstone": "deleted"}.get(self.state, self.state)
        return [
            "wins" if self.wins else "",
            ",".join(self.nodes),
            f"({self.state})" if self.value is None else clipped(self.value, _WIDEST_VALUE, "..."),
            "" if self.timestamp is None else str(self.timestamp),
            "" if moment is None else f"{verb} {datetime.fromtimestamp(moment, UTC):%F %T}",
        ]


@dataclass(frozen=True)
class ComparedItem:
    """A cell, a row's marker, or the deletion of a collection, a row, a range or the partition."""

    row: str
    column: str
    versions: list[ItemVersion]  # The version that wins a merge comes first.
    rule: str  # Why the winner wins, or why none does.


@dataclass(frozen=True)
class Replicas:
    """The result of `ringlab replicas`: one partition, compared across its replicas."""

    token: int
    replicas: list[str]
    silent: dict[str, str] = field(default_factory=dict)  # Why a replica could not be read.
    items: list[ComparedItem] = field(default_factory=list)
    agree: bool = True  # Whether the replicas that were read all hold the same data.
    more: bool = False  # Whether the partition has further rows, which were not compared.

    def conclusions(self) -> list[str]:
        """Says what could not be compared, and then the verdict."""
        lines = [
            f"Not read: {reason}." if reason.startswith(node) else f"Not read: {node}: {reason}."
            for node, reason in self.silent.items()
        ]
        if self.more:
            lines.append("Later rows are left out, and not compared.")
        return [*lines, self._verdict()]

    def _verdict(self) -> str:
        if len(self.silent) == len(self.replicas):
            return "No replica could be read."
        those = " that were read" if self.silent else ""
        if not self.items:
            return f"The replicas{those} hold nothing."
        if not self.agree:
            return f"The replicas{those} differ."
        if len(self.replicas) - len(self.silent) == 1:
            return "Only one replica was read, so nothing was compared."
        return f"The replicas{those} agree{' in their first rows' if self.more else ''}."

    def __repr__(self) -> str:
        words = f"{', '.join(self.replicas)}; {counted(len(self.items), 'item')}. {self._verdict()}"
        return f"<Replicas: {words}>"

    def _repr_html_(self) -> str:
        """The items on which the replicas differ come first."""
        rows = [
            [item.row, item.column, *version.cells(), "" if number else item.rule]
            for item in sorted(self.items, key=lambda item: len(item.versions) < 2)
            for number, version in enumerate(item.versions)
        ]
        caption = " ".join(
            [f"Token {self.token} is held by {', '.join(self.replicas)}.", *self.conclusions()]
        )
        headings = ["Row", "Column", "", "Nodes", "Value", "Timestamp", "", "Rule"]
        return html_table(caption, headings, rows, len(rows))


def compare(table: Table, held: Mapping[str, Partition], now: int, unread: bool) -> Iterator[ComparedItem]:
    """Compares the copies in `held`. `unread` says that the partition has other replicas too."""
    if len(held) == 1:
        agreement = "the only replica read" if unread else "the only replica"
    else:
        agreement = "those read agree" if unread else "all agree"
    for item in _items(table, held, now):
        yield item if item.rule else replace(item, rule=agreement)


def _items(table: Table, held: Mapping[str, Partition], now: int) -> Iterator[ComparedItem]:
    """Leaves the rule of an item empty if it has no rival."""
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

    statics = {node: partition.static or Row(b"", (), {}) for node, partition in held.items()}
    yield from _columns(table, "(static)", statics, now, {"partition": merged.deletion})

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
        yield from _columns(table, label, versions, now, above)


def _columns(
    table: Table, label: str, rows: Mapping[str, Row], now: int, above: Deletions
) -> Iterator[ComparedItem]:
    for column in table.columns.values():
        if column.type.multi_cell:
            held = {node: row.collections.get(column.cell_name) or Elements({}) for node, row in rows.items()}
            yield from _collection(column, label, held, now, above)
        else:
            cells = {node: row.cells.get(column.cell_name) for node, row in rows.items()}
            yield from _item(label, printable(column.name), cells, now, above, partial(_value, column.type))


def _collection(
    column: ColumnMetadata, label: str, held: Mapping[str, Elements], now: int, above: Deletions
) -> Iterator[ComparedItem]:
    name = printable(column.name)
    deletions = {node: _as_cell(elements.deletion) for node, elements in held.items()}
    yield from _item(label, f"{name} (collection deletion)", deletions, now, above)
    above = {**above, "collection": reduce(newer, (elements.deletion for elements in held.values()))}
    cells = {
        node: {element_at(path): cell for path, cell in each.cells.items()} for node, each in held.items()
    }
    paths = {element_at(path): path for elements in held.values() for path in elements.cells}
    for number, element in enumerate(sorted(paths), 1):
        which, shown = _element(column.type, keys_at(column.type, [paths[element]])[0] or b"", number)
        versions = {node: each.get(element) for node, each in cells.items()}
        yield from _item(label, name + which, versions, now, above, shown)


def _element(type: CqlType, key: bytes, number: int) -> tuple[str, Callable[[Cell], str]]:
    """Returns the text that follows the column's name for this element, and how to show its cells."""
    if isinstance(type, SetOf):
        element = show(type.element, key)
        return f"{{{element}}}", lambda _: element
    if isinstance(type, MapOf):
        return f"[{show(type.key, key)}]", partial(_value, type.value)
    if isinstance(type, ListOf):  # The number is not the list's index, which counts only live cells.
        return f" (cell {number})", partial(_value, type.element)
    assert isinstance(type, UserType)
    unknown = [(f"field {int.from_bytes(key)}", BLOB)]  # The field may be newer than our schema.
    name, field_type = (list(type.fields.items())[int.from_bytes(key) :] or unknown)[0]
    return f".{printable(name)}", partial(_value, field_type)


def _value(type: CqlType, cell: Cell) -> str:
    if cell.kind != COUNTER:
        return show(type, cell.value)
    counts = [str(count) for _, count in shards_of(cell.value).values()]
    return f"{total(cell.value)} (shards {', '.join(counts)})"


def rule(winner: Cell, loser: Cell) -> str:
    """Names the first of Cassandra's rules that tells two cells apart."""
    if loser.kind == COUNTER:
        if winner.kind == TOMBSTONE:
            return "a tombstone beats a counter, whatever their timestamps"
        return f"shards merge, each by its clock, to a total of {total(winner.value)}"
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
    deletions: Deletions | None = None,
    shown: Callable[[Cell], str] | None = None,
) -> Iterator[ComparedItem]:
    """Yields the item, if any replica holds it. `shown` formats a value; deletions and markers have none."""
    distinct = sorted(set(filter(None, cells.values())), reverse=True)
    if not distinct:
        return
    best = reduce(merge_cells, distinct)  # For a counter, the merged cell may be on no replica.
    distinct.sort(key=best.__ne__)
    losers = [cell for cell in distinct if cell != best]
    # A deletion shadows data of its own timestamp, but yields to another deletion that was made later.
    rank = Deletion(best.timestamp, best.dies_at if best.kind == TOMBSTONE and not shown else 0)
    shadows = [level for level, deletion in (deletions or {}).items() if deletion and deletion >= rank]
    versions = [
        ItemVersion(
            [node for node in cells if cells[node] == cell],
            _state(cell, now),
            shown(cell) if shown and cell.kind != TOMBSTONE else None,
            cell.timestamp,
            cell.dies_at if cell.kind == EXPIRING else None,
            wins=cell == best and not shadows,
            ttl=cell.dies_at - cell.written_at if cell.kind == EXPIRING else None,
            deleted_at=cell.dies_at if cell.kind == TOMBSTONE else None,
        )
        for cell in distinct
    ]
    if lacking := [node for node, cell in cells.items() if cell is None]:
        versions.append(ItemVersion(lacking, "missing"))
    if shadows:
        why = f"shadowed by the {shadows[0]} deletion"
    else:
        why = rule(best, losers[0]) if losers else "the only version" if lacking else ""
    yield ComparedItem(row, name, versions, why)


def _state(cell: Cell, now: int) -> str:
    if cell.kind == EXPIRING:
        return "expiring" if cell.is_live(now) else "expired"
    return "tombstone" if cell.kind == TOMBSTONE else "live"


def _as_cell(deletion: Deletion | None) -> Cell | None:
    return Cell.written(None, deletion.timestamp, deletion.deleted_at) if deletion else None


def _label(table: Table, values: Sequence[bytes]) -> str:
    columns = zip(table.clustering, values, strict=False)
    return ", ".join(f"{printable(column.name)}={show(column.type, value)}" for column, value in columns)


def _range(table: Table, start: bytes, end: bytes) -> str:
    """Describes a range of rows, in the table's clustering order."""

    def bound(position: bytes, before: str, after: str) -> str:
        values = table.values_at(position)
        return f"{before if position == table.position(values) else after} {_label(table, values)}"

    if start and end == start + AFTER:
        return f"every row with {_label(table, table.values_at(start))}"
    first = bound(start, "from", "after") if start else "from the first row"
    return f"{first} {bound(end, 'until before', 'through') if end != AFTER else 'through the last row'}"
