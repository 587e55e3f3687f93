"""Walking the partitions or token ranges of a query in order, several at a time."""

from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

from ringlab.host.host import Host
from ringlab.model.errors import ProtocolError, RequestError
from ringlab.model.reads import Cursor
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import token_of

T = TypeVar("T")
Span = bytes | TokenRange

_WIDEST_WAVE = 32


def remaining(
    spans: list[Span], after: Cursor | None, split: Callable[[TokenRange], Iterable[TokenRange]]
) -> Iterator[Span]:
    """The pieces of a query from its cursor on. The cursor lies in the first."""
    if after is not None:
        token = token_of(after.key)
        if after.key in spans:
            spans = spans[spans.index(after.key) :]
        elif spans and isinstance(spans[0], TokenRange) and token in spans[0]:
            spans = [TokenRange(token - 1, spans[0].right)]
        else:
            raise ProtocolError("Invalid value for the paging state")
    for span in spans:
        yield from [span] if isinstance(span, bytes) else split(span)


async def collect(
    host: Host,
    spans: Iterator[Span],
    after: Cursor | None,
    limit: int,
    fetch: Callable[[Span, Cursor | None, int], Awaitable[list[T]]],
) -> list[T]:
    """The first `limit` items. Waves widen while spans come up short, and an error counts only if reached."""
    items: list[T] = []
    width = 1
    while wave := list(islice(spans, width)):
        for outcome in await _settle(host, [fetch(span, after, limit - len(items)) for span in wave]):
            if isinstance(outcome, RequestError):
                raise outcome
            items += outcome
            if len(items) >= limit:
                return items[:limit]
        after, width = None, min(2 * width, _WIDEST_WAVE)
    return items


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
