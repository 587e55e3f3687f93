"""Arithmetic on months, in the calendar that Cassandra uses for it: Julian until 15 October 1582.

A month is a count from January of the year 1, and a day is a count from 1970.
"""

from typing import Final

from ringlab.model.types.temporal import calendar_date, days_since_epoch

_REFORM_DAY: Final = days_since_epoch(1582, 10, 15)
_JULIAN_ORIGIN: Final = days_since_epoch(0, 2, 28)  # The Julian 1 March of the year 0.
_DAYS_PER_4_YEARS: Final = 1461
_MARCH_OF_YEAR_0: Final = -10


def month_of(day: int) -> int:
    if day >= _REFORM_DAY:
        year, month, _ = calendar_date(day)
        return (year - 1) * 12 + month - 1
    # In a year that begins in March, every five months have 153 days.
    year, quarter_days = divmod(4 * (day - _JULIAN_ORIGIN) + 3, _DAYS_PER_4_YEARS)
    return _MARCH_OF_YEAR_0 + year * 12 + (5 * (quarter_days // 4) + 2) // 153


def add_months(day: int, months: int) -> int:
    """A day of the month that the new month lacks becomes that month's last day."""
    month = month_of(day)
    into_month = day - (_gregorian_first if day >= _REFORM_DAY else _julian_first)(month)
    month += months
    # The ten days that the reform left out are read as Julian dates.
    first = _gregorian_first if _gregorian_first(month) + into_month >= _REFORM_DAY else _julian_first
    if month // 12 + 1 == 1582:
        return first(month) + into_month  # In this one year, Java lets the day run over into the next month.
    return min(first(month) + into_month, first(month + 1) - 1)


def _gregorian_first(month: int) -> int:
    return days_since_epoch(month // 12 + 1, month % 12 + 1, 1)


def _julian_first(month: int) -> int:
    year, since_march = divmod(month - _MARCH_OF_YEAR_0, 12)
    return _JULIAN_ORIGIN + year * _DAYS_PER_4_YEARS // 4 + (153 * since_march + 2) // 5
