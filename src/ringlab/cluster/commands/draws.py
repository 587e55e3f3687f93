"""How a command's fields are drawn from a seed, for the `random` entry of an experiment."""

from collections.abc import Callable
from random import Random
from typing import Any

Fields = dict[str, Any]
Placing = Callable[[Random, list[str]], Fields]  # Given the nodes, chooses where a command acts.


class Draw:
    """One kind of random fault. A list among the `options` holds the values to choose from."""

    def __init__(self, place: Placing, *, needs_two_nodes: bool = False, **options: object) -> None:
        self._place = place
        self._options = options
        self.needs_two_nodes = needs_two_nodes

    def fields(self, random: Random, nodes: list[str]) -> Fields:
        fields = self._place(random, nodes)
        for name, choices in self._options.items():
            if value := random.choice(choices) if isinstance(choices, list) else choices:
                fields[name] = value
        return fields


def one_target(random: Random, nodes: list[str]) -> Fields:
    return {"targets": (random.choice(nodes),)}


def any_node(random: Random, nodes: list[str]) -> Fields:
    return {"node": random.choice(nodes)}


def split(random: Random, nodes: list[str]) -> tuple[str, str]:
    """Divides the nodes into two targets. The first has at most half of them."""
    few = random.sample(nodes, random.randint(1, max(1, len(nodes) // 2)))
    rest = [node for node in nodes if node not in few]
    return ",".join(node for node in nodes if node in few), ",".join(rest)
