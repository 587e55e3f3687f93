"""Converts a cell's text to the bytes of a CQL type. Ambiguous text is refused."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, time
from functools import partial

from ringlab.model.types import DATE, TIMESTAMP, Composite, CqlType
from ringlab.placement.rows.dates import ColumnCells, DateColumn, spelled_out
from ringlab.placement.rows.literals import composite_value
from ringlab.placement.rows.workbook import TypedCell
from ringlab.util.user_errors import UsageError

_WHOLE = ("tinyint", "smallint", "int", "bigint", "varint", "counter")
_FRACTIONAL = ("decimal", "float", "double")
_YEAR_FIRST = re.compile(r"([0-9]{4})([-/.])([0-9]{1,2})\2([0-9]{1,2})(?![0-9])")
_COMPACT = re.compile(r"((?:19|20)[0-9]{2})()([01][0-9])([0-3][0-9])$")  # Its groups are as above.
_HALF_OF_DAY = re.compile(r"[0-9\s][AP]M\b", re.IGNORECASE)
_MIDNIGHT = re.compile(r"[ T]00?:00(:00(\.0+)?)?$")
_MILLISECONDS = re.compile(r"[0-9]{13}")
_ZERO_FRACTION = re.compile(r"\.00?$")
_GROUPED_OR_NOT = re.compile(r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}")
_NUMBERS = {  # By decimal mark. Digits may be grouped in threes, or before the last three in twos.
    mark: re.compile(rf"[-+]?(?:[0-9]*|[0-9]{{1,3}}(?:{gap}[0-9]{{2,3}})*{gap}[0-9]{{3}})(?:[{mark}][0-9]*)?")
    for mark, gap in ((".", r"[,'\u2019\s]"), (",", r"[.'\u2019\s]"))
}


@dataclass(frozen=True)
class Notation:
    """How a file writes dates and numbers, where that differs from CQL."""

    date_format: str | None = None  # For strptime.
    decimal_mark: str | None = None
    point_may_group: bool = False  # Set if the delimiter is not a comma: 1.234 may then mean 1234.

    def __post_init__(self) -> None:
        if self.decimal_mark not in (None, ".", ","):
            raise UsageError("the decimal mark is . or ,")

    def parser(self, type: CqlType, column: ColumnCells) -> Callable[[str], bytes]:
        """Returns a function from a cell's text to bytes. That raises ValueError or InvalidRequest."""
        if isinstance(type, Composite):
            return partial(composite_value, type)
        if type in (DATE, TIMESTAMP):
            return partial(self._moment, type, DateColumn(column))
        if type.name in _WHOLE + _FRACTIONAL:
            return partial(self._number, type)
        return type.parse

    def _moment(self, type: CqlType, column: DateColumn, text: str) -> bytes:
        if self.date_format and not (isinstance(text, TypedCell) and _YEAR_FIRST.match(text)):
            try:
                moment = datetime.strptime(text, self.date_format)
            except (ValueError, re.error):
                raise ValueError(f"it does not fit the date format {self.date_format!r:.80}") from None
            return type.encode(moment)
        if match := _YEAR_FIRST.match(text) or _COMPACT.match(text):
            day = datetime(int(match[1]), int(match[3]), int(match[4])).date().isoformat()
            rest = text[match.end() :]
            if not _HALF_OF_DAY.search(rest):
                return type.parse(day + (_MIDNIGHT.sub("", rest) if type is DATE else rest))
            moment = spelled_out(day + rest)
        elif type is TIMESTAMP and _MILLISECONDS.fullmatch(text):
            return type.parse(text)
        else:
            moment = column.read(text)
        if type is DATE and moment.time() != time():
            raise ValueError("it has a time of day; read it as a timestamp")
        return type.encode(moment)

    def _number(self, type: CqlType, text: str) -> bytes:
        if text.isdecimal():
            return type.parse(text)
        mark = "." if isinstance(text, TypedCell) else self.decimal_mark
        text, whole = text.replace("\u2212", "-"), type.name in _WHOLE
        if mark and _NUMBERS[mark].fullmatch(text):
            text = re.sub(rf"[^-+0-9{mark}]", "", text).replace(",", ".") or text
        elif mark == "," and "." in text:
            raise ValueError("it has a point where the decimal mark is a comma")
        elif not mark and (
            re.search(r"[0-9][,'\u2019\s][0-9]", text)
            or ((whole or self.point_may_group) and _GROUPED_OR_NOT.fullmatch(text))
        ):
            raise ValueError(
                "its separator can be read in two ways; give --decimal-mark . or --decimal-mark ,"
            )
        if whole and re.search(r"[0-9]E\+[0-9]", text):
            raise ValueError("a spreadsheet has rounded it; format the column as text and save again")
        return type.parse(_ZERO_FRACTION.sub("", text) or text if whole else text)
