"""What an experiment's author expects the checkers to find."""

import operator
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

from ringlab.config.section import duration, each, fraction, one_of, text
from ringlab.config.values import KeyPath, SpecError, as_mapping, as_number
from ringlab.lab.checks.findings import Finding
from ringlab.lab.checks.groups import GroupKind, group_kinds
from ringlab.lab.load.bottleneck import KINDS, utilisation
from ringlab.lab.load.measures import MEASURES, LoadScope
from ringlab.util.rounding import Bounds, amount, exact, percentage, span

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
_PERIOD = re.compile(r"(.*?)((?: from (\S+))?(?: until (\S+))?)")
_LOAD_FORM = re.compile(rf"(?:(peak|mean) )?({'|'.join(_COMPARISONS)}) ?([\d.]\S*)")
_LOAD_EXAMPLES = {"served": "`at least 99% from 10s`", "utilisation": "`peak under 90%` or `mean over 50%`"}


@dataclass(frozen=True)
class Expectation:
    """A bound that one figure of one check should keep, such as `p99 under 50ms`."""

    check: str
    group: str  # The group of clients, datacenter or node that it is about, or empty for all.
    figure: str
    comparison: str
    bound: float
    written: str
    scope: LoadScope | None = None  # An expectation of load has one.

    def holds(self, finding: Finding) -> bool:
        """`finding` is that of its group. An expectation of load takes that of the whole run.

        A check that could not judge everything may have missed some, so it can meet only a lower bound.
        """
        figure = self._figures(finding).get(self.figure)
        if figure is None:
            return False
        compare = _COMPARISONS[self.comparison]
        return bool(compare(exact(figure), exact(self.bound))) and (
            not finding.unknown or compare in (operator.gt, operator.ge)
        )

    def found(self, finding: Finding) -> str:
        """Writes the figure that `holds` judged."""
        figures = self._figures(finding)
        if self.figure not in figures or (finding.unknown and not finding.anomalies):
            return "unknown"
        if self.check == "bottleneck" and self.scope:
            return ", ".join(kind for kind in figures if figures[kind])
        written = written_figure(self.figure, figures[self.figure], [self.bound])
        return f"{written} or more" if finding.unknown else written

    def _figures(self, finding: Finding) -> dict[str, float]:
        return finding.figures.get(self.scope.label if self.scope else "", {})

    def __str__(self) -> str:
        return f"{self.group}: {self.written}" if self.group else self.written


def written_figure(figure: str, value: float, bounds: Bounds) -> str:
    """Writes the value of a figure such as `count`, `share` or `p99`."""
    if figure in ("count", "amount"):
        return amount(value, bounds)
    if figure in ("peak", "mean"):
        return utilisation(value, bounds)
    return percentage(value, bounds) if figure == "share" else span(value, bounds)


def parse_expectations(
    written: object,
    key: KeyPath,
    checks: Mapping[str, object],
    groups: Mapping[str, GroupKind],
    nodes: Collection[str],
    end: float,
) -> list[Expectation]:
    expectations = []
    for name, wanted in as_mapping(written, key, "a mapping such as {lost_writes: none}").items():
        at = (*key, name)
        check = one_of([*checks, *MEASURES])(name, at)
        if check not in checks:
            expectations += _of_load(check, wanted, at, nodes, end)
        elif isinstance(wanted, Mapping):
            for written_group, value in as_mapping(wanted, at, "").items():
                place = (*at, written_group)
                group = written_group if written_group in groups else one_of(groups)(written_group, place)
                if groups[group] not in (kinds := group_kinds(checks[check])):
                    choice = "name a datacenter, or give" if kinds else "give"
                    raise SpecError(f"{check} looks at nodes; {choice} one bound for the cluster", place)
                expectations.append(_parse(check, group, value, place))
        else:
            expectations.append(_parse(check, "", wanted, at))
    return expectations


def _parse(check: str, group: str, value: object, key: KeyPath) -> Expectation:
    written = " ".join(text(value, key).lower().split())
    match = _FORM.fullmatch(written if check in _EXAMPLES else _WORDS.get(written, written))
    if not match or bool(match[1]) != (check == "latency") or not re.match(r"[\d.]", match[3]):
        raise SpecError(f"write something like {_EXAMPLES.get(check, '`none`, `some` or `at most 3`')}", key)
    percentile, comparison, bound = match.groups()
    if check == "latency":
        return Expectation(check, group, percentile, comparison, duration(bound, key), written)
    if check == "availability":
        return Expectation(check, group, "share", comparison, fraction(bound, key), written)
    return Expectation(check, group, "count", comparison, as_number(bound, key, 0, 1e9), written)


def _of_load(
    measure: str, wanted: object, key: KeyPath, nodes: Collection[str], end: float
) -> list[Expectation]:
    """A measure takes a bound or a list of them. One that nodes have also takes those by node."""
    if not isinstance(wanted, Mapping) or measure in ("served", "bottleneck"):
        return each(partial(_parse_load, measure, "", end))(wanted, key)
    return [
        expectation
        for node, value in as_mapping(wanted, key, "").items()
        for expectation in each(partial(_parse_load, measure, one_of(nodes)(node, (*key, node)), end))(
            value, (*key, node)
        )
    ]


def _parse_load(measure: str, node: str, end: float, value: object, key: KeyPath) -> Expectation:
    written = " ".join(text(value, key).lower().split())
    parts = _PERIOD.fullmatch(written)
    assert parts
    claim, period, start, until = parts.groups()
    scope = LoadScope(
        (node + period).strip(),
        node,
        duration(start, key) if start else 0.0,
        duration(until, key) if until else end,
    )
    if not scope.start < scope.end <= end:
        raise SpecError(f"`from` must come before `until`, and both within the duration of {end:g}s", key)
    if measure == "bottleneck":
        return Expectation(measure, node, one_of(KINDS)(claim, key), "exactly", 1, written, scope)
    is_share = measure in _LOAD_EXAMPLES
    match = _LOAD_FORM.fullmatch(_WORDS[claim] if claim in ("none", "some") and not is_share else claim)
    if not match or bool(match[1]) != (measure == "utilisation"):
        example = _LOAD_EXAMPLES.get(measure, "`none`, `some` or `at most 1000 until 20s`")
        raise SpecError(f"write something like {example}", key)
    figure, comparison, bound = match.groups()
    if is_share:
        return Expectation(measure, node, figure or "share", comparison, fraction(bound, key), written, scope)
    return Expectation(measure, node, "amount", comparison, as_number(bound, key, 0, 1e15), written, scope)
