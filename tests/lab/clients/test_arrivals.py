"""When operations fall due: open and closed loops, ramps, spikes and `scale`."""

from itertools import pairwise
from statistics import mean, stdev

import pytest

from ringlab.config.values import SpecError
from ringlab.lab import Experiment, History, run
from ringlab.lab.checks.safety import monotonic_reads
from ringlab.lab.experiment.schedule import draw_schedule
from ringlab.lab.history import Op

UNLIMITED = {"capacity": "unlimited"}


def drawn(clients, duration, scale=1):
    experiment = Experiment(cluster={"capacity": {"scale": scale}}, clients=clients, duration=duration)
    return [planned.at for planned in draw_schedule(experiment, 1).operations]


def test_open_arrivals_are_poisson_at_the_scaled_rate():
    times = drawn({"arrivals": "open", "rate": 1_000_000}, 5, scale=1_000)
    gaps = [later - earlier for earlier, later in pairwise(times)]
    assert mean(gaps) == pytest.approx(0.001, rel=0.05)
    assert stdev(gaps) == pytest.approx(0.001, rel=0.05)


def test_scale_divides_closed_loop_clients_and_leaves_their_rate():
    assert drawn({"count": 200, "rate": 10}, 5, scale=100) == drawn({"count": 2, "rate": 10}, 5)
    with pytest.raises(SpecError, match="multiple of that, or `arrivals: open`"):
        drawn({"count": 3}, 5, scale=100)


@pytest.mark.parametrize("arrivals", ["open", "closed"])
def test_a_rate_follows_its_ramps_and_spikes(arrivals):
    ramps = [{"at": 1, "for": 2, "to": "3x"}, {"at": 5, "for": 1, "to": 0}]
    spike = {"at": 4, "for": 1, "to": 500}
    times = drawn({"arrivals": arrivals, "rate": 1_000, "ramp": ramps, "spike": spike}, 7)
    counts = [sum(second <= at < second + 1 for at in times) for second in range(7)]
    assert counts == pytest.approx([1_000, 1_500, 2_500, 3_000, 500, 1_500, 0], rel=0.1)


def test_an_open_loop_goes_on_sending_until_its_pool_is_full():
    client = {"arrivals": "open", "rate": 100, "node": "n1", "max_in_flight": 20}
    experiment = Experiment(
        cluster=UNLIMITED, clients=client, faults=[{"at": 0, "pause": "n1", "for": 0.5}], duration=1
    )
    ops = run(experiment, explain=False).history.workload
    assert [op.start for op in ops] == [planned.at for planned in draw_schedule(experiment, 1).operations]
    assert all(op.status == "ok" and op.end >= 0.5 for op in ops[:20])
    refused = {(op.status, op.error, op.attempts) for op in ops[20:] if op.start < 0.5}
    assert refused == {("failed", "ConnectionBusy", 0)}
    assert ops[-1].status == "ok"


def test_a_late_operation_records_when_it_fell_due():
    reads = [{"at": at, "do": "read"} for at in (0.1, 0.2)]
    pause = {"at": 0, "pause": "n1", "for": 0.5}
    experiment = Experiment(cluster=UNLIMITED, operations=reads, faults=[pause], duration=1)
    first, second = run(experiment, explain=False).history.workload
    assert (first.due, first.fell_due, second.fell_due) == (None, 0.1, 0.2) and second.start > 0.5


@pytest.mark.parametrize(
    ("model", "f", "newer", "older"), [("register", "write", 2, 1), ("set", "add", [1, 2], [1])]
)
@pytest.mark.parametrize(("first_ends", "anomalies"), [(9, 0), (5.5, 1)])
def test_only_a_read_that_has_ended_binds_the_next(model, f, newer, older, first_ends, anomalies):
    ops = [
        Op(1, "w", f, 0, 1, "ok", 0, 1),
        Op(2, "w", f, 0, 2, "ok", 2, 20),
        Op(3, "r", "read", 0, newer, "ok", 5, first_ends),
        Op(4, "r", "read", 0, older, "ok", 6, 7),
    ]
    assert len(monotonic_reads(History(ops, model)).anomalies) == anomalies


@pytest.mark.parametrize(
    ("client", "problem"),
    [
        ({"rate": 100_000_001}, "expected a number from"),
        ({"spike": {"for": 5, "to": 1e6}}, "over 1,000,000 operations"),
        ({"ramp": [{"for": 5, "to": 1}, {"at": 4, "for": 5, "to": 2}]}, "overlap"),
        ({"spike": {"for": 0, "to": 1}}, "more than 0s"),
        ({"max_in_flight": 5}, "only with `arrivals: open`"),
        ({"backoff": 1}, "only with `retries`"),
        ({"retries": 1, "jitter": 0.5}, "only with `backoff`"),
        ({"retries": 1, "backoff": "0s..1s"}, "a range such as"),
        ({"node": "n1", "routing": "token"}, "either node or routing"),
        ({"heartbeat": "1ms"}, "at least 100ms"),
        ({"reconnect": "0s..1s"}, "at least 100ms"),
    ],
)
def test_a_mistake_is_refused_by_name(client, problem):
    with pytest.raises(SpecError, match=problem):
        Experiment(clients=client)
