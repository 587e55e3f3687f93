"""Turns the columns of a result into its rows, plain or as JSON.

A column that is computed can be far larger than the data that it comes from. So it is an iterator, and rows
are made only as they are asked for: the pager can refuse a result before it fills memory.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import add

from ringlab.model.results import ColumnSpec, Values
from ringlab.model.types.java import quoted
from ringlab.model.types.names import json_name
from ringlab.model.types.numbers import Integer
from ringlab.model.types.strings import Text

_PLAIN_CHARACTERS = bytes(each for each in range(0x20, 0x7F) if each not in b'"\\')
_MOST_COPIED = 1 << 20  # In bytes.

Column = Iterable[bytes | None]
RowMaker = Callable[[list[Column]], Iterator[Values]]


def plain_rows(columns: list[Column]) -> Iterator[Values]:
    return map(list, zip(*columns, strict=True))


def json_rows(specs: Sequence[ColumnSpec]) -> RowMaker:
    labels = [quoted(json_name(spec.name)).replace("%", "%%").encode() + b": " for spec in specs]

    def rows(columns: list[Column]) -> Iterator[Values]:
        formats, members = zip(*map(_as_json, specs, columns), strict=True)
        template = b"{%b}" % b", ".join(map(add, labels, formats))
        return ([template % each] for each in zip(*members, strict=True))

    return rows


def _as_json(spec: ColumnSpec, column: Column) -> tuple[bytes, Iterable[object]]:
    """Returns a format, and what fills it for each value. Integers and plain text need no call each."""
    type = spec.type
    if isinstance(column, list) and all(column):
        if type.__class__ is Integer and (numbers := type.as_integers(column)):
            return b"%d", numbers
        if isinstance(type, Text) and _is_plain(column):
            return b'"%b"', column
    return b"%b", (b"null" if value is None else type.to_json(value).encode() for value in column)


def _is_plain(texts: list[bytes]) -> bool:
    """Whether the texts are few enough to be copied, and are printable ASCII that needs no escape."""
    return sum(map(len, texts)) <= _MOST_COPIED and not b"".join(texts).translate(None, _PLAIN_CHARACTERS)
