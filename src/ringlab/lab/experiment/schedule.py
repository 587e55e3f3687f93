"""Draws what an experiment will attempt under one seed: every operation and every fault, with its time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from random import Random

from ringlab.lab.experiment.operations import Planned
from ringlab.lab.experiment.spec import ExperimentSpec
from ringlab.lab.experiment.timeline import TimelineStep
from ringlab.lab.workload.clients import WorkloadClient


@dataclass(frozen=True)
class Schedule:
    """Everything that one run will attempt. Nothing in it is left to chance any more."""

    operations: list[Planned]  # In order of time.
    steps: list[TimelineStep]
    skews: dict[str, float]  # How far each client's clock is ahead, in seconds.


def draw_schedule(experiment: ExperimentSpec, seed: int) -> Schedule:
    """Each part draws from a generator of its own, so that changing one leaves the others as they were."""
    nodes = [member.name for member in experiment.cluster.members]
    steps = list(experiment.steps)
    for number, entry in enumerate(experiment.random_faults):
        steps += entry.draw(Random(f"{seed}/faults/{number}"), nodes)
    skews = {
        client.name: Random(f"{seed}/skew/{client.name}").uniform(*client.skew)
        for client in experiment.clients
    }
    operations = (
        experiment.operations if experiment.operations is not None else _draw_operations(experiment, seed)
    )
    return Schedule(sorted(operations, key=lambda op: op.at), sorted(steps, key=lambda step: step.at), skews)


def _draw_operations(experiment: ExperimentSpec, seed: int) -> list[Planned]:
    slots: list[tuple[float, int, WorkloadClient]] = []
    for client in experiment.clients:
        slots += _draw_slots(client, experiment.duration, Random(f"{seed}/times/{client.name}"))
    draw = experiment.workload.drawer(Random(f"{seed}/workload"))
    slots.sort(key=lambda slot: slot[0])
    return [Planned(at, client.name, draw(client), pick=pick) for at, pick, client in slots]


def _draw_slots(
    client: WorkloadClient, duration: float, random: Random
) -> Iterator[tuple[float, int, WorkloadClient]]:
    """Yields when each of a client's operations falls due, and the number that picks its coordinator."""
    if client.is_open:
        gap = partial(random.expovariate, 1 / client.thinning)
        first = gap()
    else:
        gap, first = partial(random.uniform, 0.5, 1.5), random.random()
    pick = None
    for at in client.rates.times(*client.working_time(duration), first, gap):
        drawn = random.getrandbits(30)  # It is drawn either way, so that `routing` leaves the times alone.
        pick = pick + 1 if pick is not None and client.routing == "round_robin" else drawn
        yield round(at, 6), pick, client
