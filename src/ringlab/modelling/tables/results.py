"""The sizes of a table, as `explain` gives them. Their fields are the keys of the JSON."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

Growth = Literal["unbounded", "bounded", "unknown"]


class SizeSpread(Struct, frozen=True):
    """A size in the median partition, at the 99th percentile and in the largest."""

    median: int
    p99: int
    largest: int

    @classmethod
    def of(cls, sizes: Iterable[tuple[float, float]]) -> "SizeSpread":
        """Takes each size with the number of partitions that are expected to have it."""
        ordered = sorted(sizes, reverse=True)
        total = sum(count for _, count in ordered)

        def below(share: float) -> int:
            """Returns the size that the partition after this share of them is as likely to reach as not."""
            rank, reached = int(round(total) * share + 1e-6) + min(0.5, total / 2), 0.0
            for size, count in ordered:
                if (reached := reached + count) >= rank:
                    return round(size)
            return 0

        return cls(below(0.5), below(0.01), below(0))


class TableAtAge(Struct, frozen=True):
    """A table under one key, as in the sample or after some time. Expired rows count until purged."""

    after: str  # sample, day, month or year.
    partitions: int
    total_rows: int  # This and the next count one replica.
    total_bytes: int
    rows: SizeSpread
    bytes: SizeSpread
    node_bytes: dict[str, int]
    skew: float  # The fullest node's bytes divided by its datacenter's mean, in the worst datacenter.

    @property
    def when(self) -> str:
        return "in the sample" if self.after == "sample" else f"after a {self.after}"


class NodeWrites(Struct, frozen=True):
    """The writes that one node takes as a replica."""

    name: str
    share: float  # Of the table's writes.
    writes_per_second: float | None  # This and the next are None without a rate.
    bytes_per_second: float | None


class HotPartition(Struct, frozen=True):
    """One of the partitions that take the most writes."""

    key: str
    share: float
    writes_per_second: float | None
    replicas: tuple[str, ...]


class Traffic(Struct, frozen=True):
    """Where the writes go. With a bucket of time in the key, this is during one bucket."""

    nodes: list[NodeWrites]
    hottest_node: str
    skew: float
    hottest_partitions: list[HotPartition]  # Empty if writes keep moving on to new partitions.


class KeySizing(Struct, frozen=True):
    """A table under one partition key."""

    key: str
    growth: Growth  # Of its partitions.
    why: str
    sizes: list[TableAtAge]  # Empty without rows. Without a rate, it has only the sample.
    traffic: Traffic | None
    left_out: int = 0  # Rows of the sample with an empty cell in the key.


class BucketAdvice(Struct, frozen=True):
    """The partition key with the fewest buckets that keeps partitions under a size, if there is one."""

    under: int
    key: str | None
    largest: int | None
    advice: str


class TableSizing(Struct, frozen=True):
    """A table under its own partition key, which is the first of `keys`, and under each candidate."""

    table: str
    source: str | None  # Where its rows come from.
    writes_per_second: float | None
    ttl: int
    growth: Growth
    keys: list[KeySizing]
    bucket: BucketAdvice | None
    assumptions: list[str]
