"""Why a counter is wrong, or a transaction unseen: the anomalies that timestamps do not explain."""

from ringlab.cluster.commands.effects import Effect
from ringlab.host.events import CounterLed, PaxosCommitted, PaxosPromised
from ringlab.lab.checks.findings import Anomaly
from ringlab.lab.explain.evidence import Evidence
from ringlab.lab.history import Op
from ringlab.util.text import counted

Account = tuple[list[str], list[Op]]  # The lines, and the operations that they are about.


def too_high(evidence: Evidence, read: Op, ops: list[Op]) -> Account:
    """Explains a counter that is too high, by the increments that were counted more than once."""
    leadings = {
        op.id: [event for event in evidence.find(op, CounterLed) if evidence.time(event) <= read.end]
        for op in ops
    }
    repeated = [op for op in ops if len(leadings[op.id]) > 1]
    if not repeated:
        return ["Cause: unknown, as no increment is known to have been counted twice."], []
    first, extra = repeated[0], sum(len(leadings[op.id]) - 1 for op in repeated)
    leaders = ", then ".join(f"by {each.node} at {evidence.time(each):.3f} s" for each in leadings[first.id])
    again = "the speculative attempt" if first.speculative else "its retry"
    return [
        f"{first} was sent {first.attempts} times. It was counted {leaders}.",
        f"Retries had added {extra:,} in all, over {counted(len(repeated), 'increment')}.",
        f"Cause: an increment that got no answer may still have counted, and {again} counts again.",
    ], [first]


def missed_increment(evidence: Evidence, read: Op, ops: list[Op]) -> Op | None:
    """Returns the last acknowledged increment that none of the read's replicas had, or else the last one."""
    answers = evidence.answers(read)
    earlier = [op for op in reversed(ops) if op.f == "increment" and op.precedes(read)]
    for write in filter(None, map(evidence.write_trace, earlier)):
        if all(write.stored_by(node, evidence.time(answer)) is None for node, answer in answers.items()):
            return write.op
    return next(iter(earlier), None)


def unseen_transaction(evidence: Evidence, anomaly: Anomaly, is_periodic: bool) -> Account:
    """Explains why an operation missed a compare-and-set. `is_periodic` means periodic sync on some node."""
    op, missed = anomaly.op, anomaly.missed
    lines = []
    if missed:
        commits = [each for each in evidence.find(missed, PaxosCommitted) if evidence.time(each) <= op.start]
        holders = ", ".join(sorted({each.node for each in commits})) or "no replica"
        lines.append(f"{missed} went through {missed.node}. Its commit had reached {holders} by then.")
    if answers := evidence.answers(op):
        lines.append(f"{op} went through {op.node} at {op.consistency}, and read from {', '.join(answers)}.")

    forgetful = Effect.DAMAGES_DATA | (Effect.CRASHES if is_periodic else Effect.NONE)
    losses = [each for each in evidence.during(0, op.end) if each.does(forgetful)]
    if not evidence.trace(op):
        cause = "unknown, as no events were kept"
    elif not evidence.find(op, PaxosPromised) and op.consistency != "ALL":
        cause = f"a read at {op.consistency} takes no part in Paxos, and sees only commits that have arrived"
    elif losses:
        cause = f"probably {losses[-1].step}, after which a replica lacked what it had promised and accepted"
    elif missed and not _promisers(evidence, op) & _promisers(evidence, missed):
        cause = "no replica took part in both, as happens when LOCAL_SERIAL is used in two datacenters"
    else:
        cause = "unknown, as no fault accounts for it"
    return [*lines, f"Cause: {cause}."], [each for each in (anomaly.seen, missed) if each]


def _promisers(evidence: Evidence, op: Op) -> set[str]:
    return {event.node for event in evidence.find(op, PaxosPromised)}
