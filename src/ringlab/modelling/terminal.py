"""Formats an explanation as lines for a terminal of a given width."""

from collections.abc import Iterable, Iterator

from ringlab.modelling.explanation import ModelExplanation
from ringlab.modelling.queries.verdict import QueryVerdict
from ringlab.modelling.tables import display
from ringlab.util.terminal_table import prose
from ringlab.util.text import clipped, printable

_INDENT = 15
_LONGEST_QUERY = 2_000


def sections(explanation: ModelExplanation, width: int) -> Iterator[Iterable[str]]:
    yield [line for text in (f"Ring: {explanation.ring}", *explanation.notes) for line in prose(text, width)]
    for verdict in explanation.queries:
        yield _query(verdict, width)
    if len(explanation.queries) > 1:
        yield prose(f"{explanation.tally}.", width)
    yield from (display.lines(sizing, width) for sizing in explanation.tables)
    if explanation.limits:
        yield _limits(explanation, width)


def _query(verdict: QueryVerdict, width: int) -> Iterator[str]:
    yield printable(f"-- {verdict.place}")
    yield from _verbatim(clipped(verdict.query, _LONGEST_QUERY))
    yield from _labelled(verdict.reads, verdict.summary, width)
    if verdict.nodes:
        yield from _labelled("nodes", f"{verdict.nodes}, at {verdict.consistency}", width)
    facts = [
        *(("reads first", each.why) for each in verdict.reads_before_write),
        *(("tombstone", f"{each.kind}: {each.why}") for each in verdict.tombstones),
        *([("error", clipped(verdict.error, _LONGEST_QUERY))] if verdict.error else []),
        *(("why", each) for each in verdict.why),
        *(("note", each) for each in verdict.notes),
    ]
    for label, text in facts:
        yield from _labelled(label, text, width)
    for number, remedy in enumerate(verdict.remedies):
        yield from _labelled("or" if number else "instead", remedy.summary, width)
        yield from (" " * (_INDENT + 2) + line for line in _verbatim(remedy.cql))


def _labelled(label: str, text: str, width: int) -> Iterator[str]:
    for number, line in enumerate(prose(text, max(width - _INDENT, 24))):
        yield f"  {'' if number else label}".ljust(_INDENT) + line


def _verbatim(cql: str) -> Iterator[str]:
    """CQL is not wrapped, so that it can be copied."""
    return (printable(line.expandtabs(4)) for line in cql.splitlines())


def _limits(explanation: ModelExplanation, width: int) -> Iterator[str]:
    for check in explanation.limits:
        yield f"{'FAILED' if check.breaches else 'passed'}  {check.limit}"
        for breach in check.breaches:
            yield from (f"        {line}" for line in prose(breach, max(width - 8, 24)))
