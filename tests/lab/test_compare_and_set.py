"""Compare-and-set: its checker, and Paxos held against it. `make self-check` runs a thousand seeds."""

from itertools import combinations, permutations
from pathlib import Path
from random import Random

import pytest
from msgspec.structs import replace

from ringlab import lab
from ringlab.lab import History, Op
from ringlab.lab.checks.linearizability import linearizability
from ringlab.lab.report import render
from ringlab.node.writes import paxos_acceptor
from ringlab.rpc.internode_pb2 import Vote

FILE = Path(__file__).with_name("self_check_transactions.yaml")


def random_history(random):
    ops = []
    for number in range(1, random.randint(2, 6) + 1):
        start = random.uniform(0, 4)
        op = Op(number, "c", "write", 0, number, "ok", start, start + random.uniform(0, 3))
        earlier = random.choice([None, *(each.value for each in ops if each.f == "write")])
        if random.random() < 0.35:
            op.f, op.value = "read", earlier
        else:
            op.status = random.choice(["ok", "ok", "unknown", "failed"])
            if random.random() < 0.8:
                op.expected = earlier
        ops.append(op)
    return ops


def is_legal(order):
    value = None
    for position, op in enumerate(order):
        if any(later.precedes(op) for later in order[position + 1 :]):
            return False
        if (op.f == "read" and op.value != value) or (op.is_conditional and op.expected != value):
            return False
        value = op.value
    return True


def has_an_order(ops):
    certain, unknown = ([op for op in ops if op.status == status] for status in ("ok", "unknown"))
    subsets = (some for count in range(len(unknown) + 1) for some in combinations(unknown, count))
    return any(is_legal(order) for some in subsets for order in permutations([*certain, *some]))


def test_the_checker_agrees_with_trying_every_order():
    verdicts = []
    for seed in range(1_500):
        ops = random_history(Random(seed))
        verdicts.append(linearizability(History(ops)).verdict)
        assert (verdicts[-1] != "violated") == has_an_order(ops), seed
    assert min(verdicts.count("ok"), verdicts.count("violated")) > 300


def test_paxos_is_linearizable_under_random_faults():
    outcomes = [lab.run(lab.Experiment.load(FILE), seed) for seed in range(1, 11)]
    assert [outcome.seed for outcome in outcomes if not outcome.passed] == []
    events = {event.kind for outcome in outcomes for event in outcome.events}
    assert events >= {"paxos_repaired", "paxos_contended", "flushed", "streamed"}
    errors = {op.error for outcome in outcomes for op in outcome.history.ops}
    assert errors >= {"WriteTimeout", "ReadTimeout", "ConnectionLost"}


def break_promises(monkeypatch):
    async def accept_anything(self, proposal):
        await paxos_acceptor.save(self._services, "accepted", proposal)
        return Vote(granted=True)

    monkeypatch.setattr(paxos_acceptor.Acceptor, "_propose", accept_anything)


def forget_proposals(monkeypatch):
    load = paxos_acceptor.load
    monkeypatch.setattr(paxos_acceptor, "load", lambda *where: replace(load(*where), accepted=None))


@pytest.mark.parametrize("plant", [break_promises, forget_proposals])
def test_a_planted_bug_is_caught(monkeypatch, plant):
    plant(monkeypatch)
    experiment = lab.Experiment.load(FILE)
    outcomes = (lab.run(experiment, seed, explain=False) for seed in range(1, 61))
    assert any(outcome.findings["linearizability"].verdict == "violated" for outcome in outcomes)


def explained(outcome, check):
    assert "<svg" in render(outcome)
    return outcome.explain(outcome.findings[check].anomalies[0]).lines[-1]


def test_a_plain_read_that_misses_a_transaction_is_explained():
    experiment = lab.Experiment(
        workload={"kind": "compare-and-set", "keys": 1},
        clients=[{"node": "n1", "read": "SERIAL"}, {"node": "n3", "read": "ONE", "reads": 1}],
        duration="1s",
        faults=[{"at": "0s", "link": ["n1", "n3"], "kind": "paxos", "loss": 1}],
    )
    assert "at ONE takes no part in Paxos" in explained(lab.run(experiment), "stale_reads")


def test_local_serial_in_two_datacenters_lets_both_win():
    experiment = lab.Experiment(
        cluster={"datacenters": {"east": {"rack1": 1}, "west": {"rack1": 1}}},
        schema={"replication": {"east": 1, "west": 1}},
        workload="compare-and-set",
        clients=[{"node": node, "read": "LOCAL_SERIAL", "write": "LOCAL_QUORUM"} for node in ("n1", "n2")],
        duration="1s",
        faults=[{"at": "0s", "partition": "n1"}],
    )
    assert "LOCAL_SERIAL is used in two datacenters" in explained(lab.run(experiment), "linearizability")
