"""What it changes that a read selects only some columns.

A read *queries* the columns that it selects or filters by. It *fetches* the other regular columns too, since
any of their cells shows that a row exists. Only the values of queried columns are compared and repaired.
"""

from collections.abc import Collection, Container

from msgspec.structs import replace

from ringlab.model.cells import Cell, Elements, Partition, Row
from ringlab.model.read_command import Fragment, ReadCommand, ReadResult
from ringlab.model.schema.tables import Table


def queried_cells(table: Table, names: Collection[str]) -> tuple[str, ...] | None:
    """Returns the `queried` of a ReadCommand that needs the columns with these names."""
    columns = table.columns_by_cell_name
    queried = tuple(cell_name for cell_name, column in columns.items() if column.name in names)
    return None if len(queried) == len(columns) else queried


def fetched_cells(table: Table, command: ReadCommand) -> list[str]:
    """Returns the cell names of the columns that the read fetches."""
    every_static = command.queried is None or command.static_rows
    return [
        cell_name
        for cell_name, column in table.columns_by_cell_name.items()
        if column.kind == "regular" or every_static or cell_name in (command.queried or ())
    ]


def as_digested(result: ReadResult, command: ReadCommand) -> ReadResult:
    """Returns what a digest covers of a result. A cell that is not queried counts without its value.

    If such a cell is older than its row's INSERT it does not count at all, as the row exists without it.
    """
    queried = command.queried or ()

    def skipped(cells: dict[bytes, Cell], since: int) -> dict[bytes, Cell]:
        return {path: replace(cell, value=b"") for path, cell in cells.items() if cell.timestamp >= since}

    def of_row(row: Row) -> Row:
        since = row.liveness.timestamp if row.liveness else -(1 << 63)
        cells = {
            name: cell if name in queried else Cell(cell.timestamp, cell.kind, cell.dies_at, 0, b"")
            for name, cell in row.cells.items()
            if cell.timestamp >= since or name in queried
        }
        collections = row.collections and {
            name: kept
            for name, held in row.collections.items()
            if (
                kept := held if name in queried else Elements(skipped(held.cells, since), held.deletion)
            ).cells
            or kept.deletion
        }
        return Row(row.position, row.clustering, cells, row.liveness, row.deletion, collections)

    fragments = []
    for fragment in result.fragments:
        held = fragment.partition
        static = held.static and (
            of_row(held.static) if command.static_rows else _only(held.static, queried, queried)
        )
        partition = Partition(
            held.key, [*map(of_row, held.rows)], held.deletion, held.range_tombstones, static
        )
        if not partition.is_empty() or fragment.cut is not None:
            fragments.append(Fragment(partition, fragment.cut))
    return ReadResult(fragments, result.more)


def as_repaired(partition: Partition, table: Table, command: ReadCommand) -> Partition:
    """Returns the part of a partition that read repair may send.

    That is the queried cells, the rows' liveness and all deletions, also those of other fetched collections.
    """
    fetched = fetched_cells(table, command)
    queried = fetched if command.queried is None else command.queried
    rows = [kept for row in partition.rows if (kept := _only(row, queried, fetched))]
    return replace(
        partition, rows=rows, static=partition.static and _only(partition.static, queried, fetched)
    )


def _only(row: Row, queried: Container[str], fetched: Container[str]) -> Row | None:
    cells = {name: cell for name, cell in row.cells.items() if name in queried}
    collections = {
        name: elements if name in queried else Elements({}, elements.deletion)
        for name, elements in row.collections.items()
        if name in queried or (name in fetched and elements.deletion)
    }
    if cells or collections or row.liveness or row.deletion:
        return replace(row, cells=cells, collections=collections)
    return None
