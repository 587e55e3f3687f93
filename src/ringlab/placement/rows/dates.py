"""Reads dates that do not begin with the year, as long as they can be read in only one way."""

import re
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import cached_property

ColumnCells = Callable[[], Iterable[tuple[int, str]]]  # Reads a whole column: each cell, after its line.

_NUMERIC = re.compile(r"(?<![0-9:])([0-9]{1,2})([-/.]) ?([0-9]{1,2})\2 ?([0-9]{4})(?![0-9])")
_YEAR = re.compile(r"(?<![0-9:.])(?<!:[0-9]{2}[-+])(?<! [-+])[0-9]{4}(?![0-9])")
_MONTH_NAME = re.compile(r"jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.IGNORECASE)
_ZONE_BEFORE_OFFSET = re.compile(r"(?:UTC|GMT)(?=[-+])")  # dateutil would reverse the sign after it.
_ADVICE = "say how to read it, such as --date-format %d/%m/%Y"


class DateColumn:
    """The dates in one column. One such as 25/03/2025 shows how to read the rest."""

    def __init__(self, cells: ColumnCells) -> None:
        self._cells = cells

    def read(self, text: str) -> datetime:
        if match := _NUMERIC.search(text):
            first, second = int(match[1]), int(match[3])
            if self._day_first is None and first != second and max(first, second) <= 12:
                raise ValueError(
                    f"no date in the column shows whether the day or the month is first; {_ADVICE}"
                )
            day, month = (first, second) if self._day_first else (second, first)
            iso = datetime(int(match[4]), month, day).date().isoformat()
            return spelled_out(text[: match.start()] + iso + text[match.end() :])
        if not _YEAR.search(text):
            raise ValueError(f"it has no year of four digits; write it as 2024-01-31, or {_ADVICE}")
        if not _MONTH_NAME.search(text):
            raise ValueError(f"write it as 2024-01-31, or {_ADVICE}")
        return spelled_out(text)

    @cached_property
    def _day_first(self) -> bool | None:
        lines: dict[bool, int] = {}
        for line, text in self._cells():
            if (match := _NUMERIC.search(text)) and (int(match[1]) > 12) != (int(match[3]) > 12):
                lines.setdefault(int(match[1]) > 12, line)
        if len(lines) > 1:
            raise ValueError(f"line {lines[True]} has the day first, but line {lines[False]} the month")
        return next(iter(lines), None)


def spelled_out(text: str) -> datetime:
    """Reads a date whose month is named, or whose year is first."""
    from dateutil.parser import ParserError, parse  # It is slow to import.

    text = _ZONE_BEFORE_OFFSET.sub("", text)
    try:
        # dateutil takes what is missing from the default, so two defaults show whether anything is.
        one, other = (parse(text, default=datetime(2000 + n, n, n), tzinfos=_offset) for n in (1, 3))
    except (ParserError, OverflowError):
        raise ValueError(f"write it as 2024-01-31, or {_ADVICE}") from None
    if one != other:
        raise ValueError(f"it lacks a day, a month or a year; {_ADVICE}")
    return one


def _offset(zone: str | None, seconds: int | None) -> int | None:
    if zone and seconds is None:
        raise ValueError(f"the zone {zone} may mean several; write its offset, such as +0100")
    return seconds
