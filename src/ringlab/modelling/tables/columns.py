"""Decides what a column will hold as writes go on: their time, ever new values, or a fixed set."""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, cached_property, partial
from typing import Literal

from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import DATE, TIMEUUID, CqlType
from ringlab.modelling.tables.generated import ColumnGenerator
from ringlab.modelling.tables.options import TableRequest, column_named
from ringlab.modelling.tables.sample import RowSample
from ringlab.placement.key_parts import DAY, PERIODS, TIME_TYPES, CandidatePart, bucket_start, seconds_of
from ringlab.util.quantities import spell
from ringlab.util.text import counted
from ringlab.util.user_errors import UsageError

_NEARLY_ALL = 0.95
_FEWEST_TO_JUDGE = 20
_MOST_STRAYS = 0.05  # At each end of the sample's times, this share may be far from the rest.
_FAR = 3  # A time is far if it is this many times the span of the rest away from them.
_SHORT_LIFE = 0.1  # As a share of the time for which a value from a fixed set would be seen.
_TIME_NAME = re.compile(r"(?:^|_)(?:time|timestamp|ts|at|epoch|millis)(?:_|$)")
_PERIOD_NAME = re.compile(rf"(?:^|_)({'|'.join(PERIODS)}|date)(?:_|$)")
_CALENDAR_TEXT = re.compile(r"(?:19|20)[0-9]{2}(?:[-/]?[01][0-9](?:[-/]?[0-3][0-9](?:[-/ T]?[0-2][0-9])?)?)?")
_PERIOD_OF_DIGITS = {4: "year", 6: "month", 8: "day", 10: "hour"}
_WHOLE = ("tinyint", "smallint", "int", "bigint", "varint")


@dataclass(frozen=True)
class StreamColumn:
    """A column, or a bucket derived from one, with its values in the sample and how they will go on."""

    name: str
    type: CqlType
    values: Sequence[bytes | None]
    holds: Literal["time", "new", "fixed", "unknown"] = "fixed"
    why: str = ""  # The evidence. It is empty if the user said so.
    period: float = 0  # For a time, the seconds in its bucket. Zero means that each write has its own.
    generator: ColumnGenerator | None = None
    count: int | None = None  # For a fixed set, its size if the user gave it.
    hashed: CandidatePart | None = None

    @cached_property
    def distinct(self) -> int:
        return len(set(self.values) - {None})

    @cached_property
    def has_times(self) -> bool:
        """Whether its values are moments. Whole numbers are if they stand for the time since 1970."""
        if self.type.name not in _WHOLE:
            return self.type in TIME_TYPES
        is_time = (self.holds == "time" and not self.period) or _TIME_NAME.search(self.name.lower())
        return bool(is_time) and all(
            int.from_bytes(each, signed=True) > 10**9 for each in self.values if each
        )

    @cached_property
    def times(self) -> list[float]:
        return [seconds_of(self.type, value) for value in self.values if value] if self.has_times else []

    @property
    def never_repeats(self) -> bool:
        return self.holds == "new" or (self.holds == "time" and not self.period)

    @property
    def may_be_bucket(self) -> bool:
        return self.holds == "unknown" and bool(
            "bucket" in self.name or _PERIOD_NAME.search(self.name.lower())
        )

    @property
    def described(self) -> str:
        if self.holds == "time":
            return f"the {period_name(self.period)} of the write" if self.period else "the time of the write"
        if self.holds == "new":
            return "ever new values"
        if self.generator:
            return f"values from {self.generator.written}"
        if self.count:
            return f"{counted(self.count, 'value')}, as uneven as the sample's"
        return f"only the sample's {counted(self.distinct, 'value')}, in the same shares"


def period_name(period: float) -> str:
    return next((name for name, length in PERIODS.items() if length == period), f"{spell(period)} period")


class StreamColumns:
    """The columns of one table. They are judged once, so every candidate key sees the same writes."""

    def __init__(self, request: TableRequest, sample: RowSample) -> None:
        self._table, self._sample, self._assumed = request.table, sample, request.assumed
        self._key = [*request.table.partition_key, *request.table.clustering]
        rows = list(zip(*(sample.values[column.name] for column in self._key), strict=True))
        self.overwrites = len(set(rows)) < _NEARLY_ALL * len(rows)  # Whether the sample repeats primary keys.
        self._judged: dict[str, StreamColumn] = {}
        self._derived: dict[CandidatePart, StreamColumn] = {}
        for name in [*(column.name for column in self._key), *request.assumed]:
            self.named(name)
        self._explain_distinct_keys()

    @property
    def judged(self) -> list[StreamColumn]:
        return list(self._judged.values())

    @cached_property
    def _key_times(self) -> list[float]:
        """The most exact time in the primary key, of each row that has one."""
        columns = [
            self._plain(column)
            for column in self._key
            if column.name not in self._sample.generators and self._assumed.get(column.name, "time") == "time"
        ]
        return max((each.times for each in columns), key=lambda times: len(set(times)), default=[])

    @property
    def clock(self) -> list[float]:
        """The time of each write. It is empty unless every row has one."""
        return self._key_times if len(self._key_times) == len(self._sample) else []

    @cached_property
    def usual_times(self) -> list[float]:
        """The times of the writes in order, without the few that lie far from the rest, as 1970 may."""
        times = sorted(self._key_times)
        edge = math.ceil(len(times) * _MOST_STRAYS)
        if len(times) < _FEWEST_TO_JUDGE or not (reach := _FAR * (times[-1 - edge] - times[edge])):
            return times
        return [time for time in times if times[edge] - reach <= time <= times[-1 - edge] + reach]

    @property
    def stray_times(self) -> int:
        return len(self._key_times) - len(self.usual_times)

    def named(self, name: str) -> StreamColumn:
        if name not in self._judged:
            self._judged[name] = self._judge(self._table.columns[name])
        return self._judged[name]

    def of(self, part: CandidatePart) -> StreamColumn:
        column = self.named(column_named(self._table, part.column).name)
        if part.type_name and part.type_name.strip().lower() != column.type.name:
            raise UsageError(f"{column.name} is of type {column.type.name} in the schema; leave out the type")
        if column.type.multi_cell or column.type.has_duration or column.type.name == "counter":
            raise UsageError(f"{column.name} is of type {column.type.name}, which cannot be in a key")
        if part.is_derived and part not in self._derived:
            self._derived[part] = _derived(column, replace(part, column=column.name, type_name=None))
        return self._derived.get(part, column)

    def _plain(self, column: ColumnMetadata) -> StreamColumn:
        return StreamColumn(column.name, column.type, self._sample.values[column.name])

    def _judge(self, metadata: ColumnMetadata) -> StreamColumn:
        column, generator = self._plain(metadata), self._sample.generators.get(metadata.name)
        if said := self._assumed.get(column.name):
            if generator:
                raise UsageError(f"{column.name} has a generator, so nothing can be assumed about it")
            return _as_assumed(column, said)
        if generator:
            return _as_generated(column, generator)
        if column.name not in self._table.visible_columns:
            return column
        if as_time := self._as_time(column, metadata):
            return as_time
        is_uuid = column.type.name == "uuid"
        if is_uuid and metadata.kind == "clustering" and not self.overwrites:
            return replace(column, holds="new", why="it is a uuid")
        if not column.values:
            return replace(column, holds="unknown")
        if (is_uuid or len(column.values) >= _FEWEST_TO_JUDGE) and column.distinct >= _NEARLY_ALL * len(
            column.values
        ):
            return replace(column, holds="new", why="the sample hardly repeats one")
        if self._is_short_lived(column):
            return replace(column, holds="new", why="the sample uses each only for a short time")
        singles = sum(count == 1 for count in Counter(column.values).values())
        thin = singles > len(column.values) / 10
        return replace(
            column, why=f"but there may be many more, as {singles:,} occur only once" if thin else ""
        )

    def _as_time(self, column: StreamColumn, metadata: ColumnMetadata) -> StreamColumn | None:
        hint = _PERIOD_NAME.search(column.name.lower())
        named = PERIODS.get(hint[1], DAY) if hint else 0
        if column.type in TIME_TYPES:
            period: float = 0
            # Round times in a clustering key, such as whole minutes, are a bucket only if they repeat.
            may_be_bucket = named or self.overwrites or metadata.kind == "partition_key"
            if column.type is DATE or (may_be_bucket and column.type is not TIMEUUID):
                period = _period_of(column, named)
            return replace(column, holds="time", period=period, why=f"it is a {column.type.name}")
        is_whole = column.type.name in _WHOLE
        if not is_whole and column.type.name not in ("text", "ascii"):
            return None
        texts = {str(column.type.decode(value)) for value in set(column.values) if value}
        if texts and all(map(_CALENDAR_TEXT.fullmatch, texts)):
            digits = {len(re.sub(r"\D", "", text)) for text in texts}
            if len(digits) == 1 and (named or "bucket" in column.name or not any(map(str.isdecimal, texts))):
                period = PERIODS[_PERIOD_OF_DIGITS[digits.pop()]]
                return replace(column, holds="time", period=period, why="its values read as dates")
        is_named_as_time = is_whole and not named and _TIME_NAME.search(column.name.lower())
        if is_named_as_time and all(int(text) > 10**9 for text in texts):
            return replace(column, holds="time", why="it is named as a time")
        # A month from 1 to 12 is a bucket only beside its year. Alone, it comes round again.
        beside_longer = any(each.holds == "time" and each.period > named for each in self._judged.values())
        name = column.name.lower()
        is_surely_bucket = name in ("year", "date") or "bucket" in name or (name in PERIODS and not is_whole)
        if named and (beside_longer or (is_surely_bucket and not texts and metadata.kind == "partition_key")):
            return replace(column, holds="time", period=named, why="it is named so")
        if named and texts and all(len(text) <= 3 or text.isalpha() for text in texts):
            return replace(column, why="since such values come round again")
        if period := self._period_followed(column):
            return replace(column, holds="time", period=period, why="it changes with the time in the sample")
        return None

    def _period_followed(self, column: StreamColumn) -> float:
        """Returns the period in each of which the column has one value of its own, or else zero."""
        if self.clock and column.distinct > 2 and None not in column.values:
            for name, length in PERIODS.items():
                step, start_of = min(length, DAY), cache(partial(bucket_start, name))
                starts = (start_of(time // step * step) for time in self.clock)
                with suppress(UsageError):  # A time lies outside the calendar.
                    if _is_one_to_one(zip(starts, column.values, strict=True)):
                        return length
        return 0

    def _is_short_lived(self, column: StreamColumn) -> bool:
        """Whether each value is written in a burst, as an order's id is, and then no more."""
        if not self.clock or column.distinct < _FEWEST_TO_JUDGE:
            return False
        times: dict[bytes | None, list[float]] = {}
        for value, time in zip(column.values, self.clock, strict=True):
            times.setdefault(value, []).append(time)
        lives = sum(max(each) - min(each) for each in times.values())
        if_fixed = sum((len(each) - 1) / (len(each) + 1) for each in times.values())
        return lives < _SHORT_LIFE * if_fixed * (self.usual_times[-1] - self.usual_times[0])

    def _explain_distinct_keys(self) -> None:
        """Fixed sets alone would lead to overwrites. So if the sample has none, some column is new."""
        key = [self._judged[column.name] for column in self._key]
        if self.overwrites or len(self._sample) < 2 or any(column.holds != "fixed" for column in key):
            return
        if not any(column.generator or column.name in self._assumed for column in key):
            widest = max(reversed(key), key=lambda column: column.distinct)
            why = "the sample overwrites no row, and this part of its key varies most"
            self._judged[widest.name] = replace(widest, holds="new", why=why)


def _is_one_to_one(pairs: Iterable[tuple[Hashable, Hashable]]) -> bool:
    rights: dict[Hashable, Hashable] = {}
    lefts: dict[Hashable, Hashable] = {}
    return all(
        rights.setdefault(left, right) == right and lefts.setdefault(right, left) == left
        for left, right in pairs
    )


def _period_of(column: StreamColumn, named: int) -> float:
    """Returns the longest period at whose start all the times lie, or zero if it is under a minute."""
    times = set(column.times)
    least = DAY if column.type is DATE else 0
    if not times:
        return max(named, least)
    if any(time % 60 for time in times):
        return 0
    if (step := math.gcd(DAY, *map(int, times))) < DAY:
        return max(step if len(times) > 2 or not named else min(step, named), least)
    days = [datetime.fromtimestamp(min(max(time, 0), 2e11), UTC) for time in times]
    fits = {
        "year": all((day.month, day.day) == (1, 1) for day in days),
        "month": all(day.day == 1 for day in days),
        "week": len({day.weekday() for day in days}) == 1,
    }
    longer = (
        PERIODS[name] for name, fit in fits.items() if fit and (len(times) > 2 or named == PERIODS[name])
    )
    return next(longer, max(least, min(named, DAY)) if len(times) == 1 and named else DAY)


def _as_assumed(column: StreamColumn, said: str) -> StreamColumn:
    if said == "time" or said in PERIODS:
        return replace(column, holds="time", period=PERIODS.get(said, DAY if column.type is DATE else 0))
    if said == "new":
        return replace(column, holds="new")
    if said == "fixed":
        return column
    if re.fullmatch(r"[1-9][0-9]{0,14}", digits := said.replace("_", "")):
        if int(digits) < column.distinct:
            raise UsageError(f"the sample already has {column.distinct:,} values of {column.name}")
        return replace(column, count=int(digits))
    raise UsageError(
        f"--assume takes fixed, a number of values, new, time or {', '.join(PERIODS)}, not {said!r:.80}"
    )


def _as_generated(column: StreamColumn, generator: ColumnGenerator) -> StreamColumn:
    if generator.source is None:
        period = max(PERIODS.get(generator.period or "", 0), DAY if column.type is DATE else 0)
        return replace(column, holds="time", period=period, generator=generator)
    if generator.source.values is not None or generator.source.texts:
        return replace(column, generator=generator)
    return replace(column, holds="new", generator=generator)


def _derived(column: StreamColumn, part: CandidatePart) -> StreamColumn:
    if part.period and not column.has_times:
        raise UsageError(f"{part} takes a time, and {column.name} is {column.type.name} and holds none")
    buckets = {value: part.value(column.type, value) for value in set(column.values) if value}
    values = [buckets[value] if value else None for value in column.values]
    derived = StreamColumn(str(part), part.type(column.type), values)
    if part.modulus:
        # The hash of a day moves on with the day. All the writes of one day still go to one bucket.
        if column.holds == "time" and column.period:
            raise UsageError(f"{part} would send a whole {period_name(column.period)}'s writes to one bucket")
        return replace(derived, hashed=part)
    if column.holds == "time":
        return replace(derived, holds="time", period=max(column.period, PERIODS[str(part.period)]))
    return derived
