"""What an experiment will attempt under one seed: every operation and every fault, with its time."""

from collections import Counter
from dataclasses import dataclass
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

from ringlab.config.section import Section, duration, each, integer, one_of, text
from ringlab.config.values import KeyPath
from ringlab.lab.experiment.timeline import TimelineStep
from ringlab.lab.history import WITHOUT_VALUE
from ringlab.lab.workload.clients import WorkloadClient
from ringlab.lab.workload.workloads import Intent, Workload

if TYPE_CHECKING:
    from ringlab.lab.experiment.definition import Experiment

_number = integer(-(2**62), 2**62)


class Planned(NamedTuple):
    at: float
    client: str
    intent: Intent
    node: str | None = None  # Its coordinator, if that is running.
    pick: int = 0  # Otherwise, which of those that are.

    def written(self) -> dict[str, Any]:
        """As a file would have it."""
        f, key, value = self.intent
        fields = {
            "at": f"{self.at:.6f}s",
            "client": self.client,
            "do": f,
            "key": key,
            "value": value,
            "node": self.node,
        }
        return {name: field for name, field in fields.items() if field is not None}


@dataclass(frozen=True)
class Schedule:
    operations: list[Planned]  # In order of time.
    steps: list[TimelineStep]
    skews: dict[str, float]  # By client.


def write_script(experiment: "Experiment", seed: int) -> Schedule:
    """Each part has its own stream of chance, so that changing one leaves the others as they were."""
    nodes = [member.name for member in experiment.cluster.members]
    steps = list(experiment.steps)
    for number, chaos in enumerate(experiment.chaos):
        steps += chaos.draw(Random(f"{seed}/faults/{number}"), nodes)
    skews = {
        client.name: Random(f"{seed}/skew/{client.name}").uniform(*client.skew)
        for client in experiment.clients
    }
    operations = (
        experiment.operations if experiment.operations is not None else _draw_operations(experiment, seed)
    )
    return Schedule(sorted(operations, key=lambda op: op.at), sorted(steps, key=lambda step: step.at), skews)


def _draw_operations(experiment: "Experiment", seed: int) -> list[Planned]:
    slots: list[tuple[float, int, WorkloadClient]] = []
    for client in experiment.clients:
        random = Random(f"{seed}/times/{client.name}")
        until = experiment.duration if client.until is None else min(client.until, experiment.duration)
        at = client.start + random.random() / client.rate
        while at < until:
            slots.append((round(at, 6), random.getrandbits(30), client))
            at += random.uniform(0.5, 1.5) / client.rate
    draw = experiment.workload.drawer(Random(f"{seed}/workload"))
    slots.sort(key=lambda slot: slot[0])
    return [Planned(at, client.name, draw(client), pick=pick) for at, pick, client in slots]


def parse_operations(
    written: object, key: KeyPath, clients: list[WorkloadClient], workload: Workload, end: float
) -> list[Planned]:
    """Operations listed one by one, in place of those that the seed would draw."""
    names = [client.name for client in clients]
    seen: Counter[Intent] = Counter()

    def operation(value: object, at: KeyPath) -> Planned:
        section = Section(value, at, ("at", "client", "do", "key", "value", "node"))
        f = section.need("do", one_of(workload.actions))
        if workload.model == "none":
            if "key" in section:
                raise section.error("key", "a statement takes only its `value` list")
            intent = Intent(f, None, section.all("value", text))
        elif f in WITHOUT_VALUE:
            if "value" in section:
                raise section.error("value", f"{'an' if f == 'increment' else 'a'} {f} has no value")
            intent = Intent(f, section.get("key", _number, 0))
        else:
            intent = Intent(f, section.get("key", _number, 0), section.need("value", _number))
            seen[intent] += 1
            if seen[intent] > 1:
                raise section.error(
                    "value", "used twice on this key; the checkers tell writes apart by their values"
                )
        client = section.get("client", one_of(names), names[0])
        if (when := section.need("at", duration)) > end:
            raise section.error("at", f"this is after the end: the duration is {end:g}s")
        return Planned(when, client, intent, section.get("node", text, None))

    return each(operation)(written, key)
