"""The fit, and the checks that stand between a measurement and it."""

import numpy as np
import pytest

from ringlab.calibration.fit import OVER_CQL, core_time, fit, solve
from ringlab.calibration.measure import Timing, is_steady, require_saturation
from ringlab.calibration.workloads import FITTED
from ringlab.model.capacity.costs import Costs
from ringlab.util.user_errors import ClusterError


def test_the_workloads_tell_every_cost_apart():
    truth = Costs(**{name: (3 + number) * 1e-6 for number, name in enumerate(OVER_CQL)})
    times = {workload.name: core_time(workload, truth) for workload in FITTED}
    timings = {name: Timing(4 / time, time + truth.hand_off, 0.1) for name, time in times.items()}
    fitted = fit(FITTED, timings, cores=4)
    for name in OVER_CQL:
        assert getattr(fitted, name) == pytest.approx(getattr(truth, name), rel=1e-4), name


def test_a_cost_is_never_negative():
    # The second workload does more and takes less. Between 2 and 1, 1.2 has the least relative errors.
    assert solve(np.array([[1.0, 0.0], [1.0, 1.0]]), np.array([2.0, 1.0])) == pytest.approx([1.2, 0])


@pytest.mark.parametrize(
    ("timing", "complaint"),
    [
        (Timing(rate=200_000, alone=0.0001, generator_busy=0.97), "generator was the bottleneck.* 97% busy"),
        (Timing(rate=6_000, alone=0.02, generator_busy=0.1), r"not saturated.*20\.0 ms"),
    ],
)
def test_a_rate_that_the_node_did_not_limit_is_refused(timing, complaint):
    sound = Timing(rate=30_000, alone=0.0002, generator_busy=0.2)
    require_saturation({"sound": sound}, 128)
    with pytest.raises(ClusterError, match=complaint):
        require_saturation({"sound": sound, "other": timing}, 128)


@pytest.mark.parametrize(
    ("speeds", "expected"),
    [
        ([50, 100, 104, 99], True),
        ([100, 104, 99], False),
        ([50, 100, 104, 108], False),
        ([99, 100, 70, 98], False),
    ],
)
def test_a_node_that_is_warming_up_or_disturbed_is_not_steady(speeds, expected):
    assert is_steady(speeds) is expected


def test_the_costs_that_are_not_measured_follow_the_speed_of_the_node():
    rates = {each.name: 4 / core_time(each, Costs()) for each in FITTED}
    fitted = fit(FITTED, {name: Timing(rate, 0.001, 0) for name, rate in rates.items()}, cores=1)
    assert fitted.message == pytest.approx(Costs().message / 4)
