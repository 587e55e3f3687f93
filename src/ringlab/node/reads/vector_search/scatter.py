"""Asks the replicas for their nearest rows, and merges their answers. Importing this imports NumPy."""

from collections import defaultdict
from typing import NamedTuple

from msgspec.structs import replace

from ringlab.model.cells import Row
from ringlab.model.read_command import Nearest, ReadCommand, value_reader
from ringlab.node.page_budget import MemoryReservation, memory_of
from ringlab.node.reads.executor import ReadContext, ask
from ringlab.node.reads.ranges import together
from ringlab.node.reads.short_reads import LiveRow, LiveRowFilter
from ringlab.node.reads.tombstones import TombstoneCounter
from ringlab.node.routing.replica_plans import ReadPlan
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import token_of
from ringlab.storage.vectors.matrix import scores_of


class _ScoredRow(NamedTuple):
    score: float
    key: bytes
    row: Row


async def read_nearest(
    context: ReadContext, command: ReadCommand, nearest: Nearest, reservation: MemoryReservation
) -> list[LiveRow]:
    """Returns the best rows of the command's span, the best first. Equals come in ring order."""
    jobs = [
        _ask_replica(context, plan, command, replace(nearest, ranges=tuple(ranges)), reservation)
        for plan, ranges in _shares(context, command.span)
    ]
    found = [each for rows in await together(context.services.host, jobs, len(jobs)) for each in rows]
    found.sort(key=lambda each: (-each.score, token_of(each.key), each.key, each.row.position))
    return [LiveRow(each.key, each.row, 1) for each in found[: command.limit]]


def _shares(context: ReadContext, span: bytes | TokenRange) -> list[tuple[ReadPlan, list[TokenRange]]]:
    """Returns a plan for each replica to ask, with the ranges that it is to search. Raises Unavailable."""
    if isinstance(span, bytes):
        return [(context.plan_for(span), [])]
    shares = defaultdict(list)
    for subrange in context.services.replica_plans.split_for_read(context.table, span, context.requirement):
        shares[context.plan_for(subrange).contacts[0]].append(subrange)
    return [(ReadPlan.among([replica], context.requirement), ranges) for replica, ranges in shares.items()]


async def _ask_replica(
    context: ReadContext,
    plan: ReadPlan,
    command: ReadCommand,
    nearest: Nearest,
    reservation: MemoryReservation,
) -> list[_ScoredRow]:
    """Asks again while the rows do not fit in one answer. A row that changes meanwhile is kept only once."""
    table = context.table
    column = next(each for each in table.columns.values() if each.id == nearest.column_id)
    vector_in, visible = value_reader(table, column, command.now), LiveRowFilter(table, command)
    found: dict[tuple[bytes, bytes], _ScoredRow] = {}
    while True:
        asked = replace(command, nearest=nearest, limit=command.limit - len(found))
        result, *_ = (await ask(context, plan, asked, TombstoneCounter(), digests=False)).data.values()
        keyed = [
            (each.partition.key, row) for each in result.fragments for row in visible.rows(each.partition)
        ]
        rows = [(key, row, vector) for key, row in keyed if (vector := vector_in(key, row))]
        reservation.grow(memory_of(row for _, row in keyed))
        scores = scores_of([vector for _, _, vector in rows], nearest.vector, nearest.similarity)
        for score, (key, row, _) in zip(scores, rows, strict=True):
            found[key, row.position] = _ScoredRow(score, key, row)
            nearest = replace(nearest, after=(score, key, row.position))
        if not (result.more and rows) or len(found) >= command.limit:
            return list(found.values())
