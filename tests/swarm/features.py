"""How a feature is declared. A seed turns each one on or off."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Feature:
    name: str
    group: str  # One of plan.GROUPS for a step; otherwise "setting" or "option".
    act: Callable | None = None
    weight: float = 1  # How often a step is taken, against the others of its group.
    always: bool = False  # No seed turns it off.


FEATURES: dict[str, Feature] = {}


def step(group, weight=1, always=False):
    """Declares a function of a `Step` that sends a statement or gives a command."""
    return lambda act: _declare(Feature(act.__name__, group, act, weight, always)).act


def setting(act):
    """Declares a function of a Random that returns keys of cluster.yaml."""
    return _declare(Feature(act.__name__, "setting", act)).act


def option(name):
    """Declares a variation of other steps, which ask for it with `Step.maybe` or `Step.pick`."""
    return _declare(Feature(name, "option")).name


def _declare(feature):
    assert feature.name not in FEATURES, f"{feature.name} is declared twice"
    FEATURES[feature.name] = feature
    return feature
