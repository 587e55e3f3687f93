from itertools import pairwise
from random import Random

import pytest

from ringlab.model.cells import AFTER, TOMBSTONE, Cell, Deletion, Partition, RangeTombstone, Row, Slice
from ringlab.model.codec import encode
from ringlab.model.reconcile import clip, merge, missing, purge

POSITIONS = [bytes([number]) for number in range(8)]
SEEDS = range(300)


def row(position=b"", liveness=None, deletion=None, **cells):
    return Row(position, (position,), cells, liveness, deletion)


def one_row(**parts):
    return Partition(b"k", [row(**parts)])


def random_update(random):
    deletion = Deletion(random.randrange(6), random.randrange(2))
    cell = Cell.written(
        random.choice([None, b"a", b"b"]), random.randrange(8), *random.choices(range(3), k=2)
    )
    position = random.choice(POSITIONS)
    start, end = sorted(random.sample([b"", *POSITIONS, AFTER], 2))
    updates = [
        Partition(b"k", deletion=deletion),
        Partition(b"k", range_tombstones=[RangeTombstone(start, end, deletion)]),
        one_row(position=position, deletion=deletion),
        one_row(position=position, liveness=Cell.written(b"", cell.timestamp, 1, random.randrange(3))),
        one_row(position=position, **{random.choice("xy"): cell}),
    ]
    return random.choices(updates, [1, 5, 3, 3, 10])[0]


def random_updates(random):
    return [random_update(random) for _ in range(random.randint(1, 12))]


def knowledge(versions):
    """The naive model: at each position, the newest deletion and the newest cells that outlive it."""
    known = {}
    for position in POSITIONS:
        rows = [each for version in versions for each in version.rows if each.position == position]
        ranges = [each for version in versions for each in version.range_tombstones]
        holders = [*versions, *rows, *(each for each in ranges if each.start <= position < each.end)]
        deletion = max((holder.deletion for holder in holders if holder.deletion), default=None)
        cells = [item for each in rows for item in [*each.cells.items(), ("", each.liveness)] if item[1]]
        alive = [(name, cell) for name, cell in cells if not deletion or cell.timestamp > deletion.timestamp]
        known[position] = deletion, dict(sorted(alive))
    return known


def atoms(partition):
    """Every single fact in a partition, as a partition of its own."""
    if partition.deletion:
        yield Partition(b"k", deletion=partition.deletion)
    for tombstone in partition.range_tombstones:
        for start, end in pairwise([b"", *POSITIONS, AFTER]):
            if tombstone.start <= start < tombstone.end:
                yield Partition(b"k", range_tombstones=[RangeTombstone(start, end, tombstone.deletion)])
    for each in partition.rows:
        yield from (one_row(position=each.position, **{name: cell}) for name, cell in each.cells.items())
        if each.liveness:
            yield one_row(position=each.position, liveness=each.liveness)
        if each.deletion:
            yield one_row(position=each.position, deletion=each.deletion)


def test_merge_is_commutative_associative_and_idempotent():
    for seed in SEEDS:
        random = Random(seed)
        a, b, c = (merge(random_updates(random)) for _ in range(3))
        assert encode(merge([a, b])) == encode(merge([b, a]))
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
        assert part.deletion == whole.deletion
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
