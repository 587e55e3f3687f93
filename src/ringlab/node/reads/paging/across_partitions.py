"""Gathers a page of groups that span partitions. Any span may add to any group, so every span is folded.

Each span returns only its first groups, because the first groups overall are among those. For the first page
it is asked for a whole page of them, and reads all its rows. For a later page it is asked for little more
than its share, and reads only the partitions of those groups (see `storage.finding.key_windows`). A span
whose share was too small is asked again.
"""

from bisect import bisect_right
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from itertools import islice, takewhile

from msgspec import Struct

from ringlab.cql.select.aggregation import Aggregation
from ringlab.cql.select.statement import Query
from ringlab.host.host import Host
from ringlab.model.read_command import Cursor, key_prefix
from ringlab.model.schema.tables import Table
from ringlab.node.page_budget import MemoryReservation
from ringlab.node.reads.aggregate_partial import FirstGroups, Group, PartialGroups
from ringlab.node.reads.ranges import Span, remaining, together
from ringlab.ring.ranges import TokenRange

_SPANS_AT_ONCE = 8  # More folds at once would only take more memory.
_MOST_SHARES = 64  # A later page is shared among up to this many spans, whose replies are held together.
# A span is asked for this many times its expected number of groups, and for these few more.
_MARGIN, _SPARE = 1.5, 3


class GroupsAcrossPartitions(Struct):
    """The coordinator's side of one page of such groups."""

    host: Host
    table: Table
    aggregation: Aggregation
    fold: Callable[[Span, Cursor | None, int], Awaitable[PartialGroups]]
    reservation: MemoryReservation

    async def read(
        self,
        query: Query,
        split: Callable[[TokenRange], Iterable[TokenRange]],
        after: Cursor | None,
        limit: int,
    ) -> list[Group]:
        first = FirstGroups(self.aggregation, limit)
        spans, width, by_shares = remaining(query.spans, None, split), _SPANS_AT_ONCE, False
        if after and query.spans and isinstance(query.spans[0], bytes):
            spans = self._keys_of_page(query.spans, after, first)
        elif after and not query.index:  # Through an index, a span's first groups cost as much as all.
            width, by_shares = max(_SPANS_AT_ONCE, min(2 * limit, _MOST_SHARES)), True
        while wave := list(islice(spans, width)):
            limits = _shares(wave, limit) if by_shares else [limit] * len(wave)
            jobs = (self.fold(span, after, share) for span, share in zip(wave, limits, strict=True))
            replies = await together(self.host, jobs, _SPANS_AT_ONCE)
            if by_shares:
                first.expect(group.key for reply in replies for group in reply.groups)
            for span in wave:
                folded, room = replies.pop(0), limit
                waiting = sum(each.estimated_bytes for each in replies)
                while True:
                    first.add(folded.groups)
                    self.reservation.resize(first.estimated_bytes + waiting)
                    room -= len(folded.groups)
                    if not (folded.more and room and first.wants(folded.groups[-1].key)):
                        break
                    folded = await self.fold(span, folded.groups[-1].cursor, room)
        return first.in_order()

    def _keys_of_page(self, keys: list[Span], after: Cursor, first: FirstGroups) -> Iterator[Span]:
        """The keys of an IN are in the order of their groups, so a page needs only a run of them."""
        prefix_of = partial(_prefix, self.table, self.aggregation.partition_columns)
        unread = map(keys.__getitem__, range(bisect_right(keys, after.key, key=prefix_of), len(keys)))
        return takewhile(lambda key: first.wants(prefix_of(key)), unread)


def _prefix(table: Table, columns: int, key: Span) -> bytes:
    assert isinstance(key, bytes)
    return key_prefix(table, key, columns)


def _shares(ranges: list[Span], limit: int) -> list[int]:
    """Divides a page among token ranges, by their sizes."""
    sizes = [each.right - each.left for each in ranges if isinstance(each, TokenRange)]
    per_token = _MARGIN * limit / sum(sizes)
    return [min(limit, int(per_token * size) + _SPARE) for size in sizes]
