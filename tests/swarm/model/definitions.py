"""The CREATEs and DROPs that were sent, and so which keyspaces, tables and columns must exist."""

from collections import defaultdict
from dataclasses import dataclass, field
from math import inf

from tests.swarm.values import stem as stem_of


@dataclass(eq=False)
class Create:
    stem: str
    node: str
    began: float
    id: bytes | None = None  # Known once it has ended, if it made anything.
    forgotten: bool = False


@dataclass(eq=False)
class Drop:
    """Of a keyspace or a table."""

    stem: str
    creates: set | None = None  # Those that its node may have heard of. None while it may yet run.
    id: bytes | None = None  # What it surely dropped.
    agreed: float = inf  # When every node had heard of it.


@dataclass(eq=False)
class ColumnDrop:
    stem: str  # The table's.
    column: str
    timestamps: tuple[float, float] = field(default=(0, inf))  # Its own lies between these.
    id: bytes | None = None  # Of the table from which it surely dropped the column.
    identity: tuple | None = None
    agreed: float = inf


class Definitions:
    def __init__(self, later_wins):
        self._later_wins = later_wins  # Schema changes meet as in Cassandra.
        self.retyped = set()  # The ids of the tables whose values may be read as another type.
        self._fields = {}  # By node, table id and column: its identity, and then its fields.
        self._types = {}  # The same, as any node has had it, by table id, column and position.
        self.creates = []
        self.drops = []
        self.column_drops = []
        self.forgotten = {}  # When each fact was lost with the only disk that had it.
        self._ids_by_name = defaultdict(set)
        self.heard = defaultdict(set)  # By node: the Creates that may have reached it.

    def see_rivals(self, views):
        """With unique ids, a table may be replaced by any other that some node has had under its name."""
        for node, view in views.items() if self._later_wins else ():
            for table in view.tables.values():
                self._ids_by_name[table.keyspace_id, table.stem].add(table.id)
                for column in table.columns.values():
                    self._see_column(node, table, column)

    def _see_column(self, node, table, column):
        """A column is retyped if it has had two types, two fields at one position, or has lost a field."""
        parts = [column.identity, *map(stem_of, column.fields)]
        known = [self._types.setdefault((table.id, column.name, at), part) for at, part in enumerate(parts)]
        if known != parts or len(parts) < len(self._fields.get((node, table.id, column.name), ())):
            self.retyped.add(table.id)
        self._fields[node, table.id, column.name] = parts

    def hear(self, events):
        """A node may know all that the sender of a schema message knew, unless the message was dropped."""
        messages = [
            (event.kind, event.node, event.details["to"], event.details["id"])
            for event in events
            if event.kind in ("sent", "dropped") and event.details["message"] == "schema"
        ]
        dropped = {message[1:] for message in messages if message[0] == "dropped"}
        for _, sender, receiver, id in messages:
            if (sender, receiver, id) not in dropped:
                self.heard[receiver] |= self.heard[sender]

    def agree(self, now):
        for drop in (*self.drops, *self.column_drops):
            if drop.id:
                drop.agreed = min(drop.agreed, now)

    def lose_disk(self, node, its_facts, other_facts, now):
        self.forgotten |= dict.fromkeys(its_facts - other_facts, now)
        for drop in (*self.drops, *self.column_drops):
            if drop.agreed == inf:
                drop.id = None
        for create in self.creates:
            is_known_elsewhere = any(create in heard for other, heard in self.heard.items() if other != node)
            create.forgotten |= create.node == node and (
                not is_known_elsewhere or bool(self._drops_of(create.id))
            )

    def is_dropped(self, table):
        """Whether a DROP may have removed every CREATE of the table, or of its keyspace, or a rival won."""
        if self._later_wins:
            began = min((each.began for each in self.creates if each.id == table.id), default=-inf)
            gone = {table.id, *(drop.id for drop in self.drops if drop.agreed <= began)}
            has_rivals = self._ids_by_name[table.keyspace_id, table.stem] - gone
            is_covered = any(_covers(drop, table.stem) and drop.agreed > began for drop in self.drops)
            return bool(has_rivals or is_covered or table.id in self.retyped)
        names = {table.id: table.stem, table.keyspace_id: table.stem.partition(".")[0]}
        return any(self._is_dropped(id, stem) for id, stem in names.items())

    def is_forgotten(self, write):
        """Whether the only disk that described what the write filled was lost afterwards."""
        return any(self.forgotten.get(fact, -inf) >= write.began for _, fact in write.needs())

    def makers(self, table):
        """If one CREATE of the table was dropped and another was not: the nodes that never deleted it."""
        survivors = [self._survivors(id) for id in (table.id, table.keyspace_id) if self._drops_of(id)]
        return set.intersection(*({each.node for each in some} for some in survivors)) if survivors else None

    def must_be_gone(self):
        """The ids that were dropped, and that no other CREATE may have made again."""
        for drop in self.drops:
            creates = [each for each in self.creates if each.stem == drop.stem]
            if not self._later_wins:
                creates = [each for each in creates if each.id in (drop.id, None)]
            elif "." not in drop.stem:  # Any later change in a keyspace brings it back.
                continue
            if drop.id and len(creates) == 1:
                yield drop.id

    def drops_of_column(self, table, identity):
        return [each for each in self.column_drops if (each.stem, each.column) == (table.stem, identity[0])]

    def _is_dropped(self, id, stem):
        if any(create.id == id for create in self.creates):
            return bool(self._drops_of(id)) and not self._survivors(id)
        return any(_covers(drop, stem) for drop in self.drops)

    def _drops_of(self, id):
        creates = [create for create in self.creates if create.id == id]
        return [drop for drop in self.drops if any(_reaches(drop, create) for create in creates)]

    def _survivors(self, id):
        creates = [create for create in self.creates if create.id == id and not create.forgotten]
        return [create for create in creates if not any(_reaches(drop, create) for drop in self.drops)]


def _reaches(drop, create):
    return _covers(drop, create.stem) and (drop.creates is None or create in drop.creates)


def _covers(drop, stem):
    """A keyspace takes its tables with it."""
    return drop.stem in (stem, stem.partition(".")[0])
