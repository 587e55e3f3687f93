"""Steps last as long as they say, and are recorded as they were performed."""

import pytest

from ringlab import lab
from ringlab.config.values import SpecError
from ringlab.lab import Experiment, run
from ringlab.lab.checks.service_level import latency
from ringlab.lab.experiment.random_faults import KINDS
from ringlab.lab.experiment.schedule import draw_schedule
from ringlab.lab.history import History, Op
from ringlab.lab.sweeps.shrink import Failure, shrink

HOLD = {"hold": True}
STALLED = [{"at": 1, "partition": "n3", "for": 2}, {"at": 2, "cql": "TRUNCATE data"}]


def played(faults, **keys):
    return run(Experiment(faults=faults, **{"operations": [], "duration": 9, "finally_": []} | keys))


@pytest.mark.parametrize(
    ("faults", "ends", "at_5"),
    [
        ([{"at": 1, "pause": "n2", "for": 2}, {"at": 2, "kill": "n2", "for": 5}], [2, 7], ["down"]),
        (
            [{"at": 1, "kill": "n2,n3", "for": 3}, {"at": 2, "start": "n2"}, {"at": 3, "kill": "n2"}],
            [4, 2, None],
            ["down"],
        ),
        (
            [
                {"at": 1, "clock": "n1,n3", "skew": 5, "for": 3},
                {"at": 2, "clock": "n1", "skew": 1, "for": 1},
            ],
            [4, 3],
            [],
        ),
        (
            [
                {"at": 1, "link": ["n1", "n2"], **HOLD},
                {"at": 1, "link": ["n1", "n3"], **HOLD, "for": 3},
                {"at": 2, "release": ["n1", "n2"]},
            ],
            [2, 4, 2],
            [],
        ),
        ([{"at": 1, "kill": "n2,n3"}, {"at": 2, "start": "n2"}, {"at": 3, "start": "n3"}], [3, 2, 3], []),
        ([{"at": 1, "clock": "n1", "skew": 5}, {"at": 2, "clock": "n1"}], [2, 2], []),
        ([{"at": 1, "kill": "n2", "for": 2}, {"at": 3, "kill": "n2", "for": 1}], [3, 4], []),
    ],
)
def test_a_step_ends_with_its_own_faults(faults, ends, at_5):
    seen = []
    look = {"at": 5, "call": lambda cluster: seen.append([fault.kind for fault in cluster.faults()])}
    outcome = played([*faults, look], cluster={"capacity": {"hardware": {"start_time": "0s"}}})
    incidents = [each for each in outcome.incidents if each.step.command.name != "call"]
    assert [each.end and round(each.end) for each in incidents] == ends
    assert seen == [at_5]


def test_a_slow_statement_does_not_hold_the_timeline_up():
    partition, truncation, kill = played([*STALLED, {"at": 4, "kill": "n1", "for": 2}]).incidents
    assert [round(each) for each in (partition.end, kill.start, kill.end)] == [3, 4, 6]
    assert truncation.status == "unknown" and truncation.trouble.startswith("has an unknown outcome: ")


def test_a_late_step_lasts_as_long_as_it_says():
    late = {"at": 1, "kill": "n1", "for": 2}
    kill = played([{"at": 1, "call": lambda cluster: cluster.sleep(3)}, late]).incidents[1]
    assert (round(kill.start), round(kill.end)) == (4, 6)


def test_a_sweep_counts_the_steps_that_could_not_be_done():
    experiment = Experiment(operations=[], duration=2, faults=[{"at": 1, "decommission": "n1"}])
    result = lab.sweep(experiment, 2, {"schema.replication": [3]}, jobs=1)
    headings, [row] = result.table()
    assert (headings[-1], row[-1]) == ("failed steps", "2 in 2 runs")
    assert [each["failed_steps"] for each in result.summary()["combinations"][0]["runs"]] == [1, 1]


def test_skipped_operations_weigh_in_latency():
    quick = [Op(number, "c1", "read", 0, None, "ok", number, number + 0.001) for number in range(3)]
    stalled = Op(3, "c1", "read", 0, None, "ok", 3, 13, skipped=4)  # With waits of 8, 6, 4 and 2 s.
    assert latency(History([*quick, stalled])).figures[""] == {"p50": 2, "p95": 10, "p99": 10, "max": 10}


@pytest.mark.parametrize("workload", ["register", "read-modify-write"])
def test_a_pause_shows_in_latency(workload):
    faults = [{"at": 1, "pause": "all", "for": 3}]
    outcome = run(Experiment(workload=workload, clients={}, duration=5, faults=faults))
    assert outcome.findings["latency"].figures[""]["p95"] > 2


@pytest.mark.parametrize(
    ("timing", "spans"),
    [
        ({"every": 3, "for": 1}, [(3, 4), (6, 7)]),
        ({"at": 0, "every": 2, "until": 6, "for": 1}, [(0, 1), (2, 3), (4, 5)]),
        ({"at": 1.1, "every": 2.2, "until": 6, "for": 2.2}, [(1.1, 3.3), (3.3, 5.5), (5.5, 7.7)]),
    ],
    ids=str,
)
def test_a_step_repeats(timing, spans):
    incidents = played([{"pause": "n2", **timing}]).incidents
    assert [(round(each.start, 1), round(each.end, 1), each.status) for each in incidents] == [
        (*span, "ok") for span in spans
    ]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([{"kill": "n2", "every": 0}], "every: expected more than 0s"),
        ([{"kill": "n2", "every": 30}], "every: this is after the end"),
        ([{"kill": "n2", "at": 1, "until": 5}], "until: this needs `every`"),
        ([{"kill": "n2", "at": 5, "every": 1, "until": 5}], "until: this leaves no time"),
        ([{"kill": "n2", "every": 1e-9}], "limit of 10,000 steps"),
        ([{"heal": "all", "every": "3ms"}] * 2, "limit of 10,000 steps"),
        ([{"kill": "n9", "every": 1}], "no node, rack or datacenter named 'n9'"),
        ([{"cql": "CREATE TABLE t (k int PRIMARY KEY)", "every": 1}], "already exist"),
        ([{"link": ["n1", "n2"], "at": 1, "loss": 1, "table": "dta"}], "did you mean data"),
        ([{"random": {"nodes": "n9"}}], "nodes: there is no node"),
        ([{"random": {"nodes": "n1", "kinds": ["add", "kill"]}}], "`add` strikes no node"),
    ],
)
def test_mistakes_in_repeating_and_aiming_are_found_before_the_run(faults, message):
    with pytest.raises(SpecError, match=message):
        Experiment(faults=faults)


def test_a_sweep_of_every_changes_only_the_steps_that_repeat():
    experiment = Experiment(faults=[{"flush": "all", "every": 9}, {"at": 1, "kill": "n2"}])
    assert [step.at for step in experiment.vary({"faults.every": "8s"}).steps] == [8, 16, 1]


def test_repetitions_are_shrunk_one_by_one():
    lose = {"link": ["n1", "n3"], "table": "data", "loss": 1, "every": 1, "for": 0.5}
    experiment = Experiment(
        cluster={"settings": {"hinted_handoff_enabled": False}},
        clients={"node": "n1", "consistency": "ONE", "name": "c"},
        operations=[{"at": 3.2, "client": "c", "do": "write", "value": 1}],
        faults=[lose],
        duration=6,
        expect={"convergence": "none"},
    )
    shrunk = shrink(experiment, 1, Failure("convergence"))
    assert shrunk.faults == (5, 1)
    assert "{at: 3s, link: [n1, n3], loss: 1, table: data, for: 0.5s}" in shrunk.text()


def test_random_faults_can_be_kept_to_some_nodes():
    random = {"kinds": [kind for kind in KINDS if kind != "add"], "every": "20ms", "nodes": ["west", "r1"]}
    cluster = {"datacenters": {"east": {"r1": 1, "r2": 3}, "west": {"r3": 1}}}
    struck = set()
    for step in draw_schedule(Experiment(cluster=cluster, faults=[{"random": random}]), 1).steps:
        places = step.arguments or [step.options["node"]]
        if step.command.name in ("disable", "enable"):
            places = places[1:]  # The first argument names the switch.
        struck.add(min(places, key=len) if step.command.name == "partition" else places[0])
    assert struck == {"n1", "n5", "n1,n5"}


@pytest.mark.parametrize(("effect", "stored"), [({"loss": 1}, 10), ({"delay": "1h"}, 110)], ids=str)
def test_used_up_link_faults_are_discarded_unless_they_keep_a_message(effect, stored):
    seen = []
    repeated = {"link": ["n1", "client"], "next": 1, "at": 0, "every": 0.1, "until": 11, **effect}
    count = {"at": 12, "call": lambda cluster: seen.append(len(cluster.standing_faults))}
    clients = {"node": "n1", "rate": 40, "timeout": "10ms"}
    run(Experiment(faults=[repeated, count], clients=clients, duration=12))
    assert seen == [stored]


def test_restarts_that_are_due_together_hold_up_neither_each_other_nor_later_steps():
    faults = [
        *({"at": "1s", "kill": node, "for": "4s"} for node in ("n1", "n2")),
        {"at": "2s", "stop": "n3"},
        {"at": "6s", "start": "n3"},
        {"at": "6s", "pause": "n3", "for": "1s"},
        {"at": "7s", "clock": "n4", "skew": "1ms", "for": "12s"},
    ]
    experiment = Experiment(cluster={"nodes": 4}, clients={"rate": 1}, faults=faults)
    times = [(each.start, each.end) for each in run(experiment, explain=False).incidents[:-1]]
    expected = [(1, 5), (1, 5), (2, 6), (6, 16), (7, 19), (16, 17)]
    assert times == [pytest.approx(each, abs=0.1) for each in expected]


def test_a_node_that_is_killed_for_a_while_as_it_starts_comes_back():
    faults = [{"at": "1s", "kill": "n2", "for": "1s"}, {"at": "5s", "kill": "n2", "for": "2s"}]
    seen = []
    look = {"at": "18s", "call": lambda cluster: seen.append(cluster.is_running("n2"))}
    outcome = run(Experiment(clients={"rate": 1}, faults=[*faults, look]), explain=False)
    assert ([round(each.end) for each in outcome.incidents[:2]], seen) == ([2, 7], [True])
