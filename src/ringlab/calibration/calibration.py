"""A whole calibration, and the file that it gives."""

import asyncio
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date

import uvloop

from ringlab.calibration.connection import Contact
from ringlab.calibration.fit import ESTIMATED, NAMES, core_time, fit
from ringlab.calibration.measure import Timing, measure
from ringlab.calibration.workloads import FITTED
from ringlab.model.capacity.costs import Costs
from ringlab.util.text import counted
from ringlab.util.user_errors import ClusterError, UsageError


@dataclass(frozen=True)
class Calibration:
    """Fitted costs, with what they were fitted to."""

    costs: Costs
    timings: dict[str, Timing]
    rates: dict[str, float]  # At which the model saturates under these costs.

    def yaml(self) -> str:
        """Returns the text that `capacity: {costs: FILE}` reads."""
        lines = [
            f"# Not measured, but the built-in costs scaled by the node's speed: {', '.join(ESTIMATED)}.",
            f"source: {json.dumps(self.costs.source)}",
            *(f"{name}: {getattr(self.costs, name) * 1e6:.3f}us" for name in NAMES),
        ]
        return "\n".join(lines) + "\n"


def calibrate(contact: Contact, cores: int, spell_s: float, say: Callable[[str], object]) -> Calibration:
    if not 0.01 <= spell_s <= 10:
        raise UsageError("--spell must be from 10ms to 10s")
    try:
        found = uvloop.run(measure(contact, FITTED, cores, spell_s, say))
    except asyncio.CancelledError:
        raise ClusterError("stopped by SIGTERM") from None
    source = f"fitted to Cassandra {found.version} on {counted(cores, 'core')}, {date.today()}"
    costs = replace(fit(FITTED, found.timings, cores), source=f"{source}, with messages estimated")
    return Calibration(costs, found.timings, {each.name: cores / core_time(each, costs) for each in FITTED})
