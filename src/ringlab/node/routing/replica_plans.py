"""Chooses the replicas for each read and write."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec import Struct

from ringlab.model.consistency import Consistency
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import Table
from ringlab.node.membership.gossiper import Gossiper
from ringlab.node.membership.token_metadata import ReplicaNames, TokenMetadata
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.node.routing.snitch import Snitch
from ringlab.node.schema.local import LocalSchema
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import Placement
from ringlab.ring.token import token_of

_MAX_CACHED_PLANS = 4_096  # A cache that reaches this size is emptied, and fills again.
_MAX_CACHED_RANGES = 128


class ReadPlan(Struct, frozen=True):
    """The replicas to ask for one read. Requests share a plan, so they must not change its lists."""

    requirement: ReplicaRequirement
    candidates: list[str]  # The live replicas that count toward the consistency level, nearest first.
    contacts: list[str]  # The first candidates that together meet the level.
    speculation_candidates: list[str]  # The other candidates. One is asked if a contact is slow.

    @classmethod
    def among(cls, candidates: list[str], requirement: ReplicaRequirement) -> "ReadPlan":
        contacts = requirement.choose(candidates)
        return cls(requirement, candidates, contacts, [name for name in candidates if name not in contacts])

    def preferring(self, replicas: Iterable[str]) -> "ReadPlan":
        """Returns a plan that asks these replicas before the others."""
        in_order = dict.fromkeys([*replicas, *self.contacts, *self.speculation_candidates])
        return self.among(list(in_order), self.requirement)


class ReplicaPlan(Struct, frozen=True):
    """The replicas that take one write. Requests share a plan, so they must not change its lists."""

    requirement: ReplicaRequirement
    replicas: ReplicaNames  # The key's present replicas, and then those that are about to gain it.
    alive: list[str]
    writable: bool  # Whether the live replicas are enough for the consistency level.
    remote: list[list[str]]  # The replicas of each other datacenter.
    nearby: list[str] = []  # The present replicas that are up, and in this node's datacenter.


class ReplicaPlans:
    """Makes the plans, and caches them: the ring changes far less often than requests come."""

    def __init__(
        self, schema: LocalSchema, topology: TokenMetadata, gossiper: Gossiper, snitch: Snitch
    ) -> None:
        self._schema = schema
        self._topology = topology
        self._is_up = gossiper.is_up
        self._snitch = snitch
        self._placements: dict[str, Placement] = {}
        self._requirements: dict[tuple[str, Consistency], ReplicaRequirement] = {}
        self._read_plans: dict[tuple[ReplicaRequirement, ReplicaNames], ReadPlan] = {}
        self._write_plans: dict[tuple[str, Consistency, ReplicaNames, ReplicaNames], ReplicaPlan] = {}
        # A range may cover thousands of the ring's tokens, and all scans of a table start with the same one.
        self._replica_sets = lru_cache(_MAX_CACHED_RANGES)(_replica_sets)
        self._first_cut = lru_cache(_MAX_CACHED_RANGES)(self._find_first_cut)

    def for_read(self, table: Table, span: bytes | TokenRange, requirement: ReplicaRequirement) -> ReadPlan:
        """Chooses the nearest live replicas of a key or a range. Raises Unavailable if too few are up."""
        placement = self._placements.get(table.keyspace) or self.placement(table)
        if isinstance(span, bytes):
            replicas = placement.replicas(token_of(span))
        else:
            first, *others = self._replica_sets(placement, span)
            replicas = tuple(name for name in first if all(name in other for other in others))
        if plan := self._read_plans.get((requirement, replicas)):
            return plan
        if len(self._read_plans) >= _MAX_CACHED_PLANS:
            self._read_plans.clear()
        # The snitch also leaves out the replicas that are down.
        candidates = self._snitch.sort_by_proximity(filter(requirement.counts, replicas))
        requirement.require(candidates)
        self._read_plans[requirement, replicas] = plan = ReadPlan.among(candidates, requirement)
        return plan

    def for_write(self, table: Table, key: bytes, level: Consistency) -> ReplicaPlan:
        """A write goes to every replica of its key, whatever its consistency level."""
        placement, token = self._placements.get(table.keyspace) or self.placement(table), token_of(key)
        replicas, pending = placement.replicas(token), self._topology.pending(placement.strategy, token)
        if plan := self._write_plans.get(cache_key := (table.keyspace, level, replicas, pending)):
            return plan
        if len(self._write_plans) >= _MAX_CACHED_PLANS:
            self._write_plans.clear()
        requirement = ReplicaRequirement(level, placement.strategy, self._topology, pending)
        alive = list(filter(self._is_up, replicas + pending))
        writable = level is Consistency.ANY or requirement.is_met_by(alive)
        by_datacenter: dict[str, list[str]] = {}
        for name in replicas + pending:
            by_datacenter.setdefault(self._topology.member(name).datacenter, []).append(name)
        here = by_datacenter.pop(self._topology.local.member.datacenter, [])
        nearby = [name for name in here if name in replicas and name in alive]
        plan = ReplicaPlan(
            requirement, replicas + pending, alive, writable, [*by_datacenter.values()], nearby
        )
        self._write_plans[cache_key] = plan
        return plan

    def split_for_read(
        self, table: Table, span: TokenRange, requirement: ReplicaRequirement
    ) -> Iterator[TokenRange]:
        """Cuts a range where its contacts would change, so that one plan can read each subrange."""
        placement, left = self.placement(table), span.left
        while left != span.right:
            right = self._first_cut(placement, TokenRange(left, span.right), requirement)
            yield TokenRange(left, right)
            left = right

    def _find_first_cut(self, placement: Placement, span: TokenRange, requirement: ReplicaRequirement) -> int:
        """Returns the last token that has the same contacts as the start of the range."""
        first = None
        seen: set[frozenset[str]] = set()  # In a small cluster, most ranges share replicas.
        for subrange, replicas in placement.split(span):
            if (group := frozenset(replicas)) not in seen:
                contacts = set(requirement.choose(self._snitch.sort_by_proximity(sorted(replicas))))
                if seen and contacts != first:
                    return subrange.left
                first = contacts
                seen.add(group)
        return span.right

    def is_available(self, table: Table, span: TokenRange, requirement: ReplicaRequirement) -> bool:
        """Whether every part of the range has enough live replicas."""
        groups = self._replica_sets(self.placement(table), span)
        return all(requirement.is_met_by([*filter(self._is_up, replicas)]) for replicas in groups)

    def merge_for_read(
        self, table: Table, span: TokenRange, requirement: ReplicaRequirement
    ) -> Iterator[tuple[TokenRange, int]]:
        """Joins the ring's ranges while they share enough live replicas. Yields each with how many it joins.

        Like Cassandra it looks one range ahead, and so raises Unavailable before it yields the one before.
        """
        left, count, shared = span.left, 0, list[str]()
        for subrange, replicas in self.placement(table).split(span):
            requirement.require(alive := self._snitch.sort_by_proximity(replicas))
            before, shared = shared, [name for name in shared if name in alive] if count else alive
            if count and not (
                requirement.is_met_by(shared)
                and self._snitch.is_worth_merging(*map(requirement.choose, (shared, before, alive)))
            ):
                yield TokenRange(left, subrange.left), count
                left, count, shared = subrange.left, 0, alive
            count += 1
        yield TokenRange(left, span.right), count

    def placement(self, table: Table) -> Placement:
        """Returns the replicas of every token, for the table's keyspace."""
        if placement := self._placements.get(table.keyspace):
            return placement
        keyspace = self._schema.current.keyspaces.get(table.keyspace)
        if keyspace is None or keyspace.strategy is None:
            raise InvalidRequest(f"keyspace {table.keyspace} does not exist")
        self._placements[table.keyspace] = placement = self._topology.placement(keyspace.strategy)
        return placement

    def replicas(self, table: Table, key: bytes) -> ReplicaNames:
        """Returns the key's replicas in ring order, whether they are up or not."""
        return self.placement(table).replicas(token_of(key))

    def write_replicas(self, table: Table, token: int) -> ReplicaNames:
        """Returns the token's replicas, and then the nodes that are about to gain it."""
        placement = self.placement(table)
        return placement.replicas(token) + self._topology.pending(placement.strategy, token)

    def read_requirement(self, table: Table, level: Consistency) -> ReplicaRequirement:
        """Returns how many replicas must answer a read. Unlike a write, a read ignores pending replicas."""
        if not (requirement := self._requirements.get((table.keyspace, level))):
            requirement = ReplicaRequirement(level, self.placement(table).strategy, self._topology)
            self._requirements[table.keyspace, level] = requirement
        return requirement

    def forget(self, *_: object) -> None:
        """Empties the caches. It must be called when the schema, the ring or a peer's liveness changes."""
        for cache in self._placements, self._requirements, self._read_plans, self._write_plans:
            cache.clear()
        self._replica_sets.cache_clear()
        self._first_cut.cache_clear()

    def forget_read_plans(self) -> None:
        """It must be called when the snitch's scores change."""
        self._read_plans.clear()
        self._first_cut.cache_clear()


def _replica_sets(placement: Placement, span: TokenRange) -> list[ReplicaNames]:
    """Returns each different set of replicas within a range, starting with that of its first token."""
    found: dict[frozenset[str], ReplicaNames] = {}
    for _, replicas in placement.split(span):
        found.setdefault(frozenset(replicas), replicas)
    return list(found.values())
