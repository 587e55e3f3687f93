from random import Random

from ringlab.model.cells import COUNTER, TOMBSTONE, Cell, Partition
from ringlab.model.codec import encode
from ringlab.model.reconcile import merge
from ringlab.storage.memtable import Memtable, fast_path_overwrites
from ringlab.storage.merge import END_OF_RING, decorate_key
from tests.support.storage import TABLE, delete, insert, key, put, row, set_static


def random_version(random):
    def part():
        c, at = random.choice([0, 0, 0, 1]), random.randrange(5)
        parts = [
            insert(1, c, random.choice([None, 0, 1]), at, random.choice([0, 9]), random.choice([None, b"w"])),
            Partition(key(1), [row(c, {random.choice("vw"): Cell.written(b"1234", at, 0)})]),
            delete(1, random.choice([None, c]), at, random.choice([None, c + 1])),
            set_static(1, 0, at),
            put(1, c, {0: 0}, at),
        ]
        return random.choices(parts, [8, 3, 2, 1, 1])[0]

    return merge([part() for _ in range(random.choice([1, 1, 2]))])


def test_an_update_is_kept_as_it_came_only_if_merging_would_give_the_same():
    random = Random(0)
    pairs = [(random_version(random), random_version(random)) for _ in range(4000)]
    shortcuts = [(update, held) for update, held in pairs if fast_path_overwrites(update, held)]
    assert len(shortcuts) > 100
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
        found = [place for place, _ in memtable.between(start, end)]
        assert found == sorted(place for place in places if start <= place < end)
