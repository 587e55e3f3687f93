"""Formats an explanation as lines for a terminal of a given width."""

from collections.abc import Iterable, Iterator

from ringlab.modelling.explanation import Explanation
from ringlab.util.terminal_table import prose


def sections(explanation: Explanation, width: int) -> Iterator[Iterable[str]]:
    yield [line for text in (f"Ring: {explanation.ring}", *explanation.notes) for line in prose(text, width)]
    # TABLES
    if explanation.limits:
        yield _limits(explanation, width)


def _limits(explanation: Explanation, width: int) -> Iterator[str]:
    for check in explanation.limits:
        yield f"{'FAILED' if check.breaches else 'passed'}  {check.limit}"
        for breach in check.breaches:
            yield from (f"        {line}" for line in prose(breach, max(width - 8, 24)))
