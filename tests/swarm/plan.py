"""Draws a seed's features, its cluster and its steps. Nothing here depends on what the cluster does."""

from dataclasses import dataclass
from random import Random

import tests.swarm.bulk_paths
import tests.swarm.program
import tests.swarm.steps  # noqa: F401
from tests.swarm.features import FEATURES, option

# How often a step comes from each group. Each seed scales these.
GROUPS = {"write": 10, "read": 4, "ddl": 4, "fault": 4, "recovery": 3, "time": 2, "upkeep": 3, "topology": 1}

OVERLAPS = option("steps in the middle of others")
BURSTS = option("bursts of one step")

_LENGTHS = (20, 50, 90)
_INTERRUPTED = {"upkeep": 0.6, "topology": 0.7, "ddl": 0.3, "recovery": 0.15, "write": 0.08, "read": 0.08}


@dataclass(frozen=True)
class Planned:
    """A step has a seed of its own, so that it makes the same choices when others are left out."""

    feature: str
    seed: int
    meanwhile: tuple[tuple[float, "Planned"], ...] = ()  # Each with the seconds after which it starts.


@dataclass(frozen=True)
class Plan:
    seed: int
    features: tuple[str, ...]
    cluster: dict  # The arguments of the Simulation.
    steps: tuple[Planned, ...]


def draw(seed):
    # Each feature has its own Random, so a new feature changes no seed's choice of the others.
    random = Random(seed)
    share = random.choice((0.25, 0.5, 0.5, 0.8))
    features = tuple(
        name
        for name, feature in sorted(FEATURES.items())
        if feature.always or Random(f"{seed}/{name}").random() < share / (1 + (feature.group == "setting"))
    )
    return Plan(seed, features, _cluster(features, random), _steps(features, random))


def _cluster(features, random):
    keys, settings = {"nodes": random.choice((3, 3, 4, 5)), "num_tokens": random.choice((1, 2, 4))}, {}
    for name in features:
        if FEATURES[name].group == "setting":
            keys |= FEATURES[name].act(random)
            settings |= keys.pop("settings", {})
    if "create_view" in features:
        settings["materialized_views_enabled"] = True
    if "datacenters" in keys:
        del keys["nodes"]
    return keys | {"settings": settings}


def _steps(features, random):
    weights = {}
    for group, weight in GROUPS.items():
        members = [FEATURES[name] for name in features if FEATURES[name].group == group]
        scale = weight * random.choice((0.5, 1, 2)) / (sum(each.weight for each in members) or 1)
        weights |= {each.name: each.weight * scale for each in members}

    def any_feature():
        return random.choices(list(weights), list(weights.values()))[0]

    def planned(name):
        return Planned(name, random.getrandbits(32))

    def interrupted(name):
        if OVERLAPS not in features or random.random() >= _INTERRUPTED.get(FEATURES[name].group, 0):
            return planned(name)
        others = [(_delay(name, random), planned(any_feature())) for _ in range(random.randint(1, 5))]
        return Planned(name, random.getrandbits(32), tuple(others))

    first = ("create_keyspace", "create_type", "create_table", *["insert"] * 4)
    steps = [planned(name) for name in first]
    for _ in range(random.choice(_LENGTHS)):
        steps.append(interrupted(name := any_feature()))
        # Repeats on other nodes are what make schema changes meet.
        if BURSTS in features and FEATURES[name].group in ("ddl", "write") and random.random() < 0.3:
            steps += map(planned, ("insert", name, "insert", name, "insert"))
    return tuple(steps)


def _delay(name, random):
    """Most steps take about a millisecond. A change of topology first waits for two seconds."""
    delay = 10 ** random.uniform(-4, random.choice((-2.5, -2, 0.5)))
    return delay + (random.choice((0, 2, 2.01, 2.02)) if FEATURES[name].group == "topology" else 0)
