"""The commands that show one node's tables."""

from collections import defaultdict
from collections.abc import Iterator
from math import isnan, nan
from typing import Final, NamedTuple

from ringlab.model.reports.histogram import Histogram, merged_histogram
from ringlab.model.reports.storage import TableReport
from ringlab.nodetool.formats import decimal, document, file_size, listed, memory_size, ratio
from ringlab.nodetool.invocation import Invocation, NodetoolCommands
from ringlab.nodetool.node_views import FORMAT, HUMAN_READABLE
from ringlab.util.user_errors import UsageError

COMMANDS: Final = NodetoolCommands()

_RULE: Final = "-" * 16
_LEVELS: Final = 9
_PERCENTILES: Final = (50, 75, 95, 98, 99)


class _Figure(NamedTuple):
    """One line of `tablestats`."""

    label: str
    key: str  # Its name under `--format`.
    value: object
    text: str | None = None  # How the line shows the value, if not as it is.

    @property
    def line(self) -> str:
        shown = decimal(self.value) if isinstance(self.value, float) else self.value
        return f"{self.label}: {shown if self.text is None else self.text}"

    @property
    def entry(self) -> tuple[str, object]:
        """JSON has no NaN. Cassandra writes null for a latency, and a string for anything else."""
        if isinstance(self.value, float) and isnan(self.value):
            return self.key, None if self.key.endswith("_ms") else "NaN"
        return self.key, self.value


@COMMANDS.command(
    "tablestats",
    "Show the tables' statistics",
    "[<keyspace.table>...]",
    "-i --ignore",
    HUMAN_READABLE,
    FORMAT,
)
def _table_stats(run: Invocation) -> None:
    keyspaces = defaultdict(list)
    for table in _chosen(run):
        keyspaces[table.keyspace].append(table)
    count = sum(map(len, keyspaces.values()))
    if "format" in run.options:
        whole: dict[str, object] = {"total_number_of_tables": count}
        for name, tables in keyspaces.items():
            entries = {table.name: dict(each.entry for each in _figures(run, table)) for table in tables}
            whole[name] = {**dict(each.entry for each in _keyspace_figures(tables)), "tables": entries}
        run.print(document(whole, run.options["format"]))
    elif count:
        run.print(f"Total number of tables: {count}", _RULE)
        for name, tables in keyspaces.items():
            run.print(f"Keyspace: {name}", *(f"\t{each.line}" for each in _keyspace_figures(tables)))
            for table in tables:
                run.print(
                    f"\t\tTable: {table.name}", *(f"\t\t{each.line}" for each in _figures(run, table)), ""
                )
            run.print(_RULE)


def _chosen(run: Invocation) -> list[TableReport]:
    for keyspace, _, name in (each.partition(".") for each in run.arguments):
        if keyspace not in run.schema.keyspaces:
            raise UsageError(f"Unknown keyspace: {keyspace}")
        if name and name not in run.schema.keyspaces[keyspace].tables:
            raise UsageError(f"Unknown tables: [{name}] in keyspace: {keyspace}")

    def is_named(table: TableReport) -> bool:
        return table.keyspace in run.arguments or f"{table.keyspace}.{table.name}" in run.arguments

    ignores = "ignore" in run.options or not run.arguments
    return [table for table in run.storage.tables if is_named(table) != ignores]


def _keyspace_figures(tables: list[TableReport]) -> Iterator[_Figure]:
    reads = merged_histogram(table.activity.local_reads for table in tables)
    writes = merged_histogram(table.activity.local_writes for table in tables)
    for name, latencies in {"Read": reads, "Write": writes}.items():
        mean = latencies.mean / 1_000
        yield _Figure(f"{name} Count", f"{name.lower()}_count", latencies.count)
        yield _Figure(f"{name} Latency", f"{name.lower()}_latency_ms", mean, f"{decimal(mean)} ms")
    yield _Figure("Pending Flushes", "pending_flushes", sum(table.pending_flushes for table in tables))


def _figures(run: Invocation, table: TableReport) -> Iterator[_Figure]:
    size = file_size if "human-readable" in run.options else str
    activity, sizes, largest = table.activity, table.partition_sizes, max(table.sstable_sizes, default=0)
    snapshots = [s for s in run.storage.snapshots if (s.keyspace, s.table) == (table.keyspace, table.name)]

    def figure(label: str, value: object, text: str | None = None) -> _Figure:
        """Most keys follow from the labels."""
        return _Figure(label, "_".join(label.lower().replace("(", "").replace(")", "").split()), value, text)

    yield figure("SSTable count", len(table.sstable_sizes))
    yield figure("Old SSTable count", 0)
    yield figure("Max SSTable size", largest, memory_size(largest))
    if table.time_window:
        longest = _duration(table.longest_sstable_ms // 1_000)
        yield _Figure("SSTables Time Window", "twcs", f"{table.time_window}, max duration: {longest}")
    if table.sstable_levels is not None:
        held = list(zip(table.sstable_levels, table.sstable_sizes, strict=True))
        levels = [[each for at, each in held if at == level] for level in range(_LEVELS)]
        counts, totals = [str(len(each)) for each in levels], [size(sum(each)) for each in levels]
        yield figure("SSTables in each level", counts, listed(counts))
        yield figure("SSTable bytes in each level", totals, listed(totals))
    yield figure("Space used (live)", size(table.disk_bytes))
    yield figure("Space used (total)", size(table.disk_bytes))
    yield figure("Space used by snapshots (total)", size(sum(each.true_size for each in snapshots)))
    yield figure("Off heap memory used (total)", size(0))
    yield figure("SSTable Compression Ratio", -1.0, "-1.00000")
    yield figure("Number of partitions (estimate)", table.partitions)
    yield figure("Memtable cell count", activity.memtable_writes)
    yield figure("Memtable data size", size(table.memtable_bytes))
    yield figure("Memtable off heap memory used", size(0))
    yield figure("Memtable switch count", activity.memtable_switches)
    yield figure("Speculative retries", activity.speculative_retries)
    for name, latencies in {"read": activity.local_reads, "write": activity.local_writes}.items():
        mean = decimal(latencies.mean / 1_000, 3)
        yield figure(f"Local {name} count", latencies.count)
        yield _Figure(f"Local {name} latency", f"local_{name}_latency_ms", mean, f"{mean} ms")
    reads_per_write = ratio(activity.local_reads.count, activity.local_writes.count, 0)
    yield _Figure("Local read/write ratio", "local_read_write_ratio", f"{reads_per_write:.5f}")
    yield figure("Pending flushes", table.pending_flushes)
    yield figure("Percent repaired", round(100.0 * ratio(table.repaired_bytes, table.disk_bytes, 1), 2))
    unrepaired = table.disk_bytes - table.repaired_bytes - table.pending_repair_bytes
    repair = {
        "repaired": table.repaired_bytes,
        "unrepaired": unrepaired,
        "pending repair": table.pending_repair_bytes,
    }
    for name, amount in repair.items():
        yield figure(f"Bytes {name}", amount, memory_size(amount))
    false_positives = table.bloom_filter_false_positives
    yield figure("Bloom filter false positives", false_positives)
    yield figure("Bloom filter false ratio", f"{ratio(false_positives, table.bloom_filter_lookups, 0):.5f}")
    yield figure("Bloom filter space used", size(table.bloom_filter_bytes))
    for name in ("Bloom filter", "Index summary", "Compression metadata"):
        yield figure(f"{name} off heap memory used", size(0))
    mean_size = round(ratio(sizes.total, sizes.count, 0))
    for name, amount in {"minimum": sizes.least, "maximum": sizes.most, "mean": mean_size}.items():
        yield figure(f"Compacted partition {name} bytes", amount)
    for name, seen in {
        "live cells": activity.rows_per_read,
        "tombstones": activity.tombstones_per_read,
    }.items():
        yield figure(f"Average {name} per slice (last five minutes)", seen.mean)
        yield figure(f"Maximum {name} per slice (last five minutes)", seen.most)
    yield figure("Droppable tombstone ratio", f"{table.droppable_tombstones:.5f}")


def _duration(seconds: int) -> str:
    """Such as `1 day 0 hours 2 minutes`. The units that are zero at either end are left out."""
    counts = {"day": seconds // 86_400, "hour": seconds // 3600 % 24, "minute": seconds // 60 % 60}
    parts = [(count, unit) for unit, count in (counts | {"second": seconds % 60}).items()]
    used = [index for index, (count, _) in enumerate(parts) if count] or [len(parts) - 1]
    return " ".join(f"{count} {unit}{'s' * (count != 1)}" for count, unit in parts[used[0] : used[-1] + 1])


@COMMANDS.command("tablehistograms", "Show a table's latencies and sizes", "[<keyspace>] [<table>]")
def _table_histograms(run: Invocation) -> None:
    wanted = ".".join(run.arguments)
    if run.arguments and wanted.count(".") != 1:
        raise UsageError("tablehistograms requires keyspace and table name arguments")
    tables = [each for each in run.storage.tables if wanted in ("", f"{each.keyspace}.{each.name}")]
    if not tables:
        raise UsageError(f"Unknown table {wanted}")
    line = ("{:10}" + "{:>18}" * 5).format
    for table in tables:
        activity, has_sizes = table.activity, table.partition_sizes.count > 0
        if not has_sizes:
            run.print("No SSTables exists, unable to calculate 'Partition Size' and 'Cell Count' percentiles")
        run.print(
            f"{table.keyspace}/{table.name} histograms",
            line("Percentile", "Read Latency", "Write Latency", "SSTables", "Partition Size", "Cell Count"),
            line("", "(micros)", "(micros)", "", "(bytes)", ""),
        )
        per_request = activity.local_reads, activity.local_writes, activity.sstables_per_read
        columns = [[decimal(value, 2) for value in _spread(each)] for each in per_request]
        for each in (table.partition_sizes, table.cell_counts):
            columns.append([decimal(value if has_sizes else nan, 0) for value in _spread(each)])
        run.print(*map(line, [*(f"{each}%" for each in _PERCENTILES), "Min", "Max"], *columns), "")


def _spread(histogram: Histogram) -> list[int]:
    return [*(histogram.percentile(each / 100) for each in _PERCENTILES), histogram.least, histogram.most]
