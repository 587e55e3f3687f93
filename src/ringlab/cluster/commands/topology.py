"""Commands that change the topology while the cluster serves.

A command only asks. The node that joins, leaves or moves does the work (see `node/operations`), and carries
on if the command is killed. What is left for the command is to provide a machine, or to discard one.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ringlab.cluster.asking import require_awake
from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.draws import Draw, any_node
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.machines import (
    await_conviction,
    change_ring,
    discard,
    lose_disk,
    update_inventory,
)
from ringlab.cluster.commands.maintenance import (
    OnStreamProgress,
    Streamed,
    StreamingCommand,
)
from ringlab.cluster.commands.parameters import FLAG, NODE, TEXT, Syntax, argument, flag, option
from ringlab.cluster.commands.schema_agreement import await_schema
from ringlab.cluster.targets import nodes_named, one_node, text_of
from ringlab.config.settings import as_settings, parse_overrides
from ringlab.config.spec import MAX_NUM_TOKENS
from ringlab.config.tokens import with_tokens
from ringlab.config.values import SpecError, as_integer, as_name
from ringlab.host.faults.kinds import NetworkPartition
from ringlab.model.topology.inventory import Inventory, JoinOptions
from ringlab.model.topology.membership import OWNING, Status
from ringlab.ring.ring import Member
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN
from ringlab.rpc.admin_pb2 import Progress, RingRequest
from ringlab.util.user_errors import ClusterError, UsageError

_TOKEN = Syntax("TOKEN", lambda value, key: as_integer(value, key, MIN_TOKEN, MAX_TOKEN), int)
_KEEPABLE = OWNING - {Status.HIBERNATING}


@dataclass(frozen=True)
class TopologyChange:
    """The result of a change of topology: which node was added, which left, and what was streamed."""

    joined: str | None
    left: str | None
    streamed: Streamed
    to_repair: tuple[str, ...] = ()  # Nodes that were down when they took over ranges, and so lack that data.
    awaits_join: bool = False  # The new node runs, but is no replica until `join`.


class TopologyCommand(StreamingCommand[TopologyChange]):
    """A command that changes the ranges that nodes replicate, or fills them."""

    def describe(self, result: TopologyChange) -> str:
        joined = (
            f"started; `ringlab join {result.joined}` makes it a replica" if result.awaits_join else "joined"
        )
        news = [
            f"{node} has {verb}." for node, verb in ((result.joined, joined), (result.left, "left")) if node
        ]
        lines = [" ".join([*news, result.streamed.summary])]
        if orphaned := result.streamed.orphaned_ranges:
            lines.append(f"{orphaned} ranges were not streamed: they had no other live replica.")
        if failed := result.streamed.failed_ranges:
            lines.append(f"{failed} ranges lack a copy until `ringlab repair`: their streams failed.")
        if skipped := result.streamed.skipped_ranges:
            lines.append(
                f"{skipped} ranges were skipped, as they were streamed before. `ringlab repair` mends them."
            )
        if down := ", ".join(result.to_repair):
            lines.append(f"Down, and so without their new ranges until `ringlab repair`: {down}.")
        return "\n".join(lines)


class AddCommand(TopologyCommand):
    """Bootstrap a new node, while the cluster serves."""

    name = button = "add"
    examples = ("add", "add --datacenter dc2 --rack rack1")
    effect = Effect.MOVES_RANGES
    placeholder = "node"
    draws = {"add": Draw(lambda random, nodes, chosen: {})}

    datacenter: str | None = option(TEXT, "By default the last node's.")
    rack: str | None = option(TEXT, "By default the last node's in that datacenter.")
    tokens: Sequence[int] = option(
        Syntax(typed_as=list[int]),
        "By default as Cassandra would allocate.",
        (),
        in_files=False,
        spelled="token",
    )
    settings: Mapping[str, object] | None = option(
        Syntax("NAME=VALUE", as_settings, list[str]),
        "A setting of its own.",
        spelled="setting",
    )

    join: bool = option(FLAG, "Start it outside the ring, until `join`.", True, spelled="no_join")
    bootstrap: bool = option(FLAG, "Stream nothing: `rebuild` it later.", True, spelled="no_bootstrap")
    write_survey: bool = flag("Bootstrap it, but keep it a pending replica until `join`.")

    def run(self, backend: Backend) -> TopologyChange:
        try:
            overrides = parse_overrides(self.settings or {}, ("settings",))
        except SpecError as error:
            raise UsageError(str(error)) from None
        if self.write_survey and not (self.join and self.bootstrap):
            raise UsageError("write_survey holds a bootstrap open, so the node must join and bootstrap")
        _prepare(backend)
        options = JoinOptions(self.bootstrap, self.join, self.write_survey)
        name = _provide(
            backend, lambda name: newcomer(backend, name, self.datacenter, self.rack, self.tokens), options
        )
        backend.store_settings(name, overrides)
        totals = _enter(backend, name, self.progress)
        return _result(totals, joined=name, awaits_join=self.write_survey or not self.join)

    @classmethod
    def of_button(cls, backend: Backend, chosen: list[str], amount: str) -> Self:
        """The new node joins the rack of the first chosen node.

        A bootstrap that cannot reach its sources fails, but has used up a name by then. So the button
        starts none while a node is away.
        """
        if chosen and chosen[0] not in backend.endpoints:
            raise UsageError(f"there is no node named {chosen[0]!r}")
        require_awake(backend, backend.nodes, "a new node may need its data, so heal it first")
        if any(isinstance(fault, NetworkPartition) for fault in backend.faults.active.values()):
            raise ClusterError("a new node may need data from across the partition, so heal it first")
        if not chosen:
            return cls()
        member = backend.endpoints[chosen[0]].member
        return cls(datacenter=member.datacenter, rack=member.rack)


class OneNodeCommand(TopologyCommand):
    """A change of topology that is about one node."""

    node: str = argument(NODE, None)

    def struck_nodes(self, backend: Backend) -> list[str]:
        return nodes_named(backend, self.node)

    def _ask(self, backend: Backend, request: RingRequest, purpose: str = "") -> tuple[str, Progress]:
        """Has the node itself carry out the request. Returns its name too."""
        update_inventory(backend)
        require_awake(backend, [node := one_node(backend, self.node)], purpose)
        _prepare(backend)
        return node, change_ring(backend, node, request, self.progress)


class JoinCommand(OneNodeCommand):
    """Make a replica of a node that was added with --no-join or --write-survey."""

    name = "join"
    examples = ("join n4",)
    effect = Effect.MOVES_RANGES

    def run(self, backend: Backend) -> TopologyChange:
        node, totals = self._ask(backend, RingRequest(operation=RingRequest.JOIN))
        return _result(totals, joined=node)


class ResumeBootstrapCommand(OneNodeCommand):
    """Stream the ranges that a failed bootstrap still lacks, and join."""

    name = "resume_bootstrap"
    examples = ("resume-bootstrap n4",)
    effect = Effect.MOVES_RANGES

    def run(self, backend: Backend) -> TopologyChange:
        node, totals = self._ask(backend, RingRequest(operation=RingRequest.RESUME_BOOTSTRAP))
        return _result(totals, joined=node, awaits_join=node in backend.inventory.newcomers)


class RebuildCommand(OneNodeCommand):
    """Stream all of a node's ranges to it from other replicas, as a new datacenter needs."""

    name = "rebuild"
    examples = ("rebuild n4 --source dc1",)

    source: str | None = option(Syntax("DATACENTER"), "Stream only from this datacenter.")

    def run(self, backend: Backend) -> TopologyChange:
        request = RingRequest(operation=RingRequest.REBUILD, datacenter=text_of(self.source or ""))
        return _result(self._ask(backend, request)[1])


class MoveCommand(OneNodeCommand):
    """Give a node that has a single token another one."""

    name = "move"
    examples = ("move n2 4611686018427387904",)
    effect = Effect.MOVES_RANGES

    token: int = argument(_TOKEN, None)

    def run(self, backend: Backend) -> TopologyChange:
        [token] = _free_tokens([self.token], [])
        return _result(self._ask(backend, RingRequest(operation=RingRequest.MOVE, token=token))[1])


class DecommissionCommand(OneNodeCommand):
    """Have a live node hand over its ranges and leave."""

    name = "decommission"
    examples = ("decommission n4",)
    effect = Effect.MOVES_RANGES
    draws = {"decommission": Draw(any_node)}

    force: bool = flag("Even if fewer nodes than replicas, or than three, remain.")

    def run(self, backend: Backend) -> TopologyChange:
        request = RingRequest(operation=RingRequest.DECOMMISSION, force=self.force)
        node, totals = self._ask(backend, request, "a dead node leaves by `remove` or `replace`")
        return _result(totals, left=node)


class RemoveCommand(OneNodeCommand):
    """Take a dead node off the ring, and restore its replicas from the survivors."""

    name = "remove"
    examples = ("remove n2",)
    effect = Effect.MOVES_RANGES | Effect.ABANDONS_DATA

    keep: bool = flag("Keep its machine and its data, so that it rejoins if it is started.")

    def run(self, backend: Backend) -> TopologyChange:
        dead = await_death(backend, self.node)
        if self.keep and not (dead in backend.nodes and backend.view(dead).status(dead) in _KEEPABLE):
            raise ClusterError(f"{dead} has no data with which to rejoin; `remove` it without --keep")
        if dead not in backend.membership.by_name:  # It never entered the ring, or was kept.
            discard(backend, dead)
            return _result(Progress(), left=dead)
        # The coordinator is a member, if any is awake, and one that has heard of the dead node.
        coordinator = max(
            backend.awake(),
            key=lambda node: (dead in backend.view(node).by_name, node in backend.view(node).ring.members),
        )
        if self.keep:
            backend.change_inventory(
                lambda inventory: inventory.with_newcomer(dead, JoinOptions(was_removed=True))
            )
        request = RingRequest(operation=RingRequest.REMOVE, node=dead)
        totals = change_ring(backend, coordinator, request, self.progress)
        if not self.keep:
            discard(backend, dead)
        return _result(totals, left=dead)


class ReplaceCommand(OneNodeCommand):
    """Give a dead node's tokens to a new node."""

    name = "replace"
    examples = ("replace n2", "replace n2 --same-address")
    effect = Effect.ABANDONS_DATA

    same_address: bool = flag("Keep its name and address, and start it on an empty disk.")

    def run(self, backend: Backend) -> TopologyChange:
        dead = await_death(backend, self.node)
        if backend.membership.status(dead) not in OWNING:
            raise ClusterError(f"{dead} has no tokens to take over; start it, or `remove` it")
        options = JoinOptions(replaces=dead)
        if self.same_address:
            lose_disk(backend, dead, options)
            backend.start([dead])
            return _result(change_ring(backend, dead, progress=self.progress), joined=dead)
        member = backend.membership.by_name[dead].member
        name = _provide(backend, lambda name: replace(member, name=name), options)
        return _result(_enter(backend, name, self.progress), joined=name, left=dead)


def _result(
    totals: Progress, joined: str | None = None, left: str | None = None, awaits_join: bool = False
) -> TopologyChange:
    streamed = Streamed(
        totals.partitions,
        totals.size,
        orphaned_ranges=totals.orphaned,
        failed_ranges=totals.failed,
        skipped_ranges=totals.skipped,
    )
    return TopologyChange(joined, left, streamed, tuple(totals.absent), awaits_join)


def _prepare(backend: Backend, dead: str | None = None) -> None:
    """Refuses a change while some table is known only to nodes that are down or cut off."""
    update_inventory(backend)
    require_awake(backend, backend.awake() or backend.nodes)
    await_schema(backend, backend.awake(), dead)


def await_death(backend: Backend, target: str) -> str:
    """Returns the target's name, once the other nodes have convicted it."""
    update_inventory(backend)
    # The ring may still have a node whose machine has gone, if it left while no other node could hear.
    node = target if target in backend.membership.by_name else one_node(backend, target)
    if backend.nodes == [node]:
        raise ClusterError(f"{node} is the only node")
    if backend.has_process(node):
        raise ClusterError(f"{node} is running; `decommission` it, or kill it first")
    await_conviction(backend)
    _prepare(backend, node)
    if backend.has_process(node):
        raise ClusterError(f"{node} was started meanwhile")
    return node


def _provide(backend: Backend, place: Callable[[str], Member], options: JoinOptions) -> str:
    """Adds a machine to the inventory, and returns its name."""

    def add(inventory: Inventory) -> Inventory:
        endpoint = backend.new_endpoint(place(inventory.next_name))
        return inventory.with_endpoint(endpoint).with_newcomer(endpoint.name, options)

    return backend.change_inventory(add).endpoints[-1].name


def _enter(backend: Backend, name: str, progress: OnStreamProgress | None) -> Progress:
    """Starts a new node, and follows it into the ring. If it refuses to start, its machine is discarded."""
    try:
        backend.start([name])
    except BaseException:
        if not backend.has_process(name) and name not in backend.membership.entries:
            discard(backend, name)
        raise
    return change_ring(backend, name, progress=progress)


def newcomer(
    backend: Backend, name: str, datacenter: str | None, rack: str | None, tokens: Sequence[int]
) -> Member:
    """Places a new node: by default in the last node's rack, on the tokens that Cassandra would pick."""
    members = [endpoint.member for endpoint in backend.inventory.endpoints if endpoint.name != name]
    datacenter = members[-1].datacenter if datacenter is None else datacenter
    if rack is None:
        rack = next((m.rack for m in reversed(members) if m.datacenter == datacenter), "rack1")
    try:
        location = as_name(datacenter, ("datacenter",)), as_name(rack, ("rack",))
    except SpecError as error:
        raise UsageError(str(error)) from None
    member = Member(name, *location, _free_tokens(tokens, members))
    return with_tokens([*members, member], backend.spec.num_tokens, backend.spec.allocation_factor)[-1]


def _free_tokens(tokens: Sequence[int], members: list[Member]) -> tuple[int, ...]:
    owners = {token: member.name for member in members for token in member.tokens}
    if len(tokens) > MAX_NUM_TOKENS:
        raise UsageError(f"a node has at most {MAX_NUM_TOKENS} tokens")
    for token in tokens:
        if not MIN_TOKEN <= token <= MAX_TOKEN:
            raise UsageError(f"token {token} is not from {MIN_TOKEN} to {MAX_TOKEN}")
        if token in owners:
            raise UsageError(f"token {token} belongs to {owners[token]}")
    return tuple(sorted(set(tokens)))
