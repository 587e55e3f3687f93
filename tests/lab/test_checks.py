"""Histories are written `CLIENT F [VALUE] START-END [STATUS]`, with `;` between operations."""

import json
from random import Random

import pytest

from ringlab import ClusterError, lab
from ringlab.lab import History, Op
from ringlab.lab.checks import CHECKS
from ringlab.lab.experiment.expectations import parse_expectations
from ringlab.lab.report import render
from ringlab.lab.sweeps.combination import Measure
from tests.oracles.porcupine.histories import linearizable


def history(written, model="register", window=None):
    ops = []
    for number, line in enumerate(written.split(";"), start=1):
        client, f, *words = line.split()
        status = words.pop() if words[-1] in ("failed", "unknown") else "ok"
        start, end = map(float, words.pop().split("-"))
        ops.append(Op(number, client, f, 0, json.loads(words[0]) if words else None, status, start, end))
    return History(ops, model, window)


REGISTERS = {
    "lost_writes": [
        ("violated", "a write 1 0-1; final read 9-10"),
        ("violated", "a write 1 0-1; a write 2 2-3; final read 1 9-10"),
        ("violated", "a write 1 0-1; a delete 2-3 failed; final read 9-10"),
        ("violated", "a delete 0-1; a write 1 2-3; final read 9-10"),
        ("ok", "a write 1 0-1; a write 2 2-3 unknown; final read 1 9-10"),
        ("ok", "a write 1 0-1 unknown; a write 2 2-3; final read 1 9-10"),
        ("ok", "a write 1 0-1; a write 2 2-3 failed; final read 1 9-10"),
        ("ok", "a write 1 0-2; b write 2 1-3; final read 1 9-10"),
        ("ok", "a delete 0-1 unknown; a write 1 2-3; final read 9-10"),
        ("unknown", "a write 1 0-1"),
        ("unknown", "a write 1 0-1; final read 9-10 failed"),
    ],
    "stale_reads": [
        ("violated", "a write 1 0-1; b read 2-3"),
        ("violated", "a write 1 0-1; a write 2 2-3; b read 1 4-5"),
        ("violated", "a write 1 0-1; a delete 2-3; b read 1 4-5"),
        ("unknown", "a write 1 0-2; b read 2-3"),
        ("unknown", "a write 1 0-1 unknown; b read 2-3"),
        ("unknown", "a write 1 0-1; b read 2-3 failed"),
        ("ok", "a write 1 0-1; b read 2-4; a delete 3-5"),
        ("ok", "a write 1 0-2; c write 2 1-3; b read 1 4-5"),
    ],
    "read_your_writes": [
        ("violated", "a write 1 0-1; a read 2-3"),
        ("violated", "b write 1 0-1; b write 2 2-3; a write 3 4-5; b write 4 6-7; a read 1 8-9"),
        ("unknown", "b write 1 0-1; a read 2-3"),
        ("unknown", "a write 1 0-1 unknown; a read 2-3"),
        ("ok", "a write 1 0-1; b write 2 2-3; b write 3 4-5; a read 2 6-7"),
    ],
    "monotonic_reads": [
        ("violated", "a write 1 0-9; b read 1 1-2; b read 3-4"),
        ("violated", "a write 1 0-1; a write 2 2-9 unknown; b read 2 3-4; b read 1 5-6"),
        ("violated", "a write 1 0-9; c write 2 0-9; b read 1 1-2; b read 2 3-4; b read 1 5-6"),
        ("unknown", "a write 1 0-9; b read 1 1-2; c read 3-4"),
        ("ok", "a write 1 0-1; a write 2 2-3; b read 1 4-5; b read 1 6-7"),
        ("ok", "a write 1 0-1; b read 1 2-3; a delete 2-3 unknown; b read 4-5"),
    ],
    "zombies": [
        ("violated", "a write 1 0-1; a delete 2-3; final read 1 9-10"),
        ("violated", "a write 1 0-1; a delete 2-3; b read 4-5; b read 1 6-7; final read 9-10"),
        ("ok", "a write 1 0-1; a delete 2-3; b read 1 4-5; b read 6-7; final read 9-10"),
        ("ok", "a write 1 0-1; a delete 2-3; b read 4-7; c read 1 5-6; final read 9-10"),
        ("unknown", "a write 1 0-1; a delete 2-3 unknown; final read 1 9-10"),
        ("ok", "a write 1 0-1 unknown; a delete 2-3; b read 4-5; final read 1 9-10"),
        ("unknown", "a write 1 0-1; a delete 2-3; b read 4-5"),
    ],
    "phantom_reads": [
        ("violated", "a read 1 0-1"),
        ("violated", "a write 1 0-1 failed; a read 1 2-3"),
        ("violated", "a read 1 0-1; a write 1 2-3"),
        ("ok", "a read 1 0-2; b write 1 1-3 unknown"),
        ("unknown", "a write 1 0-1 failed; a read 2-3"),
    ],
    "mixed_rows": [
        ("violated", "a write 1 0-1; b write 2 0-1; c read [2,1] 2-3"),
        ("ok", "a write 1 0-1; b write 2 0-1; c read 2 2-3"),
        ("unknown", "a write 1 0-1; b write 2 0-1 failed; c read 1 2-3"),
    ],
    "linearizability": [
        ("violated", "a write 1 0-9; b read 1 1-2; c read 3-4"),
        ("violated", "a write 1 0-1; b write 2 0-1; c read [2,1] 2-3"),
        ("violated", "a delete 0-1 unknown; a write 1 2-3; b read 4-5; a write 2 6-7; b read 8-9"),
        ("ok", "a write 1 0-9; b read 1 1-3; c read 3-4"),
        ("unknown", "a write 1 0-1; b read 2-3 failed"),
        ("unknown", "a write 1 0-1 unknown; b read 2-3; final read 1 9-10"),
        ("ok", "a write 1 0-1 unknown; a write 2 2-3; b read 2 4-5; b read 1 6-7"),
    ],
    "convergence": [
        ("violated", 'final inspect {"n1":["1@5"],"n2":[]} 9-10'),
        ("violated", "final inspect 2 9-10"),
        ("ok", 'final inspect {"n1":["1@5"],"n2":["1@5"]} 9-10'),
        ("ok", "a write 1 0-1; final inspect 0 9-10"),
        ("unknown", "final inspect 0 9-10"),
        ("unknown", 'a write 1 0-1 failed; final inspect {"n1":[],"n2":[]} 9-10'),
        ("unknown", "final inspect 9-10 failed"),
        ("unknown", "a write 1 0-1"),
    ],
}
# Reads return the three greatest elements.
SETS = {
    "lost_writes": [
        ("violated", "a add 1 0-1; a add 2 2-3; final read [2] 9-10"),
        ("violated", "a add 1 0-1; a remove 1 2-3 failed; final read [] 9-10"),
        ("violated", "a remove 1 0-1; a add 1 2-3; final read [] 9-10"),
        ("violated", "a add 1 0-1; final read [2,3,4] 9-10"),
        ("unknown", "a add 1 0-1 unknown; final read [] 9-10"),
        ("ok", "a add 1 0-1; a remove 1 2-3 unknown; final read [] 9-10"),
        ("unknown", "a add 1 0-1; b read [1] 2-3"),
    ],
    "stale_reads": [
        ("violated", "a add 1 0-1; b read [2,3] 2-3"),
        ("violated", "a add 3 0-1; b read [1,2,4] 2-3"),
        ("violated", "a add 1 0-1; a remove 1 2-3; b read [1] 4-5"),
        ("violated", "a add 1 0-1; b read [] 2-9; c read [] 3-4; a remove 1 5-6"),
        ("ok", "a add 1 0-1; b read [2,3,4] 2-3"),
        ("ok", "a add 1 0-1; b read [] 2-4; a remove 1 3-5"),
        ("ok", "a add 1 0-3; c remove 1 1-2; b read [1] 4-5"),
    ],
    "read_your_writes": [
        ("violated", "b add 1 0-1; a add 2 0-1; a read [] 2-3"),
        ("violated", "b add 1 0-1; a remove 1 2-3; a read [1] 4-5"),
        ("ok", "b add 1 0-1; a add 2 0-1; a read [2] 2-3"),
    ],
    "monotonic_reads": [
        ("violated", "a add 1 0-1 unknown; b read [1] 2-3; b read [] 4-5"),
        ("ok", "a add 1 0-1; b read [1] 2-3; a remove 1 2-3 unknown; b read [] 4-5"),
        ("ok", "a add 1 0-1; b read [1] 2-3; b read [2,3,4] 4-5"),
    ],
    "zombies": [
        ("violated", "a add 1 0-1; a remove 1 2-3; b read [] 4-5; b read [1] 6-7; final read [] 9-10"),
        ("ok", "a add 1 0-1; a remove 1 2-3; b read [1] 4-5; b read [1] 6-7; final read [] 9-10"),
    ],
    "phantom_reads": [
        ("violated", "a add 1 0-1; a add 2 0-1 failed; b read [1,2] 2-3"),
        ("ok", "a add 1 0-1; a add 2 0-1 unknown; b read [1,2] 2-3"),
    ],
}
OF_READS = list(SETS)


def cases(table):
    return [(check, *case) for check, listed in table.items() for case in listed]


@pytest.mark.parametrize(("check", "verdict", "written"), cases(REGISTERS))
def test_registers(check, verdict, written):
    assert CHECKS[check](history(written)).verdict == verdict


@pytest.mark.parametrize(("check", "verdict", "written"), cases(SETS))
def test_sets(check, verdict, written):
    assert CHECKS[check](history(written, "set", 3)).verdict == verdict


@pytest.mark.parametrize(("model", "window"), [("register", None), ("set", None), ("set", 3)])
def test_no_false_alarm_on_a_linearizable_history(model, window):
    for seed in range(100):
        generated = linearizable(Random(seed), 60, model, clients=1 + seed % 6, keys=2, window=window)
        for check in OF_READS + ["linearizability", "mixed_rows"] * (model == "register"):
            verdict = CHECKS[check](generated).verdict
            assert verdict == "ok" or (verdict, check) == ("unknown", "zombies"), (seed, check)


def test_staleness_counts_from_the_first_write_missed():
    finding = CHECKS["stale_reads"](
        history("a write 1 0-1; a write 2 2-3; a write 3 4-5; b read 1 7-8; b read 3 9-9")
    )
    assert finding.figures[""] == {"count": 1, "share": 0.5, "median": 4, "max": 4}
    assert (finding.anomalies[0].missed.value, finding.anomalies[0].seen.value) == (2, 1)


def test_each_lost_element_counts_and_each_zombie_once():
    lost = history("a add 1 0-1; a add 2 2-3; a add 3 4-5; final read [2] 9-10", "set")
    assert [anomaly.missed.value for anomaly in CHECKS["lost_writes"](lost).anomalies] == [1, 3]
    revived = history("a write 1 0-1; a delete 2-3; b read 4-5; b read 1 6-7; final read 1 9-10")
    assert [anomaly.op.id for anomaly in CHECKS["zombies"](revived).anomalies] == [4]


def test_service_is_measured_without_the_final_reads():
    served = history(
        "a write 1 0-1; a read 1 2-5; b write 2 0-9 unknown; b read 10-11 failed; final read 1 20-40"
    )
    assert CHECKS["availability"](served).figures == {
        "": {"share": 0.5},
        "a": {"share": 1},
        "b": {"share": 0},
    }
    assert CHECKS["latency"](served).figures[""] == {"p50": 1, "p95": 3, "p99": 3, "max": 3}


@pytest.mark.parametrize("wanted", ["none", "some", "at most 3"])
def test_an_unknown_verdict_meets_no_expectation(wanted):
    [expectation] = parse_expectations({"lost_writes": wanted}, (), CHECKS, {}, [], 1.0)
    assert not expectation.holds(CHECKS["lost_writes"](history("a write 1 0-1")))


@pytest.mark.parametrize("kind", ["register", "pair", "set", "counter", "compare-and-set"])
@pytest.mark.parametrize(
    "hindrance",
    [{"schema": {"replication": 9}}, {"faults": [{"at": 0, "kill": "all"}]}],
    ids=["factor", "dead"],
)
def test_a_run_in_which_nothing_succeeded_is_unknown_to_every_check(kind, hindrance):
    keys = {"workload": {"kind": kind}, "duration": "1s", **hindrance}
    safety = set(lab.Experiment(**keys).checks) - {"availability", "latency"}
    experiment = lab.Experiment(
        **keys, checks=[lambda history: [], "latency"], expect=dict.fromkeys([*safety, "<lambda>"], "none")
    )
    outcome = lab.run(experiment)
    assert {finding.verdict for finding in outcome.findings.values()} == {"unknown"}
    assert outcome.unmet == experiment.expectations
    assert "○ holds" not in render(outcome)


def test_a_sweep_fails_runs_with_nothing_to_judge_and_counts_no_zero_for_them():
    experiment = lab.Experiment(duration="1s", expect={"stale_reads": "none"})
    result = lab.sweep(experiment, 2, {"schema.replication": [3, 9]}, jobs=1)
    headings, rows = result.table()
    cells = [[row[headings.index(name)] for name in ("passed", "stale reads")] for row in rows]
    assert cells == [["2", "none"], ["0", "unknown in 2 runs"]]
    assert [each.samples(Measure.of("stale_reads")) for each in result.combinations] == [[0, 0], []]


@pytest.mark.parametrize("returned", [None, 3, "none", ["a stale read"]])
def test_a_check_of_the_users_must_return_anomalies(returned):
    outcome = lab.run(lab.Experiment(duration="100ms", checks=[lambda history: returned]))
    with pytest.raises(ClusterError, match="what a check returns: expected"):
        outcome.summary()


def test_a_timeout_weighs_as_long_as_it_lasted():
    from_n3 = {"node": "n3", "reads": 1}
    cut_off = lab.Experiment(clients=from_n3, duration=15, faults=[{"at": 5, "partition": "n3", "for": 4}])
    assert 0.6 < lab.run(cut_off).findings["availability"].figures[""]["share"] < 0.75
