"""Values for a column, from one of the experiments' generators or from the time of the write."""

import re
from dataclasses import dataclass
from random import Random
from uuid import UUID

from ringlab.config.values import SpecError
from ringlab.lab.workload.generators import Generator, generator
from ringlab.model.errors import InvalidRequest
from ringlab.model.types import (
    BLOB,
    DATE,
    TIMESTAMP,
    TIMEUUID,
    Collection,
    Composite,
    CqlType,
    MapOf,
    SetOf,
    VectorOf,
)
from ringlab.placement.key_parts import PERIODS, UUID_TICKS_AT_EPOCH, bucket_start
from ringlab.util.text import printable
from ringlab.util.user_errors import UsageError

ASSUMED_LENGTH, ASSUMED_ELEMENTS = 20, 3  # For text and for collections that have no generator.
_MAX_VALUE_BYTES = 1 << 20
_MAX_ELEMENTS = 1_000
_NOW = re.compile(rf"now(?:\(\s*({'|'.join(PERIODS)})?\s*\))?", re.IGNORECASE)
_REPEATED = re.compile(r"([0-9]{1,9})\s*x\s+(.*)")
_SPELLINGS = {"year": "%Y", "month": "%Y-%m", "hour": "%Y-%m-%d %H", "minute": "%Y-%m-%d %H:%M"}
_PLACEHOLDERS = {
    "boolean": "true", "inet": "10.0.0.1", "duration": "1h", "time": "12:00:00", "date": "2025-01-01",
    "decimal": "100.25", "uuid": str(UUID(int=1, version=4)), "timeuuid": str(UUID(int=1, version=1)),
}  # fmt: skip


@dataclass(frozen=True)
class ColumnGenerator:
    """A generator such as `zipf(100)`, `now`, `now(day)` or, for a collection, `3 x text(8)`."""

    written: str
    type: CqlType
    source: Generator | None  # None for the time of the write.
    period: str | None = None  # The bucket to which that time is rounded down.
    elements: int | None = None

    @classmethod
    def parse(cls, written: str, name: str, type: CqlType) -> "ColumnGenerator":
        repeated = _REPEATED.fullmatch(written)
        try:
            if isinstance(type, Composite) != bool(repeated) or (
                repeated and not isinstance(type, Collection)
            ):
                raise SpecError(
                    "a list, a set or a map takes a count and a generator, such as 3 x text(8); "
                    "a tuple, a vector or a user-defined type takes none"
                )
            elements, inner = (int(repeated[1]), repeated[2]) if repeated else (None, written)
            if elements is not None and not 1 <= elements <= _MAX_ELEMENTS:
                raise SpecError(f"a collection has from 1 to {_MAX_ELEMENTS:,} elements here")
            now = _NOW.fullmatch(inner)
            source = None if now else generator(inner, ())
            made = cls(written, type, source, now[1].lower() if now and now[1] else None, elements)
            for extreme in source.extremes if source else ():
                _encoded(type.parameters[-1] if elements else type, extreme)
            if len(made.draw(Random(0), 0, 1e9)) > _MAX_VALUE_BYTES:
                raise SpecError("a generated value is at most 1 MiB")
        except (SpecError, InvalidRequest) as error:
            raise UsageError(
                printable(f"--generate {name}={written:.60}, for {type.name}: {error}")
            ) from None
        return made

    def draw(self, random: Random, index: int, now: float) -> bytes:
        """Returns the value in the row with this index, which is written at the time `now`."""
        type = self.type
        if self.elements is None or not isinstance(type, Collection):
            return self._scalar(type, random, index, now)
        first = index * self.elements
        values = [self._scalar(type.parameters[-1], random, first + n, now) for n in range(self.elements)]
        if isinstance(type, MapOf):
            key = placeholder(type.key)
            return type.pack([each for value in values for each in (key, value)])
        return type.of(values) if isinstance(type, SetOf) else type.pack(values)

    def value(self, drawn: int | str) -> bytes:
        return _encoded(self.type, drawn)

    def _scalar(self, type: CqlType, random: Random, index: int, now: float) -> bytes:
        if self.source:
            return _encoded(type, self.source.draw(random, index))
        start = bucket_start(self.period or "day", now)
        millis = round((start.timestamp() if self.period else now) * 1e3)
        if type is TIMEUUID or type.name == "uuid":
            ticks = millis * 10_000 + UUID_TICKS_AT_EPOCH
            fields = (ticks & 0xFFFFFFFF, ticks >> 32 & 0xFFFF, ticks >> 48, 0, 0, 0)
            return UUID(fields=fields, version=1).bytes
        if type is DATE:
            return DATE.encode(start)
        if type is TIMESTAMP or not self.period:
            return type.parse(str(millis))
        text = start.strftime(_SPELLINGS.get(self.period, "%Y-%m-%d"))
        return type.parse(text if "STRING" in type.literals else re.sub(r"\D", "", text))


def placeholder(type: CqlType) -> bytes:
    """Returns a value of a usual size, for a column that has no generator."""
    if isinstance(type, VectorOf):
        return type.pack([placeholder(type.element)] * type.dimension)
    if isinstance(type, Composite):
        repeats = ASSUMED_ELEMENTS if isinstance(type, Collection) else 1
        return type.pack([placeholder(each) for each in type.parameters] * repeats)
    if type.name in ("text", "ascii", "blob"):
        return b"x" * ASSUMED_LENGTH
    return type.parse(_PLACEHOLDERS.get(type.name, "1"))


def _encoded(type: CqlType, drawn: int | str) -> bytes:
    if type is BLOB:
        return str(drawn).encode()
    if type.name == "uuid" and isinstance(drawn, int):  # A number picks one of a set of ids.
        return UUID(int=drawn % 2**62, version=4).bytes
    return type.parse(str(drawn))
