"""From several replicas' answers to one: digests first, then merging and blocking read repair."""

import asyncio
from collections.abc import Iterator
from typing import Protocol

from msgspec.structs import replace

from ringlab.host.events import DigestMismatch, FilterProtected, ReadRepaired
from ringlab.host.host import Host
from ringlab.model.cells import AFTER, Partition, PartitionUpdate, Slice
from ringlab.model.codec import encode
from ringlab.model.errors import RequestError
from ringlab.model.read_command import COMPARISONS, Filter, Fragment, ReadCommand, ReadResult, index_for
from ringlab.model.reconcile import clip, merge, missing
from ringlab.model.schema.tables import Table
from ringlab.model.types import COUNTER
from ringlab.node.reads.executor import ReadContext, ReadExecutor
from ringlab.node.reads.ranges import together
from ringlab.node.reads.tombstones import TombstoneCounter
from ringlab.node.replica import digest
from ringlab.node.routing.replica_plans import ReadPlan
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import token_of
from ringlab.rpc.internode_pb2 import Envelope
from ringlab.rpc.messenger import failed


class Merged(ReadResult, frozen=True):
    """Put together from replicas that disagreed."""


class RowSource(Protocol):
    """Where a query's rows come from."""

    host: Host
    table: Table

    def split(self, span: TokenRange) -> Iterator[TokenRange]:
        """Pieces that can each be resolved in one go."""

    async def resolve(self, command: ReadCommand, tally: TombstoneCounter) -> ReadResult:
        """The truth about what it covers, which may be less than the limits ask for. Filter it again."""


class Resolver:
    def __init__(self, context: ReadContext) -> None:
        self.context = context
        self.host = context.services.host
        self.table = context.table
        self._services = context.services

    def split(self, span: TokenRange) -> Iterator[TokenRange]:
        return self._services.routes.split_for_read(self.table, span, self.context.quota)

    async def resolve(self, command: ReadCommand, tally: TombstoneCounter) -> ReadResult:
        context, span = self.context, command.span
        if command.after:
            tally.settle()
        plan = self._services.routes.for_read(self.table, span, context.quota)
        contacts, spares = plan.contacts, plan.speculation_candidates
        if not isinstance(span, bytes):
            await self.host.sleep(0)  # A long local scan must let other work in.
        if command.filters and context.quota.block_for > 1:
            command = self._safe_to_push_down(command)
        answers = await ReadExecutor(context, command, contacts, spares, tally, digests=True).outcome
        if isinstance(answers, RequestError):
            raise answers
        digests = set()
        for answer in answers.values():
            if isinstance(answer, ReadResult):
                result = answer
                if len(answers) > 1:
                    digests.add(digest(answer))
            else:
                digests.add(answer)
        if len(digests) <= 1:
            return result
        self.host.emit(DigestMismatch(context.trace, sorted(answers)))
        return await self._reconcile(command, plan.preferring(answers), tally)

    def _safe_to_push_down(self, command: ReadCommand) -> ReadCommand:
        """Two cells of a row may win on different replicas, so that the row matches on none of them.

        Replicas therefore filter by the primary key and by one cell only: a column, or one element of it.
        """
        table = self.table
        columns = table.columns
        on_key = [f for f in command.filters if columns[f.column].kind in ("partition_key", "clustering")]
        on_cell = [f for f in command.filters if f not in on_key and _reads_one_cell(table, f)]
        if command.index and columns[command.index].kind == "clustering":
            on_cell = [f for f in on_cell if columns[f.column].kind != "static"]
        if not on_cell:
            return replace(command, filters=tuple(on_key))
        best = max(on_cell, key=lambda f: (f.column == command.index, index_for(table, f) is not None))
        column = columns[best.column]
        kept = [best] if column.type.multi_cell else [f for f in on_cell if f.column == best.column]
        if column.kind == "static":  # The replica whose static row matches may have none of the rows.
            on_key = [f for f in on_key if columns[f.column].kind == "partition_key"]
        return replace(command, filters=(*on_key, *kept))

    async def _reconcile(self, command: ReadCommand, plan: ReadPlan, tally: TombstoneCounter) -> ReadResult:
        contacts, spares = plan.contacts, plan.speculation_candidates
        round = ReadExecutor(self.context, command, contacts, spares, tally, digests=False)
        answers = await round.outcome
        if isinstance(answers, RequestError):
            raise answers
        results = {name: answer for name, answer in answers.items() if isinstance(answer, ReadResult)}
        fragments, repairs = [], []
        aligned = list(_align(results, command.reversed))
        if command.filters:
            protected = (self._protect(command, plan, versions, cut) for versions, cut in aligned)
            fragments = await together(self.host, protected)
        else:
            for versions, cut in aligned:
                merged = merge(list(versions.values()))
                fragments.append(Fragment(merged, cut))
                repairs += [(name, missing(merged, version)) for name, version in versions.items()]
            needed = [(name, lacks) for name, lacks in repairs if not lacks.is_empty()]
            await self._repair(needed, round.truncation)
        tally.trim(results, fragments, command.reversed)
        return Merged(fragments, more=any(result.more for result in results.values()))

    async def _protect(
        self, command: ReadCommand, plan: ReadPlan, versions: dict[str, Partition], cut: bytes | None
    ) -> Fragment:
        """Replica filtering protection: a replica that left a row out may hold a newer version that fails."""
        first, *others = versions.values()
        if all(other == first for other in others):
            return Fragment(first, cut)
        kinds = {self.table.columns[each.column].kind for each in command.filters}
        positions = sorted({row.position for version in versions.values() for row in version.rows})
        by_static = "static" in kinds or (command.static_rows and self.table.has_static)
        if by_static and any(version.rows or version.static for version in versions.values()):
            # Which rows there are, or that there is none, takes every replica's word on the whole partition.
            after = command.after if command.after and command.after.key == first.key else None
            by_key, cut = replace(command, span=first.key, filters=(), index="", after=after), None
        elif positions:
            slices = tuple(Slice(position, position + AFTER) for position in positions)
            by_key = ReadCommand(command.table_id, first.key, command.now, slices, command.reversed)
        else:
            return Fragment(Partition(first.key), cut)
        self.host.emit(FilterProtected(self.context.trace, len(positions)))
        for fragment in (await self._reconcile(by_key, plan, TombstoneCounter())).fragments:
            return Fragment(fragment.partition, cut if fragment.cut is None else fragment.cut)
        return Fragment(Partition(first.key), cut)

    async def _repair(self, repairs: list[tuple[str, Partition]], truncation: int) -> None:
        """Waiting for the acknowledgements is what keeps quorum reads from going back in time."""
        if self.table.options.read_repair == "NONE":
            return
        replies: asyncio.Queue[tuple[str, Envelope]] = asyncio.Queue()
        for name, lacks in repairs:
            self.host.emit(ReadRepaired(self.context.trace, name, lacks.key.hex()))
            mutation = PartitionUpdate(self.table.id, lacks, truncation)
            envelope = Envelope(read_repair=encode(mutation), trace=self.context.trace)
            self._services.messenger.request(
                [name], envelope, self.context.time_left(), lambda *reply: replies.put_nowait(reply)
            )
        outcomes = [await replies.get() for _ in repairs]
        if unrepaired := {name for name, reply in outcomes if failed(reply)}:
            raise self.context.timed_out(max(0, self.context.quota.block_for - len(unrepaired)), True)


def _reads_one_cell(table: Table, condition: Filter) -> bool:
    """Not so for a counter's total or a collection's whole value, which may be on no one replica."""
    type = table.columns[condition.column].type
    whole = condition.operator in ("=", "IN", *COMPARISONS)
    return type is not COUNTER and not (type.multi_cell and whole)


def _align(
    results: dict[str, ReadResult], backwards: bool
) -> Iterator[tuple[dict[str, Partition], bytes | None]]:
    """Each partition's versions and their cut, as far as *every* replica has spoken.

    Beyond the point where one replica stopped, it may hold a tombstone for what the others sent.
    """
    by_replica = {
        name: {fragment.partition.key: fragment for fragment in result.fragments}
        for name, result in results.items()
    }
    last_keys = {result.fragments[-1].partition.key for result in results.values() if result.more}
    keys = {key for fragments in by_replica.values() for key in fragments}
    for key in sorted(keys, key=lambda key: (token_of(key), key)):
        found = {name: held.get(key) or Fragment(Partition(key)) for name, held in by_replica.items()}
        versions = {name: fragment.partition for name, fragment in found.items()}
        cut = None
        if cuts := [fragment.cut for fragment in found.values() if fragment.cut is not None]:
            cut = max(cuts) if backwards else min(cuts)
            known = [Slice(cut, AFTER) if backwards else Slice(b"", cut + AFTER)]
            versions = {name: clip(version, known) for name, version in versions.items()}
        yield versions, cut
        if key in last_keys:
            return
