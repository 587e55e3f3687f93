"""A store on a simulated host that tests can crash, and a naive model of what it should answer."""

from dataclasses import replace
from random import Random

from ringlab.model.cells import (
    AFTER,
    Cell,
    Deletion,
    Elements,
    Partition,
    PartitionUpdate,
    RangeTombstone,
    Row,
    Slice,
)
from ringlab.model.codec import encode
from ringlab.model.multi_cell import path_of
from ringlab.model.read_command import Cursor, Filter, Fragment, ReadCommand, ReadResult, row_test
from ringlab.model.reconcile import clip, merge, purge, without_dropped
from ringlab.model.schema.table_options import TableOptions
from ringlab.model.schema.tables import ColumnMetadata, Index, Keyspace, Schema, Table
from ringlab.model.settings import Settings
from ringlab.model.types import BLOB, INT, MapOf
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import SimpleStrategy
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN, join_key, token_of
from ringlab.sim.disk import MemoryDisk
from ringlab.sim.host import EPOCH_US, SimulatedHost
from ringlab.sim.loop import VirtualLoop
from ringlab.storage.store import Store

NOW = EPOCH_US // 1_000_000
RING = TokenRange(MIN_TOKEN, MAX_TOKEN)

COLUMNS = [
    ColumnMetadata("k1", INT, "partition_key", 0),
    ColumnMetadata("k2", INT, "partition_key", 1),
    ColumnMetadata("c", INT, "clustering", 0),
    ColumnMetadata("s", INT, "static"),
    ColumnMetadata("v", INT, "regular"),
    ColumnMetadata("w", BLOB, "regular"),
    ColumnMetadata("m", MapOf(INT, INT), "regular"),
]
TABLE = Table("ks", "t", b"\x01" * 16, {column.name: column for column in COLUMNS})
OTHER = replace(TABLE, name="other", id=b"\x02" * 16)


def with_options(table=TABLE, **options):
    return replace(table, options=TableOptions(**options))


def with_indexes(*names, table=TABLE):
    """A name is a column, then perhaps a target and "sai"."""
    indexes = []
    for name in names:
        column, *how = name.split()
        target = next((word for word in how if word != "sai"), "simple")
        indexes.append(Index(name, name.encode(), column, target, "sai" in how))
    return replace(table, indexes=tuple(indexes))


def schema_of(*tables, durable_writes=True):
    keyspace = Keyspace("ks", SimpleStrategy(1), {table.name: table for table in tables}, durable_writes)
    return Schema({"ks": keyspace})


def key(number):
    return join_key([INT.encode(number), INT.encode(number % 3)])


def position(number):
    return TABLE.position([INT.encode(number)])


def row(c, cells, liveness=None, deletion=None):
    return Row(position(c), (INT.encode(c),), cells, liveness, deletion)


def insert(k, c=0, v=0, timestamp=1, ttl=0, w=None, now=NOW):
    cells = {"v": Cell.written(None if v is None else INT.encode(v), timestamp, now, ttl)}
    if w is not None:
        cells["w"] = Cell.written(w, timestamp, now, ttl)
    return Partition(key(k), [row(c, cells, Cell.written(b"", timestamp, now, ttl))])


def set_static(k, s, timestamp=1, ttl=0, now=NOW):
    cell = Cell.written(None if s is None else INT.encode(s), timestamp, now, ttl)
    return Partition(key(k), static=Row(b"", (), {"s": cell}))


def put(k, c, entries, timestamp=1, ttl=0, now=NOW, replacing=False):
    cells = {
        path_of(TABLE.columns["m"].type, INT.encode(at)): Cell.written(
            None if value is None else INT.encode(value), timestamp, now, ttl
        )
        for at, value in entries.items()
    }
    elements = Elements(cells, Deletion(timestamp - 1, now) if replacing else None)
    return Partition(key(k), [Row(position(c), (INT.encode(c),), {}, collections={"m": elements})])


def delete(k, c=None, timestamp=2, until=None, now=NOW):
    deletion = Deletion(timestamp, now)
    if c is None:
        return Partition(key(k), deletion=deletion)
    if until is None:
        return Partition(key(k), [row(c, {}, deletion=deletion)])
    return Partition(key(k), range_tombstones=[RangeTombstone(position(c), position(until), deletion)])


def equals(column, number):
    return (Filter(column, "=", (INT.encode(number),)),)


def cursor_after(result):
    last = result.fragments[-1]
    return Cursor(last.partition.key, last.cut)


class Rig:
    def __init__(self, *tables, durable_writes=True, **settings):
        self.loop = VirtualLoop()
        self.disk = MemoryDisk()
        self.schema = schema_of(*tables or [TABLE], durable_writes=durable_writes)
        self.settings = Settings(**settings)
        self.events = []
        self.start()

    def start(self):
        self.host = SimulatedHost(self.loop, "n1", self.disk, 0)
        self.host.listeners.append(self.events.append)
        self.store = Store(self.host, self.settings)
        self.store.open(self.schema)

    def restart(self, power_cut=False, seed=0):
        if power_cut:
            self.host.disk.cut_power(Random(seed))
        self.host.kill()
        self.start()

    def alter(self, *tables):
        self.schema = schema_of(*tables)
        self.store.set_schema(self.schema)

    def run(self, work):
        return self.loop.run(work)

    def wait(self, seconds=1.0):
        self.run(self.host.sleep(seconds))

    def send(self, partition, table=TABLE):
        """A future of the write's outcome."""
        outcome = self.loop.create_future()
        self.store.write(encode(PartitionUpdate(table.id, partition)), outcome.set_result)
        return outcome

    def write(self, *partitions, table=TABLE):
        async def outcomes(futures):
            return [await future for future in futures]

        assert not any(self.run(outcomes([self.send(partition, table) for partition in partitions])))

    def flush(self, table=TABLE):
        self.run(self.store.flush([table.id]))

    def compact(self):
        self.run(self.store.upkeep.compact([TABLE.id]))

    def read(self, span=RING, table=TABLE, now=NOW, **options):
        return self.store.read(ReadCommand(table.id, span, now, **options))

    def rows(self, span=RING, now=NOW, **options):
        """The live rows, as (k, c, v), over as many reads as it takes."""
        found, after = [], None
        while True:
            result = self.read(span, now=now, after=after, **options).result
            for fragment in result.fragments:
                k = INT.decode(fragment.partition.key[2:6])
                live = (each for each in fragment.partition.rows if each.is_live(now))
                found += [
                    (k, INT.decode(each.clustering[0]), INT.decode(each.cells["v"].value)) for each in live
                ]
            if not result.more:
                return sorted(found)
            after = cursor_after(result)

    def scan(self, span=RING, now=NOW):
        for arc in span.unwrap():
            resume = None
            while resume != b"":
                batch, resume = self.store.scan(TABLE.id, arc, now, resume or b"")
                yield from batch

    def files(self, part):
        return [name for name in self.disk.names() if part in name]

    def stats(self, table=TABLE):
        return self.store.upkeep.stats()[table.id]

    def count(self, kind):
        return sum(event.kind == kind for event in self.events)


class Model:
    """Whole partitions in a dictionary."""

    def __init__(self):
        self.partitions = {}

    def write(self, update):
        self.partitions[update.key] = merge([self.partitions.get(update.key, update), update])

    def in_ring_order(self, table, span, now):
        for token, each in sorted((token_of(each), each) for each in self.partitions):
            if each == span if isinstance(span, bytes) else token in span:
                left = without_dropped(self.partitions[each], table.dropped)
                yield token, purge(left, now, table.options.gc_grace_seconds)

    def read(self, table, command):
        passes, cursor = row_test(table, command.filters, command.now), command.after
        fragments, wanted = [], command.limit
        columns = {each.column for each in command.filters}

        def beyond(at):
            return Slice(b"", at) if command.reversed else Slice(at + AFTER, AFTER)

        for token, whole in self.in_ring_order(table, command.span, command.now):
            part, allowed = clip(whole, command.slices), command.partition_limit
            if cursor and (token, whole.key) < (token_of(cursor.key), cursor.key):
                continue
            if cursor and whole.key == cursor.key:
                allowed -= cursor.counted
                if cursor.position is None or allowed <= 0:
                    continue
                rest = beyond(cursor.position)
                if not any(max(each.start, rest.start) < min(each.end, rest.end) for each in command.slices):
                    continue
                part = clip(part, [rest])
            static = part.static or Row(b"", (), {})
            live = (each for each in part.rows if each.is_live(command.now))
            hits = [each.position for each in live if passes(whole.key, each.with_static(static))]
            alone = static.is_live(command.now) and columns <= {"s", "k2"} and passes(whole.key, static)
            allowed = min(allowed, wanted)
            hits = sorted(hits, reverse=command.reversed)[:allowed]
            wanted -= len(hits)
            cut = hits[-1] if len(hits) == allowed else None
            if alone and command.static_rows and not hits and not (cursor and whole.key == cursor.key):
                wanted -= 1
            if command.filters:
                part = clip(part, [Slice(at, at + AFTER) for at in sorted(hits)])
            elif cut is not None:
                part = clip(part, [Slice(cut, AFTER) if command.reversed else Slice(b"", cut + AFTER)])
            if not wanted and cut is None:
                cut = b"" if command.reversed else AFTER
            alone = alone and (command.static_rows or "s" in columns)
            if hits or alone if command.filters else not part.is_empty():
                fragments.append(Fragment(part, cut))
            if not wanted:
                return ReadResult(fragments, True)
        return ReadResult(fragments)
