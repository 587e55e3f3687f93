"""Solves for the costs under which simulated nodes would do what the real one did."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from statistics import geometric_mean, median
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from ringlab.calibration.measure import Timing
from ringlab.calibration.simulated import SimulatedTable
from ringlab.calibration.workloads import CalibrationWorkload
from ringlab.model.capacity.costs import Costs

NAMES: Final = tuple(field.name for field in fields(Costs) if field.name != "source")
# These take a second node or nodetool, or leave state in the node's own keyspaces or caches.
# The last takes open arrivals at exact times, for which a generator needs a core of its own.
ESTIMATED: Final = ("message", "counter", "paxos", "sstable", "merged_row", "busy_hand_off")
OVER_CQL: Final = tuple(name for name in NAMES if name not in ESTIMATED)

_UNIT: Final = 1e-6
_SAMPLE: Final = 256  # One partition in so many is simulated, since a request costs the same on each.


def with_costs(costs: Costs, values: Mapping[str, Any]) -> Costs:
    return replace(costs, **values)


def core_time(workload: CalibrationWorkload, costs: Costs, nodes: int = 1) -> float:
    """Returns the seconds of core that the model charges for an average request."""
    table = SimulatedTable(replace(workload, partitions=-(-workload.partitions // _SAMPLE)), costs, nodes)
    with table.simulation:
        before = table.core_time
        for operation in workload.mix:
            table.submit(operation, 0).result()
        return (table.core_time - before) / len(workload.mix)


def quantities(workload: CalibrationWorkload, names: Sequence[str], nodes: int = 1) -> list[float]:
    """Returns how many times a request pays each cost. The model is linear, so it is run with each alone."""
    free = dict.fromkeys(NAMES, 0.0)
    return [core_time(workload, with_costs(Costs(), free | {name: _UNIT}), nodes) / _UNIT for name in names]


def fit(workloads: Sequence[CalibrationWorkload], timings: Mapping[str, Timing], cores: int) -> Costs:
    """Fits the costs of `OVER_CQL`, and scales the others by how this node compares with the built-in."""
    names = [name for name in OVER_CQL if name != "hand_off"]
    measured = [timings[workload.name] for workload in workloads]
    matrix = np.array([quantities(workload, names) for workload in workloads])
    times = np.array([cores / timing.rate for timing in measured])
    values = dict(zip(names, solve(matrix, times).tolist(), strict=True))
    # The time of a lone request that was not work was spent passing between threads.
    hand_off = median(timing.alone - cores / timing.rate for timing in measured)
    built_in = Costs()
    slowness = geometric_mean(times / (matrix @ [getattr(built_in, name) for name in names]))
    values |= {name: getattr(built_in, name) * slowness for name in ESTIMATED}
    return with_costs(built_in, values | {"hand_off": max(hand_off, 0.0)})


def solve(matrix: NDArray[np.float64], times: NDArray[np.float64]) -> NDArray[np.float64]:
    """Minimises the squares of the relative errors. A cost that comes out negative is held at zero."""
    relative = matrix / times[:, None]
    is_free = np.ones(matrix.shape[1], dtype=bool)
    while True:
        costs = np.zeros(matrix.shape[1])
        costs[is_free] = np.linalg.lstsq(relative[:, is_free], np.ones(len(times)))[0]
        if costs.min() >= 0:
            return costs
        is_free[costs.argmin()] = False
