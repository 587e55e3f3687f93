"""Runs a workload on a simulated node, as `real` runs it on Cassandra."""

import asyncio
import random
from collections.abc import Sequence
from dataclasses import replace
from statistics import median

from ringlab.calibration.fit import NAMES, with_costs
from ringlab.calibration.measure import IN_FLIGHT
from ringlab.calibration.simulated import SimulatedTable
from ringlab.calibration.workloads import CalibrationWorkload
from ringlab.model.capacity.costs import DELAYS, Costs

REQUESTS = 1000


def predict(
    workload: CalibrationWorkload, costs: Costs, offered: Sequence[float], nodes: int
) -> tuple[float, list[float]]:
    """Returns the rate at which the node saturates, and the median latency at each offered rate.

    The real nodes share one core. Each simulated one has its own, so its share is given by slower work.
    """
    costs = with_costs(costs, {name: getattr(costs, name) * nodes for name in NAMES if name not in DELAYS})
    workload = replace(workload, partitions=workload.partitions // 16)  # Filling them all would be slow.
    table = SimulatedTable(workload, costs, nodes)
    with table.simulation as simulation:
        rate = simulation.loop.run(_saturated_rate(table, workload))
        return rate, [simulation.loop.run(_median_latency(table, workload, each)) for each in offered]


async def _saturated_rate(table: SimulatedTable, workload: CalibrationWorkload) -> float:
    requests, started = workload.requests(REQUESTS), table.simulation.time

    async def client() -> None:
        for request in requests:
            await table.submit(*request)

    await asyncio.gather(*(client() for _ in range(IN_FLIGHT)))
    return REQUESTS / (table.simulation.time - started)


async def _median_latency(table: SimulatedTable, workload: CalibrationWorkload, rate: float) -> float:
    async def timed(request: tuple) -> float:
        started = table.simulation.time
        await table.submit(*request)
        return table.simulation.time - started

    rng, sent = random.Random(0), []
    for request in workload.requests(REQUESTS):
        await asyncio.sleep(rng.expovariate(rate))
        sent.append(asyncio.ensure_future(timed(request)))
    return median(await asyncio.gather(*sent))
