from itertools import pairwise
from random import Random

import pytest

from ringlab.model.cells import (
    AFTER,
    COUNTER,
    INCREMENT,
    TOMBSTONE,
    Cell,
    Deletion,
    Elements,
    Partition,
    PartitionUpdate,
    RangeTombstone,
    Row,
    Slice,
)
from ringlab.model.codec import canonical
from ringlab.model.counters import shard, total, with_shard
from ringlab.model.multi_cell import path_of
from ringlab.model.reconcile import clip, merge, missing, purge, without_dropped
from ringlab.model.types import DECIMAL, INT, SetOf

POSITIONS = [bytes([number]) for number in range(8)]
PATHS = [path_of(SetOf(INT), INT.encode(number)) for number in range(3)]
STATIC = None  # In place of a position.
SEEDS = range(300)


def row(position=b"", liveness=None, deletion=None, **columns):
    cells = {name: each for name, each in columns.items() if isinstance(each, Cell)}
    collections = {name: each for name, each in columns.items() if name not in cells}
    return Row(position, (position,), cells, liveness, deletion, collections)


def one_row(position=b"", **parts):
    if position is STATIC:
        return Partition(b"k", static=row(**parts))
    return Partition(b"k", [row(position, **parts)])


def rows_at(position, partition):
    if position is STATIC:
        return [partition.static] if partition.static else []
    return [each for each in partition.rows if each.position == position]


def counter(node, clock, count, timestamp=1):
    return one_row(n=Cell(timestamp, COUNTER, 0, 0, with_shard(node, clock, count)))


def random_update(random):
    deletion = Deletion(random.randrange(6), random.randrange(2))
    cell = Cell.written(
        random.choice([None, b"a", b"b"]), random.randrange(8), *random.choices(range(3), k=2)
    )
    position = random.choice(POSITIONS)
    crowded = random.choice([STATIC, *POSITIONS[:2]])
    start, end = sorted(random.sample([b"", *POSITIONS, AFTER], 2))
    updates = [
        Partition(b"k", deletion=deletion),
        Partition(b"k", range_tombstones=[RangeTombstone(start, end, deletion)]),
        one_row(position=position, deletion=deletion),
        one_row(position=position, liveness=Cell.written(b"", cell.timestamp, 1, random.randrange(3))),
        one_row(position=position, **{random.choice("xy"): cell}),
        one_row(STATIC, x=cell),
        one_row(crowded, s=Elements({random.choice(PATHS): cell})),
        one_row(crowded, s=Elements({}, deletion)),
    ]
    return random.choices(updates, [1, 5, 3, 3, 10, 2, 10, 3])[0]


def random_updates(random):
    return [random_update(random) for _ in range(random.randint(1, 12))]


def knowledge(versions):
    """The naive model: at each position, the newest deletion and the newest cells that outlive it."""
    known = {}
    for position in [STATIC, *POSITIONS]:
        rows = [each for version in versions for each in rows_at(position, version)]
        ranges = [each for version in versions for each in version.range_tombstones if position is not STATIC]
        holders = [*versions, *rows, *(each for each in ranges if each.start <= position < each.end)]
        deletion = max((holder.deletion for holder in holders if holder.deletion), default=None)
        cells = [item for each in rows for item in [*each.cells.items(), ("", each.liveness)] if item[1]]
        alive = [(name, cell) for name, cell in cells if not deletion or cell.timestamp > deletion.timestamp]
        sets = [each.collections["s"] for each in rows if each.collections]
        cleared = max(filter(None, [deletion, *(each.deletion for each in sets)]), default=None)
        elements = [item for each in sets for item in each.cells.items()]
        left = [(path, cell) for path, cell in elements if not cleared or cell.timestamp > cleared.timestamp]
        known[position] = deletion, dict(sorted(alive)), cleared, dict(sorted(left))
    return known


def atoms(partition):
    """Every single fact in a partition, as a partition of its own."""
    if partition.deletion:
        yield Partition(b"k", deletion=partition.deletion)
    for tombstone in partition.range_tombstones:
        for start, end in pairwise([b"", *POSITIONS, AFTER]):
            if tombstone.start <= start < tombstone.end:
                yield Partition(b"k", range_tombstones=[RangeTombstone(start, end, tombstone.deletion)])
    for each in partition.all_rows():
        at = STATIC if each is partition.static else each.position
        yield from (one_row(at, **{name: cell}) for name, cell in each.cells.items())
        for elements in each.collections.values():
            yield from (one_row(at, s=Elements({path: cell})) for path, cell in elements.cells.items())
            if elements.deletion:
                yield one_row(at, s=Elements({}, elements.deletion))
        if each.liveness:
            yield one_row(position=each.position, liveness=each.liveness)
        if each.deletion:
            yield one_row(position=each.position, deletion=each.deletion)


def test_merge_is_commutative_associative_and_idempotent():
    for seed in SEEDS:
        random = Random(seed)
        a, b, c = (merge(random_updates(random)) for _ in range(3))
        assert canonical(PartitionUpdate(b"", merge([a, b]))) == canonical(
            PartitionUpdate(b"", merge([b, a]))
        )
        assert merge([merge([a, b]), c]) == merge([a, merge([b, c])]) == merge([c, a, b])
        assert merge([a, a]) == merge([a]) == a


def test_merge_knows_what_the_naive_model_knows_and_holds_nothing_more():
    for seed in SEEDS:
        updates = random_updates(Random(seed)) + random_updates(Random(-seed))
        merged = merge(updates)
        assert knowledge([merged]) == knowledge(updates)
        facts = list(atoms(merged))
        assert all(merge([Partition(b"k"), *facts[:i], *facts[i + 1 :]]) != merged for i in range(len(facts)))
        for before, after in pairwise(merged.range_tombstones):
            assert before.end < after.start or (
                before.end == after.start and before.deletion != after.deletion
            )


@pytest.mark.parametrize(
    ("winner", "loser"),
    [
        pytest.param(Cell.written(b"a", 2, 0), Cell.written(None, 1, 9), id="higher timestamp"),
        pytest.param(Cell.written(None, 1, 0), Cell.written(b"z", 1, 9), id="tombstone over live"),
        pytest.param(Cell.written(b"a", 1, 0, ttl=1), Cell.written(b"z", 1, 9), id="expiring over live"),
        pytest.param(Cell.written(None, 1, 0), Cell.written(b"z", 1, 9, ttl=9), id="tombstone over expiring"),
        pytest.param(Cell.written(None, 1, 5), Cell.written(None, 1, 4), id="later deletion"),
        pytest.param(Cell.written(b"a", 1, 0, ttl=9), Cell.written(b"z", 1, 5, ttl=1), id="later expiry"),
        pytest.param(Cell.written(b"a", 1, 5, ttl=4), Cell.written(b"z", 1, 0, ttl=9), id="smaller ttl"),
        pytest.param(Cell.written(b"\xff", 1, 0), Cell.written(b"\x01", 1, 0), id="greater unsigned value"),
    ],
)
def test_tie_rules(winner, loser):
    for versions in ([winner, loser], [loser, winner]):
        assert merge([one_row(x=cell) for cell in versions]) == one_row(x=winner)


def test_liveness_ties_go_to_the_expiring_then_to_the_later_expiry():
    plain, sooner, later = (Cell.written(b"", 1, 0, ttl) for ttl in (0, 5, 6))
    assert merge([one_row(liveness=sooner), one_row(liveness=plain)]) == one_row(liveness=sooner)
    assert merge([one_row(liveness=later), one_row(liveness=sooner)]) == one_row(liveness=later)


@pytest.mark.parametrize(
    "deleting",
    [
        lambda deletion: Partition(b"k", deletion=deletion),
        lambda deletion: Partition(b"k", range_tombstones=[RangeTombstone(b"", AFTER, deletion)]),
        lambda deletion: one_row(deletion=deletion),
    ],
    ids=["partition", "range", "row"],
)
def test_a_deletion_shadows_up_to_its_own_timestamp(deleting):
    data = one_row(x=Cell.written(b"a", 5, 0), y=Cell.written(b"b", 6, 0), liveness=Cell.written(b"", 5, 0))
    (left,) = merge([data, deleting(Deletion(5, 0))]).rows
    assert (list(left.cells), left.liveness) == (["y"], None)
    deletions = [Deletion(4, 9), Deletion(5, 1), Deletion(5, 0)]
    assert merge([deleting(each) for each in deletions]) == deleting(Deletion(5, 1))


def test_missing_is_just_what_a_version_lacks():
    for seed in SEEDS:
        random = Random(seed)
        version = merge(random_updates(random))
        merged = merge([version, *random_updates(random)])
        lacked = missing(merged, version)
        assert merge([version, lacked]) == merged
        assert all(merge([version, fact]) != version for fact in atoms(lacked))
        assert missing(merged, merged).is_empty()


def test_clipped_parts_merge_back_into_the_whole():
    for seed in SEEDS:
        random = Random(seed)
        whole = merge(random_updates(random))
        slices = [Slice(*ends) for ends in pairwise([b"", *sorted(random.sample(POSITIONS, 3)), AFTER])]
        assert clip(whole, slices) == whole
        assert merge([clip(whole, slices[::2]), clip(whole, slices[1::2])]) == whole
        part = clip(whole, slices[1:2])
        assert (part.deletion, part.static) == (whole.deletion, whole.static)
        assert all(slices[1].start <= each.position < slices[1].end for each in part.rows)
        assert all(
            slices[1].start <= each.start < each.end <= slices[1].end for each in part.range_tombstones
        )


def test_an_expired_cell_becomes_a_tombstone_dated_at_its_write():
    partition = one_row(x=Cell.written(b"a", 7, 100, ttl=10))
    assert purge(partition, 109, 0) == partition
    assert purge(partition, 110, 50) == one_row(x=Cell(7, TOMBSTONE, 100, 100, b""))
    assert purge(partition, 110, 9).is_empty()


def test_an_expired_row_stays_for_gc_grace_after_its_expiry():
    partition = one_row(liveness=Cell.written(b"", 7, 100, ttl=10))
    assert purge(partition, 115, 5) == partition
    assert purge(partition, 116, 5).is_empty()


def test_tombstones_go_only_past_grace_and_below_what_they_may_shadow():
    rows = [row(b"a", deletion=Deletion(9, 100)), row(b"b", x=Cell.written(None, 9, 100))]
    partition = Partition(b"k", rows, Deletion(7, 100), [RangeTombstone(b"a", b"c", Deletion(8, 100))])
    assert purge(partition, 150, 50) == partition
    assert purge(partition, 151, 50).is_empty()
    assert purge(partition, 151, 50, below=7) == partition
    assert purge(partition, 151, 50, below=9) == Partition(b"k", rows)


def test_purging_and_dropping_a_column_treat_each_fact_by_itself():
    for seed in SEEDS:
        whole = merge(random_updates(Random(seed)))
        for change in (lambda p: purge(p, 2, 1, below=5), lambda p: without_dropped(p, {"x": 3, "s": 4})):
            assert change(whole) == merge([Partition(b"k"), *map(change, atoms(whole))])


@pytest.mark.parametrize("position", [STATIC, b"a"])
def test_elements_expire_and_are_purged_and_dropped(position):
    partition = one_row(position, s=Elements({PATHS[0]: Cell.written(b"", 7, 100, ttl=10)}, Deletion(6, 100)))
    dead = Elements({PATHS[0]: Cell.written(None, 7, 100)}, Deletion(6, 100))
    assert purge(partition, 109, 50) == without_dropped(partition, {"s": 5}) == partition
    assert purge(partition, 110, 50) == one_row(position, s=dead)
    assert purge(partition, 151, 50).is_empty() and without_dropped(partition, {"s": 7}).is_empty()


def test_two_spellings_of_a_key_are_one_element():
    older, newer = (
        one_row(s=Elements({path_of(SetOf(DECIMAL), DECIMAL.parse(text)): Cell.written(b"", timestamp, 0)}))
        for timestamp, text in enumerate(["1.00", "1.0"])
    )
    assert merge([older, newer]) == merge([newer, older]) == newer


def test_a_counter_counts_each_increment_once_in_any_order_and_however_often_it_arrives():
    for seed in SEEDS:
        random = Random(seed)
        counts, updates = {}, []
        for clock in range(1, 12):
            node = random.choice([b"a", b"b", b"c"])
            counts[node] = counts.get(node, 0) + random.randint(-9, 9)
            updates += [counter(node, clock, counts[node], random.randrange(5))] * random.randint(1, 2)
        merged = merge(updates)
        value = merged.rows[0].cells["n"].value
        assert total(value) == sum(counts.values())
        assert shard(value, node) == (11, counts[node])
        random.shuffle(updates)
        behind = merge(updates[:5])
        assert merge([merge(updates[5:]), behind]) == merge([behind, missing(merged, behind)]) == merged


def test_a_tombstone_beats_a_newer_counter_but_a_rows_deletion_does_not():
    tombstone = one_row(n=Cell.written(None, 1, 0))
    old, new = counter(b"a", 1, 5, timestamp=1), counter(b"b", 1, 2, timestamp=9)
    assert merge([tombstone, new]) == merge([new, tombstone]) == tombstone
    assert merge([old, new, Partition(b"k", deletion=Deletion(5, 0))]).rows == new.rows


def test_increments_add_up_and_totals_wrap():
    one, two = (one_row(n=Cell(1, INCREMENT, 0, 0, number.to_bytes(8))) for number in (1, 2))
    assert merge([one, one]) == two
    assert total(merge([counter(b"a", 1, 2**63 - 1), counter(b"b", 1, 1)]).rows[0].cells["n"].value) == -(
        2**63
    )
