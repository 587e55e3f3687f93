"""Reads the options about tables. Each names its table, as in `readings=500/s`, or else applies to all."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from ringlab.model.cells import MAX_TTL
from ringlab.model.schema.map_options import bytes_in
from ringlab.model.schema.tables import ColumnMetadata, Table
from ringlab.modelling.data_model import DataModel
from ringlab.util.quantities import seconds
from ringlab.util.text import printable, suggestion
from ringlab.util.user_errors import UsageError

# An option's values: as on the command line, or as a mapping from what comes before `=` to what follows it.
TableOptionValues = str | float | Sequence[str] | Mapping[str, object]

_MAX_CANDIDATES = 4
_MAX_RATE = 1e8
_RATE = re.compile(r"([0-9][0-9_]*(?:\.[0-9]+)?(?:e[0-9])?)\s*(?:/\s*([a-z]+))?")
_PER = {
    "s": 1,
    "second": 1,
    "m": 60,
    "min": 60,
    "minute": 60,
    "h": 3600,
    "hour": 3600,
    "d": 86400,
    "day": 86400,
}


@dataclass
class TableRequest:
    """What the user has said about one table."""

    table: Table
    rows: Path | None = None
    sheet: str | None = None
    generators: dict[str, str] = field(default_factory=dict)  # By column.
    assumed: dict[str, str] = field(default_factory=dict)  # By column.
    rate: float | None = None  # Writes a second.
    ttl: float | None = None
    gc_grace: float | None = None
    candidates: list[str] = field(default_factory=list)

    @property
    def has_rows(self) -> bool:
        return bool(self.rows or self.generators)


def requests(
    model: DataModel,
    *,
    rows: TableOptionValues,
    sheet: TableOptionValues,
    generate: TableOptionValues,
    assume: TableOptionValues,
    rate: TableOptionValues,
    ttl: TableOptionValues,
    gc_grace: TableOptionValues,
    key: TableOptionValues,
) -> list[TableRequest]:
    """Returns a request for each of the model's tables."""
    made = {table: TableRequest(table) for table in model.tables}

    def each(
        option: str, given: TableOptionValues, unnamed: list[Table]
    ) -> Iterator[tuple[TableRequest, str]]:
        # Values without a table come first, so that those with one replace them.
        for name, value in sorted(_pairs(given), key=lambda pair: bool(pair[0])):
            if not name and not unnamed:
                raise UsageError(f"{option} applies to no table; give --rows TABLE=FILE or --generate")
            yield from ((made[table], value) for table in ([model.table(name)] if name else unnamed))

    if len(made) > 1 and not all(name for name, _ in _pairs(rows)):
        raise UsageError("the schema has several tables; write --rows TABLE=FILE")
    for request, value in each("--rows", rows, model.tables):
        if request.rows:
            raise UsageError(f"--rows names {request.table.cql_name} twice")
        request.rows = Path(value).expanduser()
    for table, column, value in _of_columns(model, "--generate", generate):
        made[table].generators[column] = value
    for table, column, value in _of_columns(model, "--assume", assume):
        made[table].assumed[column] = value.lower()
    sized = [table for table, request in made.items() if request.has_rows]
    for request, value in each("--sheet", sheet, [table for table in sized if made[table].rows]):
        request.sheet = value
    for request, value in each("--rate", rate, sized):
        request.rate = _rate(value)
    for request, value in each("--ttl", ttl, [table for table in made if not table.is_counter]):
        request.ttl = _duration("--ttl", value)
        if request.ttl and request.table.is_counter:
            raise UsageError(f"{request.table.cql_name} has counters, which cannot have a TTL")
    for request, value in each("--gc-grace", gc_grace, model.tables):
        request.gc_grace = _duration("--gc-grace", value)
    for request, value in each("--key", key, sized or model.tables):
        request.candidates.append(value)
        if len(request.candidates) > _MAX_CANDIDATES:
            raise UsageError(f"compare at most {_MAX_CANDIDATES} keys for a table")
    if unread := [each.table.cql_name for each in made.values() if each.sheet and not each.rows]:
        raise UsageError(f"--sheet names {unread[0]}, which has no --rows")
    return list(made.values())


def column_named(table: Table, written: str) -> ColumnMetadata:
    name = written.strip().strip('"')
    if found := table.visible_columns.get(name) or table.visible_columns.get(name.lower()):
        return found
    advice = suggestion(name, table.visible_columns)
    raise UsageError(printable(f"{table.cql_name} has no column {written!r:.80}; {advice}"))


def size_in_bytes(option: str, written: str | int) -> int:
    text = str(written).strip().upper().replace("I", "i")
    size = bytes_in(text + "B" if text.isdecimal() else text)
    if size is None or not 1 <= size < 2**63:
        raise UsageError(f"{option} takes a size such as 100MiB, not {written!r:.80}")
    return int(size)


def _pairs(given: TableOptionValues) -> Iterator[tuple[str, str]]:
    if isinstance(given, Mapping):
        for name, values in given.items():
            for value in values if isinstance(values, list | tuple) else [values]:
                yield name, str(value)
        return
    for text in [str(given)] if isinstance(given, str | int | float | PathLike) else given:
        name, value = text.split("=", 1) if "=" in text else ("", text)
        yield name.strip(), value.strip()


def _of_columns(model: DataModel, option: str, given: TableOptionValues) -> Iterator[tuple[Table, str, str]]:
    for name, value in _pairs(given):
        table_name, _, column = name.rpartition(".")
        if not column or (not table_name and len(model.tables) > 1):
            raise UsageError(
                f"write {option} TABLE.COLUMN=..., such as {model.tables[0].name}.{column or 'id'}=..."
            )
        table = model.table(table_name) if table_name else model.tables[0]
        yield table, column_named(table, column).name, value


def _rate(written: str) -> float:
    match = _RATE.fullmatch(written.lower())
    if match and (match[2] or "s") in _PER:
        rate = float(match[1].replace("_", "")) / _PER[match[2] or "s"]
        if 0 < rate <= _MAX_RATE:
            return rate
    raise UsageError(
        f"--rate takes writes such as 500/s, 90/h or 5000/d, up to {_MAX_RATE:,.0f}/s, not {written!r:.80}"
    )


def _duration(option: str, written: str) -> float:
    try:
        duration = seconds(float(written) if written.isdecimal() else written[:80])
    except ValueError as error:
        raise UsageError(f"{option}: {error}") from None
    if duration > MAX_TTL or duration % 1:
        raise UsageError(f"{option} takes whole seconds, up to 20 years")
    return duration
