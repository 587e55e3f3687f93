"""What is said of one query. The fields are the keys of the JSON."""

from typing import Literal

from msgspec import Struct

Reads = Literal["partition", "partitions", "index", "scan", "refused"]
TombstoneKind = Literal["partition", "range", "row", "cell", "element", "collection", "ttl", "view"]


class Reach(Struct, frozen=True):
    """The nodes that a query touches. The coordinator counts only if it is one of those that do the work."""

    contacted: int
    waited_for: int  # If the query has several rounds, this is of the round that waits for the most.
    exact: bool  # If not, both are the most that any values and any coordinator can give.

    def __str__(self) -> str:
        most = "" if self.exact else "up to "
        return f"{most}{self.contacted} contacted, {most}{self.waited_for} waited for"


class ReadBeforeWrite(Struct, frozen=True):
    """A reason for which a write must first read."""

    kind: Literal["condition", "counter", "list", "view"]
    why: str


class TombstoneLeft(Struct, frozen=True):
    """A kind of tombstone that a write leaves, and the part of the statement that causes it."""

    kind: TombstoneKind
    why: str


class Remedy(Struct, frozen=True):
    """A way to serve a query. The query was planned against it, and then needed no filtering."""

    # Another way to write the query, a table that exists, a new table, or new indexes.
    kind: Literal["query", "table", "key", "index"]
    summary: str
    cql: str  # What to add to the schema. It may be empty.
    table: str  # The table to send the query to.
    reads: Reads


class QueryVerdict(Struct, frozen=True, kw_only=True):
    """What Cassandra would do with one query."""

    query: str
    place: str  # FILE:LINE, or which argument it was.
    writes: bool
    consistency: str
    reads: Reads  # For a write, this says what it touches.
    summary: str
    tables: list[str] = []
    partitions: int | None = None  # None if the query does not fix the number.
    index: str | None = None
    filters: bool = False  # Whether it needs ALLOW FILTERING.
    nodes: Reach | None = None
    reads_before_write: list[ReadBeforeWrite] = []
    tombstones: list[TombstoneLeft] = []
    error: str | None = None  # Cassandra's own words, if its planner refuses the query.
    why: list[str] = []  # Why it is refused, or must filter.
    only_ringlab_answers: bool = False  # ringlab would run it, unless the cluster is `strict`.
    remedies: list[Remedy] = []
    notes: list[str] = []

    @property
    def label(self) -> str:
        return f"{self.reads} with filtering" if self.filters else self.reads

    @property
    def one_line(self) -> str:
        return " ".join(self.query.split())
