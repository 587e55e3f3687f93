"""A check of what is left on the nodes' disks, which no client can see."""

from ringlab.lab.checks.conditions import nothing_to_judge
from ringlab.lab.checks.findings import Anomaly, Finding
from ringlab.lab.history import History
from ringlab.util.text import counted


def blocked_sstables(history: History) -> Finding:
    """At the end, no SSTable that has wholly expired is kept on disk by older data elsewhere."""
    listings = [op for op in history.ops if op.is_listing and not op.compares_views]
    if not any(op.value for op in listings):
        return nothing_to_judge("no node has an SSTable")
    anomalies = [
        Anomaly(
            op, f"{_name(each)} has expired, but {_blockers(each['blocked_by'])} holds data as old as its own"
        )
        for op in listings
        for each in op.value
        if each["blocked_by"]
    ]
    return Finding(
        f"{counted(len(anomalies), 'expired SSTable')} blocked" if anomalies else "none", anomalies
    )


def _name(sstable: dict[str, object]) -> str:
    return f"SSTable {sstable['generation']} of {sstable['table']} on {sstable['node']}"


def _blockers(names: list[str]) -> str:
    return " and ".join("the memtable" if name == "memtable" else f"SSTable {name}" for name in names)
