"""The tables of a run's checks, which the terminal and the page both show."""

from typing import NamedTuple

from ringlab.lab.checks.findings import Finding
from ringlab.lab.experiment.expectations import written_figure
from ringlab.lab.running.record import MOST_GROUPS, Judgement, RunRecord
from ringlab.lab.running.tally import OperationTally
from ringlab.lab.workload.clients import described_together

_FIGURES = {"availability": ["share"], "latency": ["p50", "p99"]}


class CheckRow(NamedTuple):
    """What one check found in the whole run or in one group, and the expectations that judged it."""

    check: str
    group: str
    finding: Finding
    judgements: list[Judgement]


class GroupCell(NamedTuple):
    """One figure of one group. It has no finding if its check cannot be split in that way."""

    words: str
    finding: Finding | None


class GroupRow(NamedTuple):
    """One group of clients, or one datacenter."""

    label: str
    tally: OperationTally
    cells: list[GroupCell]


class GroupTable(NamedTuple):
    """Every check for every group."""

    headings: list[str]
    rows: list[GroupRow]
    left_out: str  # A sentence about the groups that it lacks, if there are any.


def check_rows(outcome: RunRecord) -> list[CheckRow]:
    """Each check has a row, and under it a row for each group that has an expectation."""
    rows = {}
    for check, finding in outcome.findings.items():
        rows[check, ""] = CheckRow(check, "", finding, [])
        for judgement in (each for each in outcome.judgements if each.expectation.check == check):
            expectation = judgement.expectation
            group = "" if expectation.scope else expectation.group
            row = CheckRow(check, group, outcome.finding_for(expectation), [])
            rows.setdefault((check, group), row).judgements.append(judgement)
    return list(rows.values())


def group_table(outcome: RunRecord) -> GroupTable:
    experiment, found = outcome.experiment, outcome.group_findings
    columns = [
        (check, figure)
        for check in sorted(experiment.checks, key=lambda check: check not in _FIGURES)
        if any(check in each for each in found.values())
        for figure in _FIGURES.get(check, ["count"])
    ]

    def cell(finding: Finding | None, check: str, figure: str) -> GroupCell:
        if finding is None or finding.verdict == "unknown":
            return GroupCell("unknown" if finding else "-", finding)
        if finding.verdict == "ok":
            return GroupCell("none", finding)
        return GroupCell(
            written_figure(figure, finding.figures[""][figure], experiment.bounds(check)), finding
        )

    rows = [
        GroupRow(
            f"datacenter {name.removeprefix('datacenter ')}" if group.kind == "datacenter" else name,
            outcome.tally(name),
            [cell(found[name].get(check), check, figure) for check, figure in columns],
        )
        for name, group in outcome.groups.items()
    ]
    entries = len(described_together(experiment.clients))
    return GroupTable(
        [f"{check} {figure}" if check == "latency" else check for check, figure in columns],
        rows,
        f"Of {entries:,} groups, these are the first {MOST_GROUPS} and those with expectations."
        if entries > MOST_GROUPS
        else "",
    )
