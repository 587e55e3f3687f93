"""Gathers a page of groups that span partitions. Any span may add to any group, so every span is folded.

Each span returns only its first groups, because the first groups overall are among those. For the first page
it is asked for a whole page of them, and reads all its rows. For a later page it is asked for little more
than its share, and reads only the partitions of those groups (see `storage.finding.key_windows`). A span
whose share was too small is asked again, as all are if each group has partitions all over the ring.
"""

from bisect import bisect_right
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from itertools import islice, takewhile

from msgspec import Struct, field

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
_MOST_HELD = 8 << 20  # No more shares are asked for once those replies take this many bytes.
# A span is asked for this many times its expected number of groups, and for these few more.
_MARGIN, _SPARE = 1.5, 3


class _Unmerged(Struct):
    """The groups that one span has given and that await the merge, and where the span goes on."""

    span: Span
    after: Cursor | None
    room: int  # The page can take this many more of its groups.
    more: bool = True
    groups: list[Group] = field(default_factory=list)
    estimated_bytes: int = 0

    def add(self, folded: PartialGroups) -> None:
        self.groups += folded.groups
        self.estimated_bytes += folded.estimated_bytes
        self.room -= len(folded.groups)
        self.more = folded.more
        if folded.groups:
            self.after = folded.groups[-1].cursor

    def may_add_to(self, first: FirstGroups) -> bool:
        """Whether it may have further groups that belong to the page."""
        return self.more and self.room > 0 and (self.after is None or first.wants(self.after.key))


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
        while wave := [_Unmerged(span, after, limit) for span in islice(spans, width)]:
            if by_shares:
                await self._ask_for_shares(wave, limit)
                first.expect(group.key for each in wave for group in each.groups)
            for start in range(0, len(wave), _SPANS_AT_ONCE):
                await self._merge_next(wave[start:], first)
        return first.in_order()

    async def _ask_for_shares(self, wave: list[_Unmerged], limit: int) -> None:
        """Asks each span for its share of the page. If the groups are large, the later spans are left."""
        jobs = map(self._ask, wave, _shares([each.span for each in wave], limit))
        while _bytes_of(wave) <= _MOST_HELD and await together(self.host, islice(jobs, _SPANS_AT_ONCE)):
            pass

    async def _merge_next(self, waiting: list[_Unmerged], first: FirstGroups) -> None:
        """Merges all that the page needs of the next few spans. They are asked together, if memory allows."""
        spans, has_room = waiting[:_SPANS_AT_ONCE], _bytes_of(waiting) <= _MOST_HELD
        unfinished = [each for each in spans if each.may_add_to(first) and (has_room or not each.groups)]
        await together(self.host, (self._ask(each, each.room) for each in unfinished))
        for each in spans:  # The rows of a group are merged in the order of the spans.
            while True:
                first.add(each.groups)
                each.groups, each.estimated_bytes = [], 0
                self.reservation.resize(first.estimated_bytes + _bytes_of(waiting))
                if not each.may_add_to(first):
                    break
                await self._ask(each, each.room)

    async def _ask(self, unmerged: _Unmerged, count: int) -> None:
        unmerged.add(await self.fold(unmerged.span, unmerged.after, count))

    def _keys_of_page(self, keys: list[Span], after: Cursor, first: FirstGroups) -> Iterator[Span]:
        """The keys of an IN are in the order of their groups, so a page needs only a run of them."""
        prefix_of = partial(_prefix, self.table, self.aggregation.partition_columns)
        unread = map(keys.__getitem__, range(bisect_right(keys, after.key, key=prefix_of), len(keys)))
        return takewhile(lambda key: first.wants(prefix_of(key)), unread)


def _bytes_of(spans: list[_Unmerged]) -> int:
    return sum([each.estimated_bytes for each in spans])


def _prefix(table: Table, columns: int, key: Span) -> bytes:
    assert isinstance(key, bytes)
    return key_prefix(table, key, columns)


def _shares(ranges: list[Span], limit: int) -> list[int]:
    """Divides a page among token ranges, by their sizes."""
    sizes = [each.right - each.left for each in ranges if isinstance(each, TokenRange)]
    per_token = _MARGIN * limit / sum(sizes)
    return [min(limit, int(per_token * size) + _SPARE) for size in sizes]
