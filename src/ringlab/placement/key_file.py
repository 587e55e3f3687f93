"""Reads some columns of a CSV file, detecting its encoding, its delimiter and its header row."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from ringlab.util.text import counted, printable
from ringlab.util.user_errors import UsageError

_SAMPLE_CHARACTERS = 16_384
_HEADER_WITHIN = 50  # The header must be among this many rows. Titles and notes may come before it.
_PROGRESS_EVERY = 20_000
_TOTALS = re.compile(r"\s*(totals?|grand[\s_]total|sum)\s*:?\s*", re.IGNORECASE)
_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")


class KeyFile:
    """A CSV file with a header row that names the columns, and then one row for each row of a table."""

    def __init__(self, path: Path, columns: Sequence[str], encoding: str | None) -> None:
        # clevercsv is slow to import, and commands that read no CSV import this file too.
        from clevercsv import Detector
        from clevercsv.encoding import get_encoding

        if path.suffix.lower() in _WORKBOOKS:
            raise UsageError("this is a workbook; save the sheet as CSV")
        if not path.is_file():
            raise UsageError("this is not a regular file" if path.exists() else "no such file")
        self._path = path
        self._columns = columns
        self.encoding = (encoding or get_encoding(str(path)) or "utf-8").lower()
        if self.encoding == "ascii" and not encoding:  # The detector saw only the start of the file.
            self.encoding = "utf-8"
        try:
            with path.open(encoding=self.encoding) as text:
                sample = text.read(_SAMPLE_CHARACTERS)
        except LookupError:
            raise UsageError(f"there is no text encoding named {self.encoding!r:.80}") from None
        except UnicodeError:
            raise self._encoding_error() from None
        if "\0" in sample:
            raise UsageError(f"this is not {self.encoding} text: it has NUL bytes; save it as CSV in UTF-8")
        lines = sample.splitlines()[: -1 if len(sample) == _SAMPLE_CHARACTERS else None]
        dialect = Detector().detect("\n".join(filter(str.strip, lines)), delimiters=list(",;\t|"))
        self.delimiter: str = (dialect and dialect.delimiter) or ","

    def rows(self, progress: Callable[[float], None]) -> Iterator[tuple[int, list[str]]]:
        """Yields each row's line number and its cells in the wanted columns. Blank rows are skipped."""
        size = self._path.stat().st_size
        with self._path.open("rb") as file, io.TextIOWrapper(file, self.encoding, newline="") as text:
            reader = csv.reader(text, delimiter=self.delimiter, skipinitialspace=True, strict=True)
            try:
                header, positions = self._header(reader)
                width = max(index for index, name in enumerate(header) if name.strip()) + 1
                last, last_line, totals = header, 0, 0
                for count, row in enumerate(reader):
                    if not count % _PROGRESS_EVERY:
                        progress(file.tell() / size)
                    if len(row) < width or (len(row) > len(header) and "".join(row[len(header) :]).strip()):
                        if "".join(row).strip():
                            raise UsageError(
                                f"line {reader.line_num} has {counted(len(row), 'cell')}, not {width}, "
                                f"split at {self.delimiter!r}: {self.delimiter.join(row)!r:.60}"
                            )
                        continue
                    cells = [row[position] for position in positions]
                    if row != header and (cells[0].strip() or "".join(row).strip()):
                        last, last_line = row, reader.line_num
                        totals += bool(_TOTALS.fullmatch(row[0]))
                        yield last_line, cells
            except csv.Error as error:
                raise UsageError(f"line {reader.line_num}: {error}; is a quotation mark unpaired?") from None
            except UnicodeError:
                raise self._encoding_error() from None
        # A last row that starts with "Total" is taken as data only if it is full and other rows start so too.
        if last_line and _TOTALS.fullmatch(last[0]) and (totals == 1 or "" in last):
            raise UsageError(
                f"line {last_line} looks like a row of totals; delete it, or move it up if it is data"
            )
        progress(1.0)

    def _encoding_error(self) -> UsageError:
        return UsageError(f"this is not {self.encoding} text throughout; give its --encoding, such as cp1252")

    def _header(self, reader: Iterator[list[str]]) -> tuple[list[str], list[int]]:
        wanted = [_normalised(column) for column in self._columns]
        nearest: list[str] = []
        for row in islice(reader, _HEADER_WITHIN):
            names = [_normalised(cell) for cell in row]
            if all(name in names for name in wanted):
                if repeated := [name for name in wanted if names.count(name) > 1]:
                    raise UsageError(f"several columns are named {repeated[0]!r:.80}")
                return row, [names.index(name) for name in wanted]
            nearest = max(nearest, list(filter(None, names)), key=len)
        if not nearest:
            raise UsageError("the file is empty")
        missing = next(column for column in self._columns if _normalised(column) not in nearest)
        found = printable(", ".join(nearest)[:200])
        raise UsageError(f"no header row names a column {missing!r:.80}; the likeliest has {found}")


def _normalised(name: str) -> str:
    """Returns a heading in a form that ignores case, spacing, and the use of underscores for spaces."""
    return "_".join(name.replace("\ufeff", "").casefold().split())
