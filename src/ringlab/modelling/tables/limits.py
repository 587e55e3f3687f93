"""Limits on the tables' sizes. They apply to each table's own key, not to the candidates."""

from collections.abc import Callable, Iterator, Sequence

from ringlab.modelling.limits import LimitCheck
from ringlab.modelling.tables.options import size_in_bytes
from ringlab.modelling.tables.results import TableAtAge, TableSizing
from ringlab.util.user_errors import UsageError


def table_checks(
    tables: Sequence[TableSizing],
    max_partition_size: str | int | None,
    max_partition_rows: int | None,
    max_skew: float | None,
    fail_unbounded: bool,
) -> Iterator[LimitCheck]:
    def sized(option: str) -> list[TableSizing]:
        if not (found := [table for table in tables if table.keys[0].sizes]):
            raise UsageError(f"{option} has nothing to check; give --rows TABLE=FILE or --generate")
        return found

    def check(option: str, written: object, breaches: Callable[[TableSizing], Iterator[str]]) -> LimitCheck:
        checked = sized(option)
        limit = f"{option} {written}"
        # A limit that holds must not seem to cover a table without rows, or the future of one without a rate.
        if len(checked) < len(tables) or not all(table.writes_per_second for table in checked):
            names = (
                each.table + ("" if each.writes_per_second else " (its sample only)") for each in checked
            )
            limit += f", for {', '.join(names)}"
        return LimitCheck(limit, [f"{table.table}: {each}." for table in checked for each in breaches(table)])

    def largest(
        unit: str, most: int, of: Callable[[TableAtAge], int]
    ) -> Callable[[TableSizing], Iterator[str]]:
        def breaches(table: TableSizing) -> Iterator[str]:
            if first := next((size for size in table.keys[0].sizes if of(size) > most), None):
                yield f"the largest partition has {of(first):,} {unit} {first.when}"

        return breaches

    if max_partition_size is not None:
        most = size_in_bytes("--max-partition-size", max_partition_size)
        yield check(
            "--max-partition-size", max_partition_size, largest("bytes", most, lambda at: at.bytes.largest)
        )
    if max_partition_rows is not None:
        rows = largest("rows", max_partition_rows, lambda at: at.rows.largest)
        yield check("--max-partition-rows", max_partition_rows, rows)
    if max_skew is not None:
        yield check("--max-skew", f"{max_skew:g}", lambda table: _skews(table, max_skew))
    if fail_unbounded:
        yield LimitCheck(
            "--fail-unbounded",
            [
                f"{table.table} {'grows' if table.growth == 'unbounded' else 'may grow'} without bound. "
                + table.keys[0].why
                for table in tables
                if table.growth != "bounded"
            ],
        )


def _skews(table: TableSizing, most: float) -> Iterator[str]:
    def times(skew: float) -> str:
        digits = next(digits for digits in range(2, 18) if round(skew, digits) > most)
        return f"{skew:.{digits}f} times its datacenter's mean"

    key, tolerated = table.keys[0], most + 1e-9
    if (last := key.sizes[-1]).skew > tolerated:
        yield f"{last.when}, a node holds {times(last.skew)}"
    if key.traffic and key.traffic.skew > tolerated:
        yield f"a node takes writes at {times(key.traffic.skew)}"
