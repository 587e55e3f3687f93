"""One run as one HTML file, which needs no network and no script.

Python decides what to show and where: `cases` picks the anomalies, `overview` and `load_panels` lay out the
chart of the whole run, and `messages` and `diagram` lay out the messages behind one anomaly. `setup`
describes the experiment, and `tables` lists the checks. Only the templates write markup, and they escape all
that they are given.
"""

from collections.abc import Iterator

from ringlab.lab.checks.findings import Anomaly
from ringlab.lab.explain.explainer import Explanation
from ringlab.lab.load.bottleneck import RESOURCE_NAMES
from ringlab.lab.load.series import fullest
from ringlab.lab.report import setup
from ringlab.lab.report.cases import gather
from ringlab.lab.report.diagram import Diagram, Period
from ringlab.lab.report.load_panels import MOST_NODES
from ringlab.lab.report.messages import Narrator
from ringlab.lab.report.overview import Overview
from ringlab.lab.report.pages import fill_in_pieces
from ringlab.lab.report.tables import check_rows, group_table
from ringlab.lab.running.record import MOST_IN_VERDICT, RunRecord
from ringlab.lab.running.tally import SKIPPING_RULE


def render(outcome: RunRecord) -> str:
    return "".join(render_in_pieces(outcome))


def render_in_pieces(outcome: RunRecord) -> Iterator[str]:
    """A report that lists many anomalies is large, so it is best written piece by piece."""
    cases = gather(outcome)
    datacenters = {node: datacenter for node, (datacenter, _) in outcome.places.items()}
    datacenters = datacenters if len(set(datacenters.values())) > 1 else {}
    return fill_in_pieces(
        "run.html",
        outcome=outcome,
        experiment=outcome.experiment,
        nodes=fullest(outcome.load.totals(), MOST_NODES),
        resources=RESOURCE_NAMES,
        facts=setup.facts(outcome.experiment, outcome.places),
        replay=setup.replay(outcome.experiment, outcome.seed, outcome.backend),
        checks=check_rows(outcome),
        groups=group_table(outcome),
        skipping_rule=SKIPPING_RULE,
        overview=Overview(outcome, cases),
        cases=cases,
        most_in_verdict=MOST_IN_VERDICT,
        diagrams={
            case.figure: _diagram(Narrator(outcome), case.anomaly, case.explanation, datacenters)
            for each in cases.values()
            for case in each
            if case.figure and case.explanation
        },
    )


def _diagram(
    narrator: Narrator, anomaly: Anomaly, explanation: Explanation, datacenters: dict[str, str]
) -> Diagram:
    def role(op: object) -> str:
        if op is anomaly.op:
            return "witness"
        return "missed" if op is anomaly.missed or anomaly.op.f == "inspect" else "seen"

    periods = [Period(str(each.step), each.start, each.end) for each in narrator.faults(explanation)]
    return Diagram(narrator.tell(explanation), role, periods, anomaly.op.client, datacenters)
