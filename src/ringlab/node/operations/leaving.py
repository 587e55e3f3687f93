"""How a member of the ring leaves it, moves to another token, or fetches its ranges again."""

from collections.abc import Iterator
from functools import partial

from ringlab.model.errors import ServerError
from ringlab.model.schema.tables import DISTRIBUTED
from ringlab.model.topology.membership import Status
from ringlab.node.hints.service import Hints
from ringlab.node.operations.steps import Steps
from ringlab.node.services import Services
from ringlab.node.streaming.bootstrap import Transfer, gained, lost, owned
from ringlab.node.streaming.streamer import StreamProgress
from ringlab.node.writes.batchlog import Batchlog
from ringlab.ring.replication import NetworkTopologyStrategy, Strategy


async def decommission(
    steps: Steps, hints: Hints, batchlog: Batchlog, force: bool, progress: StreamProgress
) -> None:
    """If this fails half way, the node stays LEAVING until it is asked again or is restarted."""
    services, topology = steps.services, steps.services.topology
    if not steps.ring_without_leavers().members.keys() - {services.host.name}:
        raise ServerError(f"{services.host.name} is the only node")
    if topology.own.status is not Status.LEAVING:
        _require_at_rest(services)
        if not force:
            _require_enough_nodes(steps)
    await steps.begin(topology.own.becomes(Status.LEAVING))
    await steps.stream(lambda strategy: lost(services, steps.ring_without_leavers(), strategy), progress)
    await batchlog.replay()  # Writes that the batchlog cannot deliver become hints.
    await hints.hand_over()
    # Peers that have not heard still read from this node, so it answers them until they have.
    await steps.begin(topology.own.becomes(Status.LEFT))


async def move(steps: Steps, token: int, progress: StreamProgress) -> None:
    """If this fails half way, the node stays MOVING until it is asked again or is restarted."""
    services, topology = steps.services, steps.services.topology
    for each in topology.membership.entries.values():
        claimed = (*each.endpoint.member.tokens, each.moving_to if each is not topology.own else None)
        if each.name in topology.endpoints and token in claimed:
            raise ServerError(f"token {token} belongs to {each.name}")
    if len(topology.local.member.tokens) > 1:
        raise ServerError(f"{services.host.name} has more than one token, and so cannot move")
    if topology.own.status is not Status.MOVING:
        _require_at_rest(services)
    await steps.begin(topology.own.becomes(Status.MOVING, moving_to=token))

    def plan(strategy: Strategy) -> Iterator[Transfer]:
        after = topology.membership.ring_after([topology.own])
        strict = services.config.settings.consistent_range_movement
        yield from gained(services, after, strategy, strict=strict)
        yield from lost(services, after, strategy)

    await steps.stream(plan, progress)
    await steps.finish(topology.own.becomes(Status.NORMAL, tokens=(token,)))


async def rebuild(steps: Steps, datacenter: str | None, progress: StreamProgress) -> None:
    services = steps.services
    if datacenter and datacenter not in (known := services.topology.ring.node_counts):
        raise ServerError(f"there is no datacenter {datacenter!r}; the ring has {', '.join(known)}")
    await steps.fetch(partial(owned, services, datacenter), progress, set(), steps.available_ranges.ranges)


def _require_at_rest(services: Services) -> None:
    name, topology = services.host.name, services.topology
    if topology.own.status is not Status.NORMAL:
        raise ServerError(f"{name} is {topology.own.status}; wait for that to end, or restart it")
    for keyspace in services.maintained_keyspaces if topology.changes else ():
        for change in topology.changes:
            after = topology.membership.ring_after([change])
            moves = topology.moves(keyspace.strategy, after) if keyspace.strategy else ()
            if any(name in later and name not in now for _, now, later in moves):
                raise ServerError(f"data is moving to {name}, because {change.name} is {change.status}")


def _require_enough_nodes(steps: Steps) -> None:
    datacenter, counts = (
        steps.services.topology.local.member.datacenter,
        steps.ring_without_leavers().node_counts,
    )
    schema = steps.services.schema.current
    for each in (*steps.services.maintained_keyspaces, schema.keyspaces[DISTRIBUTED]):
        keyspace, strategy = each.name, each.strategy
        left = (counts[datacenter] if isinstance(strategy, NetworkTopologyStrategy) else counts.total()) - 1
        if strategy and left < (factor := strategy.factor_in(datacenter)):
            remedy = "force it" if each.is_system else "lower its replication factor, or force it"
            raise ServerError(
                f"that would leave {left} nodes for the {factor} replicas of keyspace {keyspace}; {remedy}"
            )
