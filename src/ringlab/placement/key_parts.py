"""The parts of a candidate partition key: columns, and buckets that are derived from columns."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import UUID

from ringlab.model.types import DATE, INT, TIMESTAMP, TIMEUUID, CqlType
from ringlab.ring.token import token_of
from ringlab.util.user_errors import UsageError

DAY = 86_400
# The seconds in each bucket of time, longest first. Most months have 31 days.
PERIODS = {"year": 365 * DAY, "month": 31 * DAY, "week": 7 * DAY, "day": DAY, "hour": 3_600, "minute": 60}
TIME_TYPES = (TIMESTAMP, DATE, TIMEUUID)
MAX_MODULUS = 1_000_000

_BUCKET = re.compile(rf"({'|'.join(PERIODS)}|hash)\s*\((.*)\)\s*(?:%\s*([0-9]{{1,9}}))?", re.IGNORECASE)
_LATEST_S = 1e11  # This is in the year 5138.
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
UUID_TICKS_AT_EPOCH = 0x01B21DD213814000  # A timeuuid counts tenths of a microsecond from 1582.


@dataclass(frozen=True)
class CandidatePart:
    """One part of a key, such as `customer:int`, `day(placed)` or `hash(id)%16`."""

    column: str
    type_name: str | None = None
    period: str | None = None
    modulus: int | None = None

    @property
    def is_derived(self) -> bool:
        return bool(self.period or self.modulus)

    def __str__(self) -> str:
        column = f"{self.column}:{self.type_name}" if self.type_name else self.column
        if self.modulus:
            return f"hash({column})%{self.modulus}"
        return f"{self.period}({column})" if self.period else column

    def type(self, of_column: CqlType) -> CqlType:
        if self.period:
            return DATE if PERIODS[self.period] >= DAY else TIMESTAMP
        return INT if self.modulus else of_column

    def value(self, of_column: CqlType, data: bytes) -> bytes:
        """Returns this part of a row's key, given the value of its column."""
        if self.period:
            return self.type(of_column).encode(bucket_start(self.period, seconds_of(of_column, data)))
        return INT.encode(token_of(data) % self.modulus) if self.modulus else data


def candidate_parts(key: str) -> list[CandidatePart]:
    parts = []
    for word in key.split(","):
        period = modulus = None
        if bucket := _BUCKET.fullmatch(word.strip()):
            function, word = bucket[1].lower(), bucket[2]
            if (function == "hash") != bool(bucket[3]) or not 1 <= int(bucket[3] or 1) <= MAX_MODULUS:
                raise UsageError(
                    f"write a bucket as day(COLUMN) or hash(COLUMN)%N, with N to {MAX_MODULUS:,}"
                )
            period, modulus = (None, int(bucket[3])) if bucket[3] else (function, None)
        name, type_name = word.rsplit(":", 1) if ":" in word else (word, None)
        if not name.strip():
            raise UsageError(f"{key!r:.80} is not a key such as customer,day(placed)")
        parts.append(CandidatePart(name.strip(), type_name, period, modulus))
    return parts


def seconds_of(type: CqlType, data: bytes) -> float:
    """Returns the seconds since 1970 of a value of one of the TIME_TYPES, or of a whole number.

    The number's size shows whether it counts seconds, milliseconds, microseconds or nanoseconds.
    """
    if type is DATE:
        return (int.from_bytes(data) - 2**31) * DAY
    if type not in TIME_TYPES:
        number = min(int.from_bytes(data, signed=True), 2**63)
        return next(number / unit for unit in (1, 1e3, 1e6, 1e9) if number / unit < _LATEST_S)
    if type is TIMESTAMP:
        return int.from_bytes(data, signed=True) / 1e3
    return (UUID(bytes=data).time - UUID_TICKS_AT_EPOCH) // 10_000 / 1e3


def bucket_start(period: str, seconds: float) -> datetime:
    """Returns the start, in UTC, of the bucket that holds a moment. A week starts on Monday."""
    step = min(PERIODS[period], DAY)
    try:
        start = _EPOCH + timedelta(seconds=seconds // step * step)
    except OverflowError:
        raise UsageError(f"a {period} can be taken only of a time in the years 1 to 9999") from None
    if period == "week":
        return start - timedelta(days=start.weekday())
    if period in ("month", "year"):
        return start.replace(day=1, month=start.month if period == "month" else 1)
    return start
