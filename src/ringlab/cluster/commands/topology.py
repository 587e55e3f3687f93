"""Commands that change the topology while the cluster serves.

All four take the same steps. Every node is told of the change, and starts sending writes to the pending
replicas too. Those then stream in what was written before. Reads move to the new ring, and then writes leave
the old. A change that fails before the reads move is undone.

Unlike Cassandra, which spreads the change by gossip, the command tells each node directly. A node that is
down learns of it when it starts.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ringlab.cluster.commands.maintenance import MaintenanceCommands, OnStreamProgress, Streamed
from ringlab.config.spec import MAX_NUM_TOKENS
from ringlab.config.tokens import with_tokens
from ringlab.config.values import SpecError, as_name
from ringlab.model.membership import Membership
from ringlab.model.schema.tables import Schema
from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.ring.replication import NetworkTopologyStrategy
from ringlab.ring.ring import Member
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN
from ringlab.rpc import admin_pb2 as admin
from ringlab.util.user_errors import ClusterError, UsageError

_HAND_OVER_TIMEOUT = 600.0


@dataclass(frozen=True)
class TopologyChange:
    joined: str | None
    left: str | None
    streamed: Streamed
    to_repair: tuple[str, ...] = ()  # Nodes that were down when they took over ranges, and so lack that data.


class TopologyCommands(MaintenanceCommands):
    def add(
        self,
        *,
        datacenter: str | None = None,
        rack: str | None = None,
        tokens: Sequence[int] = (),
        progress: OnStreamProgress | None = None,
    ) -> TopologyChange:
        """Bootstrap a node: by default in the last node's rack, on the tokens that Cassandra would pick."""
        with self._sole_change():
            current = self._settled()
            member = self._newcomer(next_name(current), datacenter, rack, tokens)
            return self._carry_out(self._joining(current, member), progress)

    def decommission(
        self, node: str, *, force: bool = False, progress: OnStreamProgress | None = None
    ) -> TopologyChange:
        """Stream a live node's ranges to their heirs, then stop it and delete its data."""
        with self._sole_change():
            change = self._leaving(node)
            self._require_awake([str(change.leaving)], "a dead node leaves by `remove` or `replace`")
            if not force:
                self._require_enough_nodes(change)
            return self._carry_out(change, progress)

    def remove(
        self, node: str, *, force: bool = False, progress: OnStreamProgress | None = None
    ) -> TopologyChange:
        """Take a dead node off the ring. Its heirs stream from the replicas that are up.

        With `force`, it goes ahead even if all the other replicas of some range are down.
        """
        with self._sole_change():
            return self._carry_out(self._leaving(node, dead=True), progress, dead=True, force=force)

    def replace(self, node: str, *, progress: OnStreamProgress | None = None) -> TopologyChange:
        """Give a dead node's tokens to a new node, which streams from the surviving replicas."""
        with self._sole_change():
            change = self._leaving(node, dead=True)
            member = replace(self.endpoints[str(change.leaving)].member, name=next_name(change))
            return self._carry_out(self._joining(change, member), progress, dead=True)

    def _newcomer(self, name: str, datacenter: str | None, rack: str | None, tokens: Sequence[int]) -> Member:
        members = [endpoint.member for endpoint in self.membership.endpoints if endpoint.name != name]
        datacenter = members[-1].datacenter if datacenter is None else datacenter
        if rack is None:
            rack = next((m.rack for m in reversed(members) if m.datacenter == datacenter), "rack1")
        try:
            place = as_name(datacenter, ("datacenter",)), as_name(rack, ("rack",))
        except SpecError as error:
            raise UsageError(str(error)) from None
        member = Member(name, *place, _free_tokens(tokens, members))
        return with_tokens([*members, member], self.spec.num_tokens, self.spec.allocation_factor)[-1]

    def _joining(self, membership: Membership, member: Member) -> Membership:
        endpoints = (*membership.endpoints, self._new_endpoint(member))
        names_used = max(membership.names_used, int(member.name[1:]))
        return replace(membership, endpoints=endpoints, joining=member.name, names_used=names_used)

    def _leaving(self, target: str, dead: bool = False) -> Membership:
        current, node = self._settled(), self._one(target)
        if len(current.endpoints) == 1:
            raise ClusterError(f"{node} is the only node")
        if dead and self.is_running(node):
            raise ClusterError(f"{node} is running; `decommission` it, or kill it first")
        return replace(current, leaving=node)

    def _require_enough_nodes(self, change: Membership) -> None:
        datacenter = self.endpoints[str(change.leaving)].member.datacenter
        for keyspace in self._whole_schema().user_keyspaces:
            by_datacenter = isinstance(keyspace.strategy, NetworkTopologyStrategy)
            left = sum(
                not by_datacenter or e.member.datacenter == datacenter for e in change.after().endpoints
            )
            if keyspace.strategy and left < (factor := keyspace.strategy.factor_in(datacenter)):
                raise ClusterError(
                    f"that would leave {left} nodes for the {factor} replicas of keyspace {keyspace.name}; "
                    "lower its replication factor, or force it"
                )

    def _carry_out(
        self, change: Membership, progress: OnStreamProgress | None, dead: bool = False, force: bool = False
    ) -> TopologyChange:
        self._require_awake(self._awake() or self.nodes)
        self._require_awake(filter(self.is_running, self.nodes), "must hear of the change")
        gone = change.leaving if dead else None
        heirs = [change.joining] if change.joining else _heirs(change, self._whole_schema(gone))
        absent = tuple(heir for heir in heirs if heir != change.joining and not self.is_running(heir))
        if not dead:  # Otherwise two dead nodes would each keep the other from being removed.
            self._require_awake(absent, "must take over some ranges")
        # Any node that runs may be an heir, since a keyspace may be created meanwhile.
        fetching = heirs if change.joining else [node for node in self._awake() if node != change.leaving]
        try:
            self._publish(change)
            if change.joining:
                self._start([change.joining])
            if self._whole_schema(gone).user_tables:
                # By then, any write begun before the news has been acknowledged or has failed.
                self.sleep(self.spec.settings.write_request_timeout)
            self._await_schema(fetching, gone)
            stopped = [node for node in self.nodes if not self.is_running(node)]
            request = admin.FetchPendingRequest(dead=gone, force=force, stopped=stopped)
            streamed = self._stream(fetching, "fetch_pending", request, progress)
            if change.leaving and not dead:
                self._ask(change.leaving, "hand_over_hints", admin.Nothing(), _HAND_OVER_TIMEOUT)
            self._publish(replace(change, streamed=True))
        finally:
            self._settled()
        return TopologyChange(change.joining, change.leaving, streamed, absent)


def _heirs(change: Membership, schema: Schema) -> list[str]:
    """The nodes that gain ranges."""
    topology = TokenMetadata(change.endpoints[0], change)
    strategies = {keyspace.strategy for keyspace in schema.user_keyspaces if keyspace.strategy}
    moves = (move for strategy in strategies for move in topology.moves(strategy))
    heirs = {name for _, now, after in moves for name in after if name not in now}
    return [endpoint.name for endpoint in change.endpoints if endpoint.name in heirs]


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
