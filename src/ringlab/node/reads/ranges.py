"""Walks the spans of a query in order, several at a time.

A *span* is what one read command covers: one partition's key, or a token range that does not wrap.
A *wave* is a set of spans that are read concurrently.
"""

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


class ReplicasDiffer(RequestError):
    """A span that was read ahead needs read repair. No client sees this error."""


class Resumable(Protocol):
    """A row or a group, after which a read can resume."""

    @property
    def cursor(self) -> Cursor: ...


T = TypeVar("T")
R = TypeVar("R", bound=Resumable)
Span = bytes | TokenRange

_WIDEST_WAVE = 32  # The most spans that are read at once.
# `spread` first reads this many rows or groups, to estimate how densely they lie on the ring. The estimate is
# then good to about a sixteenth. Fewer items are not worth a request of their own.
_SAMPLE = 256
_FEWEST_SAMPLED = 8  # A sample of fewer partitions says nothing of the density.
_SHARES = 6  # The range that should fill a page is cut into up to this many subranges.
_SHARES_AT_ONCE = 12  # More would delay other requests, as a leader reads a batch of each subrange first.


def remaining(
    spans: list[Span], after: Cursor | None, split: Callable[[TokenRange], Iterable[TokenRange]]
) -> Iterator[Span]:
    """Yields the query's keys or subranges from the cursor on. The cursor lies in the first of them."""
    if after is not None:
        if len(after.key) > MAX_KEY_BYTES:  # `token_of` would cache such a key, and so hold its memory.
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
    read_ahead: Callable[[Span, Cursor | None, int], Awaitable[list[T]]] | None = None,
) -> list[T]:
    """Returns the first `limit` items of the spans. Each wave is twice as wide as the one before.

    A span's error is raised only if the spans before it did not fill the limit. If `read_ahead` is given, it
    fetches all of a wave but its first span. Should that raise ReplicasDiffer, the span is fetched again when
    its turn comes, because Cassandra repairs only the rows that a scan goes on to use.
    """
    items: list[T] = []
    while wave := list(islice(spans, width)):
        jobs = [fetch(wave[0], after, limit - len(items))]
        jobs += [(read_ahead or fetch)(span, after, limit - len(items)) for span in wave[1:]]
        for span, outcome in zip(wave, await _run_wave(host, jobs), strict=True):
            if isinstance(outcome, ReplicasDiffer):
                outcome = await fetch(span, after, limit - len(items))
            if isinstance(outcome, RequestError):
                raise outcome
            items += outcome
            if len(items) >= limit:
                return items[:limit]
        after, width = None, min(2 * width, widest)
    return items


async def collect_in_rounds(
    host: Host,
    subranges: Iterator[tuple[TokenRange, int]],
    after: Cursor | None,
    limit: int,
    fetch: Callable[[Span, Cursor | None, int], Awaitable[list[T]]],
    read_ahead: Callable[[Span, Cursor | None, int], Awaitable[list[T]]],
    concurrency: float,
) -> list[T]:
    """Does what `collect` does, in the rounds that Cassandra makes, for a scan that may meet a dead range.

    Each subrange comes with the number of the ring's ranges in it. A round is planned before it is read, so
    it raises Unavailable even if its first subranges would have filled the limit. The first round covers
    `concurrency` of the ring's ranges.
    """
    items: list[T] = []
    queried = 0
    while True:
        wave: list[Span] = []
        enough = queried + max(1, min(concurrency, _WIDEST_WAVE))
        while queried < enough and (planned := next(subranges, None)):
            wave.append(planned[0])
            queried += planned[1]
        missing = limit - len(items)
        items += await collect(host, iter(wave), after, missing, fetch, _WIDEST_WAVE, read_ahead=read_ahead)
        if not wave or len(items) == limit:
            return items
        # The next round should fill the limit. Cassandra counts each row so far twice in this estimate.
        after, counted = None, 2 * len(items)
        concurrency = round((limit - counted) * queried / counted) if counted else _WIDEST_WAVE


async def spread(
    host: Host,
    spans: Iterator[Span],
    after: Cursor | None,
    limit: int,
    fetch: Callable[[Span, Cursor | None, int], Awaitable[list[R]]],
    spacing: int,
) -> tuple[list[R], int]:
    """Does what `collect` does, for items that take long to find, and also returns their spacing.

    The *spacing* is the number of tokens per item. From it, this estimates the token range that will fill the
    page, and fetches that in concurrent subranges. A spacing of zero is unknown: then a sample comes first.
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
        subranges, spans = _cut_next(spans, spacing * missing, min(missing // _SAMPLE + 1, _SHARES))
        items += await collect(host, iter(subranges), after, missing, fetch, _SHARES_AT_ONCE, _SHARES_AT_ONCE)
        after = None
    if len(items) < limit:
        items += await collect(host, spans, after, limit - len(items), fetch)
    return items, _spacing(items, token_of(items[-1].cursor.key) - first.left) if items else 0


def _spacing(items: list[R], tokens: int) -> int:
    """Returns the tokens per item, or zero if the items come from too few partitions to tell."""
    partitions = islice(groupby(item.cursor.key for item in items), _FEWEST_SAMPLED)
    return tokens // len(items) if len(list(partitions)) == _FEWEST_SAMPLED else 0


def _cut_next(spans: Iterator[Span], reach: int, shares: int) -> tuple[list[Span], Iterator[Span]]:
    """Cuts the next `reach` tokens into at least `shares` subranges. Also returns the spans that follow."""
    widest = reach // shares + 1
    subranges: list[Span] = []
    for span in spans:
        assert isinstance(span, TokenRange)
        size = min(span.right - span.left, reach)
        count = -(-size // widest)  # This division rounds up.
        ends = [span.left + size * number // count for number in range(count + 1)]
        subranges += map(TokenRange, ends, ends[1:])
        reach -= size
        if not reach:
            rest = TokenRange(span.left + size, span.right)
            return subranges, chain([rest] if rest.left < rest.right else [], spans)
    return subranges, spans


async def together(host: Host, jobs: Iterable[Awaitable[T]], width: int = _WIDEST_WAVE) -> list[T]:
    """Runs the jobs in waves, and returns their results. Pass a generator, so that no job is made early."""
    results = []
    jobs = iter(jobs)
    while wave := list(islice(jobs, width)):
        for outcome in await _run_wave(host, wave):
            if isinstance(outcome, RequestError):
                raise outcome
            results.append(outcome)
    return results


async def _run_wave(host: Host, jobs: list[Awaitable[T]]) -> list[T | RequestError]:
    """Waits for every job, even if some fail, so that none is left running."""
    if len(jobs) == 1:
        return [await outcome_of(jobs[0])]
    return [await task for task in [host.spawn(outcome_of(job)) for job in jobs]]


async def outcome_of(job: Awaitable[T]) -> T | RequestError:
    """Returns the job's result or its error. The host reports an exception that ends a task as a bug."""
    try:
        return await job
    except RequestError as error:
        return error
