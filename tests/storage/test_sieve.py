"""A read that uses column values answers and counts as one that visits each row does."""

import math
from dataclasses import replace
from random import Random

import pytest

from ringlab.model.cells import ALL_ROWS, Cell, ColumnRows, Partition, Row, Slice
from ringlab.model.codec import canonical
from ringlab.model.read_command import NO_LIMIT, Cursor, Filter, ReadCommand
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import BIGINT, BLOB, DOUBLE, INT
from ringlab.storage.errors import CorruptionError
from ringlab.storage.files.byte_planes import BytePlanes
from ringlab.storage.files.column_blocks import values_in
from ringlab.storage.finding.sieve import Sieve
from ringlab.storage.gathering import in_bulk, row_by_row
from ringlab.storage.row_encoding import decoded_result
from tests.support.storage import NOW, RING, TABLE, Rig, delete, insert, key, position, put, row, set_static

NUMBERS = {"n": BIGINT, "d": DOUBLE}
MIXED = replace(
    TABLE,
    columns=TABLE.columns | {name: ColumnMetadata(name, type, "regular") for name, type in NUMBERS.items()},
)
VALUES = {
    "v": [INT.encode(each) for each in range(-20, 20)],
    "n": [BIGINT.encode(each) for each in (-(2**63), -257, -1, 0, 1, 255, 256, 70_000, 2**63 - 1)],
    "d": [DOUBLE.encode(each) for each in (-math.inf, -2.5, -1e-300, 0.0, 1.0, 1.5, 1e300)],
    "w": [BLOB.encode(each) for each in (b"", b"\0", b"a", b"ab", b"b")],
    "c": [INT.encode(each) for each in range(0, 150, 3)],
    "k1": [INT.encode(each) for each in range(40)],
}
RARE = {"v": [None, b""], "n": [None], "d": [None, *map(DOUBLE.encode, (-0.0, math.nan))], "w": [bytes(300)]}
WIDTHS = [150, 90, 60, 40, 25, 25, 18, 12, *[1, 1, 1, 2, 3, 5, 8, 1] * 5]


@pytest.fixture
def miniature(monkeypatch):
    """So that a few hundred rows fill many chunks, blocks and column blocks."""
    for name, value in {
        "files.blocks.BLOCK_SIZE": 700,
        "files.column_blocks.BLOCK_ROWS": 12,
        "files.column_blocks.FEWEST_ROWS": 4,
        "files.column_blocks._MANY_ROWS": 3,
        "sstable_writer.CHUNK_BYTES": 600,
        "compaction.merging.CHUNK_BYTES": 600,
        "finding.picker._FEWEST_ROWS": 2,
        "finding.picker._FEWEST_HASHED_ROWS": 3,
        "finding.sieve._FEWEST_READ": 2,
        "merge.MOST_CHUNK_ROWS": 40,
        "memtable._FIRST_BATCH": 1,
        "memtable._WHOLE_BYTES": 3000,
    }.items():
        monkeypatch.setattr(f"ringlab.storage.{name}", value)


def random_row(random, k, c, timestamp):
    values = {name: random.choice((RARE if random.random() < 0.02 else VALUES)[name]) for name in RARE}
    ttl = 50 * (random.random() < 0.005)
    cells = {name: Cell.written(v, timestamp, NOW, ttl) for name, v in values.items() if v is not None}
    return Partition(key(k), [row(c, cells, Cell.written(b"", timestamp, NOW, ttl))])


def random_change(random, timestamp):
    k = random.randrange(random.choice([8, len(WIDTHS)]))
    c = random.randrange(WIDTHS[k])
    others = delete(k, c, timestamp), delete(k, c, timestamp, c + 9), set_static(k, 1), put(k, c, {1: 1})
    return random.choice([*others, delete(k, timestamp=0), *[random_row(random, k, c, timestamp)] * 8])


def random_filter(random):
    column = random.choice([*VALUES, "v", "n"])
    operator = random.choice(["=", "<", "<=", ">", ">=", "IN"])
    return Filter(
        column, operator, tuple(random.sample(VALUES[column], random.randrange(4) if operator == "IN" else 1))
    )


def random_read(random):
    k, c = random.randrange(random.choice([4, len(WIDTHS)])), random.randrange(100)
    return {
        "span": random.choice([RING, RING, RING, key(k)]),
        "now": NOW + random.choice([0, 50]),
        "slices": random.choice([*[(ALL_ROWS,)] * 4, (Slice(position(c // 3), position(c + 30)),)]),
        "reversed": random.random() < 0.1,
        "filters": tuple(random_filter(random) for _ in range(random.choice([1, 1, 2, 3]))),
        "after": random.choice([None, None, Cursor(key(k), position(c // 2)), Cursor(key(k), None)]),
        "limit": random.choice([1, 3, random.randint(1, 200), NO_LIMIT, NO_LIMIT]),
        "partition_limit": random.choice([*[NO_LIMIT] * 5, 2, 300]),
    }


def random_store(random, sstables):
    rig = Rig(MIXED)
    for part in range(parts := max(sstables, 1)):
        keys = range(part, len(WIDTHS), parts)
        rig.write(*(random_row(random, k, c, 1) for k in keys for c in range(WIDTHS[k])))
        rig.write(set_static(keys[1], 1), *(random_change(random, 2) for _ in range(4)))
        if sstables:
            rig.flush()
    assert sum(any(each.column_blocks.sizes) for each in rig.store.live_sstables(TABLE.id)) == sstables
    return rig


def random_reads(random, rig, monkeypatch):
    for step in range(120):
        monkeypatch.setattr(row_by_row, "MAX_EXAMINED_ROWS", random.choice([random.randint(1, 400), 1000]))
        monkeypatch.setattr(row_by_row, "MAX_RESULT_BYTES", random.choice([random.randint(90, 9000), 99999]))
        if step % 15 == 14:
            rig.write(random_change(random, step))
        yield random_read(random)


@pytest.mark.usefixtures("miniature")
@pytest.mark.parametrize(("sstables", "seed"), [(0, 0), (1, 1), (1, 2), (3, 3)])
def test_sifting_changes_no_answer_and_no_count(monkeypatch, sstables, seed):
    rig, matched = random_store(random := Random(seed), sstables), 0
    for options in random_reads(random, rig, monkeypatch):
        sifted = rig.read(**options)
        matched += any(each.partition.rows for each in sifted.result.fragments)
        with monkeypatch.context() as patch:
            patch.setattr(Sieve, "of", lambda *_: None)
            patch.delattr(in_bulk.BulkGatherer, "_left_to_visit")
            assert sifted == rig.read(**options), options
    assert matched > 50


def values_of(result, column):
    values = []
    for fragment in result.fragments:
        for item in fragment.partition.rows:
            is_row = isinstance(item, Row)
            values += values_in(column, [item]) if is_row else item.values(column.values_name)
    return values


@pytest.mark.usefixtures("miniature")
@pytest.mark.parametrize(("sstables", "seed"), [(0, 0), (1, 1), (3, 3)])
def test_column_rows_have_the_values_and_the_digest_of_the_rows(monkeypatch, sstables, seed):
    rig, picked = random_store(random := Random(seed), sstables), 0
    for options in random_reads(random, rig, monkeypatch):
        command = ReadCommand(TABLE.id, **options | {"filters": ()})
        columns = [MIXED.columns[name] for name in random.sample("cvndw", random.randrange(3))]
        with monkeypatch.context() as patch:
            patch.delattr(in_bulk.BulkGatherer, "_left_to_visit")
            plain = rig.store.read(command)
        hashed, unhashed = (rig.store.read(command, keep_encoded, columns) for keep_encoded in (True, False))
        assert canonical(hashed.result) == canonical(plain.result)
        assert (hashed.live_rows, hashed.tombstones) == (plain.live_rows, plain.tombstones)
        assert (unhashed.live_rows, unhashed.tombstones) == (plain.live_rows, plain.tombstones)
        for result in decoded_result(hashed.result), unhashed.result:
            assert all(values_of(result, each) == values_of(plain.result, each) for each in columns)
        picked += any(ColumnRows in map(type, each.partition.rows) for each in unhashed.result.fragments)
    assert picked > 20


@pytest.mark.parametrize("width", [1, 2, 4, 8])
def test_byte_planes_find_the_integers_within_ranges(width):
    random, half = Random(width), 1 << 8 * width - 1
    for _ in range(200):
        middle, spread = (
            random.choice([0, random.randrange(-half, half)]),
            1 << random.randrange(8 * width + 1),
        )
        near = [middle + random.randint(-spread, spread) for _ in range(40)]
        numbers = [max(-half, min(each, half - 1)) for each in near[: random.randint(1, 40)]]
        ranges = [(random.choice(near), random.choice(near)) for _ in range(random.randrange(3))]
        planes = BytePlanes.of(b"".join(each.to_bytes(width, signed=True) for each in numbers), width)
        wanted = [at for at, each in enumerate(numbers) if any(low <= each <= high for low, high in ranges)]
        assert planes.within(ranges) == wanted
        assert [int.from_bytes(each, signed=True) for each in planes.values()] == numbers


def above(number):
    return (Filter("v", ">", (INT.encode(number),)),)


@pytest.mark.parametrize("partitions", [1, 40, 3000])
def test_a_filter_reads_little_of_an_sstable_and_can_do_without_column_blocks(partitions):
    rig = Rig()
    rig.write(*(insert(n % partitions, n, n, w=bytes(100)) for n in range(3000)))
    rig.flush()
    (sstable,), sizes, read = rig.store.live_sstables(TABLE.id), [], rig.disk.read
    rig.disk.read = lambda *where: sizes.append(len(data := read(*where))) or data
    assert len(rig.rows(filters=above(2997))) == 2
    assert sum(sizes) < sstable.size / 5
    rig.disk.read = read
    for offset in sstable.column_blocks.offsets:
        rig.host.disk.corrupt(sstable.name, offset)
    assert len(rig.rows(filters=above(2997))) == 2


@pytest.mark.parametrize("partitions", [1, 100])
def test_a_scan_meets_a_corrupted_block_although_it_needs_only_column_values(partitions):
    rig = Rig()
    rig.write(*(insert(n % partitions, n, n) for n in range(2000)))
    rig.flush()
    assert rig.store.upkeep.corrupt([TABLE.id])
    with pytest.raises(CorruptionError):
        rig.read(filters=above(2000))
    with pytest.raises(CorruptionError):
        rig.store.read(ReadCommand(TABLE.id, RING, NOW), columns=[])


@pytest.mark.parametrize("partitions", [1, 20, 600])
def test_a_write_drops_the_column_values_that_it_outdates(partitions):
    rig = Rig()
    rig.write(*(insert(c % partitions, c, 0, w=bytes(100)) for c in range(600)))
    for c in range(0, 600, 97):
        assert rig.rows(filters=above(c)) == []
        rig.write(insert(c % partitions, c, c + 1, timestamp=2))
        assert rig.rows(filters=above(c)) == [(c % partitions, c, c + 1)]


def test_a_memtable_keeps_column_values_within_half_of_its_own_size():
    rig = Rig()
    rig.write(*(insert(0, c, c, w=bytes(20)) for c in range(600)))
    (memtable,) = rig.store._tables[TABLE.id].memtables
    for c in range(0, 600, 20):
        rig.read(after=Cursor(key(0), position(c)), filters=(Filter("w", "=", (b"",)),))
        kept = [values for held in memtable.kept_values.by_bucket.values() for _, values in held.values()]
        assert 0 < 60 * sum(map(len, kept)) < memtable.heap_bytes / 2


def test_long_keys_count_towards_the_memory_of_kept_column_values():
    rig, long_key = Rig(), b"k" * 20_000
    rig.write(Partition(long_key, [each for c in range(600) for each in insert(0, c, c).rows]))
    (memtable,) = rig.store._tables[TABLE.id].memtables
    for c in range(40):
        rig.read(span=long_key, slices=(Slice(position(c), position(c + 3)),), filters=above(0))
        keys = [first for held in memtable.kept_values.by_bucket.values() for first, _ in held]
        assert 0 < sum(map(len, keys)) < memtable.heap_bytes / 2
