"""The jobs that rewrite a table's SSTables. A table runs one of them at a time."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace

from ringlab.host.events import TableCompacted
from ringlab.ring.ranges import TokenRange, TokenRanges
from ringlab.storage.compaction.expiry import Purger, purger
from ringlab.storage.compaction.merging import merge_into, salvage_into
from ringlab.storage.compaction.output import OutputLayout, Router
from ringlab.storage.compaction.strategy import CompactionTask
from ringlab.storage.errors import PendingRepair
from ringlab.storage.files.manifest import SSTableState
from ringlab.storage.files.repair_sessions import RepairSessionsFile
from ringlab.storage.merge import SortedTable, token_at
from ringlab.storage.sstable import SSTable
from ringlab.storage.sstable_writer import SSTableWriter
from ringlab.storage.table import TableStore

_ROWS_PER_BLOCK = 20  # Checking a block takes about as long as writing so many rows.


async def compact_in_background(table: TableStore, repairs: RepairSessionsFile) -> bool:
    """Runs the next job that is due, and returns whether there was one."""
    async with table.rewriting():
        if outdated := table.outdated_sstable():
            await _compact(table, _alone(outdated))
        elif not table.compacts_automatically:
            return False
        elif not await _release(table, repairs):
            task = table.compaction.next_task(table.view())
            if task is None:
                return False
            await _compact(table, task)
    return True


async def compact_all(table: TableStore, repairs: RepairSessionsFile) -> None:
    """A major compaction. The SSTables of a repair session that has ended are released, and not merged."""
    async with table.rewriting():
        for task in table.compaction.major_tasks(table.view()):
            session = task.inputs[0].state.pending_repair
            if not session or repairs.outcome(session) is None:
                await _compact(table, task)
        await _release(table, repairs)


async def cleanup(table: TableStore, keep: Callable[[int], bool]) -> None:
    async with table.rewriting():
        for sstable in table.sstables:
            await _compact(table, _alone(sstable), keep)


async def scrub(table: TableStore) -> int:
    """Rewrites damaged SSTables, and returns how many blocks were lost. What is left counts as unrepaired."""
    lost = 0
    async with table.rewriting():
        for sstable in table.sstables:
            await table.pace(_ROWS_PER_BLOCK for _ in sstable.verify())
            if sstable.damaged_at:
                async with table.replacing([sstable], loses_data=True) as new:
                    writer = new.begin(SSTableState(sstable.state.level), sstable.partition_count)
                    await table.pace(salvage_into(writer, sstable))
                lost += len(sstable.damaged_at)
    return lost


async def release(table: TableStore, repairs: RepairSessionsFile) -> None:
    """Releases the SSTables of the sessions that have ended. As in Cassandra, this needs autocompaction."""
    if table.compacts_automatically:
        async with table.rewriting():
            await _release(table, repairs)


async def anticompact(
    table: TableStore, spans: Sequence[TokenRange], session: bytes, repairs: RepairSessionsFile
) -> None:
    """Sets the unrepaired data of the ranges aside for a repair session, in SSTables of its own."""
    await release(table, repairs)
    ranges = TokenRanges(spans)
    async with table.rewriting():
        unrepaired = []
        for sstable in table.sstables:
            if not sstable.state.repaired_at and ranges.meets(sstable.first_token, sstable.last_token):
                other = sstable.state.pending_repair
                if not other:
                    unrepaired.append(sstable)
                elif other != session and not repairs.outcome(other):
                    raise PendingRepair(f"{table.table.keyspace}.{table.table.name}")
        inside = [each for each in unrepaired if ranges.covers(each.first_token, each.last_token)]
        await table.restate({each: replace(each.state, pending_repair=session) for each in inside})
        straddling = [each for each in unrepaired if each not in inside]
        for group in table.compaction.unrepaired.anticompaction_groups(straddling):
            await _split(table, group, ranges, session)


async def _split(table: TableStore, inputs: Sequence[SSTable], ranges: TokenRanges, session: bytes) -> None:
    level, count = min(each.state.level for each in inputs), sum(each.partition_count for each in inputs)
    with table.tracker.tracking("Anticompaction after repair", inputs) as job:
        async with table.replacing(inputs) as new:
            pending = new.begin(SSTableState(level, pending_repair=session), count)
            rest = new.begin(SSTableState(level), count)

            def route(decorated_key: bytes) -> SSTableWriter:
                return pending if token_at(decorated_key) in ranges else rest

            await table.pace(merge_into(job.following(route), inputs, _purger(table, inputs)), job)
    table.host.emit(TableCompacted(*table.measure(new.sealed), inputs=len(inputs)))


async def _release(table: TableStore, repairs: RepairSessionsFile) -> bool:
    """Marks the SSTables of a finalized session as repaired, and those of a failed one as unrepaired."""
    states = {
        each: SSTableState(each.state.level, repaired_at)
        for each in table.sstables
        if each.state.pending_repair
        and (repaired_at := repairs.outcome(each.state.pending_repair)) is not None
    }
    await table.restate(states)
    return bool(states)


def _alone(sstable: SSTable) -> CompactionTask:
    return CompactionTask([sstable], OutputLayout(sstable.state.level))


async def _compact(
    table: TableStore, task: CompactionTask, keep: Callable[[int], bool] | None = None
) -> None:
    inputs = task.inputs
    if task.only_moves:
        await table.restate({each: replace(each.state, level=task.layout.level) for each in inputs})
        return
    expired = table.view().fully_expired(inputs, task.ignores_overlaps)
    to_read = [each for each in inputs if each not in expired]
    state = replace(inputs[0].state, repaired_at=min(each.state.repaired_at for each in inputs))
    kind = "Cleanup" if keep else "Tombstone Compaction" if task.is_for_tombstones else "Compaction"
    with table.tracker.tracking(kind, inputs) as job:
        async with table.replacing(inputs, loses_data=keep is not None) as new:
            write = new.router(task.layout, state, sum(each.partition_count for each in to_read))
            route: Router = write if keep is None else lambda key: write(key) if keep(token_at(key)) else None
            await table.pace(merge_into(job.following(route), to_read, _purger(table, inputs)), job)
    for sstable in new.sealed:
        sstable.was_just_purged = task.is_for_tombstones
    table.host.emit(TableCompacted(*table.measure(new.sealed), inputs=len(inputs)))


def _purger(table: TableStore, inputs: Sequence[SSTable]) -> Purger:
    def others() -> list[SortedTable]:
        return [source for source in table.sources if source not in inputs]

    view = table.view()
    now = view.now_us // 1_000_000
    gc_grace = view.gc_grace if view.may_purge(inputs) else now
    return purger(now, gc_grace, others, table.table.has_strict_liveness)
