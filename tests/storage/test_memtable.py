import tracemalloc
from random import Random

import pytest
from msgspec.structs import replace

from ringlab.model.cells import ALL_ROWS, COUNTER, TOMBSTONE, Cell, Partition
from ringlab.model.codec import encode
from ringlab.model.reconcile import merge
from ringlab.storage import memtable as memtable_module
from ringlab.storage.memtable import Memtable, fast_path_overwrites
from ringlab.storage.merge import END_OF_RING, decorate_key, merged_chunks, versions_between
from tests.support.metrics import calls_made
from tests.support.storage import TABLE, Rig, delete, insert, key, put, row, set_static


def random_version(random):
    def part():
        c, at = random.choice([0, 0, 0, 1]), random.randrange(5)
        parts = [
            insert(1, c, random.choice([None, 0, 1]), at, random.choice([0, 9]), random.choice([None, b"w"])),
            Partition(key(1), [row(c, {random.choice("vw"): Cell.written(b"1234", at, 0)})]),
            delete(1, random.choice([None, c]), at, random.choice([None, c + 1])),
            set_static(1, 0, at),
            put(1, c, {random.randrange(2): 0}, at, replacing=random.random() < 0.7),
        ]
        return random.choices(parts, [8, 3, 2, 1, 4])[0]

    return merge([part() for _ in range(random.choice([1, 1, 2]))])


def test_an_update_is_kept_as_it_came_only_if_merging_would_give_the_same():
    random = Random(0)
    pairs = [(random_version(random), random_version(random)) for _ in range(4000)]
    shortcuts = [(update, held) for update, held in pairs if fast_path_overwrites(update, held)]
    assert len(shortcuts) > 100
    assert sum(bool(held.rows[0].collections) for _, held in shortcuts) > 10
    assert all(merge((held, update)) == update for update, held in shortcuts)


def test_a_counter_neither_overwrites_nor_is_overwritten():
    def version(timestamp, kind):
        return Partition(key(1), [row(0, {"v": Cell(timestamp, kind, 0, 0, b"")})])

    assert not fast_path_overwrites(version(2, COUNTER), version(1, COUNTER))
    assert not fast_path_overwrites(version(2, COUNTER), version(1, TOMBSTONE))


def test_scans_between_writes_find_every_partition_in_order():
    random, memtable, places = Random(0), Memtable(TABLE), set()
    for _ in range(50):
        for k in random.sample(range(1000), 20):
            memtable.apply(insert(k), encode(insert(k)))
            places.add(decorate_key(key(k)))
        start, end = random.sample([b"", END_OF_RING, *random.sample(sorted(places), 3)], 2)
        found = [place for place, _ in versions_between([memtable], start, end)]
        assert found == sorted(place for place in places if start <= place < end)


def put_static(entries, timestamp):
    (written,) = put(1, 0, entries, timestamp).rows
    return Partition(key(1), static=replace(written, position=b"", clustering=()))


def write_all(memtable, updates):
    for update in updates:
        memtable.apply(update, encode(update))


@pytest.mark.parametrize("seed", range(4))
def test_writes_that_wait_to_join_a_large_collection_give_what_merging_each_would(seed):
    random, memtable, expected = Random(seed), Memtable(TABLE), Partition(key(1))
    for step in range(250):
        c, at = random.randrange(2), step + random.randrange(40)
        size = random.choice([1, 1, 1, 1, 3, 80])
        entries = {random.randrange(300): random.choice([None, 1, 2]) for _ in range(size)}
        kinds = [
            put(1, c, entries, at),
            put_static(entries, at),
            put(1, c, entries, at - 20, replacing=True),
            insert(1, c, step, at),
            delete(1, random.choice([None, c]), at - 40, random.choice([None, c + 1])),
        ]
        (update,) = random.choices(kinds, [20, 8, 1, 3, 2])
        write_all(memtable, [update])
        expected = merge((expected, update))
        if random.random() < 0.1:
            held = memtable.get(decorate_key(key(1)))
            assert merge(list(merged_chunks([held], (ALL_ROWS,)))) == expected


@pytest.mark.parametrize(
    "updates",
    [
        lambda count: [put(1, 0, {n: n}, n) for n in range(count)],
        lambda count: [put_static({n: n}, n) for n in range(count)],
        lambda count: (
            [insert(1, n, n, count) for n in range(count)] + [delete(1, None, n) for n in range(count)]
        ),
    ],
    ids=["elements", "static elements", "deletions older than the rows"],
)
def test_ten_times_the_writes_to_one_partition_take_about_ten_times_the_work(updates):
    few, many = (calls_made(write_all, Memtable(TABLE), updates(count)) for count in (100, 1000))
    assert many < 15 * few


def test_writes_that_wait_do_not_pile_up_in_the_heap():
    memtable = Memtable(TABLE)
    write_all(memtable, [put(1, 0, dict.fromkeys(range(200), 0))])
    whole = memtable.heap_bytes
    write_all(memtable, [put(1, 0, {0: n}, n) for n in range(1000)])
    assert whole < memtable.heap_bytes < 3 * whole


def test_a_scan_for_repair_reads_the_static_row_once_however_often_it_resumes(monkeypatch):
    rig, reads, static = Rig(), [], memtable_module._WidePartition.static
    rig.write(put_static({0: 0}, 1), *(insert(1, c, w=bytes(2000)) for c in range(150)))
    counted = property(lambda partition: reads.append(partition) or static.fget(partition))
    monkeypatch.setattr(memtable_module._WidePartition, "static", counted)
    chunks = [chunk for _, chunk in rig.scan()]
    assert [bool(chunk.static) for chunk in chunks] == [True, False, False, False, False]
    assert len(reads) == 1


def test_the_heap_of_a_wide_partition_is_estimated_closely():
    memtable = Memtable(TABLE)
    tracemalloc.start()
    try:
        write_all(memtable, (insert(1, c, c) for c in range(3000)))
        taken, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert 0.8 * taken < memtable.heap_bytes < 1.25 * taken
