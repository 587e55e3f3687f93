"""Turns the columns of a result into its rows, plain or as JSON.

A column that is computed can be far larger than the data that it comes from. So it is an iterator, and rows
are made only as they are asked for: the pager can refuse a result before it fills memory.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from ringlab.model.results import ColumnSpec, Values
from ringlab.model.types.java import quoted
from ringlab.model.types.names import json_name

Column = Iterable[bytes | None]
RowMaker = Callable[[list[Column]], Iterator[Values]]


def plain_rows(columns: list[Column]) -> Iterator[Values]:
    return map(list, zip(*columns, strict=True))


def json_rows(specs: Sequence[ColumnSpec]) -> RowMaker:
    members = ", ".join(quoted(json_name(spec.name)).replace("%", "%%") + ": %s" for spec in specs)
    template = f"{{{members}}}"

    def rows(columns: list[Column]) -> Iterator[Values]:
        texts = map(_as_json, specs, columns)
        return ([(template % members).encode()] for members in zip(*texts, strict=True))

    return rows


def _as_json(spec: ColumnSpec, column: Column) -> Iterator[str]:
    to_json = spec.type.to_json
    return ("null" if value is None else to_json(value) for value in column)
