"""Faults drawn from the seed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

from ringlab.config.section import Section, duration, duration_range, each, one_of
from ringlab.config.values import KeyPath
from ringlab.host.faults.kinds import CLIENT
from ringlab.lab.experiment.timeline import TimelineStep

Drawn = tuple[str, tuple[str, ...], dict[str, Any]]  # A command, its arguments and its options.

_MOST_STEPS = 10_000


def _split(random: Random, nodes: list[str]) -> tuple[str, ...]:
    few = random.sample(nodes, random.randint(1, max(1, len(nodes) // 2)))
    return ",".join(node for node in nodes if node in few), ",".join(
        node for node in nodes if node not in few
    )


def _on_node(command: str, **options: Any) -> Callable[[Random, list[str]], Drawn]:
    return lambda random, nodes: (command, (random.choice(nodes),), _pick(random, options))


def _on_links(**options: Any) -> Callable[[Random, list[str]], Drawn]:
    return lambda random, nodes: (
        "link",
        _split(random, nodes),
        _pick(random, options | {"both_ways": [True, False]}),
    )


def _upkeep(command: str) -> Callable[[Random, list[str]], Drawn]:
    return lambda random, nodes: (command, (), {"node": random.choice(nodes)})


def _pick(random: Random, options: dict[str, Any]) -> dict[str, Any]:
    picked = {
        name: random.choice(value) if isinstance(value, list) else value for name, value in options.items()
    }
    return {name: value for name, value in picked.items() if value}


# With these, Cassandra still keeps every write that was acknowledged at QUORUM.
SURVIVABLE: dict[str, Callable[[Random, list[str]], Drawn]] = {
    "kill": _on_node("kill"),
    "stop": _on_node("stop"),
    "pause": _on_node("pause"),
    "power_loss": _on_node("kill", power_loss=True),
    "partition": lambda random, nodes: ("partition", _split(random, nodes), {}),
    "one_way": lambda random, nodes: (
        "partition",
        _split(random, nodes)[:: random.choice([1, -1])],
        {"one_way": True},
    ),
    "loss": _on_links(loss=["5%", "30%", "80%"]),
    "delay": _on_links(delay=["exp(5ms)", "10ms..200ms", "pareto(20ms, 1.2)"]),
    "duplicate": _on_links(duplicate=["20%", "100%"]),
    "reorder": _on_links(reorder=["20%", "80%"]),
    "hold": _on_links(hold=True),
    "lost_reply": lambda random, nodes: ("link", (random.choice(nodes), CLIENT), {"loss": "100%", "next": 1}),
    "slow_disk": _on_node("disk", slow=["20ms", "500ms", "3s"]),
    "full_disk": _on_node("disk", full=True),
    "flush": _upkeep("flush"),
    "compact": _upkeep("compact"),
    "repair": _upkeep("repair"),
}
KINDS = SURVIVABLE | {
    "add": lambda random, nodes: ("add", (), {}),
    "decommission": _on_node("decommission"),
    "skew": _on_node("clock", skew=["-10s", "-100ms", "100ms", "10s"]),
    "corrupt": _on_node("disk", corrupt=True),
    "wipe": _on_node("disk", wipe=True),
}
_ONCE = ("flush", "compact", "repair", "add", "decommission", "corrupt", "wipe")
_BETWEEN_NODES = ("partition", "one_way", "loss", "delay", "duplicate", "reorder", "hold")


@dataclass(frozen=True)
class RandomFaults:
    kinds: list[str]
    every: float  # On average.
    lasts: tuple[float, float]
    start: float
    until: float

    @classmethod
    def parse(cls, written: object, key: KeyPath, node_count: int, end: float) -> "RandomFaults":
        section = Section({} if written is None else written, key, ("kinds", "every", "for", "from", "until"))
        possible = [kind for kind in SURVIVABLE if node_count > 1 or kind not in _BETWEEN_NODES]
        kinds = section.get("kinds", each(one_of(KINDS)), possible)
        if not kinds or (node_count == 1 and set(kinds) & set(_BETWEEN_NODES)):
            raise section.error(
                "kinds", "list at least one kind, and network faults only for two nodes or more"
            )
        every = section.get("every", duration, 5.0)
        if every * _MOST_STEPS < end:
            raise section.error("every", f"this makes more than the limit of {_MOST_STEPS:,} faults")
        lasts = section.get("for", duration_range, (1.0, 10.0))
        if "for" in section and set(kinds) <= set(_ONCE):
            raise section.error("for", "these kinds happen once, and cannot be undone")
        start, until = section.get("from", duration, 0.0), min(end, section.get("until", duration, end))
        if start >= until:
            raise section.error("from", f"this leaves no time: the faults end at {until:g}s")
        return cls(kinds, every, lasts, start, until)

    def draw(self, random: Random, nodes: list[str]) -> Iterator[TimelineStep]:
        at = self.start
        while (at := round(at + random.uniform(0, 2 * self.every), 3)) < self.until:
            kind = random.choice(self.kinds)
            lasts = None if kind in _ONCE else round(random.uniform(*self.lasts), 3)
            yield TimelineStep(at, *KINDS[kind](random, nodes), lasts)
