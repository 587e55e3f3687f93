"""The cluster's list of active faults: adding a fault to it, reading it, and healing what is on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

from msgspec.structs import replace

from ringlab.cluster.asking import ask
from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.base import Command
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.machines import has_lost_its_disk, start_nodes
from ringlab.cluster.commands.parameters import Syntax, argument, joined_names
from ringlab.cluster.commands.topology import ReplaceCommand
from ringlab.host.faults.kinds import CLIENT, DiskFault, Fault, Faults, LinkFault, kinds_between
from ringlab.host.faults.network import match_key
from ringlab.model.switches import Switch
from ringlab.rpc import admin_calls as calls
from ringlab.rpc import admin_pb2 as admin
from ringlab.util.user_errors import UsageError


@dataclass(frozen=True)
class ActiveFault:
    """One line of `ringlab faults`: a standing fault, a node that is out of service, or a switch."""

    id: str  # The fault's number, the node's name, or a switch such as `n2:gossip`. `heal` takes this.
    kind: str
    description: str

    def __str__(self) -> str:
        return self.description

    @property
    def announcement(self) -> str:
        return f"Fault {self.id}: {self}"


class HealCommand(Command[list[ActiveFault]]):
    """End some faults, or all. Paused nodes resume, dead or stopped ones start, and switches go back."""

    name = button = "heal"
    examples = ("heal", "heal 2")
    effect = Effect.HEALS

    faults: Sequence[ActiveFault | str | int] = argument(
        Syntax("ID", joined_names), "From `ringlab faults`; by default all.", (), many=True, in_files=False
    )

    def run(self, backend: Backend) -> list[ActiveFault]:
        active = active_faults(backend)
        known = [*(fault.id for fault in active), *map(str, backend.faults.active)]
        ids = [fault.id if isinstance(fault, ActiveFault) else str(fault) for fault in self.faults] or known
        if unknown := [each for each in ids if each not in known]:
            raise UsageError(f"there is no fault {unknown[0]!r}; see `ringlab faults`")

        def remove(faults: Faults) -> Faults:
            kept = {number: fault for number, fault in faults.active.items() if str(number) not in ids}
            return replace(faults, active=kept)

        ended = [fault for number, fault in backend.faults.active.items() if str(number) in ids]
        backend.change_faults(remove)
        healed = [fault for fault in active if fault.id in ids]
        if paused := [fault.id for fault in healed if fault.kind == "paused"]:
            backend.resume(paused)
        # These are looked up afresh, since a node may have stopped its services a moment ago.
        if stopped := [
            fault
            for fault in _stopped(backend)
            if not self.faults or fault.id in ids or _has_room_again(backend, fault.id, ended)
        ]:
            healed += [fault for fault in stopped if fault not in healed]
            backend.stop([fault.id for fault in stopped])
        for fault, node, switch in _moved_switches(backend, backend.nodes):
            if fault in healed:
                request = admin.SwitchRequest(what=switch.what, on=not switch.on, scope=switch.scope)
                ask(backend, node, calls.SWITCH, request)
        down = [fault.id for fault in healed if fault.kind in ("down", "starting", "stopped")]
        lost = [node for node in down if has_lost_its_disk(backend, node)]
        start_nodes(backend, [node for node in down if node not in lost])
        for node in lost:
            ReplaceCommand(node=node, same_address=True).run(backend)
        return healed

    def describe(self, result: list[ActiveFault]) -> str:
        return "\n".join(f"Healed: {fault}" for fault in result) or "No fault was active."

    @classmethod
    def of_button(cls, backend: Backend, chosen: list[str], amount: str) -> Self:
        return cls(faults=chosen)


def inject(backend: Backend, fault: Fault) -> ActiveFault:
    """Gives the fault the next number, stores it, and applies it to the running nodes."""

    def add(faults: Faults) -> Faults:
        number = faults.last_number + 1
        return replace(faults, active=faults.active | {number: fault}, last_number=number)

    return _listed(backend.change_faults(add).last_number, fault)


def active_faults(backend: Backend) -> list[ActiveFault]:
    nodes = backend.nodes
    states = {node: "starting" if backend.is_starting(node) else "down" for node in nodes}
    down = [
        ActiveFault(node, kind, f"{node} is {kind}")
        for node, kind in states.items()
        if not backend.is_running(node)
    ]
    paused = [ActiveFault(node, "paused", f"{node} is paused") for node in nodes if backend.is_paused(node)]
    standing = backend.faults.active.items()
    listed = [_listed(*entry) for entry in standing if not _is_used_up(backend, *entry)]
    return down + paused + _stopped(backend) + switched_faults(backend, nodes) + listed


def _stopped(backend: Backend) -> list[ActiveFault]:
    """The running nodes that are drained, or on which a failure policy has acted. They need a restart."""
    return [
        ActiveFault(node, "stopped", f"{node} {failure}")
        for node in filter(backend.is_running, backend.nodes)
        if (failure := backend.switched(node).failure)
    ]


def _has_room_again(backend: Backend, node: str, ended: list[Fault]) -> bool:
    """Healing a full disk also restarts the node that it has stopped, unless that is paused."""
    was_full = any(isinstance(fault, DiskFault) and fault.full and node in fault.nodes for fault in ended)
    return was_full and backend.is_awake(node) and not backend.faults.conditions_of(node).disk_is_full


def switched_faults(backend: Backend, nodes: list[str]) -> list[ActiveFault]:
    """The switches of these nodes that are not as a restart would leave them."""
    return [fault for fault, _, _ in _moved_switches(backend, nodes)]


def _moved_switches(backend: Backend, nodes: list[str]) -> Iterator[tuple[ActiveFault, str, Switch]]:
    for node in filter(backend.is_running, nodes):
        for switch in backend.switched(node).switches:
            fault_id = ":".join(filter(None, [node, switch.what, switch.scope]))
            scope = f" for {switch.scope}" if switch.scope else ""
            description = f"{node} has {switch.what} {'enabled' if switch.on else 'disabled'}{scope}"
            yield ActiveFault(fault_id, "switch", description), node, switch


def _listed(number: int, fault: Fault) -> ActiveFault:
    return ActiveFault(str(number), str(fault.__struct_config__.tag), str(fault))


def _is_used_up(backend: Backend, number: int, fault: Fault) -> bool:
    """Whether a link fault has touched its `next` messages on every link, and holds none of them."""
    if not isinstance(fault, LinkFault) or not fault.next or fault.hold:
        return False
    ends, last = [*backend.nodes, CLIENT], fault.skip + fault.next
    counts = {node: backend.match_counts(node) for node in backend.nodes}
    return all(
        # The sender keeps the count, unless it is a client.
        counts[target if source == CLIENT else source].get(match_key(number, source, target), 0) >= last
        for source, target in fault.links()
        if source in ends and target in ends
        if any(fault.touches(source, target, kind) for kind in kinds_between(source, target))
    )
