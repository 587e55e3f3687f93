"""The record of a step that a run has performed. Explanations ask it what the step did."""

from dataclasses import dataclass, field

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.commands.base import NodeCommand
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.faults.clock import AdvanceCommand
from ringlab.host.events import MessageSent
from ringlab.host.faults.kinds import ClockFault, Fault, MessageKind, NetworkPartition
from ringlab.lab.experiment.timeline import ExecuteCql, FaultIds, RunCqlAction, TimelineStep
from ringlab.lab.history import Status
from ringlab.util.quantities import seconds


@dataclass(eq=False)
class Incident:
    """A step as it was performed: when, with what result, and on which nodes and links."""

    step: TimelineStep
    start: float
    end: float | None = None  # None if its faults were still active when the run ended.
    status: Status = "ok"  # As for an operation, "unknown" means that it may have had its effect.
    error: str | None = None  # Why it could not be done, or undone.
    faults: FaultIds = field(default_factory=set)  # The faults that it created and that are still active.
    closing: bool = False  # Whether it is one of the steps under `finally`.
    nodes: list[str] = field(default_factory=list)  # The nodes that its targets stood for at the time.
    fault: Fault | None = None  # The standing fault that it created, just as the nodes were sent it.
    fault_number: int | None = None

    def perform(self, cluster: ClusterCommands, execute: ExecuteCql) -> None:
        self.nodes = self.step.command.struck_nodes(cluster.backend)
        self.faults = self.step.perform(cluster, execute)
        for fault_id, _ in self.faults:
            if fault_id.isdecimal():  # The other ids are the names of nodes that are down or paused.
                self.fault_number = int(fault_id)
                self.fault = cluster.standing_faults.get(self.fault_number)

    def does(self, effects: Effect) -> bool:
        """Whether it has any of these effects."""
        return bool(self.step.command.effects & effects)

    def strikes(self, node: str, effects: Effect) -> bool:
        """Whether it has any of these effects on this node."""
        return node in self.nodes and self.does(effects)

    def touches(self, source: str, target: str, kind: MessageKind) -> bool:
        """Whether its fault may act on such a message."""
        return self.fault is not None and self.fault.touches(source, target, kind)

    def acted_on(self, sent: MessageSent) -> bool:
        """Whether its fault did act on this message. Senders record that, but for a plain partition."""
        if isinstance(self.fault, NetworkPartition) and not self.fault.black_hole:
            return self.fault.cuts(sent.node, sent.to)
        return self.fault_number in (sent.faults or ())

    def concerns(self, nodes: set[str]) -> bool:
        """False if it acts only on its own targets, and none of these nodes is among them."""
        return not isinstance(self.step.command, NodeCommand) or not nodes.isdisjoint(self.nodes)

    @property
    def clock_fault(self) -> ClockFault | None:
        return self.fault if isinstance(self.fault, ClockFault) else None

    @property
    def advanced_s(self) -> float:
        """How far it moved every wall clock on."""
        return seconds(self.step.command.duration) if isinstance(self.step.command, AdvanceCommand) else 0.0

    @property
    def cql(self) -> str:
        """The statement that it ran, or empty text."""
        return self.step.command.statement if isinstance(self.step.command, RunCqlAction) else ""

    @property
    def trouble(self) -> str:
        """Says what went wrong with a step that has an `error`."""
        words = {
            "failed": "could not be done",
            "unknown": "has an unknown outcome",
            "ok": "could not be undone",
        }
        return f"{words[self.status]}: {self.error}"
