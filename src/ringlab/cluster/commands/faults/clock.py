"""Commands that move the nodes' wall clocks."""

from typing import Self

from msgspec.structs import replace

from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.base import Command, NodeCommand
from ringlab.cluster.commands.draws import Draw, one_target
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.faults.healing import ActiveFault, inject
from ringlab.cluster.commands.parameters import DURATION, SHARE, argument, option
from ringlab.host.faults.kinds import ClockFault, Faults, NodeNames
from ringlab.util.quantities import Duration, SignedDuration, SignedShare, seconds, share, spell
from ringlab.util.user_errors import UsageError

_FURTHEST_ADVANCE_US = 100 * 365 * 86_400 * 10**6


class ClockCommand(NodeCommand[ActiveFault | None]):
    """Set wall clocks wrong; or, with no option, right again."""

    name = "clock"
    button = "skew"
    examples = ("clock n2 --skew=-1s",)
    effect = Effect.SETS_CLOCK
    leaves = "standing"
    draws = {"skew": Draw(one_target, skew=["-10s", "-100ms", "100ms", "10s"])}

    skew: SignedDuration = option(DURATION, "Ahead by this much, or behind if negative.", 0)
    drift: SignedShare = option(SHARE, "Gaining this share of each second, or losing if negative.", 0)

    def run(self, backend: Backend) -> ActiveFault | None:
        skew_s, drift = seconds(self.skew, signed=True), share(self.drift, least=-1)
        fault = ClockFault(tuple(self.struck_nodes(backend)), skew_s, drift, backend.now_us())
        if skew_s < -backend.now_us() / 1e6:
            raise UsageError("a clock cannot be set to before 1970")
        backend.change_faults(lambda faults: _with_right_clocks(faults, fault.nodes))
        return inject(backend, fault) if skew_s or drift else None

    def describe(self, result: ActiveFault | None) -> str:
        return result.announcement if result else "The clocks are right."

    @classmethod
    def of_button(cls, backend: Backend, chosen: list[str], amount: str) -> Self:
        return cls(targets=chosen, skew=amount)


class AdvanceCommand(Command[float]):
    """Move every wall clock on, so that TTLs, the hint window and gc_grace pass at once."""

    name = "advance"
    examples = ("advance 11d",)

    duration: Duration = argument(DURATION, "Such as 90s, 3h or 11d.")

    def run(self, backend: Backend) -> float:
        """Returns the seconds by which the clocks have been advanced in all."""
        step_us = round(seconds(self.duration) * 1e6)
        if not step_us:
            raise UsageError("say how far to advance, such as 90s, 3h or 11d")
        if backend.faults.advanced_us + step_us > _FURTHEST_ADVANCE_US:
            raise UsageError("clocks cannot be advanced by more than 100 years in all")
        faults = backend.change_faults(lambda old: replace(old, advanced_us=old.advanced_us + step_us))
        return faults.advanced_us / 1e6

    def describe(self, result: float) -> str:
        return f"The clocks are {spell(result)} ahead."


def _with_right_clocks(faults: Faults, nodes: NodeNames) -> Faults:
    """Takes these nodes out of every clock fault. A node's new clock fault replaces its old one."""
    active = dict(faults.active)
    for number, fault in faults.active.items():
        if isinstance(fault, ClockFault):
            if others := tuple(node for node in fault.nodes if node not in nodes):
                active[number] = replace(fault, nodes=others)
            else:
                del active[number]
    return replace(faults, active=active)
