from collections import Counter
from random import Random

from ringlab.lab import History, Op
from ringlab.lab.checks.linearizability import _Search, first_violation, linearizability
from tests.oracles.porcupine.histories import linearizable, mutated


def some_order_works(ops, value=None):
    """Tries every order. Writes of unknown fate may be left out."""
    if all(op.status != "ok" for op in ops):
        return True
    return any(
        some_order_works([other for other in ops if other is not op], op.value)
        for op in ops
        if op.status != "failed" and (op.f != "read" or op.value == value)
        if not any(other.precedes(op) for other in ops)
    )


def test_agrees_with_trying_every_order():
    verdicts = Counter()
    for seed in range(2_500):
        random = Random(seed)
        ops = linearizable(random, random.randint(4, 9), clients=random.randint(1, 4), mishaps=0.3).ops
        ops = mutated(random, mutated(random, ops))
        verdict = linearizability(History(ops)).verdict
        assert (verdict != "violated") == some_order_works(ops), seed
        verdicts[verdict] += 1
    assert min(verdicts["ok"], verdicts["violated"]) > 500


def test_an_operation_that_overlaps_none_is_judged_as_the_search_would(monkeypatch):
    histories = []
    for seed in range(500):
        random = Random(seed)
        histories.append(mutated(random, linearizable(random, 30, clients=seed % 3 + 1, mishaps=0.05).ops))
    culprits = list(map(first_violation, histories))

    monkeypatch.setattr(_Search, "_fast_path", lambda self, op: None)
    assert culprits == list(map(first_violation, histories))
    assert 50 < culprits.count(None) < 450


def test_out_of_budget_is_unknown():
    finding = linearizability(linearizable(Random(1), 100), budget=10)
    assert (finding.verdict, finding.summary) == ("unknown", "the search ran out of budget on 1 of 1 key")


def test_a_violation_counts_though_another_key_is_undecided():
    phantom = Op(1_000, "c", "read", "other", 7, "ok", 0, 1)
    finding = linearizability(History([*linearizable(Random(1), 100).ops, phantom]), budget=10)
    assert finding.unknown
    assert [anomaly.op for anomaly in finding.anomalies] == [phantom]


def test_the_search_explores_a_few_states_for_each_operation():
    assert linearizability(linearizable(Random(1), 5_000), budget=25_000).verdict == "ok"


def test_many_writes_at_once_do_not_make_the_search_explode():
    writes = [Op(number, f"c{number}", "write", 0, number, "ok", 0, 10) for number in range(1, 101)]
    assert linearizability(History([*writes, Op(101, "c", "read", 0, 50, "ok", 11, 12)])).verdict == "ok"
