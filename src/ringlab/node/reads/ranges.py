"""Walking the partitions or token ranges of a query in order, several at a time."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import chain, groupby, islice
from typing import Protocol, TypeVar

from ringlab.cql.keys import MAX_KEY_BYTES
from ringlab.host.host import Host
from ringlab.model.errors import RequestError
from ringlab.model.read_command import Cursor
from ringlab.node.reads.paging_state import invalid_state
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import token_of


class Resumable(Protocol):
    @property
    def cursor(self) -> Cursor: ...


T = TypeVar("T")
R = TypeVar("R", bound=Resumable)
Span = bytes | TokenRange

_WIDEST_WAVE = 32
_SAMPLE = 256  # Items, which tell their density to within a sixteenth. No smaller share is worth a request.
_FEWEST_SAMPLED = 8  # Partitions.
_SHARES = 6
_SHARES_AT_ONCE = 12  # A leader reads a chunk of each of its shares before it turns to other requests.


def remaining(
    spans: list[Span], after: Cursor | None, split: Callable[[TokenRange], Iterable[TokenRange]]
) -> Iterator[Span]:
    """The pieces of a query from its cursor on. The cursor lies in the first."""
    if after is not None:
        if len(after.key) > MAX_KEY_BYTES:  # The cache of tokens would keep it.
            raise invalid_state()
        token = token_of(after.key)
        if after.key in spans:
            spans = spans[spans.index(after.key) :]
        elif spans and isinstance(spans[0], TokenRange) and token in spans[0]:
            spans = [TokenRange(token - 1, spans[0].right)]
        else:
            raise invalid_state()
    for span in spans:
        yield from [span] if isinstance(span, bytes) else split(span)


async def collect(
    host: Host,
    spans: Iterator[Span],
    after: Cursor | None,
    limit: int,
    fetch: Callable[[Span, Cursor | None, int], Awaitable[list[T]]],
    width: int = 1,
    widest: int = _WIDEST_WAVE,
) -> list[T]:
    """The first `limit` items. Waves widen while spans come up short, and an error counts only if reached."""
    items: list[T] = []
    while wave := list(islice(spans, width)):
        for outcome in await _settle(host, [fetch(span, after, limit - len(items)) for span in wave]):
            if isinstance(outcome, RequestError):
                raise outcome
            items += outcome
            if len(items) >= limit:
                return items[:limit]
        after, width = None, min(2 * width, widest)
    return items


async def spread(
    host: Host,
    spans: Iterator[Span],
    after: Cursor | None,
    limit: int,
    fetch: Callable[[Span, Cursor | None, int], Awaitable[list[R]]],
    spacing: int,
) -> tuple[list[R], int]:
    """As `collect`, for items that take long to find. Also returns their spacing, for the next page.

    The *spacing* of items, in tokens, tells how far round the ring they should reach. That arc is fetched in
    shares, side by side. If the spacing is not known, which zero says, a sample is fetched first.
    """
    first = next(spans, None)
    if not isinstance(first, TokenRange):
        return await collect(host, chain([] if first is None else [first], spans), after, limit, fetch), 0
    items: list[R] = []
    if spacing and limit > _SAMPLE:
        spans = chain([first], spans)
    else:
        items = await fetch(first, after, min(limit, _SAMPLE))
        if len(items) == limit:
            return items, 0
        reached, after = first.right, None
        if len(items) == _SAMPLE:
            after = items[-1].cursor
            reached = token_of(after.key)
            spans = chain([TokenRange(reached - 1, first.right)], spans)
        spacing = _spacing(items, reached - first.left)
    if spacing:
        missing = limit - len(items)
        arc, spans = _shares(spans, spacing * missing, min(missing // _SAMPLE + 1, _SHARES))
        items += await collect(host, iter(arc), after, missing, fetch, _SHARES_AT_ONCE, _SHARES_AT_ONCE)
        after = None
    if len(items) < limit:
        items += await collect(host, spans, after, limit - len(items), fetch)
    return items, _spacing(items, token_of(items[-1].cursor.key) - first.left) if items else 0


def _spacing(items: list[R], tokens: int) -> int:
    """Zero if they are of too few partitions to tell."""
    partitions = islice(groupby(item.cursor.key for item in items), _FEWEST_SAMPLED)
    return tokens // len(items) if len(list(partitions)) == _FEWEST_SAMPLED else 0


def _shares(spans: Iterator[Span], reach: int, shares: int) -> tuple[list[Span], Iterator[Span]]:
    """The next `reach` tokens, in at least so many ranges; and the ranges that follow."""
    widest = reach // shares + 1
    arc: list[Span] = []
    for span in spans:
        assert isinstance(span, TokenRange)
        size = min(span.right - span.left, reach)
        count = -(-size // widest)
        ends = [span.left + size * number // count for number in range(count + 1)]
        arc += map(TokenRange, ends, ends[1:])
        reach -= size
        if not reach:
            rest = TokenRange(span.left + size, span.right)
            return arc, chain([rest] if rest.left < rest.right else [], spans)
    return arc, spans


async def together(host: Host, jobs: Iterable[Awaitable[T]], width: int = _WIDEST_WAVE) -> list[T]:
    """Every job's result, in order. Pass a generator, so that no job is made before its wave."""
    results = []
    jobs = iter(jobs)
    while wave := list(islice(jobs, width)):
        for outcome in await _settle(host, wave):
            if isinstance(outcome, RequestError):
                raise outcome
            results.append(outcome)
    return results


async def _settle(host: Host, jobs: list[Awaitable[T]]) -> list[T | RequestError]:
    if len(jobs) == 1:
        return [await _outcome(jobs[0])]
    return [await task for task in [host.spawn(_outcome(job)) for job in jobs]]


async def _outcome(job: Awaitable[T]) -> T | RequestError:
    try:
        return await job
    except RequestError as error:
        return error
