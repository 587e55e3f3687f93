"""How a command's fields are drawn from a seed, for the `random` entry of an experiment."""

from collections.abc import Callable
from random import Random
from typing import Any

Fields = dict[str, Any]
# Given all the nodes and those that may be struck, chooses where a command acts.
Placing = Callable[[Random, list[str], list[str]], Fields]


class Draw:
    """One kind of random fault. A list among the `options` holds the values to choose from."""

    def __init__(self, place: Placing, *, needs_two_nodes: bool = False, **options: object) -> None:
        self._place = place
        self._options = options
        self.needs_two_nodes = needs_two_nodes

    def fields(self, random: Random, nodes: list[str], chosen: list[str] | None = None) -> Fields:
        """Draws a command's fields. With `chosen`, it strikes only those among the nodes."""
        fields = self._place(random, nodes, chosen or nodes)
        for name, choices in self._options.items():
            if value := random.choice(choices) if isinstance(choices, list) else choices:
                fields[name] = value
        return fields


def one_target(random: Random, nodes: list[str], chosen: list[str]) -> Fields:
    return {"targets": (random.choice(chosen),)}


def any_node(random: Random, nodes: list[str], chosen: list[str]) -> Fields:
    return {"node": random.choice(chosen)}


def split(random: Random, nodes: list[str], chosen: list[str]) -> tuple[str, str]:
    """Divides the nodes into two targets. The first has some of the chosen, or at most half if all are."""
    most = len(chosen) if len(chosen) < len(nodes) else max(1, len(nodes) // 2)
    few = random.sample(chosen, random.randint(1, most))
    rest = [node for node in nodes if node not in few]
    return ",".join(node for node in nodes if node in few), ",".join(rest)
