"""What an experiment's author expects the checkers to find."""

import operator
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from ringlab.config.section import duration, fraction, one_of, text
from ringlab.config.values import KeyPath, SpecError, as_mapping, as_number
from ringlab.lab.checks.findings import Finding

_COMPARISONS = {
    **dict.fromkeys(["at least", ">="], operator.ge),
    **dict.fromkeys(["at most", "<="], operator.le),
    **dict.fromkeys(["over", ">"], operator.gt),
    **dict.fromkeys(["under", "<"], operator.lt),
    **dict.fromkeys(["exactly", ""], operator.eq),
}
_WORDS = {"none": "exactly 0", "holds": "exactly 0", "some": "over 0", "violated": "over 0"}
_FORM = re.compile(rf"(?:(p50|p95|p99|max)\s+)?({'|'.join(_COMPARISONS)})\s*(\S+)")
_EXAMPLES = {"availability": "`at least 99%`", "latency": "`p99 under 50ms`"}


@dataclass(frozen=True)
class Expectation:
    """A bound that one figure of one check should keep, such as `p99 under 50ms`."""

    check: str
    group: str  # The group of clients that it is about, or empty for all clients.
    figure: str
    comparison: str
    bound: float
    written: str

    def holds(self, finding: Finding) -> bool:
        """A check that could not judge everything may have missed some, so it can meet only a lower bound."""
        figure = finding.figures.get(self.group, {}).get(self.figure)
        if figure is None:
            return False
        compare = _COMPARISONS[self.comparison]
        return bool(compare(figure, self.bound)) and (
            not finding.unknown or compare in (operator.gt, operator.ge)
        )

    def __str__(self) -> str:
        return f"{self.group}: {self.written}" if self.group else self.written


def parse_expectations(
    written: object, key: KeyPath, checks: Collection[str], groups: Collection[str]
) -> list[Expectation]:
    expectations = []
    for name, wanted in as_mapping(written, key, "a mapping such as {lost_writes: none}").items():
        at = (*key, name)
        check = one_of(checks)(name, at)
        if check in _EXAMPLES and isinstance(wanted, Mapping):
            for group, value in as_mapping(wanted, at, "").items():
                expectations.append(_parse(check, one_of(groups)(group, (*at, group)), value, (*at, group)))
        else:
            expectations.append(_parse(check, "", wanted, at))
    return expectations


def _parse(check: str, group: str, value: object, key: KeyPath) -> Expectation:
    written = " ".join(text(value, key).lower().split())
    match = _FORM.fullmatch(written if check in _EXAMPLES else _WORDS.get(written, written))
    if not match or bool(match[1]) != (check == "latency") or not re.match(r"[\d.]", match[3]):
        raise SpecError(f"write something like {_EXAMPLES.get(check, '`none`, `some` or `at most 3`')}", key)
    percentile, comparison, amount = match.groups()
    if check == "latency":
        return Expectation(check, group, percentile, comparison, duration(amount, key), written)
    if check == "availability":
        return Expectation(check, group, "share", comparison, fraction(amount, key), written)
    return Expectation(check, group, "count", comparison, as_number(amount, key, 0, 1e9), written)
