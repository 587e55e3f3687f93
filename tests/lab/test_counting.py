"""The counter workload, its checker and its explanations."""

import pytest

from ringlab import lab
from ringlab.lab import History, Op
from ringlab.lab.checks.counters import miscounts
from ringlab.lab.report import render


@pytest.mark.parametrize(("count", "verdict"), [(0, "violated"), (1, "ok"), (3, "ok"), (4, "violated")])
def test_a_count_lies_between_the_acknowledged_and_the_attempted(count, verdict):
    spans = [("ok", 0, 1), ("unknown", 0, 1), ("failed", 0, 1), ("ok", 2.5, 4), ("ok", 5, 6)]
    increments = [Op(number, "a", "increment", 0, None, *span) for number, span in enumerate(spans)]
    read = Op(9, "b", "read", 0, count, "ok", 2, 3)
    assert miscounts(History([*increments, read], "counter")).verdict == verdict


@pytest.mark.parametrize("seed", range(1, 5))
def test_without_retries_no_fault_makes_a_quorum_miscount(seed):
    experiment = lab.Experiment(
        cluster={"nodes": 4, "num_tokens": 2, "settings": {"memtable_heap_space": "1KiB"}},
        workload={"kind": "counter", "keys": 2},
        clients={"count": 3, "rate": 6, "timeout": "300ms"},
        duration="8s",
        faults=[{"random": {"every": "500ms", "for": "100ms..2s"}}],
        finally_=["heal", "repair"],
        expect={"miscounts": "none", "convergence": "holds"},
    )
    assert lab.run(experiment, seed, explain=False).unmet == []


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"link": ["n1", "client"], "loss": 1, "next": 1}, "its retry counts again"),
        ({"link": ["all", "all"], "kind": "mutation", "loss": 1}, "where the increment had not arrived"),
    ],
)
def test_a_miscount_is_explained(fault, cause):
    experiment = lab.Experiment(
        workload={"kind": "counter", "keys": 1},
        clients=[
            {"node": "n1", "reads": 0, "consistency": "ONE", "retries": 1, "timeout": "100ms"},
            {"node": "n3", "reads": 1, "consistency": "ONE"},
        ],
        duration="1s",
        faults=[{"at": "0s", **fault}],
    )
    outcome = lab.run(experiment)
    assert cause in outcome.explain(outcome.findings["miscounts"].anomalies[0]).lines[-1]
    assert "<svg" in render(outcome)


def test_an_increment_that_its_leader_wrongly_called_a_success_is_explained():
    experiment = lab.Experiment(
        workload={"kind": "counter", "keys": 1},
        clients=[
            {"node": "n1", "reads": 0, "consistency": "ALL", "timeout": "3s", "count": 4, "rate": 2},
            {"node": "n1", "reads": 1, "consistency": "ONE", "rate": 2},
        ],
        duration="4s",
        faults=[{"at": "0s", "link": ["all", "all"], "kind": "mutation", "loss": 1}],
    )
    outcomes = [lab.run(experiment, seed) for seed in range(8)]  # About half of all seeds miscount.
    causes = [run.explain(each).lines[-1] for run in outcomes for each in run.findings["miscounts"].anomalies]
    assert causes and all("reported success although too few" in cause for cause in causes)
