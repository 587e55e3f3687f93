"""Which statements a seed strikes."""

import pytest

from ringlab.lab.experiment.random_faults import DEFAULT_KINDS
from ringlab.lab.exploration.drawing import FaultDrawer
from ringlab.lab.exploration.kinds import AIMED_KINDS, KINDS, Aim, chosen_kinds
from ringlab.lab.exploration.replay_key import ReplayKey
from ringlab.lab.exploration.shapes import shape_of
from ringlab.util.user_errors import UsageError
from tests.support.paths import ROOT

AIM = Aim(7, "n1", ["n1", "n2", "n3"])
WRITE, READ = "UPDATE t SET v = 1 WHERE k = 1", "SELECT v FROM t WHERE k = 1"


def drawn(key, statements, kinds=None):
    drawer = FaultDrawer(key, chosen_kinds(kinds, 3))
    return [drawer.draw(shape_of(cql), lambda: AIM) for cql in statements]


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("update t set v = 'a' where k = 1", "UPDATE t SET v = null WHERE k = ? -- IF\n"),
        ("SELECT v FROM t WHERE k IN (1)", "SELECT v FROM t WHERE k IN (1, 2, 3)"),
        (f"BEGIN BATCH {WRITE} APPLY BATCH", f"BEGIN BATCH {WRITE}; {WRITE} APPLY BATCH"),
    ],
)
def test_values_make_no_difference_to_a_shape(one, other):
    assert shape_of(one) == shape_of(other) != shape_of("UPDATE u SET v = 1 WHERE k = 1")


@pytest.mark.parametrize(
    "cql", ["", "USE k", "DROP TABLE t", "SELECT * FROM system.local", "SELECT '", "SELECT"]
)
def test_only_reads_and_writes_of_data_have_a_shape(cql):
    assert shape_of(cql) is None


def test_other_statements_do_not_move_a_statements_faults():
    alone = drawn(ReplayKey(3), [WRITE] * 50)
    assert any(alone)
    assert drawn(ReplayKey(3), [READ, WRITE] * 50)[1::2] == alone


def test_a_key_keeps_only_the_faults_that_it_names():
    first, second, *_ = filter(None, drawn(ReplayKey(3), [WRITE] * 200))
    assert first != second
    assert list(filter(None, drawn(ReplayKey.parse(f"3:{second[0]}"), [WRITE] * 200))) == [second]
    assert not any(drawn(ReplayKey.parse("3:none"), [WRITE] * 200))


def test_a_long_loop_is_not_drowned():
    runs = [drawn(ReplayKey(seed), [WRITE] * 500) for seed in range(20)]
    assert sum(any(run[:5]) for run in runs) >= 10
    assert max(len(list(filter(None, run))) for run in runs) < 30


def test_faults_narrows_the_kinds():
    faults = [
        each[1] for seed in range(20) for each in drawn(ReplayKey(seed), [WRITE] * 5, ["reset"]) if each
    ]
    assert {fault.action.reset for fault in faults} == {True}
    assert not any(drawn(ReplayKey(3), [WRITE] * 50, []))
    assert not any(drawn(ReplayKey(3), [WRITE] * 50, ["lost_votes"]))


def test_the_default_kinds_destroy_no_data_and_fit_the_cluster():
    assert KINDS.keys() - chosen_kinds(None, 3) >= {"corrupt", "wipe", "add", "decommission"}
    assert set(chosen_kinds(None, 3)) == {*AIMED_KINDS, *DEFAULT_KINDS}
    assert not {"partition", "lost_acks"} & set(chosen_kinds(None, 1))
    with pytest.raises(UsageError, match="did you mean lost_reply"):
        chosen_kinds(["lost_replies"], 3)
    with pytest.raises(UsageError, match="partition needs two nodes"):
        chosen_kinds(["partition"], 1)


def test_the_manual_lists_every_aimed_kind():
    page = (ROOT / "docs" / "exploring.md").read_text()
    assert [kind for kind in AIMED_KINDS if f"| `{kind}` |" not in page] == []


@pytest.mark.parametrize("text", ["17", "0:none", "17:a3f2,09c1"])
def test_a_key_reads_as_it_is_written(text):
    assert str(ReplayKey.parse(text)) == text


@pytest.mark.parametrize(
    "text", ["", "-1", "17:", "17:a3f", "17:none,a3f2", "9" * 5_000], ids=lambda t: t[:12]
)
def test_a_wrong_key_is_refused(text):
    with pytest.raises(UsageError, match="is no seed"):
        ReplayKey.parse(text)
