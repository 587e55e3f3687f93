"""No key that the user gives is dropped or ignored."""

import pytest

from ringlab import Simulation
from ringlab.config.values import SpecError
from ringlab.lab import Experiment, run


@pytest.mark.parametrize(
    "first", [{"clients.read": "ALL"}, {"clients.1.read": "ALL"}, {"clients": [{"read": "ALL"}]}]
)
def test_an_override_supersedes_only_the_file(first):
    experiment = Experiment(clients=[{"read": "TWO", "write": "TWO"}])
    second = {"clients.consistency": "ONE"}
    for varied in (experiment.vary(first | second), experiment.vary(first).vary(second)):
        assert [(client.read, client.write) for client in varied.clients] == [("ALL", "ONE")]


@pytest.mark.parametrize(
    "key",
    [
        *(("clients", name) for name in ("rate", "from", "until", "reads", "deletes")),
        *(("workload", name) for name in ("keys", "reads", "deletes")),
    ],
)
def test_listed_operations_refuse_what_shapes_drawn_ones(key):
    with pytest.raises(SpecError, match="no effect on listed") as caught:
        Experiment(operations=[], **{key[0]: {key[1]: 1}})
    assert caught.value.key == key


@pytest.mark.parametrize(("cell", "shown"), [("negated", [7, None]), ("value", [None, 7])])
def test_a_pair_with_a_null_cell_is_a_mixed_row(cell, shown):
    faults = [{"at": 2, "cql": f"DELETE {cell} FROM data WHERE key = 0"}]
    write = {"at": 1, "do": "write", "value": 7}
    outcome = run(Experiment(workload="pair", operations=[write], faults=faults, duration=3))
    assert outcome.history.ops[-1].value == shown
    assert outcome.summary()["checks"]["mixed_rows"]["verdict"] == "violated"


@pytest.mark.parametrize(
    ("fault", "standing"),
    [
        ({"link": ["n1", "n2"], "loss": "0%", "kind": "read", "for": "1s"}, False),
        ({"link": ["n1", "n2"], "delay": "0ms", "duplicate": 0}, False),
        ({"disk": "n1", "slow": "0s"}, False),
        ({"link": ["n1", "n2"], "loss": "0.5%", "delay": "0ms"}, True),
        ({"link": ["n1", "n2"], "loss": "0%", "delay": "5ms"}, True),
    ],
)
def test_a_fault_of_zero_is_the_baseline_of_a_grid(fault, standing):
    experiment = Experiment(duration="2s", faults=[{"at": "0.5s", **fault}])
    with Simulation() as cluster:
        assert bool(experiment.steps[0].perform(cluster, cluster.execute)) == standing
        assert len(cluster.faults()) == standing
