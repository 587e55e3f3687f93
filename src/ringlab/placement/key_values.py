"""Converts a CSV cell to a key's bytes. Ambiguous text is refused, as one wrong byte changes the token."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from ringlab.model.types import DATE, TIMESTAMP, Scalar
from ringlab.util.user_errors import UsageError

_WHOLE = ("tinyint", "smallint", "int", "bigint", "varint")
_FRACTIONAL = ("decimal", "float", "double")
_YEAR_FIRST = re.compile(r"([0-9]{4})([-/.])([0-9]{1,2})\2([0-9]{1,2})(?![0-9])")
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

    def parser(self, type: Scalar) -> Callable[[str], bytes]:
        """Returns a function from a cell's text to bytes. That raises ValueError or InvalidRequest."""
        if type in (DATE, TIMESTAMP):
            return partial(self._moment, type)
        if type.name in _WHOLE + _FRACTIONAL:
            return partial(self._number, type)
        return type.parse

    def _moment(self, type: Scalar, text: str) -> bytes:
        if self.date_format:
            try:
                moment = datetime.strptime(text, self.date_format)
            except (ValueError, re.error):
                raise ValueError(f"it does not fit the date format {self.date_format!r:.80}") from None
            return type.encode(moment)
        if match := _YEAR_FIRST.match(text):
            day = datetime(int(match[1]), int(match[3]), int(match[4])).date().isoformat()
            rest = text[match.end() :]
            return type.parse(day + (_MIDNIGHT.sub("", rest) if type is DATE else rest))
        if type is TIMESTAMP and _MILLISECONDS.fullmatch(text):
            return type.parse(text)
        raise ValueError("write it as 2024-01-31, or say how to read it, such as --date-format %d/%m/%Y")

    def _number(self, type: Scalar, text: str) -> bytes:
        if text.isdecimal():
            return type.parse(text)
        text, whole = text.replace("\u2212", "-"), type.name in _WHOLE
        if self.decimal_mark and _NUMBERS[self.decimal_mark].fullmatch(text):
            text = re.sub(rf"[^-+0-9{self.decimal_mark}]", "", text).replace(",", ".") or text
        elif self.decimal_mark == "," and "." in text:
            raise ValueError("it has a point where the decimal mark is a comma")
        elif not self.decimal_mark and (
            re.search(r"[0-9][,'\u2019\s][0-9]", text)
            or ((whole or self.point_may_group) and _GROUPED_OR_NOT.fullmatch(text))
        ):
            raise ValueError(
                "its separator can be read in two ways; give --decimal-mark . or --decimal-mark ,"
            )
        if whole and re.search(r"[0-9]E\+[0-9]", text):
            raise ValueError("a spreadsheet has rounded it; format the column as text and save again")
        return type.parse(_ZERO_FRACTION.sub("", text) or text if whole else text)
