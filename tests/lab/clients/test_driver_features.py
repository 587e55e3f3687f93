"""Routing, reconnection, retries and speculation, and what the history records of them."""

from random import Random

import pytest

from ringlab.lab import Experiment, run
from ringlab.lab.experiment.definition import DRAWING_KEYS


def played(nodes=3, cluster=None, **keys):
    experiment = Experiment(cluster={"nodes": nodes, "capacity": "unlimited"} | (cluster or {}), **keys)
    return run(experiment, explain=False).history.workload


def test_own_statements_go_to_a_replica_and_follow_the_ring_and_the_schema():
    table = "CREATE TABLE t (a int, b text, v int, PRIMARY KEY ((a, b)))"
    write = {"cql": "UPDATE t SET v = 1 WHERE b = ? AND a = ?", "values": ["choice(x)", "choice(7)"]}
    owners = []

    def note(cluster):
        owners.append(set(cluster.replicas("lab.t", 7, "x").replicas))

    def decommission(cluster):
        cluster.decommission(*owners[0], force=True)

    alter = "ALTER KEYSPACE lab WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2}"
    steps = [(0, note), (1, decommission), (5, note), (9, note)]
    ops = played(
        4,
        {"authentication": True},
        schema={"replication": 1, "cql": table},
        workload={"statements": [write]},
        clients={"consistency": "ONE"},
        faults=[*({"at": at, "call": call} for at, call in steps), {"at": 6, "cql": alter}],
        duration=10,
        checks=["availability"],
    )
    used = [{op.node for op in ops if start < op.start < start + 1} for start in (0, 5, 9)]
    assert used == owners and [len(each) for each in used] == [1, 1, 2] and used[0] != used[1]


def test_round_robin_takes_every_node_in_turn():
    ops = played(4, schema={"replication": 1}, clients={"routing": "round_robin"}, duration=1)
    nodes = [op.node for op in ops]
    assert len(set(nodes[:4])) == 4 and nodes[4:] == nodes[:-4]


def test_with_no_node_to_tell_it_a_client_reconnects_on_its_schedule():
    ops = played(
        1, clients={"reconnect": "500ms..1m"}, faults=[{"at": 0, "kill": "n1", "for": 2}], duration=5
    )
    back = next(op.start for op in ops if op.status == "ok")
    assert 0.5 + 0.85 * 3 < back < 1.15 * 3.5 + 0.1  # The waits are about 0.5 s, 1 s and 2 s.
    assert {(op.error, op.attempts) for op in ops if 0.1 < op.start < back} == {("NoHostAvailable", 0)}


@pytest.mark.parametrize(("jitter", "least", "most"), [(0, 1.1, 1.11), (0.5, 0.55, 1.09)])
def test_retries_back_off(jitter, least, most):
    client = {"consistency": "ALL", "retries": 4, "backoff": "100ms..400ms", "jitter": jitter}
    [op] = played(
        clients=client, operations=[{"at": 1, "do": "read"}], faults=[{"at": 0, "stop": "n3"}], duration=2
    )
    assert (op.status, op.attempts) == ("failed", 5) and least <= op.end - op.start <= most


@pytest.mark.parametrize(("fault", "attempts"), [({"stop": "n3"}, 2), ({"pause": "n3"}, 1)])
def test_a_downgrade_records_the_level_that_was_reached(fault, attempts):
    client = {"consistency": "ALL", "retry_policy": "downgrading"}
    write = {"at": 1, "do": "write", "value": 1}
    [op] = played(clients=client, operations=[write], faults=[{"at": 0, **fault}], duration=2)
    assert (op.status, op.consistency, op.attempts) == ("ok", "TWO", attempts)


@pytest.mark.parametrize(
    ("workload", "action", "client", "speculative"),
    [
        ("register", {"do": "write", "value": 1}, {}, 1),
        ("register", {"do": "write", "value": 1}, {"idempotent": False}, 0),
        ("register", {"do": "write", "value": 1}, {"timestamps": "server"}, 0),
        ("counter", {"do": "increment"}, {}, 0),
        ("counter", {"do": "increment"}, {"idempotent": True}, 1),
        ("compare-and-set", {"do": "cas", "value": 1}, {}, 0),
    ],
)
def test_only_an_idempotent_statement_is_sent_speculatively(workload, action, client, speculative):
    *_, op = played(
        workload=workload,
        clients={"speculate": "10ms"} | client,
        operations=[{"at": 0.1, "node": "n1", **action}],
        faults=[{"at": 0, "link": ["client", "n1"], "delay": "100ms"}],
        duration=1,
    )
    assert (op.status, op.speculative, op.node) == ("ok", speculative, f"n{1 + speculative}")


def test_a_write_is_unknown_while_an_abandoned_attempt_may_land():
    faults = [
        {"at": 0, "partition": "n2"},  # To n2, its peers are soon down.
        {"at": 0, "link": ["client", "n1"], "delay": "1s"},
    ]
    operations = [{"at": 40, "do": "write", "value": 1, "node": "n1"}, {"at": 42, "do": "read", "node": "n3"}]
    write, read = played(clients={"speculate": "10ms"}, operations=operations, faults=faults, duration=43)
    assert (write.status, write.error, read.value) == ("unknown", "Unavailable", 1)


@pytest.mark.parametrize("seed", range(4))
def test_any_mix_of_features_is_sound_under_faults_and_replays_from_its_list(seed):
    random = Random(seed)
    workload, checks = [
        ({"kind": "register", "keys": 3}, ["linearizability", "monotonic_reads", "read_your_writes"]),
        ({"kind": "set", "keys": 3, "deletes": 0.2}, ["stale_reads", "monotonic_reads", "phantom_reads"]),
        ({"kind": "counter", "keys": 3}, ["miscounts"]),
        ({"kind": "compare-and-set", "keys": 3}, ["linearizability"]),
    ][seed % 4]
    clients = [
        {
            "arrivals": arrivals,
            "rate": 8,
            random.choice(["ramp", "spike"]): {"at": 2, "for": 1, "to": "2x"},
            "read": "SERIAL" if workload["kind"] == "compare-and-set" else "QUORUM",
            "routing": random.choice(["token", "primary", "round_robin"]),
            "retry_policy": random.choice(["default", "fallthrough"]),
            "speculate": {"after": "20ms", "times": random.randint(0, 2)},
            "retries": 0 if workload["kind"] == "counter" else 2,
            "backoff": "10ms..1s",
            "timeout": "300ms",
            "heartbeat": "300ms",
            "reconnect": "200ms..2s",
        }
        for arrivals in ("open", "closed")
    ]
    kinds = ["kill", "pause", "power_loss", "partition", "black_hole", "lost_reply", "disable_binary"]
    keys = {
        "cluster": {"nodes": 4, "capacity": "unlimited"},
        "faults": [{"random": {"kinds": kinds, "every": "600ms", "for": "300ms..1s"}}],
        "duration": 5,
        "checks": checks,
    }
    drawn = run(Experiment(workload=workload, clients=clients, **keys), seed, explain=False)
    assert {name: finding.verdict for name, finding in drawn.findings.items()} == dict.fromkeys(checks, "ok")
    assert any(op.attempts > 1 for op in drawn.history.workload)

    listed = Experiment(
        workload=workload["kind"],
        clients=[{key: each[key] for key in each if key not in DRAWING_KEYS["clients"]} for each in clients],
        operations=[planned.written() for planned in drawn.schedule.operations],
        **keys,
    )
    replayed = run(listed, seed, explain=False).history.ops
    for op in drawn.history.ops:
        op.skipped = 0  # What was skipped is not listed.
    assert replayed == drawn.history.ops
