"""A check that materialized views have not drifted from their base tables."""

from ringlab.lab.checks.conditions import nothing_to_judge
from ringlab.lab.checks.findings import Anomaly, Finding
from ringlab.lab.history import History
from ringlab.util.text import counted


def view_drift(history: History) -> Finding:
    """At the end, each view has exactly the rows that its SELECT finds in its base."""
    comparisons = [op for op in history.ops if op.compares_views]
    if errors := [op.error for op in comparisons if op.error]:
        return Finding(errors[0], unknown=True)
    compared = sum(view["compared"] for op in comparisons for view in op.value)
    if not compared:
        return nothing_to_judge("no view or base of a view has a row")
    anomalies = [
        Anomaly(op, f"{view['view']}: {row}")
        for op in comparisons
        for view in op.value
        for row in view["rows"]
    ]
    return Finding(f"{len(anomalies) or 'none'} of {counted(compared, 'row')}", anomalies)
