"""The words and tables that the terminal and the page both show."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ringlab.modelling.tables.results import KeySizing, TableSizing
from ringlab.nodetool.formats import file_size
from ringlab.util.quantities import spell
from ringlab.util.terminal_table import percent, prose, table
from ringlab.util.text import clipped, counted

MAX_NODES = 24
VERDICTS = {"unbounded": "grows without bound", "bounded": "is bounded", "unknown": "may grow without bound"}
BASIS = (
    "Sizes are of one compacted, uncompressed SSTable. Each write is an INSERT of a whole row, "
    "with nulls unset, and nothing is deleted. A month is 30 days."
)
_WIDEST_KEY = 44


class Figures(NamedTuple):
    """A table of text. A heading that starts with > aligns its column right."""

    headings: list[str]
    rows: list[list[str]]


def per_second(rate: float) -> str:
    for unit, seconds in ("s", 1), ("min", 60), ("h", 3_600):
        if rate * seconds >= 1:
            return f"{_rounded(rate * seconds)}/{unit}"
    return f"{_rounded(rate * 86_400)}/day"


def _rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def workload(sizing: TableSizing) -> str:
    if sizing.source is None:
        return "Judged from the schema alone. For sizes, give --rows or --generate."
    rate = f", written at {per_second(sizing.writes_per_second)}" if sizing.writes_per_second else ""
    ttl = f", with a TTL of {spell(sizing.ttl)}" if sizing.ttl else ""
    return f"From {sizing.source}{rate}{ttl}."


def verdict(key: KeySizing) -> str:
    left_out = f" Left out for an empty key: {counted(key.left_out, 'row')}." if key.left_out else ""
    return f"A partition of ({key.key}) {VERDICTS[key.growth]}. {key.why}{left_out}"


def growth(key: KeySizing) -> Figures:
    return Figures(
        ["AFTER", ">PARTITIONS", ">ROWS: MEDIAN", ">P99", ">LARGEST", ">SIZE: MEDIAN", ">P99", ">LARGEST"],
        [
            [
                size.after,
                *(f"{n:,}" for n in (size.partitions, size.rows.median, size.rows.p99, size.rows.largest)),
                *map(file_size, (size.bytes.median, size.bytes.p99, size.bytes.largest)),
            ]
            for size in key.sizes
        ],
    )


def shown_nodes(key: KeySizing) -> list[str]:
    """Returns all the nodes of a small ring, and the fullest and the busiest of a large one."""
    assert key.traffic is not None
    held = key.sizes[-1].node_bytes
    if len(held) <= MAX_NODES:
        return list(held)
    fullest = sorted(held, key=lambda name: -held[name])[: MAX_NODES // 2]
    return list(dict.fromkeys([*fullest, key.traffic.hottest_node]))


def nodes(key: KeySizing) -> Figures:
    assert key.traffic is not None
    writes = {node.name: node for node in key.traffic.nodes}
    headings = [
        "NODE",
        *(f">{size.after.upper()}" for size in key.sizes),
        ">OF WRITES",
        ">WRITES",
        ">TRAFFIC",
    ]
    rows = []
    for node in (writes[name] for name in shown_nodes(key)):
        row = [node.name, *(file_size(size.node_bytes[node.name]) for size in key.sizes), percent(node.share)]
        if node.writes_per_second is not None and node.bytes_per_second is not None:
            slow = node.bytes_per_second < 10
            traffic = file_size(round(node.bytes_per_second * (86_400 if slow else 1)))
            row += [per_second(node.writes_per_second), traffic + ("/day" if slow else "/s")]
        rows.append(row)
    return Figures(headings[: len(rows[0])], rows)


def skew(key: KeySizing) -> str:
    assert key.traffic is not None
    last = key.sizes[-1]
    some = len(shown_nodes(key)) < len(last.node_bytes)
    hottest = f"The hottest node is {key.traffic.hottest_node}. " if round(key.traffic.skew, 2) > 1 else ""
    return (
        f"These are the fullest and the hottest of {len(last.node_bytes):,} nodes. " if some else ""
    ) + f"{hottest}Skew is {last.skew:.2f}x in bytes {last.when}, and {key.traffic.skew:.2f}x in writes."


def hottest(key: KeySizing) -> Figures:
    assert key.traffic is not None
    rows = [
        [
            clipped(each.key, _WIDEST_KEY, "..."),
            percent(each.share),
            per_second(each.writes_per_second) if each.writes_per_second else "-",
            " ".join(each.replicas),
        ]
        for each in key.traffic.hottest_partitions
    ]
    return Figures(["HOTTEST PARTITIONS", ">OF WRITES", ">WRITES", "REPLICAS"], rows)


def candidates(keys: Sequence[KeySizing]) -> Figures:
    """Returns the keys side by side, at the latest age."""

    def column(key: KeySizing) -> list[str]:
        assert key.traffic is not None
        last, hot = key.sizes[-1], key.traffic.hottest_partitions
        return [
            key.growth,
            f"{last.partitions:,}",
            *map(file_size, (last.bytes.median, last.bytes.p99, last.bytes.largest)),
            f"{last.rows.largest:,}",
            file_size(max(last.node_bytes.values())),
            f"{last.skew:.2f}x",
            f"{key.traffic.skew:.2f}x",
            percent(hot[0].share) if hot else "-",
        ]

    labels = [
        "growth", "partitions", "median partition", "99th percentile", "largest", "rows in the largest",
        "fullest node", "skew in bytes", "skew in writes", "hottest partition's writes",
    ]  # fmt: skip
    headings = [keys[0].sizes[-1].when.upper(), *(f">KEY {letter(index)}" for index in range(len(keys)))]
    return Figures(headings, [list(row) for row in zip(labels, *map(column, keys), strict=True)])


def letter(index: int) -> str:
    return chr(ord("A") + index)


def lines(sizing: TableSizing, width: int) -> Iterator[str]:
    """Yields a table's part of the terminal's output."""
    own, several = sizing.keys[0], len(sizing.keys) > 1
    yield from prose(f"Table {sizing.table}. {workload(sizing)}", width)
    for index, key in enumerate(sizing.keys):
        yield from prose((f"Key {letter(index)}: " if several else "") + verdict(key), width)
    if sizing.bucket:
        yield from prose(sizing.bucket.advice, width)
    if own.sizes:
        yield from ("", *table(*growth(own), width), "", *table(*nodes(own), width), *prose(skew(own), width))
        for figures in hottest(own), *([candidates(sizing.keys)] if several else []):
            if figures.rows:
                yield from ("", *table(*figures, width))
        yield from ("", "Assumed, with the option that changes it:")
    for assumption in [*sizing.assumptions, BASIS] if own.sizes else sizing.assumptions:
        first, *rest = prose(assumption, max(width - 2, 24))
        yield from (f"- {first}", *(f"  {line}" for line in rest))
