from dataclasses import replace
from random import Random

import pytest
from msgspec.structs import replace as replace_struct

from ringlab.model.cells import AFTER, ALL_ROWS, Cell, Partition, Slice
from ringlab.model.codec import canonical, decode_read_result, encode
from ringlab.model.read_command import NO_LIMIT, Cursor, Filter, ReadCommand, row_test
from ringlab.model.types import INT
from ringlab.storage import merge, reader
from ringlab.storage.errors import CorruptionError, TombstoneOverwhelming, UnknownColumn, UnknownTable
from ringlab.storage.files.manifest import SSTableState
from ringlab.storage.gathering import in_bulk, row_by_row
from ringlab.storage.merge import decorate_key
from ringlab.storage.row_encoding import decoded
from tests.support.storage import (
    NOW,
    OTHER,
    RING,
    TABLE,
    Rig,
    cursor_after,
    delete,
    equals,
    insert,
    key,
    position,
    put,
    row,
    schema_of,
    set_static,
    with_indexes,
)


def bytes_read(rig, action):
    sizes, read = [], rig.disk.read
    rig.disk.read = lambda *where: sizes.append(len(data := read(*where))) or data
    result = action()
    del rig.disk.read
    return sum(sizes), result


@pytest.mark.parametrize(
    ("operator", "operands", "passing"),
    [
        ("=", [0], [0]),
        ("<", [0], [-1]),
        ("<=", [0], [-1, 0]),
        (">", [0], [1]),
        (">=", [0], [0, 1]),
        ("IN", [1, -1], [-1, 1]),
        ("IN", [], []),
    ],
)
@pytest.mark.parametrize("column", ["k1", "c", "v"])
def test_filters_compare_by_type_whatever_the_clustering_order(column, operator, operands, passing):
    table = replace(TABLE, columns={**TABLE.columns, "c": replace(TABLE.columns["c"], descending=True)})
    passes = row_test(table, [Filter(column, operator, tuple(map(INT.encode, operands)))], NOW)
    assert [n for n in (-1, 0, 1) if passes(key(n), insert(n, n, n).rows[0])] == passing


def test_no_filter_passes_a_null():
    passes = row_test(TABLE, [Filter("v", "<", (INT.encode(9),))], NOW)
    expired = Cell.written(INT.encode(1), 1, NOW - 5, ttl=5)
    for cells in ({}, {"v": Cell.written(None, 1, NOW)}, {"v": expired}):
        assert not passes(key(1), row(0, cells))


def test_an_unknown_table_or_column_is_refused():
    rig = Rig()
    assert isinstance(rig.run(rig.send(insert(1), OTHER)), UnknownTable)
    with pytest.raises(UnknownTable):
        rig.read(table=OTHER)
    with pytest.raises(UnknownColumn):
        rig.read(filters=equals("added_elsewhere", 1))


def test_tombstones_are_counted_as_cassandra_counts_them():
    rig = Rig(tombstone_failure_threshold=5)
    rig.write(delete(1, timestamp=0), insert(1, 0), insert(1, 1, v=None), delete(1, 2), delete(1, 3, until=5))
    rig.write(insert(1, 6, ttl=1, now=NOW - 1), delete(1, 7, now=NOW - 900_000))
    read = rig.read(key(1))
    assert (read.live_rows, read.tombstones) == (2, 5)
    rig.write(delete(1, 8))
    with pytest.raises(TombstoneOverwhelming, match=r"Scanned over 6 tombstones in ks\.t"):
        rig.read(key(1))
    assert rig.read(key(1), limit=1).tombstones == 0
    assert len(list(rig.scan())) == 1


@pytest.mark.parametrize("backwards", [False, True])
@pytest.mark.parametrize("filters", [(), equals("v", 7)])
def test_a_long_read_stops_and_resumes(monkeypatch, filters, backwards):
    monkeypatch.setattr(row_by_row, "MAX_EXAMINED_ROWS", 10)
    rig = Rig()
    rows = [(k, c, c) for k in range(3) for c in range(45)]
    rig.write(*(insert(*each) for each in rows), *(delete(k) for k in range(10, 50)))
    first = rig.read(filters=filters, reversed=backwards)
    assert first.result.more and first.live_rows <= 10 and len(first.result.fragments) <= 10
    assert rig.rows(filters=filters, reversed=backwards) == [
        each for each in rows if each[2] == 7 or not filters
    ]


def test_a_read_stops_at_a_few_mebibytes():
    rig = Rig()
    rig.write(*(insert(1, c, w=bytes(1 << 20)) for c in range(6)))
    result = rig.read().result
    assert result.more and cursor_after(result) == Cursor(key(1), position(3))
    assert len(rig.rows()) == 6


@pytest.fixture(scope="module")
def large():
    rig = Rig(with_indexes("v"))
    rig.write(*(insert(0, c, c) for c in range(0, 12_000, 2)), *(insert(k, 0, -k) for k in range(1, 3000)))
    rig.write(*(delete(0, c, until=c + 1) for c in range(1, 12_000, 4)))
    rig.flush()
    return rig


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({"span": key(77)}, 1),
        ({"span": key(0), "limit": 3}, 3),
        ({"span": key(0), "limit": 3, "reversed": True}, 3),
        ({"limit": 3, "after": Cursor(key(0), position(7000))}, 3),
        ({"limit": 3, "after": Cursor(key(0), None)}, 3),
        ({"limit": 3, "after": Cursor(key(0), position(0)), "partition_limit": 1}, 3),
        ({"span": key(0), "slices": tuple(Slice(position(c), position(c) + AFTER) for c in (8, 9, 9000))}, 2),
        ({"filters": equals("v", 9000), "index": "v"}, 1),
        ({"filters": equals("v", -5), "index": "v"}, 1),
    ],
)
def test_a_read_costs_what_it_returns(large, options, rows):
    size, read = bytes_read(large, lambda: large.read(**options))
    assert read.live_rows == rows
    assert size < 45_000 < large.stats().disk_bytes / 20


def test_the_older_sstables_of_a_deleted_partition_are_not_read_through():
    rig = Rig()
    rig.write(*(insert(0, c) for c in range(3000)))
    rig.flush()
    rig.write(delete(0), insert(0, 2000, timestamp=3))
    size, rows = bytes_read(rig, lambda: rig.rows(key(0)))
    assert rows == [(0, 2000, 0)] and size < rig.stats().disk_bytes / 5


def test_the_bloom_filter_spares_most_reads_of_absent_keys(large):
    touched = [k for k in range(5000, 7000) if bytes_read(large, lambda k=k: large.read(key(k)))[0]]
    assert len(touched) < 30


def test_an_index_is_built_over_existing_data_and_sheds_stale_entries():
    rig = Rig()
    lookup = {"filters": equals("v", 1), "index": "v"}
    rig.write(*(insert(k, 0, k % 50) for k in range(100)))
    rig.flush()
    rig.write(insert(100, 0, 1))
    rig.alter(with_indexes("v"))
    assert rig.rows(**lookup) == [(1, 0, 1), (51, 0, 1), (100, 0, 1)]
    rig.wait()
    assert rig.read(**lookup).live_rows == 3

    rig.write(insert(1, 0, 2, timestamp=2), delete(51))
    assert rig.rows(**lookup) == [(100, 0, 1)]
    rig.flush()
    rig.compact()
    twin = Rig(with_indexes("v"))
    twin.write(*(chunk for _, chunk in rig.scan()))
    twin.flush()
    assert rig.stats().disk_bytes == twin.stats().disk_bytes

    rig.alter(TABLE)
    rig.wait()
    assert rig.stats().disk_bytes < twin.stats().disk_bytes


def test_a_scan_outlasts_writes_flushes_and_compactions():
    rig = Rig()
    rig.write(*(insert(k, c, w=bytes(2000)) for k in range(40) for c in range(200 if k < 2 else 3)))
    expected = [(chunk.key, each) for _, chunk in rig.scan() for each in chunk.rows]
    seen = []
    for number, (_, chunk) in enumerate(rig.scan()):
        assert len(chunk.rows) < 40
        seen += [(chunk.key, each) for each in chunk.rows if "w" in each.cells]
        rig.write(insert(number % 60, -number - 1))
        if number % 3 == 0:
            rig.flush()
        if number % 9 == 0:
            rig.compact()
    assert seen == expected and len(seen) == 514


def test_writes_that_say_nothing_leave_nothing():
    rig = Rig()
    rig.write(Partition(key(1)), Partition(key(2), [row(0, {})]), delete(3, 5, until=2))
    for _ in range(2):
        assert rig.read().result.fragments == []
        assert list(rig.scan()) == []
        rig.flush()


def test_a_range_in_an_attached_index_examines_only_its_rows():
    rig = Rig(with_indexes("v sai"))
    rig.write(*(insert(k, 0, k) for k in range(500)))
    rig.flush()
    rig.write(insert(11, 0, 99, timestamp=2), insert(400, 0, 12, timestamp=2))
    filters = (Filter("v", ">", (INT.encode(9),)), Filter("v", "<=", (INT.encode(12),)))
    assert rig.rows(filters=filters, index="v") == [(10, 0, 10), (12, 0, 12), (400, 0, 12)]
    assert rig.read(filters=filters, index="v").live_rows == 3


@pytest.mark.parametrize(
    ("index", "operator", "operands"),
    [
        ("m keys", "CONTAINS KEY", [7]),
        ("m values sai", "CONTAINS", [-7]),
        ("m entries", "ENTRY", [7, -7]),
        ("s", "=", [7]),
    ],
)
def test_indexes_of_elements_and_static_columns_are_looked_up(index, operator, operands):
    rig = Rig(with_indexes(index))
    rig.write(*(update for k in range(50) for update in (put(k, 0, {k: -k}), set_static(k, k))))
    column = index.split()[0]
    read = rig.read(filters=(Filter(column, operator, tuple(map(INT.encode, operands))),), index=column)
    assert [fragment.partition.key for fragment in read.result.fragments] == [key(7)]
    assert read.live_rows == 2  # The row, and the static row.


def test_dead_elements_and_static_cells_are_tombstones_but_a_collections_deletion_is_not():
    rig = Rig()
    rig.write(put(0, 0, {1: None, 2: None, 3: 3}, replacing=True), set_static(0, None))
    assert rig.read().tombstones == 3


KEYS_ONLY = replace(TABLE, columns={name: TABLE.columns[name] for name in ("k1", "k2", "c")})


@pytest.mark.parametrize("partition", [insert(0, 0, 5), put(0, 0, {1: 1}), set_static(0, 1)])
def test_a_write_of_a_column_not_yet_heard_of_is_refused_and_leaves_nothing(partition):
    rig = Rig(KEYS_ONLY)
    assert isinstance(rig.send(partition).result(), UnknownColumn)
    rig.alter(TABLE)
    rig.restart()
    assert list(rig.scan()) == []


def replayed(partitions):
    rig = Rig()
    rig.write(*partitions)
    rig.schema = schema_of(KEYS_ONLY)
    rig.restart()
    return rig


def streamed(partitions):
    async def receive():
        async with rig.store.receiving(TABLE.id) as new:
            for partition in partitions:
                writer = new.begin(SSTableState(), 1)
                writer.add(decorate_key(partition.key), partition)
                writer.finish(NOW)

    rig = Rig(KEYS_ONLY)
    rig.run(receive())
    return rig


@pytest.mark.parametrize("arrive", [replayed, streamed])
def test_cells_of_a_column_not_yet_heard_of_are_kept(arrive):
    partitions = insert(0, 0, 5), put(0, 0, {1: 1}), set_static(0, 1)
    rig, informed = arrive(partitions), Rig()
    informed.write(*partitions)
    rig.flush()
    rig.compact()
    assert rig.read().live_rows == 2
    rig.alter(TABLE)
    assert rig.rows() == [(0, 0, 5)]
    assert list(rig.scan()) == list(informed.scan())


def plain_partitions(random):
    """Mostly all-live partitions of many widths, and a few with something that ends a fast path."""
    widths = [1, 1, 2, 3, 5, 8, 100, 200, 0, 0, *random.choices([1, 1, 1, 2, 4, 12], k=50)]
    partitions = [
        insert(k, c, random.randrange(-5, 5), ttl=50 * (k in (1, 5) or c == 150), w=random.randbytes(c % 7))
        for k, width in enumerate(widths)
        for c in range(width)
    ]
    backwards = dict(reversed(insert(8, w=b"").rows[0].cells.items()))
    partitions += Partition(key(8), [row(0, backwards)]), put(9, 0, {2: 2, 1: 1}), put(7, 100, {2: 2, 1: 1})
    partitions += insert(4, 2, v=None, timestamp=2), delete(6, 70), set_static(3, 1), delete(7, 20, until=22)
    empty = Cell.written(b"", 1, NOW)
    return [*partitions, Partition(key(60), [row(0, {"v": empty}), row(1, {}, empty)])]


def random_filters(random):
    def one():
        column = random.choice(["v", "v", "v", "c", "k1", "w"])
        operator = random.choice(["=", "<", "<=", ">", ">=", "IN"])
        numbers = random.sample(range(-5, 9), random.randrange(4) if operator == "IN" else 1)
        values = [bytes([n * 15 + 75]) * (n % 3) if column == "w" else INT.encode(n) for n in numbers]
        return Filter(column, operator, tuple(values))

    return tuple(one() for _ in range(random.choice([0, 0, 0, 1, 1, 2, 3])))


def switch_off_fast_paths(patch):
    for module in reader, in_bulk:
        patch.setattr(module, "decode_and_measure", lambda chunk, *_, **__: (decoded(chunk), 0))
    patch.setattr(in_bulk, "live_chunks_among", lambda held: [b""] * len(held))
    patch.setattr(in_bulk, "has_live_header", lambda chunk: False)
    patch.setattr(in_bulk.Sieve, "of", lambda *_: None)
    patch.delattr(in_bulk.BulkGatherer, "_left_to_visit")
    patch.setattr(merge, "MOST_CHUNK_ROWS", merge.CHUNK_ROWS)


@pytest.mark.parametrize("sstables", [0, 1, 3])
def test_plain_rows_are_counted_at_once_as_they_would_be_one_by_one(monkeypatch, sstables):
    random, rig = Random(sstables), Rig(with_indexes("v sai"))
    partitions = plain_partitions(random)
    parts = [random.randrange(4) if sstables == 3 else 0 for _ in range(61)]
    for part in range(4):  # Most partitions are in one source, and some are in several.
        rig.write(
            *(each for n, each in enumerate(partitions) if (parts[each.key[5]] + (n % 40 == 0)) % 4 == part)
        )
        if sstables == 3 > part or (sstables, part) == (1, 3):
            rig.flush()
    packed = matched = 0
    for _ in range(300):
        monkeypatch.setattr(row_by_row, "MAX_EXAMINED_ROWS", random.choice([1, 2, 3, 8, 40, 150, 1000, 1000]))
        monkeypatch.setattr(
            row_by_row, "MAX_RESULT_BYTES", random.choice([random.randint(90, 900), 9000, 99999])
        )
        k, limits = random.randrange(12), [1, 2, 3, 5, 32, random.randint(1, 250), *[NO_LIMIT] * 4]
        options = {
            "span": random.choice([RING, RING, key(k)]),
            "now": NOW + random.choice([0, 0, 50]),
            "slices": random.choice([*[(ALL_ROWS,)] * 4, (Slice(position(k), position(15 * k + 1)),)]),
            "reversed": random.random() < 0.3,
            "filters": (filters := random_filters(random)),
            "index": random.choice(["", "v"]),
            "after": random.choice([None, None, Cursor(key(k), position(0), 1)]),
            "limit": random.choice(limits),
            "partition_limit": random.choice([NO_LIMIT, random.choice(limits)]),
        }
        at_once = rig.read(**options)
        sent = rig.store.read(ReadCommand(TABLE.id, **options), keep_encoded=True)
        assert canonical(sent.result) == canonical(at_once.result)
        assert replace_struct(sent, result=decode_read_result(encode(sent.result))) == at_once
        packed += sent != at_once
        matched += bool(filters) and any(each.partition.rows for each in at_once.result.fragments)
        with monkeypatch.context() as patch:
            switch_off_fast_paths(patch)
            assert at_once == rig.read(**options), options
    assert packed > 25 and matched > 50


@pytest.mark.parametrize("flushed", [False, True])
@pytest.mark.parametrize("partitions", [1, 2000])
def test_a_filter_decodes_only_the_rows_that_pass(monkeypatch, partitions, flushed):
    rig, tested = Rig(), []
    rig.write(*(insert(n % partitions, n, n) for n in range(2000)))
    if flushed:
        rig.flush()
    monkeypatch.setattr(row_by_row, "row_test", lambda *_: lambda *row: tested.append(row))
    filters = (Filter("v", ">", (INT.encode(9),)), Filter("v", "<=", (INT.encode(12),)))
    read = rig.read(filters=filters)
    assert read.live_rows == 2000 and sum(len(each.partition.rows) for each in read.result.fragments) == 3
    assert not tested


@pytest.mark.parametrize("partitions", [1, 400])
def test_damage_in_a_block_that_is_read_ahead_fails_only_the_read_that_needs_it(monkeypatch, partitions):
    rig = Rig()
    rig.write(*(insert(c % partitions, c, c) for c in range(400)))
    rig.flush()
    (sstable,) = rig.store.live_sstables(TABLE.id)
    read, damaged = rig.disk.read, sstable.sound_blocks()[2]
    rig.disk.read = lambda name, offset, size: bytes(size) if offset == damaged else read(name, offset, size)
    monkeypatch.setattr(row_by_row, "MAX_EXAMINED_ROWS", 60)
    assert rig.read().live_rows == 60
    assert not sstable.damaged_at
    monkeypatch.undo()
    with pytest.raises(CorruptionError):
        rig.read()


def test_a_scan_holds_one_large_partition_of_an_sstable_at_a_time():
    rig = Rig()
    rig.write(*(insert(k, w=bytes(100_000)) for k in range(20)))
    rig.flush()
    (sstable,) = rig.store.live_sstables(TABLE.id)
    assert [len(keys) for keys, _ in sstable.batches(b"", merge.END_OF_RING)] == [1] * 20
