"""Timestamps, dates and times of day.

A value that Python's classes cannot hold exactly is given as an integer: milliseconds since 1970, days since
2**31 days before 1970, or nanoseconds since midnight. `decode` gives that integer, and `encode` takes it.
"""

import re
from datetime import UTC, date, datetime, time, timedelta

from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.types.base import FixedWidth
from ringlab.model.types.java import java_class, quoted, unexpected
from ringlab.model.types.numbers import BIGINT, Integer, is_integer, parse_integer

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EPOCH_ORDINAL = _EPOCH.toordinal()
_MILLISECOND = timedelta(milliseconds=1)
_DATE_OF_EPOCH = 2**31  # A `date` is an unsigned count of days, in which 1970-01-01 is this number.
_NANOS_PER_DAY = 86_400 * 10**9
_DAYS_PER_400_YEARS = 146_097

_COUNT = re.compile(r"-?[0-9]+")
_ISO_DATE = r"([0-9]{4}|-[0-9]{4,9}|\+[0-9]{5,9})-([0-9]{2})-([0-9]{2})"
_DATE_AND_ZONE = _ISO_DATE + "(.*)"
_MOMENT = (
    r"(?!0+-)([0-9]{1,9})-([0-9]{1,9})-([0-9]{1,9})[T ]"
    r"([0-9]{1,9}):([0-9]{1,9})(?::([0-9]{1,9})(?:\.([0-9]{0,9}))?)?(.*)"
)
_OFFSET = r"(?: ?| (?:UTC|GMT|UT)(?=...:))([-+])([0-9]{2})(?::?([0-5][0-9]))?"
_TIME = r"\+?([0-9]{1,9}):\+?([0-9]{1,9}):\+?([0-9]{1,9})(?:\.([0-9]{1,9}))?"

# Java reads an abbreviation as a region, so `PST` in July is daylight time.
_REGIONS = {
    "EST": "America/New_York", "EDT": "America/New_York",
    "CST": "America/Chicago", "CDT": "America/Chicago",
    "MST": "America/Denver", "MDT": "America/Denver",
    "PST": "America/Los_Angeles", "PDT": "America/Los_Angeles",
    "CET": "Europe/Paris", "CEST": "Europe/Paris",
    "JST": "Asia/Tokyo",
}  # fmt: skip


def days_since_epoch(year: int, month: int, day: int) -> int:
    """Returns the days since 1970.

    It works for any year, because the calendar repeats every four centuries.
    """
    cycles, year = divmod(year - 1, 400)
    return cycles * _DAYS_PER_400_YEARS + date(year + 1, month, day).toordinal() - _EPOCH_ORDINAL


def calendar_date(days: int) -> tuple[int, int, int]:
    """Reverses `days_since_epoch`: returns the year, the month and the day."""
    cycles, ordinal = divmod(days + _EPOCH_ORDINAL - 1, _DAYS_PER_400_YEARS)
    day = date.fromordinal(ordinal + 1)
    return day.year + 400 * cycles, day.month, day.day


def _iso_date(year: int, month: int, day: int) -> str:
    return f"{'+' if year > 9999 else '-' if year < 0 else ''}{abs(year):04}-{month:02}-{day:02}"


def _clock(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def _lenient_days(year: int, month: int, day: int) -> int:
    """Counts days as a timestamp does, in which February 31 means the last day of February."""
    if not 1 <= day <= 31:
        raise ValueError(day)
    next_month = days_since_epoch(year + month // 12, month % 12 + 1, 1)
    return min(days_since_epoch(year, month, 1) + day, next_month) - 1


def _offset_seconds(zone: str, local_seconds: int) -> int:
    if zone in ("", "Z", " Z", " UTC", " GMT", " UT"):
        return 0
    if match := re.fullmatch(_OFFSET, zone):
        seconds = int(match[2]) * 3600 + int(match[3] or 0) * 60
        if seconds > 18 * 3600:
            raise ValueError(zone)
        return -seconds if match[1] == "-" else seconds
    if not re.fullmatch(r" [A-Z][\w+-]{1,30}(/[\w+-]{1,30}){0,2}", zone):
        raise ValueError(zone)
    from zoneinfo import ZoneInfo

    region = ZoneInfo(_REGIONS.get(zone[1:], zone[1:]))
    offset = region.utcoffset(datetime(1970, 1, 1) + timedelta(seconds=local_seconds))
    assert offset is not None
    return int(offset.total_seconds())


def _milliseconds(text: str) -> int:
    clock = millis = 0
    if match := re.fullmatch(_MOMENT, text):
        hour, minute, second = (int(match[group] or 0) for group in (4, 5, 6))
        clock = hour * 3600 + minute * 60 + second
        millis = int((match[7] or "").ljust(3, "0")[:3])
        if minute > 59 or second > 59 or (clock, millis) > (86_400, 0):
            raise ValueError(text)
    elif not (match := re.fullmatch(_DATE_AND_ZONE, text)):
        raise ValueError(text)
    year, month, day, *_, zone = match.groups()
    local = _lenient_days(int(year), int(month), int(day)) * 86_400 + clock
    return (local - _offset_seconds(zone, local)) * 1000 + millis


class TimestampType(Integer):
    """The type `timestamp`: milliseconds since 1970."""

    def encode(self, value: object) -> bytes:
        if isinstance(value, datetime):
            value = ((value if value.tzinfo else value.replace(tzinfo=UTC)) - _EPOCH) // _MILLISECOND
        elif isinstance(value, date):
            value = (value.toordinal() - _EPOCH_ORDINAL) * 86_400_000
        return super().encode(value)

    def decode(self, data: bytes) -> datetime | int | None:
        if not data:
            return None
        millis = int.from_bytes(data, signed=True)
        try:
            return _EPOCH + millis * _MILLISECOND
        except OverflowError:
            return millis

    def parse(self, text: str) -> bytes:
        if not text:
            return b""
        if _COUNT.fullmatch(text):
            if (millis := parse_integer(text, 64)) is None:
                raise InvalidRequest(f"Unable to make long (for date) from: '{text}'")
            return BIGINT.encode(millis)
        if text.lower() == "now":
            raise Unsupported("the timestamp 'now'; write toTimestamp(now())")
        try:
            return _milliseconds(text).to_bytes(8, signed=True)
        except (ValueError, OverflowError, LookupError, OSError):  # An unknown zone raises the last two.
            raise InvalidRequest(f"Unable to parse a date/time from '{text}'") from None

    def to_text(self, data: bytes) -> str:
        days, millis = divmod(int.from_bytes(data, signed=True), 86_400_000)
        year, month, day = calendar_date(days)
        year_of_era = year if year > 0 else 1 - year
        return f"{_iso_date(year_of_era, month, day)}T{_clock(millis // 1000)}.{millis % 1000:03}Z"

    def to_json(self, data: bytes) -> str:
        return quoted(self.to_text(data).replace("T", " ") if data else "")

    def from_json(self, parsed: object) -> bytes:
        if isinstance(parsed, str):
            return self.parse(parsed)
        if java_class(parsed) != "Long":  # Cassandra also refuses a number small enough to fit in an int.
            raise unexpected("a long or a datestring representation of a timestamp value", parsed)
        return self.encode(parsed)


class Date(FixedWidth):
    """The type `date`: an unsigned count of days, in which 1970 begins at 2**31."""

    _in_json = "a string representation of a date value"

    def to_text(self, data: bytes) -> str:
        return _iso_date(*calendar_date(int.from_bytes(data) - _DATE_OF_EPOCH))

    def encode(self, value: object) -> bytes:
        if isinstance(value, date):
            value = value.toordinal() - _EPOCH_ORDINAL + _DATE_OF_EPOCH
        if not is_integer(value) or not 0 <= value < 2**32:
            raise self._cannot_hold(value)
        return value.to_bytes(4)

    def decode(self, data: bytes) -> date | int | None:
        if not data:
            return None
        count = int.from_bytes(data)
        ordinal = count - _DATE_OF_EPOCH + _EPOCH_ORDINAL
        return date.fromordinal(ordinal) if 1 <= ordinal <= date.max.toordinal() else count

    def parse(self, text: str) -> bytes:
        if _COUNT.fullmatch(text):
            count = parse_integer(text, 33)
            if count is None or count < 0:
                raise InvalidRequest(f"Unable to make unsigned int (for date) from: '{text}'")
            return count.to_bytes(4)
        try:
            if not (match := re.fullmatch(_ISO_DATE, text)):
                raise ValueError(text)
            count = days_since_epoch(*map(int, match.groups())) + _DATE_OF_EPOCH
        except ValueError:
            raise InvalidRequest(f"Unable to coerce '{text}' to a formatted date (long)") from None
        if count < 0:
            raise InvalidRequest(f"Input date {text} is less than min supported date -5877641-06-23T00:00Z")
        if count >= 2**32:
            raise InvalidRequest(
                f"Input date {text} is greater than max supported date +5881580-07-11T00:00Z"
            )
        return count.to_bytes(4)


class Time(FixedWidth):
    """The type `time`: nanoseconds since midnight."""

    _in_json = "a string representation of a time value"

    def to_text(self, data: bytes) -> str:
        seconds, nanos = divmod(int.from_bytes(data) % _NANOS_PER_DAY, 10**9)
        return f"{_clock(seconds)}.{nanos:09}"

    def encode(self, value: object) -> bytes:
        if isinstance(value, time):
            value = ((value.hour * 60 + value.minute) * 60 + value.second) * 10**9 + value.microsecond * 1000
        if not is_integer(value) or not 0 <= value < _NANOS_PER_DAY:
            raise self._cannot_hold(value)
        return value.to_bytes(8)

    def decode(self, data: bytes) -> time | int | None:
        if not data:
            return None
        nanos = int.from_bytes(data, signed=True)
        if nanos % 1000 or not 0 <= nanos < _NANOS_PER_DAY:
            return nanos
        return (_EPOCH + timedelta(microseconds=nanos // 1000)).time()

    def parse(self, text: str) -> bytes:
        if _COUNT.fullmatch(text):
            nanos = parse_integer(text, 64)
            if nanos is None or not 0 <= nanos < _NANOS_PER_DAY:
                raise InvalidRequest(f"Unable to make long (for time) from: '{text}'")
            return self.encode(nanos)
        if match := re.fullmatch(_TIME, text.strip()):
            hour, minute, second = map(int, match.groups()[:3])
            if hour < 24 and minute < 60 and second < 60:
                fraction = int((match[4] or "").ljust(9, "0"))
                return self.encode(((hour * 60 + minute) * 60 + second) * 10**9 + fraction)
        raise InvalidRequest(f"(TimeType) Unable to coerce '{text}' to a formatted time (long)")


TIMESTAMP = TimestampType(
    "timestamp", 0x0B, "STRING", "INTEGER", sizes=(8, 0), expected="Expected 8 or 0 byte long for date"
)
DATE = Date("date", 0x11, "STRING", "INTEGER", sizes=(4,), expected="Expected 4 byte long for date")
TIME = Time("time", 0x12, "STRING", "INTEGER", sizes=(8,), expected="Expected 8 byte long for time")
