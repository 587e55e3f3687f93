"""Keeps the machines in step with the ring: starts the nodes that must join, and discards those that left."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from ringlab.cluster.asking import QUICK, ask
from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.maintenance import OnStreamProgress
from ringlab.model.topology.inventory import Inventory, JoinOptions
from ringlab.model.topology.membership import GONE, OWNING, Status
from ringlab.rpc import admin_calls as calls
from ringlab.rpc import admin_pb2 as admin
from ringlab.util.user_errors import ClusterError

_CONVICTION_TIMEOUT_S = 120.0
_CONVICTION_POLL_S = 0.25
_FOLLOW = admin.RingRequest(operation=admin.RingRequest.FOLLOW)


def start_nodes(backend: Backend, nodes: list[str]) -> None:
    """Starts the members side by side. The nodes that have yet to join then do so, one at a time."""
    update_inventory(backend)
    inventory = backend.inventory
    backend.start([node for node in nodes if node in inventory.by_name and node not in inventory.newcomers])
    for node in filter(inventory.newcomers.__contains__, nodes):
        backend.start([node])
        change_ring(backend, node)


def start_newcomers(backend: Backend, named: Sequence[str]) -> None:
    """Starts those that are named. With no names, it starts all but those that must be replaced."""
    newcomers = backend.inventory.newcomers
    nodes = [node for node in newcomers if (node in named if named else not has_lost_its_disk(backend, node))]
    if nodes := [node for node in nodes if not backend.is_running(node)]:
        start_nodes(backend, nodes)


def change_ring(
    backend: Backend,
    node: str,
    request: admin.RingRequest = _FOLLOW,
    progress: OnStreamProgress | None = None,
) -> admin.Progress:
    """Asks a node for a change of topology, or by default follows its latest. Returns what it streamed."""

    def report(step: admin.Progress) -> None:
        if progress and step.total:
            progress(node, step.done, step.total)

    try:
        totals = ask(backend, node, calls.CHANGE_RING, request, report=report)
    except ClusterError as error:
        update_inventory(backend)
        raise ClusterError(f"{error}{_remedy(backend, request.node or node)}") from None
    update_inventory(backend)
    return totals


def _remedy(backend: Backend, node: str) -> str:
    """Says how to go on from a change that has failed half way."""
    match backend.membership.status(node):
        case Status.JOINING | Status.HIBERNATING if not backend.is_running(node):
            return f". `ringlab start {node}` begins its bootstrap again"
        case Status.JOINING | Status.HIBERNATING:
            remedy = (
                f". {node} has not joined; `ringlab resume-bootstrap {node}` goes on with a failed bootstrap"
            )
            if backend.membership.status(node) is Status.HIBERNATING:
                remedy += (
                    f". If its data is on no other node, stop it and run `ringlab remove --force {node}`"
                )
            return remedy
        case Status.LEAVING | Status.MOVING | Status.REMOVING as status:
            return f". {node} is still {status}; run the command again, or restart {node} to call that off"
    return ""


def update_inventory(backend: Backend) -> None:
    """Notes the changes that the nodes have completed, even those whose command was killed."""
    ring, inventory = backend.membership, backend.inventory
    for node, endpoint in inventory.by_name.items():
        status = ring.status(node)
        if inventory.was_removed(node):
            may_rejoin = status is Status.REMOVED and ring.entries[node].last_generation is not None
            if may_rejoin or (status in OWNING and not backend.is_running(node)):
                continue
        if status in GONE or node in inventory.dropped:
            _discard(backend, node)
        elif status is Status.NORMAL and backend.view(node).status(node) is Status.NORMAL:
            if node in inventory.newcomers:
                backend.change_inventory(partial(Inventory.entered, name=node))
            if (tokens := ring.by_name[node].member.tokens) != endpoint.member.tokens:
                backend.change_inventory(
                    partial(Inventory.with_endpoint, endpoint=endpoint.with_tokens(tokens))
                )


def _discard(backend: Backend, node: str) -> None:
    with suppress(ClusterError):  # A node that has left may still be telling its peers.
        ask(backend, node, calls.CHANGE_RING, _FOLLOW, report=lambda _: None)
    discard(backend, node)


def discard(backend: Backend, node: str) -> None:
    """The node stays in the inventory until it has gone, so that `down` finds it if this is killed."""
    if backend.is_running(node):
        backend.stop([node])
    backend.discard(node)
    backend.change_inventory(partial(Inventory.without, name=node))


def lose_disk(backend: Backend, node: str, then: JoinOptions) -> None:
    """Empties the disk of a node that is not running, identity included. `then` says how it starts."""
    backend.change_inventory(lambda inventory: inventory.with_newcomer(node, then))
    backend.wipe(node, identity=True)


def has_lost_its_disk(backend: Backend, node: str) -> bool:
    return (
        not backend.view(node).entries
        and node in backend.inventory.newcomers
        and (backend.membership.status(node) in OWNING)
    )


def await_conviction(backend: Backend) -> None:
    """Waits until the nodes that gossip have marked down all those that are not running."""

    def is_mistaken(node: str) -> bool:
        if any(switch.what == "gossip" for switch in backend.switched(node).switches):
            return False
        opinions = ask(backend, node, calls.STATUS, admin.StatusRequest(), QUICK).nodes
        return any(each.up and not backend.is_running(each.name) for each in opinions)

    deadline_us = backend.now_us() + _CONVICTION_TIMEOUT_S * 1e6
    while any(map(is_mistaken, backend.awake())) and backend.now_us() < deadline_us:
        backend.sleep(_CONVICTION_POLL_S)
