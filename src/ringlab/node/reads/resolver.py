"""The quorum read: how the answers of several replicas become one result."""

from collections.abc import Awaitable, Iterator
from functools import partial
from typing import Protocol

from msgspec.structs import replace

from ringlab.host.events import DigestMismatch
from ringlab.host.host import Host
from ringlab.model.cells import Partition
from ringlab.model.read_command import Cursor, Fragment, KeyWindow, ReadCommand, ReadResult
from ringlab.model.reconcile import merge, up_to
from ringlab.model.schema.tables import Table
from ringlab.node.reads.executor import ReadContext, ask
from ringlab.node.reads.filtering_protection import (
    Versions,
    protect,
    uses_storage_attached_index,
    with_safe_filters,
)
from ringlab.node.reads.paging import slice_windows
from ringlab.node.reads.ranges import ReplicasDiffer
from ringlab.node.reads.read_repair import read_repair
from ringlab.node.reads.tombstones import TombstoneCounter
from ringlab.node.replica import STORAGE_ERRORS
from ringlab.node.routing.concurrency import concurrency_factor
from ringlab.node.routing.replica_plans import ReadPlan
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import token_of


async def read_reconciled(
    context: ReadContext, command: ReadCommand, tombstones: TombstoneCounter, is_ahead: bool = False
) -> ReadResult:
    """Reads a key or a token range from as many replicas as the consistency level needs.

    Raises Unavailable if too few replicas are up, and ReadTimeout or ReadFailure if too few answer.
    A scan that `is_ahead` of what the query needs so far raises ReplicasDiffer, and repairs nothing.
    """
    plan = context.plan_for(command.span)

    if isinstance(command.span, bytes) or context.is_aggregate:
        # One replica sends its data, and the others send only a digest of theirs. Nearly always they agree.
        # An aggregate reads many rows, so it hashes them as they are stored, with all their columns.
        compared = replace(command, queried=None) if context.is_aggregate else command
        replies = await ask(context, plan, compared, tombstones, digests=True)
        if agreed := replies.data_if_digests_match(compared):
            return _counted(context, command, agreed, len(replies.replicas))

        # A digest cannot show which replica is stale, so the same replicas are asked for their data.
        context.services.metrics.digest_mismatches += 1
        context.services.host.emit(DigestMismatch(context.trace, sorted(replies.replicas)))
        plan = plan.preferring(replies.replicas)
        replies = await ask(context, plan, command, tombstones, digests=False)
    else:  # A scan asks every contact for its data at once.
        replies = await ask(context, plan, command, tombstones, digests=False)
        if agreed := replies.data_if_identical():
            return _counted(context, command, agreed, len(replies.replicas))
        if is_ahead:
            raise ReplicasDiffer("the replicas differ")
        plan = plan.preferring(replies.replicas)

    partitions = align(replies.data, command.reversed)
    more = any(result.more for result in replies.data.values())
    if context.cached_rows:
        for versions, cut in partitions:
            context.cached_rows.add(versions.values(), len(versions), cut)
    if command.filters:
        merged = await protect(context, command, partitions, partial(_read_and_repair, context, plan))
    else:
        merged = await _merge_and_repair(context, command, partitions)
        more |= len(merged) < len(partitions)
    tombstones.trim(replies.data, merged, command.reversed)
    return MergedResult(merged, more)


def _counted(context: ReadContext, command: ReadCommand, agreed: ReadResult, replicas: int) -> ReadResult:
    """Counts the rows of a filtered scan, which Cassandra caches even if the replicas agree."""
    if cached := context.cached_rows:
        for fragment in agreed.fragments:
            if not isinstance(command.span, bytes) or cached.counted_up_to(fragment.partition.key):
                cached.add([fragment.partition], replicas, fragment.cut)
    return agreed


async def _merge_and_repair(
    context: ReadContext, command: ReadCommand, partitions: list[Versions]
) -> list[Fragment]:
    """Merges each partition's versions by last-write-wins, and sends each replica what it lacks.

    It stops at the partition that fills the command's limit, as Cassandra repairs none beyond it.
    """
    reconciled, missing = [], command.limit
    for versions, _ in partitions:
        merged = merge(list(versions.values()))
        reconciled.append((merged, versions))
        if len(partitions) > 1:
            live = sum(row.is_live(command.now, context.table.has_strict_liveness) for row in merged.rows)
            missing -= min(live, command.partition_limit)
        if missing <= 0:
            break
    await read_repair(context, command, reconciled)
    return [Fragment(merged, cut) for (merged, _), (_, cut) in zip(reconciled, partitions, strict=False)]


def align(results: dict[str, ReadResult], backwards: bool) -> list[Versions]:
    """Groups the replicas' results by partition, up to the first point at which any replica stopped.

    What lies beyond that point cannot be trusted: that replica may hold a tombstone for it.
    """
    by_replica = {
        name: {fragment.partition.key: fragment for fragment in result.fragments}
        for name, result in results.items()
    }
    last_keys = {result.fragments[-1].partition.key for result in results.values() if result.more}
    keys = {key for fragments in by_replica.values() for key in fragments}
    partitions = []
    for key in sorted(keys, key=lambda key: (token_of(key), key)):
        found = {name: held.get(key) or Fragment(Partition(key)) for name, held in by_replica.items()}
        versions = {name: fragment.partition for name, fragment in found.items()}
        cut = None
        if cuts := [fragment.cut for fragment in found.values() if fragment.cut is not None]:
            cut = max(cuts) if backwards else min(cuts)
            versions = {name: up_to(version, cut, backwards) for name, version in versions.items()}
        partitions.append(Versions(versions, cut))
        if key in last_keys:
            break
    return partitions


async def _read_and_repair(context: ReadContext, plan: ReadPlan, command: ReadCommand) -> list[Fragment]:
    """The second read of replica filtering protection. It skips digests, as the replicas differ."""
    replies = await ask(context, plan, command, TombstoneCounter(), digests=False)
    return await _merge_and_repair(context, command, align(replies.data, command.reversed))


class MergedResult(ReadResult, frozen=True):
    """A result that was merged from replicas that disagreed."""


class RowSource(Protocol):
    """Where a query's rows come from: the replicas or, for a system table, this node's own state."""

    host: Host
    table: Table

    def split(self, span: TokenRange) -> Iterator[TokenRange]:
        """Cuts a range into subranges that one call of `resolve` can each read."""

    def partly_available(self, span: TokenRange) -> Iterator[tuple[TokenRange, int]] | None:
        """If a part of the range has too few live replicas, returns its `merge_for_read`. Otherwise None."""

    def concurrency_factor(self, command: ReadCommand) -> float:
        """Returns how many of the ring's ranges Cassandra would read in the first round of this scan."""

    def window_of(self, span: TokenRange, columns: int, after: bytes, count: int) -> KeyWindow:
        """Returns a window after a key prefix that should hold `count` prefixes. It may hold any number."""

    def reading_ahead(self) -> "RowSource":
        """Returns a source for ranges that may not be needed. It raises ReplicasDiffer and never repairs."""

    async def cache_rest_of_partition(self, command: ReadCommand, known: int) -> int:
        """Counts the rest of the partition in which a filtered scan's page ends, at the command's cursor.

        Cassandra's replica filtering protection reads that partition to its end for each page, whatever the
        limit. Here only the first page to end in it does. It returns the count beyond the page, which the
        next page passes back as `known`. Zero is unknown.
        """

    def resolve(self, command: ReadCommand, tombstones: TombstoneCounter) -> Awaitable[ReadResult]:
        """Returns reconciled data, which may stop before the limit.

        Replicas may have applied only some of the filters, so the caller must apply them all.
        """


class Resolver:
    """The RowSource of a replicated table, for one request."""

    def __init__(self, context: ReadContext, is_ahead: bool = False) -> None:
        self._context = context
        self._is_ahead = is_ahead
        self._windows: slice_windows.SliceWindows | None = None  # Few reads need them.
        self.host = context.services.host
        self.table = context.table

    def split(self, span: TokenRange) -> Iterator[TokenRange]:
        return self._context.services.replica_plans.split_for_read(
            self.table, span, self._context.requirement
        )

    def partly_available(self, span: TokenRange) -> Iterator[tuple[TokenRange, int]] | None:
        plans, requirement = self._context.services.replica_plans, self._context.requirement
        if plans.is_available(self.table, span, requirement):
            return None
        return plans.merge_for_read(self.table, span, requirement)

    def concurrency_factor(self, command: ReadCommand) -> float:
        services = self._context.services
        factor = services.replica_plans.placement(self.table).strategy.replication_factor
        ranges = len(services.topology.local.member.tokens) * factor
        try:
            return concurrency_factor(
                self.table, command, services.store.live_sstables(self.table.id), ranges
            )
        except STORAGE_ERRORS:  # The read itself reports the damage, if it needs this node.
            return 1

    def window_of(self, span: TokenRange, columns: int, after: bytes, count: int) -> KeyWindow:
        try:
            return self._context.services.store.window_of(self.table.id, span, columns, after, count)
        except STORAGE_ERRORS:  # The read itself reports the damage, if it needs this node.
            return KeyWindow(columns, after, None)

    def reading_ahead(self) -> "Resolver":
        return Resolver(self._context, is_ahead=True)

    async def cache_rest_of_partition(self, command: ReadCommand, known: int) -> int:
        context, last = self._context, command.after
        assert last and last.position is not None
        if (cached := context.cached_rows) is None or context.requirement.block_for == 1:
            return 0
        plan = context.plan_for(key := last.key)
        if not cached.counted_up_to(key):
            return 0
        total = in_page = cached.count_through(key, last.position)
        # If the page was read with fewer filters than the rest is, the two counts cannot be subtracted.
        if known > in_page and len(self._as_sent(command).filters) == len(command.filters):
            cached.check(known)
            return known - in_page
        while cut := cached.counted_up_to(key):
            rest = replace(command, after=Cursor(key, cut), static_counted=True)
            replies = await ask(context, plan, rest, TombstoneCounter(), digests=False)
            if not (partitions := align(replies.data, backwards=False)):
                break
            total = cached.add(partitions[0].by_replica.values(), len(replies.data), partitions[0].cut)
        return total - in_page

    def resolve(self, command: ReadCommand, tombstones: TombstoneCounter) -> Awaitable[ReadResult]:
        if command.after:  # The read is going on from an earlier answer, so that answer's counts are final.
            tombstones.settle()
        if command.filters:
            command = self._as_sent(command)
        if command.after and slice_windows.can_narrow(command):
            read = partial(read_reconciled, self._context, tombstones=tombstones, is_ahead=self._is_ahead)
            self._windows = self._windows or slice_windows.SliceWindows()
            return self._windows.read(read, command)
        return read_reconciled(self._context, command, tombstones, self._is_ahead)

    def _as_sent(self, command: ReadCommand) -> ReadCommand:
        """Returns a filtered command with those of its filters that replicas are to apply."""
        # In other reads each replica applies every filter, so a row that matches on none of them is missed.
        if self._context.requirement.block_for > 1 and (
            self._context.is_aggregate or uses_storage_attached_index(self.table, command)
        ):
            return with_safe_filters(self.table, command)
        return command
