"""The commands that switch a running node's services off and on, as `nodetool` does."""

from abc import abstractmethod
from collections.abc import Sequence

from ringlab.cluster.asking import ask, require_awake
from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.base import Command, NodeCommand
from ringlab.cluster.commands.draws import Draw, one_target
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.faults.healing import ActiveFault, active_faults, switched_faults
from ringlab.cluster.commands.parameters import TARGET, TEXT, Syntax, argument, joined_names, option
from ringlab.cluster.targets import Targets, nodes_named, nodes_that_fit, text_of
from ringlab.model.switches import SwitchName
from ringlab.rpc import admin_calls as calls
from ringlab.rpc import admin_pb2 as admin
from ringlab.util.user_errors import UsageError

_EFFECTS = {
    "handoff": Effect.SWITCHES_HINTS,
    "gossip": Effect.STOPS_GOSSIP,
    "binary": Effect.REFUSES_CLIENTS,
    "autocompaction": Effect.SWITCHES_COMPACTION,
}


class SwitchCommand(Command[list[ActiveFault]]):
    """Moves a switch on the targets that are running. Its result is the faults that this creates."""

    leaves = "standing"

    what: SwitchName = argument(Syntax("WHAT", joined_names), "handoff, gossip, binary or autocompaction.")
    targets: Sequence[Targets] = argument(
        TARGET, "Nodes, racks or datacenters; by default all.", (), many=True
    )
    datacenter: str | None = option(TEXT, "Only the hints for this datacenter's nodes.")
    tables: str | None = option(Syntax("KEYSPACE[.TABLE]"), "Only the autocompaction of these tables.")

    @property
    @abstractmethod
    def on(self) -> bool:
        """The position to which it moves the switch."""

    def struck_nodes(self, backend: Backend) -> list[str]:
        return nodes_named(backend, *self.targets or ["all"])

    def run(self, backend: Backend) -> list[ActiveFault]:
        if self.datacenter is not None:
            self._check_datacenter(backend)
        if self.tables is not None and self.what != "autocompaction":
            raise UsageError("tables goes only with autocompaction")
        nodes = nodes_that_fit(backend, self.targets or ["all"], backend.is_running, "not running")
        require_awake(backend, nodes)
        scope = text_of(self.datacenter or self.tables or "")
        before = switched_faults(backend, nodes)
        for node in nodes:
            ask(backend, node, calls.SWITCH, admin.SwitchRequest(what=self.what, on=self.on, scope=scope))
        return [fault for fault in switched_faults(backend, nodes) if fault not in before]

    def describe(self, result: list[ActiveFault]) -> str:
        return "\n".join(fault.announcement for fault in result) or f"{self.name.title()}d {self.what}."

    def _check_datacenter(self, backend: Backend) -> None:
        if self.what != "handoff":
            raise UsageError("datacenter goes only with handoff")
        known: set[str] = set()
        for member in (endpoint.member for endpoint in backend.endpoints.values()):
            known |= {member.datacenter, *backend.settings_of(member).hinted_handoff_disabled_datacenters}
        if self.datacenter not in known:
            raise UsageError(
                f"there is no datacenter named {self.datacenter!r}; choose from {', '.join(sorted(known))}"
            )


class DisableCommand(SwitchCommand):
    """Switch off hints, gossip, the client port or autocompaction, until the node restarts."""

    name = "disable"
    examples = ("disable gossip n2", "disable handoff dc1 --datacenter dc2")
    on = False
    draws = {f"disable_{what}": Draw(one_target, what=what) for what in _EFFECTS}

    @property
    def effects(self) -> Effect:
        return _EFFECTS.get(self.what, Effect.NONE)


class EnableCommand(SwitchCommand):
    """Switch on hints, gossip, the client port or autocompaction, until the node restarts."""

    name = "enable"
    examples = ("enable gossip n2", "enable autocompaction --tables shop.orders")
    on = True
    effect = Effect.HEALS
    draws = {"enable_handoff": Draw(one_target, what="handoff")}


class DrainCommand(NodeCommand[list[ActiveFault]]):
    """Have nodes stop serving clients and peers, and flush. Only a restart brings them back."""

    name = "drain"
    examples = ("drain n2",)
    effect = Effect.STOPS_GOSSIP | Effect.REFUSES_CLIENTS | Effect.STOPS
    leaves = "standing"
    draws = {"drain": Draw(one_target)}

    def run(self, backend: Backend) -> list[ActiveFault]:
        nodes = nodes_that_fit(backend, self.targets, backend.is_running, "not running")
        require_awake(backend, nodes)
        for node in nodes:
            ask(backend, node, calls.DRAIN, admin.Nothing())
        return [fault for fault in active_faults(backend) if fault.kind == "stopped" and fault.id in nodes]

    def describe(self, result: list[ActiveFault]) -> str:
        return "\n".join(fault.announcement for fault in result)
