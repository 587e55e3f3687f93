"""Counts the nodes that a query contacts and waits for, and refuses the levels that it cannot run at."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

from ringlab.cql.write.modifications import ColumnWrite, RowDeletion
from ringlab.model.consistency import ANYWHERE, Consistency, block_for_by_dc
from ringlab.model.schema.tables import Table
from ringlab.modelling.data_model import DataModel
from ringlab.modelling.queries.side_effects import updated_views
from ringlab.modelling.queries.trial import WHOLE_RING, QueryTrial, ReadTrial, Spans, WriteTrial
from ringlab.modelling.queries.verdict import Reach
from ringlab.node.reads.vector_search.rules import options_for_search
from ringlab.node.statements import QueryOptions
from ringlab.node.writes.logged_batch import BATCHLOG_HOLDERS
from ringlab.node.writes.paxos_proposer import QUORUM_OF_SERIAL
from ringlab.placement.layout import Layout
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import Placement, SimpleStrategy
from ringlab.ring.token import token_of
from ringlab.util.text import counted


class WrongLevel(Exception):
    """The query cannot run at its consistency level. The message says why."""


@dataclass(frozen=True)
class ClientOptions:
    """How the client sends a query."""

    consistency: Consistency
    serial_consistency: Consistency
    datacenter: str | None  # The coordinator's. None stands for the first that has replicas.


def reach_of(trial: QueryTrial, model: DataModel, client: ClientOptions, notes: list[str]) -> Reach:
    """Adds to `notes` what the numbers alone do not say. Raises WrongLevel or RequestError."""
    if isinstance(trial, ReadTrial):
        return _of_read(trial, model, client, notes)
    if isinstance(trial, WriteTrial):
        return _of_write(trial, model, client, notes)
    return Reach(len(model.members), len(model.members), exact=True)


class _Holders(NamedTuple):
    """The nodes of one datacenter, or of all, that hold some spans."""

    fewest: int  # Of one partition.
    most: int  # Likewise.
    in_all: int


class _Replicas:
    """The replicas that a query may meet in one keyspace."""

    def __init__(self, layout: Layout, spans: Spans, client: ClientOptions) -> None:
        self._strategy = layout.strategy
        self._holders = partial(_holders, layout.placement, tuple(spans.within))
        self.partitions = spans.partitions
        self.local = client.datacenter or next(filter(layout.strategy.factor_in, layout.datacenters), "")

    def all(self, level: Consistency = Consistency.ALL) -> int:
        """The most nodes that hold the partitions, among those that count at this level."""
        return sum(self._most(place) for place in self._needed(level))

    def needed(self, level: Consistency, spare: int = 0) -> int:
        """The most nodes that must answer, with `spare` more for each partition if it has them."""
        for place, needed in self._needed(level).items():
            if (holders := self._holders(place)) and holders.fewest < needed:
                where = f" in {place}" if place else ""
                raise WrongLevel(
                    f"{level.name} needs {counted(needed, 'replica')}{where}, and a partition has "
                    f"{holders.fewest} on this ring. The query would fail as unavailable, with every node up."
                )
        return min(self.all(level), sum(self._most(at, n + spare) for at, n in self._needed(level).items()))

    def _needed(self, level: Consistency) -> dict[str, int]:
        return block_for_by_dc(level, self._strategy, self.local)

    def _most(self, place: str, for_each: int | None = None) -> int:
        """The most nodes in a place, if so many are asked for each partition. By default all of them are."""
        if not (holders := self._holders(place)):
            return 0
        if self.partitions is None:
            return holders.in_all
        return min(holders.in_all, self.partitions * (holders.most if for_each is None else for_each))


@lru_cache(maxsize=32)  # Most queries may meet the whole ring, which is slow to walk if it is large.
def _holders(placement: Placement, spans: tuple[bytes | TokenRange, ...], place: str) -> _Holders | None:
    """Returns None if there are no spans."""
    there = {
        name for name, member in placement.ring.members.items() if place in (ANYWHERE, member.datacenter)
    }
    sets = [there.intersection(names) for names in set(_replica_sets(placement, spans))]
    return _Holders(min(map(len, sets)), max(map(len, sets)), len(set().union(*sets))) if sets else None


def _replica_sets(placement: Placement, spans: Iterable[bytes | TokenRange]) -> Iterator[tuple[str, ...]]:
    for span in spans:
        if isinstance(span, bytes):
            yield placement.replicas(token_of(span))
        else:
            yield from (replicas for _, replicas in placement.split(span))


def _of_read(trial: ReadTrial, model: DataModel, client: ClientOptions, notes: list[str]) -> Reach:
    plan, level = trial.plan, client.consistency
    if level is Consistency.ANY:
        raise WrongLevel("ANY is a level for writes only.")
    if plan.table.is_local:
        if sum(block_for_by_dc(level, SimpleStrategy(1), ANYWHERE).values()) > 1:
            raise WrongLevel(f"Each node has its own {plan.table.cql_name}, so {level.name} cannot be met.")
        return Reach(1, 1, exact=True)
    if plan.nearness:
        level = options_for_search(plan, plan.bind(trial.bindings[0]), QueryOptions(level), notes).consistency
    replicas = _Replicas(model.layout(plan.table), trial.spans, client)
    contacted = waited_for = replicas.needed(level)
    if level in QUORUM_OF_SERIAL and not plan.access.scans:
        notes.append("A serial read first runs a round of Paxos on each partition.")
        contacted = replicas.all(level)
    elif plan.table.options.speculative_retry == "ALWAYS" and not plan.access.scans:
        contacted = replicas.needed(level, spare=level is not Consistency.EACH_QUORUM)
    return Reach(contacted, waited_for, exact=replicas.partitions in (0, 1))


def _of_write(trial: WriteTrial, model: DataModel, client: ClientOptions, notes: list[str]) -> Reach:
    level, bound = client.consistency, trial.bound
    _check_write_level(trial, model, level)
    contacted = waited_for = 0
    by_keyspace = []
    tables = sorted({change.table for _, change in trial.parts}, key=lambda table: table.keyspace)
    for _, group in groupby(tables, key=lambda table: table.keyspace):
        together = list(group)
        replicas = _Replicas(model.layout(together[0]), trial.spans(together), client)
        rounds = [level, client.serial_consistency] if bound.conditional else [level]
        contacted += replicas.all()
        waited_for += max(map(replicas.needed, rounds))
        by_keyspace.append(replicas)

    # The writes to one key in one keyspace are one mutation, which needs no batchlog.
    counts = [each.partitions for each in by_keyspace]
    several = None in counts or sum(filter(None, counts)) > 1
    if several and bound.kind == "logged":
        local = sum(member.datacenter == by_keyspace[0].local for member in model.members)
        holders = min(BATCHLOG_HOLDERS, local)
        contacted, waited_for = contacted + holders, max(waited_for, holders)
        notes.append(f"The batch is first stored in the batchlogs of {counted(holders, 'node')}.")
    for_views = sum(_nodes_for_views(trial, model, client))
    if for_views:
        notes.append("The nodes contacted include the replicas of the views, for which no write waits.")
    everyone = len(model.members)
    exact = not (several or for_views)
    return Reach(min(contacted + for_views, everyone), min(waited_for, everyone), exact)


def _check_write_level(trial: WriteTrial, model: DataModel, level: Consistency) -> None:
    bound = trial.bound
    if level in QUORUM_OF_SERIAL and not bound.is_batch:
        raise WrongLevel(
            f"{level.name} is a level for reads. A write has an ordinary level, such as QUORUM, and one with "
            "a condition has a serial level beside it."
        )
    if level is Consistency.ANY and not bound.conditional and (bound.reads or bound.kind == "counter"):
        raise WrongLevel("This write must read first, and ANY is no level for a read.")
    is_simple = bound.conditional and isinstance(model.layout(bound.reads[0][0]).strategy, SimpleStrategy)
    if level is Consistency.EACH_QUORUM and is_simple:
        raise WrongLevel("A conditional write at EACH_QUORUM needs NetworkTopologyStrategy.")


def _nodes_for_views(trial: WriteTrial, model: DataModel, client: ClientOptions) -> Iterator[int]:
    """Yields the most nodes that each view adds. One with its base's partition key has the same replicas."""
    for _, change in trial.parts:
        base = change.table
        for view in updated_views(change, model.schema):
            key = _key_of(view)
            if key == _key_of(base):
                continue
            partitions = trial.spans([base]).partitions
            if not set(key) <= set(_key_of(base)):
                rows = {len(change.bind(each, change.keys(each)).row_keys) for each in trial.bindings}
                is_counted = isinstance(change, ColumnWrite | RowDeletion) and len(rows) == 1
                # A row whose column in the view's key changes leaves one partition, and enters another.
                moves = any(base.columns[name].position < 0 for name in key)
                partitions = partitions * max(rows) * (1 + moves) if partitions and is_counted else None
            yield _Replicas(model.layout(view), Spans(partitions, [WHOLE_RING]), client).all()


def _key_of(table: Table) -> list[str]:
    return [column.name for column in table.partition_key]
