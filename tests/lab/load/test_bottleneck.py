"""The load and the bottleneck that are read from given samples and histories."""

import pytest

from ringlab.lab.history import Op
from ringlab.lab.load.bottleneck import bottlenecks
from ringlab.lab.load.series import Load, interval_count
from ringlab.model.capacity.usage import NodeUsage

SECONDS = 10


def op(start, end, status="ok", **fields):
    return Op(1, "c1", "write", 0, 1, status, start, end, **fields)


def during(start, end, value, otherwise=0):
    return [value if start <= second < end else otherwise for second in range(SECONDS)]


def load_of(ops=(), **nodes):
    """Each node is given what it did in each second. Queues and hints are as of the second's end."""

    def usage(given, at):
        def total(name):
            return sum(given.get(name, [])[:at])

        def level(name):
            return given[name][at - 1] if at and name in given else 0

        return NodeUsage(
            is_running=True,
            busy={name: total(name) for name in ("cpu", "disk", "network", "gc")},
            work={name: total(name) for name in ("writes", "reads", "tombstones")},
            pending={"ReadStage": level("ReadStage")},
            dropped=total("dropped"),
            shed=0,
            hints=level("hints"),
            hints_throttled=total("throttled"),
        )

    samples = [{node: usage(given, at) for node, given in nodes.items()} for at in range(SECONDS + 1)]
    return Load.of(ops, samples, SECONDS, SECONDS, scale=1)


def said(load):
    return [(each.kind, each.words) for each in bottlenecks(load)]


def test_offered_load_has_what_was_skipped_and_keeps_retries_apart():
    ops = [op(0.5, 3.5, skipped=2), op(1.0, 3.0, "unknown", attempts=2), op(3.9, 4.2), op(0, 0, attempts=0)]
    load = Load.of(ops, [], 4.0, 4, scale=10)
    assert load.offered == [20, 20, 10, 10]
    assert load.skipped == [0, 10, 10, 0]
    assert load.retries == [0, 0, 10, 0]
    assert load.served == [10, 0, 0, 10]  # One ended after the run.
    assert str(load) == "15/s offered, 5/s served (33.3%), 5/s never sent, and 2.5/s retries"
    assert bottlenecks(load) == []


@pytest.mark.parametrize(
    ("duration", "nodes", "count"), [(1, 3, 4), (20.5, 3, 20), (86_400, 3, 100), (600, 1_000, 20)]
)
def test_the_samples_are_bounded(duration, nodes, count):
    assert interval_count(duration, nodes) == count


def test_it_names_the_resource_the_nodes_the_time_and_the_work():
    hot = {"cpu": during(2, 7, 1.0, 0.1), "writes": during(2, 7, 0.8), "reads": during(0, 10, 0.2)}
    calm = {"cpu": during(0, 8, 0.15, 0.6)}
    words = "the cores of n1 and n4 from 2 s to 7 s, mostly writes (80%); the other nodes stayed under 20%"
    assert said(load_of(n1=hot, n2=calm, n3=calm, n4=hot)) == [("cpu", words)]


def test_it_does_not_claim_that_nodes_were_saturated_together():
    load = load_of(n1={"disk": during(0, 2, 1.0)}, n2={"disk": during(5, 7, 0.95)})
    assert said(load) == [
        ("disk", "the disks of n1 and n2, not all at once, from 0 s to 2 s and from 5 s to 7 s")
    ]


def test_the_most_widespread_limit_comes_first():
    load = load_of(n1={"cpu": during(0, 2, 1.0), "gc": during(4, 9, 0.4)})
    assert [each.kind for each in bottlenecks(load)] == ["gc", "cpu"]


def test_a_stage_is_blamed_only_for_a_lasting_queue_that_no_resource_explains():
    queue = {"ReadStage": during(3, 8, 40)}
    words = (
        "every thread of ReadStage on n1 from 4 s to 8 s, with up to 40 requests queued "
        "though no resource was saturated"
    )
    assert said(load_of(n1=queue)) == [("stage", words)]
    assert [kind for kind, _ in said(load_of(n1=queue, n2={"cpu": during(3, 8, 1.0)}))] == ["cpu"]
    assert [kind for kind, _ in said(load_of(n1={"ReadStage": during(3, 4, 40)}))] == ["none"]


def test_the_throttle_is_blamed_only_for_hints_that_waited_for_it():
    hints = {"hints": during(0, 10, 500)}
    assert [kind for kind, _ in said(load_of(n1=hints))] == ["none"]
    words = "hinted_handoff_throttle, which held back only hints: those of n1 from 6 s to 10 s; 500 were left"
    assert said(load_of(n1=hints | {"throttled": during(6, 10, 0.9)})) == [("hint_throttle", words)]


def test_clients_are_blamed_only_if_no_node_was_saturated():
    ops = [op(second, second + 0.9, skipped=3) for second in range(SECONDS)]
    ((kind, words),) = said(load_of(ops, n1={}))
    assert (kind, "never sent 75% of what fell due" in words) == ("clients", True)
    assert [kind for kind, _ in said(load_of(ops, n1={"cpu": during(0, 10, 1.0)}))] == ["cpu"]


@pytest.mark.parametrize(("peak", "verb"), [(0.3, "came near"), (0.85, "reached"), (0.95, "stayed at")])
def test_without_a_limit_it_gives_the_highest_utilisation(peak, verb):
    words = f"none; nothing {verb} its limit (at most {peak:.0%}, for the network link of n2)"
    assert said(load_of(n1={"cpu": during(0, 9, 0.2)}, n2={"network": during(1, 2, peak)})) == [
        ("none", words)
    ]
