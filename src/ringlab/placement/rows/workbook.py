"""Reads the rows of an .xlsx workbook's sheets."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, time
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from ringlab.placement.rows.delimited import PROGRESS_EVERY, Line, Progress
from ringlab.util.text import printable
from ringlab.util.user_errors import UsageError

MAX_UNPACKED_BYTES = 256 << 20
_MAX_ROWS = 1 << 20  # As in Excel.
_MAX_EXACT = 1e15  # A spreadsheet keeps 15 digits of a number.


class TypedCell(str):
    """A number or a date that a workbook stores as such. It is spelled as in CQL, whatever the locale."""


class FailedCell(str):
    """A cell that holds a formula's error, such as #N/A."""


def sheet_names(path: Path) -> list[str]:
    with _opened(path) as book:
        return [sheet.title for sheet in book.worksheets]


def sheet_lines(path: Path, name: str, progress: Progress) -> Iterator[Line]:
    with _opened(path) as book:
        sheet = book[name]
        declared = sheet.max_row or _MAX_ROWS
        sheet.reset_dimensions()  # Some programs declare fewer rows than they write.
        for number, row in enumerate(sheet.iter_rows(), start=1):
            if number > _MAX_ROWS:
                raise UsageError(f"the sheet has more than the limit of {_MAX_ROWS:,} rows")
            if not number % PROGRESS_EVERY:
                progress(min(1.0, number / declared))
            yield number, [_text(cell) for cell in row]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook  # It is slow to import.

    try:
        with path.open("rb") as file:
            if sum(member.file_size for member in ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
                limit = MAX_UNPACKED_BYTES >> 20
                raise UsageError(f"it unpacks to more than the limit of {limit} MiB; save the sheet as CSV")
            with warnings.catch_warnings(action="ignore"):  # They are about styles, which do not matter here.
                book = load_workbook(file, read_only=True, data_only=True)
            yield book
    except UsageError:
        raise
    except Exception as error:  # openpyxl has no class of its own for a damaged file.
        cause = printable(str(error)[:100])
        raise UsageError(f"this is no readable .xlsx workbook ({cause}); has it a password?") from None


def _text(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case str():
            return FailedCell(value) if cell.data_type == "e" else value
        case bool():
            return str(value).lower()
        case datetime() if value.time() == time():
            return TypedCell(value.date())
        case float() if abs(value) >= _MAX_EXACT:
            return TypedCell(f"{value:.14E}")
        case int() | float() if value == int(value):
            # A format such as 00000 shows leading zeros, which are part of a code.
            digits = 0 if cell.number_format.strip("0") else len(cell.number_format)
            return TypedCell(str(int(value)).zfill(digits))
    return TypedCell(value)
