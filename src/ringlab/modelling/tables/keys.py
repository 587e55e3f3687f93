"""A choice of partition key for a table, and whether its partitions grow without bound."""

from dataclasses import dataclass

from ringlab.model.schema.tables import Table
from ringlab.modelling.tables.columns import StreamColumn, StreamColumns, period_name
from ringlab.modelling.tables.results import Growth
from ringlab.placement.key_parts import candidate_parts
from ringlab.util.quantities import spell
from ringlab.util.user_errors import UsageError


@dataclass(frozen=True)
class KeyChoice:
    """A partition key. The rest of the table's primary key is its clustering key, so no rows merge."""

    table: Table
    partition: list[StreamColumn]
    clustering: list[StreamColumn]

    @classmethod
    def of(cls, table: Table, columns: StreamColumns, candidate: str | None = None) -> "KeyChoice":
        """Returns a candidate such as `sensor,day(at)`, or else the table's own key."""
        if candidate is None:
            partition = [columns.named(column.name) for column in table.partition_key]
        else:
            partition = [columns.of(part) for part in candidate_parts(candidate)]
        names = {column.name for column in partition}
        if len(names) < len(partition):
            raise UsageError(f"the key {candidate!r:.80} names a column twice")
        rest = [each.name for each in (*table.partition_key, *table.clustering) if each.name not in names]
        return cls(table, partition, list(map(columns.named, rest)))

    def __str__(self) -> str:
        return ",".join(column.name for column in self.partition)

    @property
    def makes_new_partitions(self) -> bool:
        """Whether later writes go to other partitions, which are like those of the sample."""
        return any(column.never_repeats for column in self.partition)

    @property
    def period(self) -> float:
        """The seconds for which a partition is written to, or zero if the key has no bucket of time."""
        return shortest_period(self.partition)

    def growth(self, retention: float | None) -> tuple[Growth, str]:
        """Says whether a partition grows without bound, and why. `retention` is how long a row is stored."""
        growing = next((each for each in self.clustering if each.holds in ("time", "new")), None)
        unknown = next((each for each in self.clustering if each.holds == "unknown"), None)
        if new := next((each for each in self.partition if each.never_repeats), None):
            return (
                "bounded",
                f"{new.name} holds {new.described}, so writes make more partitions, not larger ones.",
            )
        if not self.clustering:
            return "bounded", "A partition is one row, which later writes overwrite."
        if not growing and not unknown:
            names = " and ".join(each.name for each in self.clustering)
            return "bounded", f"There are only so many values of {names}, so later writes overwrite rows."
        if self.period and (retention is None or self.period <= retention):
            return "bounded", f"Each {period_name(self.period)} starts new partitions."
        if retention is not None:
            return "bounded", f"Rows expire, so a partition stops growing after {spell(retention)}."
        vague = next((each for each in self.partition if each.may_be_bucket), None)
        if vague:
            return (
                "unknown",
                f"It depends on whether {vague.name} moves on with time; give --rows or --assume.",
            )
        if growing:
            return "unbounded", (
                f"{growing.name} holds {growing.described}, so writes keep adding rows. "
                "The partition key has no bucket of time, and nothing expires."
            )
        assert unknown is not None
        return (
            "unknown",
            f"It depends on whether {unknown.name} keeps taking new values; give --rows or --assume.",
        )


def shortest_period(columns: list[StreamColumn]) -> float:
    return min((column.period for column in columns if column.holds == "time"), default=0)
