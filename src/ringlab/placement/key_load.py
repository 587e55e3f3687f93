"""How the rows of a file would spread over the ring, under each candidate partition key."""

import heapq
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

from ringlab.config.arguments import FilePath, checked
from ringlab.cql.keys import MAX_KEY_BYTES
from ringlab.model.literals import show
from ringlab.model.types import Scalar
from ringlab.placement.key_parts import TIME_TYPES, CandidatePart, candidate_parts
from ringlab.placement.layout import Layout, key_type
from ringlab.placement.ownership import imbalance
from ringlab.placement.rows.file import ReadingOptions, RowFile
from ringlab.ring.token import join_key, split_key, token_of
from ringlab.util.text import printable
from ringlab.util.user_errors import UsageError

_LARGEST = 5
_MAX_CACHED_KEYS = 100_000  # A file with more distinct keys than this seldom repeats one.


@dataclass(frozen=True)
class PartitionLoad:
    """One partition, with its number of rows and its replicas."""

    key: tuple[str, ...]  # As CQL writes each value.
    token: int
    rows: int
    replicas: tuple[str, ...]


@dataclass(frozen=True)
class NodeLoad:
    """The rows and partitions that one node would hold a replica of."""

    name: str
    rows: int
    partitions: int


@dataclass(frozen=True)
class KeyLoad:
    """How the file's rows would spread under one candidate partition key."""

    key: str
    rows: int
    left_out: int  # Rows with an empty cell in the key: Cassandra refuses a null there.
    partitions: int
    median_rows: int  # The rows in the median partition.
    p99_rows: int
    skew: float  # The fullest node's rows divided by its datacenter's mean, in the worst datacenter.
    nodes: tuple[NodeLoad, ...]
    largest: tuple[PartitionLoad, ...]


@dataclass(frozen=True)
class Weighing:
    """The result of `weigh`: how the file was read, and the load under each candidate key."""

    encoding: str | None  # This and the delimiter are None for a workbook.
    delimiter: str | None
    candidates: tuple[KeyLoad, ...]
    sheet: str | None = None


@checked
def weigh(
    layout: Layout,
    keys: FilePath,
    *candidates: str,
    key: str | Sequence[str] = (),
    encoding: str | None = None,
    date_format: str | None = None,
    decimal_mark: str | None = None,
    sheet: str | None = None,
    progress: Callable[[float], None] = lambda done: None,
) -> Weighing:
    """Reads the CSV or .xlsx file `keys`, and returns how its rows would spread under each candidate key.

    A key lists columns with their types, such as `customer:int,day:date`. The default type is text.
    A part may also be a bucket, such as `day(placed)` or `hash(id:uuid)%16`.
    The candidates follow the file, or are given as `key`.
    """
    candidates += (key,) if isinstance(key, str) else tuple(key)
    if not candidates:
        raise UsageError("name a partition key, such as --key customer:int,day:date")
    parsed = list(map(_columns, candidates))
    names = list(dict.fromkeys(part.column for columns in parsed for part, _ in columns))
    try:
        file = RowFile(Path(keys), names, ReadingOptions(encoding, date_format, decimal_mark, sheet))
        counters = [_RowCounter(columns, file) for columns in parsed]
        for line, cells in file.rows(progress):
            for counter in counters:
                counter.count(line, cells)
        loads = tuple(counter.load(layout) for counter in counters)
        return Weighing(file.encoding, file.delimiter, loads, file.sheet)
    except UsageError as error:
        raise UsageError(f"{printable(str(keys))}: {error}") from None


def _columns(key: str) -> list[tuple[CandidatePart, Scalar]]:
    """Returns each part of a key, with the type of the column that it reads."""
    columns = []
    for part in candidate_parts(key):
        default = "timestamp" if part.period else "text"
        type = key_type(default if part.type_name is None else part.type_name)
        if part.period and type not in TIME_TYPES:
            raise UsageError(f"{part.period}() takes a timestamp, a date or a timeuuid, not {type.name}")
        columns.append((replace(part, type_name=type.name), type))
    return columns


class _RowCounter:
    """Counts the rows in each partition, for one candidate key."""

    def __init__(self, columns: list[tuple[CandidatePart, Scalar]], file: RowFile) -> None:
        self._columns = columns
        self._pick = itemgetter(*(file.columns.index(part.column) for part, _ in columns))
        self._readers = [(part, type, file.reader(part.column, type)) for part, type in columns]
        self._keys: dict[object, bytes] = {}
        self._rows: dict[bytes, int] = {}  # The empty key counts the rows that are left out.

    def count(self, line: int, cells: Sequence[str]) -> None:
        spelling = self._pick(cells)
        if (key := self._keys.get(spelling)) is None:
            key = self._key(line, cells)
            if len(self._keys) < _MAX_CACHED_KEYS:
                self._keys[spelling] = key
        self._rows[key] = self._rows.get(key, 0) + 1

    def _key(self, line: int, cells: Sequence[str]) -> bytes:
        parts = []
        for part, type, read in self._readers:
            if not (value := read(line, cells)):
                return b""
            parts.append(value := part.value(type, value))
            if len(value) > MAX_KEY_BYTES:
                raise UsageError(f"line {line}: a key is at most {MAX_KEY_BYTES} bytes")
        return join_key(parts)

    def load(self, layout: Layout) -> KeyLoad:
        label = ",".join(str(part) for part, _ in self._columns)
        left_out = self._rows.pop(b"", 0)
        if not self._rows:
            raise UsageError(f"no row has a value for {printable(label)}")
        nodes = _spread(layout, self._rows)
        rows_of = {node.name: node.rows for node in nodes}
        skew = skew_of(layout, rows_of)
        sizes = sorted(self._rows.values())
        median, p99 = (sizes[-(-len(sizes) * percent // 100) - 1] for percent in (50, 99))
        contenders = (key for key, rows in self._rows.items() if rows >= sizes[-_LARGEST:][0])
        keys = heapq.nsmallest(_LARGEST, contenders, key=lambda key: (-self._rows[key], key))
        largest = tuple(self._partition(key, layout) for key in keys)
        return KeyLoad(label, sum(sizes), left_out, len(sizes), median, p99, skew, nodes, largest)

    def _partition(self, key: bytes, layout: Layout) -> PartitionLoad:
        parts = zip(self._columns, split_key(key, len(self._columns)), strict=True)
        shown, token = tuple(show(part.type(type), value) for (part, type), value in parts), token_of(key)
        return PartitionLoad(shown, token, self._rows[key], layout.placement.replicas(token))


def skew_of(layout: Layout, loads: Mapping[str, float]) -> float:
    """Returns the greatest load on a node divided by its datacenter's mean, in the worst datacenter."""
    return max(
        imbalance(loads[member.name] for member in layout.members if member.datacenter == datacenter)
        for datacenter in layout.datacenters
    )


def _spread(layout: Layout, rows_by_key: dict[bytes, int]) -> tuple[NodeLoad, ...]:
    tokens = layout.placement.ring.tokens
    rows, partitions = [0] * len(tokens), [0] * len(tokens)
    for key, count in rows_by_key.items():
        index = bisect_left(tokens, token_of(key)) % len(tokens)
        rows[index] += count
        partitions[index] += 1
    rows_on: Counter[str] = Counter()
    partitions_on: Counter[str] = Counter()
    for index, token in enumerate(tokens):
        for name in layout.placement.replicas(token):
            rows_on[name] += rows[index]
            partitions_on[name] += partitions[index]
    return tuple(NodeLoad(each.name, rows_on[each.name], partitions_on[each.name]) for each in layout.members)
