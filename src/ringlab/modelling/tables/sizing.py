"""Sizes one table under its own key and under each candidate, and says what that assumes."""

from dataclasses import replace

from ringlab.modelling.data_model import DataModel
from ringlab.modelling.tables.buckets import advise
from ringlab.modelling.tables.columns import StreamColumns
from ringlab.modelling.tables.keys import KeyChoice
from ringlab.modelling.tables.measured import partitions_of, sample_size, sample_traffic
from ringlab.modelling.tables.options import TableRequest, size_in_bytes
from ringlab.modelling.tables.projection.stream import LastingPartitions, NewPartitions, WriteStream
from ringlab.modelling.tables.results import BucketAdvice, KeySizing, TableSizing
from ringlab.modelling.tables.row_sizes import RowSizer
from ringlab.modelling.tables.sample import sample_of
from ringlab.placement.key_parts import DAY
from ringlab.placement.layout import Layout
from ringlab.placement.rows.file import ReadingOptions
from ringlab.util.quantities import spell
from ringlab.util.text import counted
from ringlab.util.user_errors import UsageError

AGES = {"day": DAY, "month": 30 * DAY, "year": 365 * DAY}
_USUAL_LIMIT = 100 << 20  # A bucket is suggested for partitions that outgrow this, unless a size is given.
_LOAD_SECONDS = 60  # The sample is sized as if it were written in this time.


def size_tables(
    model: DataModel,
    asked: list[TableRequest],
    reading: ReadingOptions,
    bucket_under: str | int | None,
    max_partition_size: str | int | None,
) -> list[TableSizing]:
    """Without `bucket_under`, the advice on buckets keeps to the limit on partitions, if there is one."""
    if reading != ReadingOptions() and not any(request.rows for request in asked):
        raise UsageError("give the file of rows with --rows TABLE=FILE")
    under = None if bucket_under is None else size_in_bytes("--bucket-under", bucket_under)
    if under is None and max_partition_size is not None:
        under = size_in_bytes("--max-partition-size", max_partition_size)
    tables = [
        _Sizing(request, model.layout(request.table), replace(reading, sheet=request.sheet)).result(under)
        for request in asked
    ]
    if bucket_under is not None and not any(table.bucket for table in tables):
        raise UsageError("--bucket-under needs a table with a --rate, and with --rows or --generate")
    return tables


class _Sizing:
    def __init__(self, request: TableRequest, layout: Layout, reading: ReadingOptions) -> None:
        self._request, self._layout, self._table = request, layout, request.table
        self._sample = sample_of(request, reading)
        self._columns = StreamColumns(request, self._sample)
        options = request.table.options
        self._ttl = int(options.default_time_to_live if request.ttl is None else request.ttl)
        self._gc_grace = options.gc_grace_seconds if request.gc_grace is None else request.gc_grace
        self._retention = self._ttl + self._gc_grace if self._ttl else None
        self._replicas = len(layout.placement.replicas(0))
        if self._sample and not self._replicas:
            raise UsageError(f"no node of this ring holds a replica of {self._table.cql_name}")
        self._rate = request.rate or self._rate_of_sample()
        self._projections: dict[str, NewPartitions | LastingPartitions] = {}

    def result(self, under: int | None) -> TableSizing:
        choices = [self._choice(candidate) for candidate in (None, *self._request.candidates)]
        keys = list(map(self._sized, choices))
        return TableSizing(
            self._table.cql_name,
            self._sample.source,
            self._rate,
            self._ttl,
            keys[0].growth,
            keys,
            self._advice(choices[0], keys[0], under),
            self._assumptions(choices),
        )

    def _choice(self, candidate: str | None) -> KeyChoice:
        return KeyChoice.of(self._table, self._columns, candidate)

    def _rate_of_sample(self) -> float | None:
        times = self._columns.usual_times
        if (distinct := len(set(times))) < 2:
            return None
        # The last time stands for as long as each of the others does.
        return len(times) / ((max(times) - min(times)) * distinct / (distinct - 1))

    def _sizer(self, span: float) -> RowSizer:
        return RowSizer(span, bool(self._ttl), self._replicas)

    def _projection(self, key: KeyChoice) -> NewPartitions | LastingPartitions:
        assert self._rate is not None
        if str(key) not in self._projections:
            stream = WriteStream(self._layout, self._rate, self._retention, self._columns.overwrites)
            partitions = partitions_of(self._sample, key, self._sizer(stream.stored(AGES["month"])))
            self._projections[str(key)] = stream.under(key, partitions)
        return self._projections[str(key)]

    def _sized(self, key: KeyChoice) -> KeySizing:
        growth, why = key.growth(self._retention)
        if not self._sample:
            return KeySizing(str(key), growth, why, [], None)
        sizes, left_out, traffic = [], 0, None
        if self._sample.from_file or not self._rate:
            partitions = partitions_of(self._sample, key, self._sizer(_LOAD_SECONDS))
            left_out = len(self._sample) - sum(partition.writes for partition in partitions)
            sizes.append(sample_size(partitions, self._layout))
            traffic = None if self._rate else sample_traffic(partitions, key, self._layout)
        if self._rate:
            projection = self._projection(key)
            sizes += [projection.size(after, age) for after, age in AGES.items()]
            traffic = projection.traffic()
        return KeySizing(str(key), growth, why, sizes, traffic, left_out)

    def _advice(self, key: KeyChoice, sized: KeySizing, under: int | None) -> BucketAdvice | None:
        if not self._rate:
            return None
        # Rows that outlive a year are followed until they expire.
        age = max(AGES["year"], self._retention or 0)

        def largest(candidate: str | None) -> int:
            choice = self._choice(candidate)
            # At a whole number of buckets, the newest one is full.
            full_age = -(-age // choice.period) * choice.period if choice.period else age
            return self._projection(choice).size("year", full_age).bytes.largest

        unbounded = sized.growth == "unbounded"
        if under is None and not unbounded and largest(None) <= _USUAL_LIMIT:
            return None
        return advise(key, under or _USUAL_LIMIT, largest, age, unbounded)

    def _assumptions(self, keys: list[KeyChoice]) -> list[str]:
        said = list(self._sample.assumptions)
        for column in self._columns.judged:
            is_open = column.name in self._table.visible_columns and column.holds != "unknown"
            if is_open and (self._sample or column.holds != "fixed"):
                option = "--generate" if column.generator else "--assume"
                because = (
                    ""
                    if not column.why
                    else f", {column.why}"
                    if column.holds == "fixed"
                    else f", as {column.why}"
                )
                said.append(f"{column.name} holds {column.described}{because} ({option}).")
        if self._ttl:
            said.append(
                f"A row expires after {spell(self._ttl)} (--ttl), and is stored at its full size for "
                f"{spell(self._gc_grace)} more (--gc-grace)."
            )
        if not self._sample:
            return said
        if not self._rate:
            said.append("There is no rate, so only the sample is shown (--rate).")
        elif not self._request.rate:
            said.append("The rate is the sample's own, from its times. If it is only a part, give --rate.")
            if strays := self._columns.stray_times:
                said.append(f"It leaves out {counted(strays, 'time')} far from the rest.")
        if not self._ttl and not self._table.is_counter:
            said.append("Nothing expires (--ttl).")
        if self._table.is_counter:
            said.append(f"A counter has a shard for each replica, so {self._replicas} here.")
        if self._rate and any(key.period for key in keys):
            said.append("Later buckets are placed by stand-in keys, so another node may be the fullest.")
        return said
