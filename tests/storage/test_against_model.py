"""Seeded histories of writes, upkeep and faults. Whatever happened, the store answers as the model does."""

from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from random import Random

import pytest

from ringlab.model.cells import AFTER, ALL_ROWS, PartitionUpdate, Slice
from ringlab.model.codec import canonical
from ringlab.model.read_command import NO_LIMIT, Cursor, Filter, ReadCommand
from ringlab.model.reconcile import merge
from ringlab.model.schema.tables import DroppedColumn
from ringlab.model.types import INT
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import token_of
from ringlab.storage.store import read_partitions
from tests.support.storage import (
    NOW,
    OTHER,
    RING,
    TABLE,
    Model,
    Rig,
    delete,
    insert,
    key,
    position,
    put,
    set_static,
    with_indexes,
    with_options,
)

KEYS = 12
ROWS = 60
PLAIN_KEYS = [KEYS, KEYS + 1, KEYS + 2]
INDEXES = ["v", "v sai", "c", "c sai", "k2", "s", "s sai", "m keys", "m values sai", "m entries"]


@pytest.fixture(autouse=True)
def miniature(monkeypatch):
    """So that a few hundred rows fill many chunks, blocks and runs."""
    for name, value in {
        "files.blocks.BLOCK_SIZE": 400,
        "files.column_blocks.BLOCK_ROWS": 4,
        "files.column_blocks.FEWEST_ROWS": 2,
        "sstable_writer.CHUNK_BYTES": 200,
        "compaction.merging.CHUNK_BYTES": 200,
        "sstable_writer.INDEX_RUN_BYTES": 1500,
        "sstable_writer._BUFFER_SIZE": 1000,
        "scan.CHUNK_BYTES": 300,
        "scan._CHUNKS_AT_ONCE": 2,
        "merge.CHUNK_ROWS": 3,
        "sstable.CHUNK_ROWS": 3,
        "merge.MOST_CHUNK_ROWS": 7,
        "memtable._FIRST_BATCH": 1,
        "memtable._WHOLE_BYTES": 400,
        "memtable._SMALL_ITEMS": 3,
        "index._FIRST_SORTED": 3,
        "index._CANDIDATES_AT_ONCE": 3,
        "table._ROWS_PER_TURN": 20,
    }.items():
        monkeypatch.setattr(f"ringlab.storage.{name}", value)


def random_update(random, timestamp, now, ttl):
    if random.random() < 0.3:  # These partitions stay plain, at least until a row expires.
        k = random.choice(PLAIN_KEYS)
        c, expires = random.randrange(ROWS if k == PLAIN_KEYS[0] else 3), random.random() < 0.05
        return insert(k, c, random.randrange(4), timestamp, ttl if expires else 0, now=now)
    k = random.choice([0, 0, 1, random.randrange(KEYS)])
    c = random.randrange(ROWS if k < 4 else 3)
    value = random.choice([None, 0, 1, 2])
    updates = [
        insert(k, c, random.choice([None, 0, 1, 2, 3]), timestamp, random.choice([0, 0, ttl]), now=now),
        delete(k, c, timestamp, now=now),
        delete(k, c, timestamp, until=c + random.choice([1, 1, 2, 3, 20]), now=now),
        delete(k, None, timestamp - 20, now=now),
        set_static(random.randrange(KEYS), value, timestamp, random.choice([0, 0, ttl]), now),
        put(
            k,
            c % 9,
            {random.randrange(3): value},
            timestamp,
            random.choice([0, ttl]),
            now,
            random.random() < 0.3,
        ),
    ]
    return random.choices(updates, [70, 8, 10, 1, 8, 25])[0]


def random_span(random):
    left, right = sorted(token_of(key(k)) for k in random.sample(range(KEYS), 2))
    return random.choice([RING, TokenRange(left, right)])


def random_filters(random, column):
    operands = tuple(INT.encode(random.randrange(3)) for _ in range(2))
    if column == "m":
        operator = random.choice(["CONTAINS", "CONTAINS KEY", "ENTRY"])
        return (Filter(column, operator, operands if operator == "ENTRY" else operands[:1]),)
    operators = random.choice([["="], ["="], ["<"], [">"], [">=", "<="]])
    return tuple(Filter(column, op, (value,)) for op, value in zip(operators, sorted(operands), strict=False))


def random_command(random, now):
    bounds = [position(c) + random.choice([b"", AFTER]) for c in sorted(random.sample(range(ROWS), 6))]
    slices = random.choice(
        [
            (ALL_ROWS,),
            (ALL_ROWS,),
            (ALL_ROWS,),
            (),
            tuple(map(Slice, bounds[::2], bounds[1::2])),
            tuple(Slice(position(c), position(c) + AFTER) for c in sorted(random.sample(range(ROWS), 20))),
        ]
    )
    column = random.choice(["", "", "", "v", "c", "k2", "s", "m"])
    filters = random_filters(random, column) if column else ()
    if random.random() < 0.2:
        filters += (Filter("v", ">", (INT.encode(0),)),)
    at = random.choice([None, position(random.randrange(ROWS)), position(random.randrange(ROWS))])
    return ReadCommand(
        TABLE.id,
        random.choice([random_span(random), key(random.choice([*range(5), *PLAIN_KEYS]))]),
        now,
        slices,
        reversed=random.random() < 0.3,
        filters=filters,
        index=column,
        after=random.choice(
            [None, Cursor(key(random.choice([*range(4), *PLAIN_KEYS])), at, random.randrange(3))]
        ),
        limit=random.choice([NO_LIMIT, 1, 5, 30]),
        partition_limit=random.choice([NO_LIMIT, NO_LIMIT, 2, 9]),
        static_rows=random.random() < 0.7,
    )


class History:
    def __init__(self, seed, purging):
        self.random = Random(seed)
        self.purging = purging
        self.table = with_options(gc_grace_seconds=0 if purging else 700)
        self.rig = Rig(
            self.table,
            OTHER,
            memtable_heap_space=20_000,
            commitlog_segment_size=3_000,
            commit_failure_policy="ignore",
        )
        self.model = Model()
        self.timestamp = 100
        self.in_flight = []

    def write(self):
        for _ in range(self.random.randrange(60)):
            # A purged tombstone no longer shadows late writes, so histories that purge have none.
            self.timestamp += 21 if self.purging else self.random.random() < 0.3
            timestamp = self.timestamp - (0 if self.purging else self.random.randrange(30))
            update = random_update(
                self.random, timestamp, self.rig.host.clock.now(), 1 if self.purging else 500
            )
            self.in_flight.append((update, self.rig.send(update)))
        self.rig.send(insert(self.timestamp), OTHER)

    def settle(self):
        """Send again whatever was not acknowledged, so that the outcome is known."""
        for update, _ in self.in_flight:
            self.model.write(update)
        retries = [update for update, outcome in self.in_flight if not outcome.done() or outcome.result()]
        self.in_flight.clear()
        self.rig.write(*retries)

    def upkeep(self):
        async def ignoring_a_full_disk(job):
            with suppress(OSError):
                await job([TABLE.id])

        store = self.rig.store
        self.rig.host.spawn(
            ignoring_a_full_disk(self.random.choice([store.flush, store.upkeep.compact, store.upkeep.scrub]))
        )
        self.moment()

    def moment(self):
        self.rig.wait(self.random.choice([0, self.random.random() / 500, self.random.random() / 2000]))

    def crash(self):
        self.moment()
        self.rig.restart(power_cut=self.random.random() < 0.6, seed=self.timestamp)
        self.check()

    def fill_disk(self):
        self.moment()
        self.rig.host.disk.full = True
        self.write()
        self.upkeep()
        self.rig.wait(0.01)
        self.rig.host.disk.full = False
        self.rig.wait(1.1)

    def change_indexes(self):
        columns = self.random.sample(INDEXES, self.random.randint(1, 8))
        self.table = with_indexes(*columns, table=self.table)
        self.rig.alter(self.table, OTHER)

    def drop_and_add_column(self):
        dropped = DroppedColumn(TABLE.columns[self.random.choice("sm")], self.timestamp)
        others = [each for each in self.table.dropped_columns if each.column != dropped.column]
        self.table = replace(self.table, dropped_columns=(*others, dropped))
        self.rig.alter(self.table, OTHER)

    def truncate(self):
        self.settle()
        self.upkeep()
        self.rig.run(self.rig.store.truncate(TABLE.id, self.rig.host.clock.unique_us()))
        self.model = Model()

    def cleanup(self):
        self.settle()
        self.rig.run(self.rig.store.upkeep.cleanup(TABLE.id, lambda token: token % 4 != 0))
        self.model.partitions = {k: each for k, each in self.model.partitions.items() if token_of(k) % 4}

    def check(self):
        self.settle()
        now = self.rig.host.clock.now() if self.purging else NOW + self.random.choice([100, 600, 900])
        for command in [
            ReadCommand(TABLE.id, RING, now),
            *(random_command(self.random, now) for _ in range(8)),
        ]:
            expected = self.model.read(self.table, command)
            assert self.rig.store.read(command).result == expected, command
            assert canonical(self.rig.store.read(command, keep_encoded=True).result) == canonical(expected)
            assert read_partitions(self.table, list(self.model.partitions.values()), command) == expected

        span = random_span(self.random)
        scanned = list(self.rig.scan(span, now))
        assert [
            (token, merge([chunk for _, chunk in chunks]))
            for token, chunks in groupby(scanned, lambda x: x[0])
        ] == [item for item in self.model.in_ring_order(self.table, span, now) if not item[1].is_empty()]
        return span, now, scanned

    def play(self, steps):
        weights = {
            self.write: 12,
            self.upkeep: 4,
            self.crash: 3,
            self.check: 2,
            self.fill_disk: 1,
            self.change_indexes: 1,
            self.drop_and_add_column: 0.4,
            self.truncate: 0.2,
            self.cleanup: 0.2,
        }
        for step in self.random.choices(list(weights), list(weights.values()), k=steps):
            step()


@pytest.mark.parametrize("purging", [False, True], ids=["late writes", "no gc_grace"])
@pytest.mark.parametrize("seed", range(5))
def test_the_store_answers_as_the_model_does(seed, purging):
    history = History(seed, purging)
    history.play(80)
    span, now, scanned = history.check()
    assert history.rig.count("flushed") and history.rig.count("compacted")
    assert not history.rig.count("corruption")

    # A replica with the same data in one memtable gives the same bytes, cut in the same places.
    twin = Rig(history.table)
    twin.write(*history.model.partitions.values())
    for (_, ours), (_, theirs) in zip(scanned, twin.scan(span, now), strict=True):
        assert canonical(PartitionUpdate(TABLE.id, ours)) == canonical(PartitionUpdate(TABLE.id, theirs))
    for command in (random_command(history.random, now) for _ in range(20)):
        ours, theirs = history.rig.store.read(command), twin.store.read(command)
        assert canonical(ours.result) == canonical(theirs.result)
        assert ours == theirs or command.index

    history.rig.wait(5)
    history.rig.restart()
    history.rig.wait(5)
    assert not history.rig.files(".tmp")
    assert len(history.rig.files(".db")) == history.rig.stats().sstables + history.rig.stats(OTHER).sstables
