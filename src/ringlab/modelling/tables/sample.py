"""A table's sample: rows from a file, from generators, or from both."""

from dataclasses import dataclass, field
from itertools import chain
from random import Random

from ringlab.cql.keys import MAX_KEY_BYTES
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import Collection, CqlType
from ringlab.modelling.tables.generated import ASSUMED_ELEMENTS, ASSUMED_LENGTH, ColumnGenerator, placeholder
from ringlab.modelling.tables.options import TableRequest
from ringlab.placement.key_parts import TIME_TYPES
from ringlab.placement.rows.file import ReadingOptions, RowFile
from ringlab.util.text import counted, printable
from ringlab.util.user_errors import UsageError

MAX_ROWS = 200_000
_GENERATED_ROWS = 5_000
_GENERATED_BYTES = 4 << 20  # Large rows are alike enough that fewer will do.
_START = 1_735_689_600  # Generated writes begin with the year 2025.
_MAX_CACHED_CELLS = 10_000


@dataclass
class RowSample:
    """Rows, held column by column. A table for which the user gave none has an empty sample."""

    values: dict[str, list[bytes | None]]
    source: str | None = None
    from_file: bool = False
    generators: dict[str, ColumnGenerator] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return max(map(len, self.values.values()))


def sample_of(request: TableRequest, reading: ReadingOptions) -> RowSample:
    columns = request.table.visible_columns
    sample = RowSample({name: [] for name in request.table.columns})
    for name, written in request.generators.items():
        sample.generators[name] = ColumnGenerator.parse(written, name, columns[name].type)
    if request.rows:
        try:
            _read(request, reading, sample)
        except UsageError as error:
            raise UsageError(f"{printable(str(request.rows))}: {error}") from None
        _generate(request, sample, len(sample))
    elif request.generators or request.rate:
        _invent(request, sample)
    count = len(sample)
    for name, values in sample.values.items():  # COMPACT STORAGE has hidden columns, which are empty.
        sample.values[name] = values or [None if name in columns else b""] * count
    return sample


def _read(request: TableRequest, reading: ReadingOptions, sample: RowSample) -> None:
    assert request.rows is not None
    columns = request.table.visible_columns
    keys = [name for name, column in columns.items() if column.position >= 0]
    others = sorted(name for name in columns if name not in keys)
    required, optional = (
        [name for name in names if name not in sample.generators] for names in (keys, others)
    )
    if not required and not optional:
        raise UsageError("every column has a generator, so nothing would be read")
    file = RowFile(request.rows, required, reading, optional, unheaded=keys + others)
    caches: dict[str, dict[str, bytes | None]] = {name: {} for name in file.columns}
    readers = [(file.reader(name, columns[name].type), sample.values[name], caches[name]) for name in caches]
    count = 0
    for count, (line, cells) in enumerate(file.rows(), start=1):
        if count > MAX_ROWS:
            raise UsageError(f"a sample has at most {MAX_ROWS:,} rows; give a part of the file, and a --rate")
        for (read, values, cache), cell in zip(readers, cells, strict=True):
            if (value := cache.get(cell)) is None:
                value = read(line, cells)
                if len(cache) < _MAX_CACHED_CELLS:
                    cache[cell] = value
            values.append(value)
    if not count:
        raise UsageError("there are no rows under the header")
    for name in file.columns:
        _check(columns[name], sample.values[name])
    sample.from_file = True
    sample.source = f"{counted(count, 'row')} of {request.rows.name}"
    if file.sheet:
        sample.source += f", sheet {file.sheet}"
    if not file.has_header:
        sample.assumptions.append(
            f"The file has no header. As COPY TO orders them, it holds {_listed(file.header)}."
        )
    if absent := [name for name in optional if name not in file.columns]:
        sample.assumptions.append(f"The file lacks {_listed(absent)}, which is never written (--generate).")
    if file.has_header and file.unread:
        sample.assumptions.append(f"Not read from the file: {_listed(file.unread)}.")


def _check(column: ColumnMetadata, values: list[bytes | None]) -> None:
    if column.position >= 0 and any(value and len(value) > MAX_KEY_BYTES for value in values):
        raise UsageError(f"a value of {column.name} is longer than a key's limit of {MAX_KEY_BYTES} bytes")
    if isinstance(column.type, Collection) and column.type.multi_cell:  # An empty one is stored as a null is.
        empty = column.type.pack([])
        values[:] = [None if value == empty else value for value in values]


def _invent(request: TableRequest, sample: RowSample) -> None:
    """Generates all the rows. A column without a generator gets a usual value."""
    table = request.table
    fixed: dict[str, bytes] = {}
    for name, column in table.visible_columns.items():
        if name in sample.generators:
            continue
        if column.type in TIME_TYPES:
            sample.generators[name] = ColumnGenerator.parse("now", name, column.type)
        elif column.type.name == "uuid" and column.kind != "partition_key":
            sample.generators[name] = ColumnGenerator.parse("uuid", name, column.type)
        elif column.position >= 0:
            raise UsageError(
                f"{name} is in the key of {table.cql_name}, so its values matter; give --rows, "
                f"or such as --generate '{table.name}.{name}=uniform(1000)'"
            )
        else:
            fixed[name] = placeholder(column.type)
    one_row = chain(fixed.values(), (each.draw(Random(0), 0, _START) for each in sample.generators.values()))
    count = max(50, min(_GENERATED_ROWS, _GENERATED_BYTES // max(1, sum(map(len, one_row)))))
    _generate(request, sample, count)
    sample.values |= {name: [value] * count for name, value in fixed.items()}
    sample.source = counted(count, "generated row")
    if guessed := [name for name in fixed if _varies(table.columns[name].type)]:
        sample.assumptions.append(
            f"In {_listed(guessed)}, text and blobs have {ASSUMED_LENGTH} bytes, and collections "
            f"{ASSUMED_ELEMENTS} elements (--generate)."
        )


def _generate(request: TableRequest, sample: RowSample, count: int) -> None:
    gap = min(max(1 / (request.rate or 1), 0.001), 86_400)  # No two writes share a millisecond.
    for name, generator in sample.generators.items():
        random = Random(name)
        sample.values[name] = [generator.draw(random, index, _START + index * gap) for index in range(count)]


def _varies(type: CqlType) -> bool:
    return (
        isinstance(type, Collection)
        or type.name in ("text", "ascii", "blob")
        or any(map(_varies, type.parameters))
    )


def _listed(names: list[str]) -> str:
    return ", ".join(names)[:300]
