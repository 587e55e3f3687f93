"""Where the requests for a key go. That changes far less often than requests come, so it is remembered."""

from collections.abc import Iterable

from ringlab.model.consistency import Consistency
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import Table
from ringlab.node.membership.gossiper import Gossiper
from ringlab.node.membership.token_metadata import ReplicaNames, TokenMetadata
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.node.schema.local import LocalSchema
from ringlab.ring.replication import Placement
from ringlab.ring.token import token_of

_REMEMBERED = 4_096


class ReplicaPlan:
    """For one set of replicas at one level. Its lists are shared, and so never changed."""

    __slots__ = (
        "alive",
        "contacts",
        "in_order",
        "read_quota",
        "replicas",
        "spares",
        "writable",
        "write_quota",
    )

    def __init__(
        self,
        routes: "ReplicaPlans",
        read: ReplicaRequirement,
        write: ReplicaRequirement,
        replicas: ReplicaNames,
        pending: ReplicaNames,
    ) -> None:
        self.read_quota, self.write_quota = read, write
        self.replicas = replicas + pending
        self.alive = list(filter(routes.is_up, self.replicas))
        self.writable = write.consistency is Consistency.ANY or write.is_met_by(self.alive)
        # Too few contacts if the level cannot be met.
        self.contacts, self.spares = read.divide(routes.by_distance(filter(read.counts, replicas)))
        self.in_order = self.contacts + self.spares[:-1]  # Those that would lose their place if shunned.


class ReplicaPlans:
    def __init__(self, schema: LocalSchema, topology: TokenMetadata, gossiper: Gossiper) -> None:
        self._schema = schema
        self._topology = topology
        self.is_up = gossiper.is_up
        self._placements: dict[str, Placement] = {}
        self._quotas: dict[tuple[str, Consistency], ReplicaRequirement] = {}
        self._routes: dict[tuple[str, Consistency, ReplicaNames, ReplicaNames], ReplicaPlan] = {}

    def placement(self, table: Table) -> Placement:
        if placement := self._placements.get(table.keyspace):
            return placement
        keyspace = self._schema.current.keyspaces.get(table.keyspace)
        if keyspace is None or keyspace.strategy is None:
            raise InvalidRequest(f"keyspace {table.keyspace} does not exist")
        self._placements[table.keyspace] = placement = self._topology.placement(keyspace.strategy)
        return placement

    def quota(self, table: Table, level: Consistency) -> ReplicaRequirement:
        """For reads."""
        if not (quota := self._quotas.get((table.keyspace, level))):
            quota = ReplicaRequirement(level, self.placement(table).strategy, self._topology)
            self._quotas[table.keyspace, level] = quota
        return quota

    def of_key(self, table: Table, key: bytes, level: Consistency) -> ReplicaPlan:
        placement, token = self._placements.get(table.keyspace) or self.placement(table), token_of(key)
        replicas, pending = placement.replicas(token), self._topology.pending(placement.strategy, token)
        if route := self._routes.get(name := (table.keyspace, level, replicas, pending)):
            return route
        if len(self._routes) >= _REMEMBERED:
            self._routes.clear()
        write = ReplicaRequirement(level, placement.strategy, self._topology, pending)
        self._routes[name] = route = ReplicaPlan(self, self.quota(table, level), write, replicas, pending)
        return route

    def by_distance(self, replicas: Iterable[str]) -> list[str]:
        """Those that are up: this node, then its rack, then its datacenter."""
        local = self._topology.local.member

        def distance(name: str) -> tuple[bool, ...]:
            member = self._topology.member(name)
            return name != local.name, member.datacenter != local.datacenter, member.rack != local.rack

        return sorted(filter(self.is_up, replicas), key=distance)

    def forget(self, *_: object) -> None:
        self._placements.clear()
        self._quotas.clear()
        self._routes.clear()
