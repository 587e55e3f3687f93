"""Reads the lines of a CSV file, detecting its encoding and its delimiter."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from ringlab.util.user_errors import UsageError

Line = tuple[int, list[str]]  # A row's number in its file, and its cells.
Progress = Callable[[float], None]

PROGRESS_EVERY = 20_000
_SAMPLE_CHARACTERS = 16_384
_MAX_CELL_CHARACTERS = 16 << 20


class DelimitedText:
    """A CSV file, as a spreadsheet saves it or as cqlsh's COPY TO writes it."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        # clevercsv is slow to import, and commands that read no CSV import this file too.
        from clevercsv import Detector
        from clevercsv.encoding import get_encoding

        self._path = path
        self.encoding = (encoding or get_encoding(str(path)) or "utf-8").lower()
        if self.encoding == "ascii" and not encoding:  # The detector saw only the start of the file.
            self.encoding = "utf-8"
        try:
            with path.open(encoding=self.encoding) as text:
                start = text.read(_MAX_CELL_CHARACTERS)
        except LookupError:
            raise UsageError(f"there is no text encoding named {self.encoding!r:.80}") from None
        except UnicodeError:
            raise self._encoding_error() from None
        sample = start[:_SAMPLE_CHARACTERS]
        if "\0" in sample:
            raise UsageError(f"this is not {self.encoding} text: it has NUL bytes; save it as CSV in UTF-8")
        lines = sample.splitlines()[: -1 if len(sample) == _SAMPLE_CHARACTERS else None]
        dialect = Detector().detect("\n".join(filter(str.strip, lines)), delimiters=list(",;\t|"))
        self.delimiter: str = (dialect and dialect.delimiter) or ","
        # COPY TO puts a backslash before a quotation mark. In other CSV, such a mark ends its cell.
        self._escape = "\\" if re.search(rf'\\"[^"\n{self.delimiter}]', start) else None

    def lines(self, progress: Progress) -> Iterator[Line]:
        size = self._path.stat().st_size
        csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_CHARACTERS))
        with self._path.open("rb") as file, io.TextIOWrapper(file, self.encoding, newline="") as text:
            reader = csv.reader(
                text, delimiter=self.delimiter, escapechar=self._escape, skipinitialspace=True, strict=True
            )
            try:
                for count, row in enumerate(reader):
                    if not count % PROGRESS_EVERY:
                        progress(file.tell() / size)
                    yield reader.line_num, row
            except csv.Error as error:
                raise UsageError(f"line {reader.line_num}: {error}; is a quotation mark unpaired?") from None
            except UnicodeError:
                raise self._encoding_error() from None

    def _encoding_error(self) -> UsageError:
        return UsageError(f"this is not {self.encoding} text throughout; give its --encoding, such as cp1252")
