"""What keeps a long experiment's time and memory in proportion to its length."""

import gc
from collections import Counter
from random import Random

import pytest

from ringlab.host.events import MarkedUp
from ringlab.lab import Experiment, run, sweep
from ringlab.lab.experiment import definition
from ringlab.lab.experiment.schedule import draw_schedule
from ringlab.lab.explain import event_log
from ringlab.lab.explain.counters_and_cas import Increments
from ringlab.lab.report import render
from ringlab.lab.running import record
from tests.support.metrics import calls_made
from tests.support.simulated import QUICK_START

AT_ONE = {"count": 3, "consistency": "ONE", "retries": 2, "timeout": 0.2}
CUT_OFF = [{"at": 0.2, "partition": "n3", "for": 0.6}]


@pytest.fixture
def small_blocks(monkeypatch):
    def shrink():
        for name, value in ("BLOCK", 16), ("MOST_PLAIN", 64), ("_MOST_OPEN_BLOCKS", 3):
            monkeypatch.setattr(event_log, name, value)

    return shrink


def test_a_log_of_events_reads_as_a_list(small_blocks):
    small_blocks()
    log, events = event_log.EventLog(), [MarkedUp(f"n{number}", time_us=number) for number in range(150)]
    for event in events:
        log.add(event)
    assert list(log) == events and log[-1] == events[-1] and log[60:70] == events[60:70]
    assert all(log[position] == events[position] for position in Random(1).choices(range(150), k=300))
    assert log[0] is not events[0]
    with pytest.raises(IndexError):
        log[150]


@pytest.mark.parametrize("workload", ["register", "read-modify-write", "counter", "compare-and-set"])
def test_compressed_events_explain_the_same(workload, small_blocks):
    faults = [
        {"at": 0.3, "link": ["n1", "n3"], "delay": 0.1},
        {"at": 0.3, "link": ["n2", "n3"], "delay": 0.1},
    ]
    experiment = Experiment(
        workload={"kind": workload, "keys": 1}, clients=AT_ONE, faults=faults, duration=0.6
    )
    plain = run(experiment)
    expected = list(plain.events), plain.summary(), render(plain)
    assert len(plain.events) > 200
    assert workload == "compare-and-set" or any(finding.anomalies for finding in plain.findings.values())
    small_blocks()
    compressed = run(experiment)
    assert (list(compressed.events), compressed.summary(), render(compressed)) == expected


def test_the_verdict_keeps_no_events_and_lists_more_than_it_explains(small_blocks, monkeypatch):
    def live_events():
        return sum(isinstance(each, list) for each in gc.get_referents(*vars(outcome.evidence).values()))

    small_blocks()
    monkeypatch.setattr(record, "MOST_IN_VERDICT", 2)
    outcome = run(Experiment(workload={"keys": 1}, clients=AT_ONE, faults=CUT_OFF, duration=1))
    before = live_events()
    first, second, *rest = outcome.summary()["checks"]["stale_reads"]["anomalies"]
    assert live_events() == before
    assert first["explanation"] and second["explanation"]
    assert rest and all(each["summary"] and not each["explanation"] for each in rest)
    assert outcome.explain(outcome.findings["stale_reads"].anomalies[-1]).events
    assert live_events() > before


def test_the_increment_that_a_read_missed_is_that_of_a_plain_search():
    faults = [*CUT_OFF, {"at": 1, "disk": "n2", "wipe": True}, {"at": 1.3, "pause": "n1", "for": 0.4}]
    outcome = run(
        Experiment(
            cluster={"capacity": QUICK_START},
            workload={"kind": "counter", "keys": 1},
            clients=AT_ONE,
            faults=faults,
            duration=2,
        )
    )
    evidence, ops = outcome.evidence, outcome.history.by_key[0]
    increments, missed = Increments(evidence, ops), 0
    for read in (op for op in ops if op.f == "read"):
        earlier = [op for op in reversed(ops) if op.f == "increment" and op.precedes(read)]
        answers = evidence.answers(read).items()
        lacking = [
            write.op
            for write in map(evidence.write_trace, earlier)
            if all(write.stored_by(node, evidence.time(answer)) is None for node, answer in answers)
        ]
        missed += bool(lacking) and lacking[0] is not earlier[0]
        assert increments.missed_by(read) is next(iter(lacking or earlier), None)
    assert missed


@pytest.mark.parametrize("kind", ["set", "counter"])
def test_an_operation_costs_no_more_in_a_longer_run(kind):
    def calls(duration):
        sized = {} if kind == "counter" else {"set_size": 5}
        experiment = Experiment(
            workload={"kind": kind, "keys": 1, **sized},
            clients=AT_ONE,
            faults=[{"at": 0, "partition": "n3"}],
            duration=duration,
        )
        outcomes = []
        running = calls_made(lambda: outcomes.append(run(experiment)))
        anomalies = sum(len(finding.anomalies) for finding in outcomes[0].findings.values())
        return running / len(outcomes[0].history.ops), calls_made(outcomes[0].summary) / anomalies

    assert all(long < 1.3 * short for short, long in zip(calls(0.6), calls(2.4), strict=True))


def test_a_full_set_is_still_read_and_removed_from():
    experiment = Experiment(workload={"kind": "set", "keys": "uniform(3, 4)", "deletes": 0.3}, duration=60)
    intents = [planned.intent for planned in draw_schedule(experiment, 1).operations]
    added = {each.value: each.key for each in intents if each.f == "add"}
    sizes = Counter(added.values())
    assert sorted(sizes)[:10] == list(range(3, 13)) and max(sizes.values()) == 100
    assert all(added[each.value] == each.key for each in intents if each.f == "remove")
    assert {each.key for each in intents[-400:] if each.f == "read"} >= set(range(3, 13))


def test_elements_that_full_sets_lose_or_regain_are_found():
    lesson = Experiment.load("examples/experiments/zombie_data.yaml")
    whole, parts = (run(lesson.vary({"workload.set_size": size})) for size in (100, 2))
    revived = [
        {each.seen.value for each in outcome.findings["zombies"].anomalies} for outcome in (whole, parts)
    ]
    assert revived[0] == revived[1] and len(revived[0]) > 2

    emptied = Experiment(
        workload={"kind": "set", "keys": 1, "set_size": 3},
        faults=[{"at": 0.9, "cql": "DELETE FROM data WHERE key = 0"}],
        duration=1,
    )
    assert [each.missed.value for each in run(emptied).findings["lost_writes"].anomalies] == [1, 2, 3]


def test_reads_of_a_set_share_what_they_have_in_common():
    operations = [
        {"at": 0.1, "do": "add", "value": 10**6},
        {"at": 0.2, "do": "read"},
        {"at": 0.3, "do": "add", "value": 10**7},
        {"at": 0.4, "do": "read"},
    ]
    outcome = run(Experiment(workload="set", operations=operations, duration=1))
    first, second, final = (op.value for op in outcome.history.ops if op.f == "read")
    assert (first, second) == ([10**6], [10**6, 10**7])
    assert first[0] is second[0] and second is final


def test_a_worker_checks_an_experiment_once_for_all_its_batches(monkeypatch):
    experiment, checked = Experiment(duration=0.1), []
    monkeypatch.setattr(definition, "dry_run", checked.append)
    thresholds = gc.get_threshold()
    result = sweep(experiment, 3, {"clients.count": [1, 2]}, jobs=1)
    assert [len(each.clients) for each in checked] == [1, 2, 1, 2]
    assert result.passed and gc.get_threshold() == thresholds
