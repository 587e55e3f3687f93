"""The writes that were sent. Times are virtual seconds, and timestamps are microseconds."""

from dataclasses import dataclass, field
from math import inf

from tests.swarm.tables import Table
from tests.swarm.values import FROZEN_USER_TYPE, USER_TYPE

EVERY = "*"  # In place of a column or an element.
ROW_MARKER = ("row marker",)  # The column that an INSERT sets, so that its row exists without values.


@dataclass(frozen=True)
class Effect:
    """A value for one cell, or with no value the deletion of some cells."""

    rows: tuple[int, ...]
    column: tuple | str = EVERY  # A Column's identity.
    element: object = EVERY
    value: object = None
    earlier: bool = False  # Assigning a whole collection deletes the old one, a microsecond earlier.
    certain: bool = True  # False if it depends on what the coordinator read.

    def covers(self, row, column, element):
        return row in self.rows and self.column in (EVERY, column) and self.element in (EVERY, element)


@dataclass(eq=False)
class Write:
    """What one statement does to one partition."""

    number: int
    table: Table
    key: int
    timestamps: tuple[int, int]  # The least and the greatest that it may have.
    effects: list[Effect] = field(default_factory=list)
    ttl: int = 0

    node: str = ""
    level: str = ""
    began: float = 0
    ended: float = inf  # When the coordinator was known to be done with it.
    clock_began: float = 0  # The same two on the wall clock, which `advance` moves.
    clock_ended: float = inf
    acknowledged: bool = False
    unconfirmed: bool = False  # A counter's leader reported success without enough acknowledgements.
    refused: bool = False  # It had no effect.
    misdirected: bool = False  # The name may have meant another table or column by the time it ran.
    batch: list["Write"] = field(default_factory=list)  # Of a logged batch: all of its writes.

    reached: dict[str, float] = field(default_factory=dict)  # When each node last stored any of it.
    copies: set[str] = field(default_factory=set)  # The nodes that surely hold all of it.
    parts: set[str] = field(default_factory=set)  # The nodes that have had only some of it, by read repair.
    parts_coming: set[str] = field(default_factory=set)  # Those to which one of them is streaming.
    weakened: float = -inf  # When a copy was last destroyed, or the replicas were changed without the data.
    lost: str | None = None  # What destroyed the last copy.
    repaired: tuple[float, float] = (-inf, inf)  # The start and the end of the last repair to cover it.
    purged: float = inf  # When a compaction could first have dropped its tombstones.
    copies_when_purged: frozenset[str] = frozenset()

    def may_hide(self, other):
        """Every write may hide itself."""
        is_same_partition = (self.table.id, self.key) == (other.table.id, other.key)
        if not is_same_partition or self.timestamps[1] < other.timestamps[0]:
            return False
        rows = {row for effect in self.effects for row in effect.rows}
        return self is other or any(row in rows for effect in other.effects for row in effect.rows)

    def needs(self):
        """The facts of the schema without which its values cannot be read, each with its kind."""
        table = self.table
        yield "keyspace", table.keyspace_id
        yield "table", table.id
        for effect in self.effects:
            if effect.value is not None and effect.column != ROW_MARKER:
                yield "column", (table.id, effect.column)
                fields = {USER_TYPE.cql: [effect.element], FROZEN_USER_TYPE.cql: effect.value}
                for name in fields.get(effect.column[1], ()):
                    yield "field", (table.id, effect.column, name)

    def __str__(self):
        outcome = "refused" if self.refused else "acknowledged" if self.acknowledged else "not acknowledged"
        return f"write {self.number} at {self.level}, {outcome}, stored by {sorted(self.reached)}"


@dataclass(eq=False)
class Truncation:
    table_id: bytes | None  # None unless it succeeded on a known table.
    stem: str
    began: float
    ended: float = inf  # Of one that failed: when none of its messages could still arrive.
    answered: bool = False
    undone: bool = False  # A snapshot from before it has been restored.


@dataclass(frozen=True)
class Read:
    table: Table
    node: str
    level: str
    began: float
    clock_began: float
    final: bool = False  # After the last repair, when every replica must have everything.
