"""Commands that change the topology while the cluster serves.

All four take the same steps. Every node is told of the change, and starts sending writes to the pending
replicas too. Those then stream in what was written before. Reads move to the new ring, and then writes leave
the old. A change that fails before the reads move is undone.

Unlike Cassandra, which spreads the change by gossip, the command tells each node directly. A node that is
down learns of it when it starts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ringlab.cluster.asking import ask, require_awake
from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.draws import Draw, any_node
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.maintenance import (
    OnStreamProgress,
    Streamed,
    StreamingCommand,
    publish,
    settled,
    stream,
)
from ringlab.cluster.commands.parameters import NODE, TEXT, Syntax, argument, flag, option
from ringlab.cluster.commands.schema_agreement import await_schema, whole_schema
from ringlab.cluster.targets import nodes_named, one_node
from ringlab.config.settings import as_settings, parse_overrides
from ringlab.config.spec import MAX_NUM_TOKENS
from ringlab.config.tokens import with_tokens
from ringlab.config.values import SpecError, as_name
from ringlab.model.membership import Membership
from ringlab.model.schema.tables import Schema
from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.ring.replication import NetworkTopologyStrategy
from ringlab.ring.ring import Member
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN
from ringlab.rpc import admin_calls as calls
from ringlab.rpc import admin_pb2 as admin
from ringlab.util.user_errors import ClusterError, UsageError

_HAND_OVER_TIMEOUT_S = 600.0


@dataclass(frozen=True)
class TopologyChange:
    """The result of a change of topology: which node joined, which left, and what was streamed."""

    joined: str | None
    left: str | None
    streamed: Streamed
    to_repair: tuple[str, ...] = ()  # Nodes that were down when they took over ranges, and so lack that data.


class TopologyCommand(StreamingCommand[TopologyChange]):
    """A command that adds a node to the ring or takes one off. Only one may run at a time."""

    def describe(self, result: TopologyChange) -> str:
        news = [
            f"{node} has {verb}." for node, verb in ((result.joined, "joined"), (result.left, "left")) if node
        ]
        lines = [" ".join([*news, result.streamed.summary])]
        if orphaned := result.streamed.orphaned_ranges:
            lines.append(f"{orphaned} ranges are lost: they had no other live replica.")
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

    def run(self, backend: Backend) -> TopologyChange:
        overrides = parse_overrides(self.settings or {}, ("settings",))
        with backend.topology_lock():
            current = settled(backend)
            member = newcomer(backend, next_name(current), self.datacenter, self.rack, self.tokens)
            change = joining(backend, current, member)
            backend.store_settings(member.name, overrides)
            return carry_out(backend, change, self.progress)

    @classmethod
    def of_button(cls, backend: Backend, chosen: list[str], amount: str) -> Self:
        """The new node joins the rack of the first chosen node."""
        if not chosen:
            return cls()
        if chosen[0] not in backend.endpoints:
            raise UsageError(f"there is no node named {chosen[0]!r}")
        member = backend.endpoints[chosen[0]].member
        return cls(datacenter=member.datacenter, rack=member.rack)


class LeavingCommand(TopologyCommand):
    """A change of topology that takes one node off the ring."""

    node: str = argument(NODE, None)

    def struck_nodes(self, backend: Backend) -> list[str]:
        return nodes_named(backend, self.node)


class DecommissionCommand(LeavingCommand):
    """Have a live node hand over its ranges and leave."""

    name = "decommission"
    examples = ("decommission n4",)
    effect = Effect.MOVES_RANGES
    draws = {"decommission": Draw(any_node)}

    force: bool = flag("Even if fewer nodes than replicas remain.")

    def run(self, backend: Backend) -> TopologyChange:
        with backend.topology_lock():
            change = leaving(backend, self.node)
            require_awake(backend, [str(change.leaving)], "a dead node leaves by `remove` or `replace`")
            if not self.force:
                _require_enough_nodes(backend, change)
            return carry_out(backend, change, self.progress)


class RemoveCommand(LeavingCommand):
    """Take a dead node off the ring, and restore its replicas from the survivors."""

    name = "remove"
    examples = ("remove n2",)
    effect = Effect.MOVES_RANGES | Effect.ABANDONS_DATA

    force: bool = flag("Even if a range has no replica that is up.", in_files=False)

    def run(self, backend: Backend) -> TopologyChange:
        with backend.topology_lock():
            change = leaving(backend, self.node, dead=True)
            return carry_out(backend, change, self.progress, dead=True, force=self.force)


class ReplaceCommand(LeavingCommand):
    """Give a dead node's tokens to a new node."""

    name = "replace"
    examples = ("replace n2",)
    effect = Effect.ABANDONS_DATA

    def run(self, backend: Backend) -> TopologyChange:
        with backend.topology_lock():
            change = leaving(backend, self.node, dead=True)
            member = replace(backend.endpoints[str(change.leaving)].member, name=next_name(change))
            return carry_out(backend, joining(backend, change, member), self.progress, dead=True)


def newcomer(
    backend: Backend, name: str, datacenter: str | None, rack: str | None, tokens: Sequence[int]
) -> Member:
    """Places a new node: by default in the last node's rack, on the tokens that Cassandra would pick."""
    members = [endpoint.member for endpoint in backend.membership.endpoints if endpoint.name != name]
    datacenter = members[-1].datacenter if datacenter is None else datacenter
    if rack is None:
        rack = next((m.rack for m in reversed(members) if m.datacenter == datacenter), "rack1")
    try:
        location = as_name(datacenter, ("datacenter",)), as_name(rack, ("rack",))
    except SpecError as error:
        raise UsageError(str(error)) from None
    member = Member(name, *location, _free_tokens(tokens, members))
    return with_tokens([*members, member], backend.spec.num_tokens, backend.spec.allocation_factor)[-1]


def joining(backend: Backend, membership: Membership, member: Member) -> Membership:
    """Returns the membership in which this new node is joining."""
    endpoints = (*membership.endpoints, backend.new_endpoint(member))
    names_used = max(membership.names_used, int(member.name[1:]))
    return replace(membership, endpoints=endpoints, joining=member.name, names_used=names_used)


def leaving(backend: Backend, target: str, dead: bool = False) -> Membership:
    """Returns the membership in which this node is leaving."""
    current, node = settled(backend), one_node(backend, target)
    if len(current.endpoints) == 1:
        raise ClusterError(f"{node} is the only node")
    if dead and backend.is_running(node):
        raise ClusterError(f"{node} is running; `decommission` it, or kill it first")
    return replace(current, leaving=node)


def _require_enough_nodes(backend: Backend, change: Membership) -> None:
    datacenter = backend.endpoints[str(change.leaving)].member.datacenter
    for keyspace in whole_schema(backend).user_keyspaces:
        by_datacenter = isinstance(keyspace.strategy, NetworkTopologyStrategy)
        left = sum(not by_datacenter or e.member.datacenter == datacenter for e in change.after().endpoints)
        if keyspace.strategy and left < (factor := keyspace.strategy.factor_in(datacenter)):
            raise ClusterError(
                f"that would leave {left} nodes for the {factor} replicas of keyspace {keyspace.name}; "
                "lower its replication factor, or force it"
            )


def carry_out(
    backend: Backend,
    change: Membership,
    progress: OnStreamProgress | None,
    dead: bool = False,
    force: bool = False,
) -> TopologyChange:
    """Takes the steps that the top of this file describes. `dead` means that the leaving node is down."""
    require_awake(backend, backend.awake() or backend.nodes)
    require_awake(backend, filter(backend.is_running, backend.nodes), "must hear of the change")
    gone = change.leaving if dead else None
    gaining = [change.joining] if change.joining else _gaining_replicas(change, whole_schema(backend, gone))
    absent = tuple(node for node in gaining if node != change.joining and not backend.is_running(node))
    if not dead:  # A removal cannot insist, or two dead nodes would each keep the other from being removed.
        require_awake(backend, absent, "must take over some ranges")
    # When a node leaves, all the others fetch, since a keyspace created meanwhile may give ranges to any.
    fetching = gaining if change.joining else [node for node in backend.awake() if node != change.leaving]
    try:
        publish(backend, change)
        if change.joining:
            backend.start([change.joining])
        if whole_schema(backend, gone).user_tables:
            # After this wait, every write that began before the nodes were told has succeeded or failed.
            backend.sleep(backend.longest_write_timeout)
        await_schema(backend, fetching, gone)
        stopped = [node for node in backend.nodes if not backend.is_running(node)]
        request = admin.FetchPendingRequest(dead=gone, force=force, stopped=stopped)
        streamed = stream(backend, fetching, calls.FETCH_PENDING, request, progress)
        if change.leaving and not dead:
            ask(backend, change.leaving, calls.HAND_OVER_HINTS, admin.Nothing(), _HAND_OVER_TIMEOUT_S)
        publish(backend, replace(change, streamed=True))
    finally:
        settled(backend)
    return TopologyChange(change.joining, change.leaving, streamed, absent)


def _gaining_replicas(change: Membership, schema: Schema) -> list[str]:
    """The nodes that become replicas of some range through this change."""
    topology = TokenMetadata(change.endpoints[0], change)
    strategies = {keyspace.strategy for keyspace in schema.user_keyspaces if keyspace.strategy}
    moves = (move for strategy in strategies for move in topology.moves(strategy))
    gaining = {name for _, now, after in moves for name in after if name not in now}
    return [endpoint.name for endpoint in change.endpoints if endpoint.name in gaining]


def next_name(membership: Membership) -> str:
    return f"n{max(membership.names_used, len(membership.endpoints)) + 1}"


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
