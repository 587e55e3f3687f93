"""Finds the header in a CSV file or a workbook, and reads the wanted columns under it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

from ringlab.model.errors import InvalidRequest
from ringlab.model.types import CqlType
from ringlab.placement.rows.delimited import DelimitedText, Line, Progress
from ringlab.placement.rows.values import Notation
from ringlab.placement.rows.workbook import FailedCell, sheet_lines, sheet_names
from ringlab.util.text import counted, printable
from ringlab.util.user_errors import UsageError

_HEADER_WITHIN = 50  # The header must be among this many rows. Titles and notes may come before it.
_TOTALS = re.compile(r"\s*(totals?|grand[\s_]total|sum)\s*:?\s*", re.IGNORECASE)
_WORKBOOKS = (".xlsx", ".xlsm")
_OTHER_WORKBOOKS = (".xls", ".xlsb", ".ods", ".numbers")


@dataclass(frozen=True)
class ReadingOptions:
    """What a user may say about a file of rows. Each is detected where the file leaves no doubt."""

    encoding: str | None = None
    date_format: str | None = None
    decimal_mark: str | None = None
    sheet: str | None = None


class _NoHeader(UsageError):
    """No row names all the wanted columns."""


def _ignore(done: float) -> None:
    """Takes a report of progress that nobody shows."""


class RowFile:
    """A file with a header row that names the columns, and then one row for each row of a table.

    The header must name `columns`, and may name those in `optional`. A CSV file that has no header is taken
    to hold the columns in `unheaded`, in that order.
    """

    def __init__(
        self,
        path: Path,
        columns: Sequence[str],
        options: ReadingOptions,
        optional: Sequence[str] = (),
        unheaded: Sequence[str] = (),
    ) -> None:
        if path.suffix.lower() in _OTHER_WORKBOOKS:
            raise UsageError("this kind of workbook is not supported; save it as .xlsx or CSV")
        if not path.is_file():
            raise UsageError("this is not a regular file" if path.exists() else "no such file")
        self._required, self._optional, self._unheaded = columns, optional, unheaded
        self.encoding = self.delimiter = self.sheet = None
        self._lines: Callable[[Progress], Iterator[Line]]
        if path.suffix.lower() in _WORKBOOKS:
            if options.encoding:
                raise UsageError("a workbook has no --encoding")
            self._unheaded = ()
            self.sheet = self._choose_sheet(path, options.sheet)
            self._lines = partial(sheet_lines, path, self.sheet)
        elif options.sheet is not None:
            raise UsageError("only an .xlsx workbook has a --sheet")
        else:
            text = DelimitedText(path, options.encoding)
            self.encoding, self.delimiter, self._lines = text.encoding, text.delimiter, text.lines
        self._notation = Notation(options.date_format, options.decimal_mark, self.delimiter != ",")
        self._header_line, self.header, self._positions = self._find_header(self._lines(_ignore))
        self.columns = list(self._positions)  # Those of the wanted columns that the file has.

    @property
    def has_header(self) -> bool:
        return self._header_line > 0

    @property
    def unread(self) -> list[str]:
        """The headings of the columns that are not wanted."""
        read = self._positions.values()
        return [name.strip() for at, name in enumerate(self.header) if at not in read and name.strip()]

    def rows(self, progress: Progress = _ignore) -> Iterator[Line]:
        """Yields each row's line number and its cells in `columns`. Blank rows are skipped."""
        header, positions = self.header, list(self._positions.values())
        width = max(index for index, name in enumerate(header) if name.strip()) + 1
        last, last_line, totals = header, 0, 0
        for line, row in self._lines(progress):
            if line <= self._header_line:
                continue
            if self.delimiter is None:  # A workbook stores no empty cells at the end of a row.
                row = row[: len(header)] + [""] * (len(header) - len(row))
            elif len(row) < width or (len(row) > len(header) and "".join(row[len(header) :]).strip()):
                if "".join(row).strip():
                    raise UsageError(
                        f"line {line} has {counted(len(row), 'cell')}, not {width}, "
                        f"split at {self.delimiter!r}: {self.delimiter.join(row)!r:.60}"
                    )
                continue
            if row != header and (row[0].strip() or "".join(row).strip()):
                last, last_line = row, line
                totals += bool(_TOTALS.fullmatch(row[0]))
                yield line, [row[position] for position in positions]
        # A last row that starts with "Total" is taken as data only if it is full and other rows start so too.
        if last_line and _TOTALS.fullmatch(last[0]) and (totals == 1 or "" in last):
            raise UsageError(
                f"line {last_line} looks like a row of totals; delete it, or move it up if it is data"
            )
        progress(1.0)

    def reader(self, column: str, type: CqlType) -> Callable[[int, Sequence[str]], bytes | None]:
        """Returns a function from one of `rows` to the column's value. An empty cell gives None."""
        at = self.columns.index(column)
        parse = self._notation.parser(type, lambda: ((line, cells[at]) for line, cells in self.rows()))

        def read(line: int, cells: Sequence[str]) -> bytes | None:
            cell = cells[at]
            if not (text := cell.strip()):
                return None
            try:
                if isinstance(cell, FailedCell):
                    raise ValueError("a formula has failed")
                return parse(cell if text == cell else text)  # Stripping would lose the class of a TypedCell.
            except (ValueError, InvalidRequest) as error:
                cause = printable(str(error)[:200])
                raise UsageError(
                    f"line {line}: cannot read {text!r:.60} in {printable(column)} as {type.name}: {cause}"
                ) from None

        return read

    def _choose_sheet(self, path: Path, wanted: str | None) -> str:
        """Returns the sheet that is wanted, or else the only one that has the columns."""
        names = sheet_names(path)
        if wanted is not None:
            if not (named := [name for name in names if name.casefold() == wanted.casefold()]):
                raise UsageError(f"no sheet is named {wanted!r:.80}; there are {_listed(names)}")
            return named[0]
        fitting = []
        for name in names:
            try:
                self._find_header(sheet_lines(path, name, _ignore))
                fitting.append(name)
            except _NoHeader:
                if len(names) == 1:
                    raise
        if not fitting:
            raise UsageError(
                f"none of the sheets {_listed(names)} has a header with {_listed(self._required)}"
            )
        if len(fitting) > 1:
            raise UsageError(f"the sheets {_listed(fitting)} all have these columns; choose one with --sheet")
        return fitting[0]

    def _find_header(self, lines: Iterator[Line]) -> tuple[int, list[str], dict[str, int]]:
        """Returns the header's line, its cells, and the position of each wanted column."""
        wanted = {column: _normalised(column) for column in chain(self._required, self._optional)}
        nearest: list[str] = []
        for line, row in islice(lines, _HEADER_WITHIN):
            names = [_normalised(cell) for cell in row]
            positions = {column: names.index(name) for column, name in wanted.items() if name in names}
            if positions and all(column in positions for column in self._required):
                if repeated := [name for name in wanted.values() if names.count(name) > 1]:
                    raise UsageError(f"several columns are named {repeated[0]!r:.80}")
                return line, row, positions
            if line == 1 and not positions and len(row) == len(self._unheaded) and self._lacks_header():
                return 0, list(self._unheaded), {column: self._unheaded.index(column) for column in wanted}
            nearest = max(nearest, list(filter(None, names)), key=len)
        if not nearest:
            raise _NoHeader("the file is empty")
        missing = next(column for column, name in wanted.items() if name not in nearest)
        raise _NoHeader(f"no header row names a column {missing!r:.80}; the likeliest has {_listed(nearest)}")

    def _lacks_header(self) -> bool:
        """Whether no early row names a column. If one does, the first row is a title."""
        names = set(map(_normalised, self._unheaded))
        early = islice(self._lines(_ignore), _HEADER_WITHIN)
        enough = min(2, len(names))  # One cell of data may match a name by chance.
        return bool(names) and all(len(names & set(map(_normalised, row))) < enough for _, row in early)


def _listed(names: Sequence[str]) -> str:
    return printable(", ".join(names)[:200])


def _normalised(name: str) -> str:
    """Returns a heading in a form that ignores case, spacing, and the use of underscores for spaces."""
    return "_".join(name.replace("\ufeff", "").casefold().split())
