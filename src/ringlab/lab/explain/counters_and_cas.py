"""Why a counter is wrong, or a transaction unseen: the anomalies that timestamps do not explain."""

from bisect import bisect_left
from functools import cached_property
from itertools import accumulate
from math import inf

from ringlab.cluster.commands.effects import Effect
from ringlab.host.events import CounterLed, PaxosCommitted, PaxosPromised
from ringlab.lab.checks.counters import Bounds
from ringlab.lab.checks.findings import Anomaly
from ringlab.lab.explain.evidence import Evidence
from ringlab.lab.history import Op
from ringlab.util.text import counted

Account = tuple[list[str], list[Op]]  # The lines, and the operations that they are about.


class Increments:
    """What became of the increments of one counter. Their events are read once, for all its anomalies."""

    def __init__(self, evidence: Evidence, ops: list[Op]) -> None:
        self._evidence = evidence
        self._ops = [op for op in ops if op.f == "increment"]
        self.bounds = Bounds(ops)
        self._arrivals: dict[tuple[str, ...], list[float]] = {}

    def too_high(self, read: Op) -> Account:
        """Explains a counter that is too high, by the increments that were counted more than once."""
        leadings = [(op, [each for each in all_ if each[1] <= read.end]) for op, all_ in self._repeated]
        repeated = [(op, some) for op, some in leadings if len(some) > 1]
        if not repeated:
            return ["Cause: unknown, as no increment is known to have been counted twice."], []
        (first, its_leadings), extra = repeated[0], sum(len(some) - 1 for _, some in repeated)
        leaders = ", then ".join(f"by {node} at {at:.3f} s" for node, at in its_leadings)
        again = "the speculative attempt" if first.speculative else "its retry"
        return [
            f"{first} was sent {first.attempts} times. It was counted {leaders}.",
            f"Retries had added {extra:,} in all, over {counted(len(repeated), 'increment')}.",
            f"Cause: an increment that got no answer may still have counted, and {again} counts again.",
        ], [first]

    def missed_by(self, read: Op) -> Op | None:
        """Returns the last acknowledged increment that none of the read's replicas had, or else the last."""
        evidence, ops = self._evidence, self._ops
        moments = {node: evidence.time(answer) for node, answer in evidence.answers(read).items()}
        all_arrived, last = self._all_arrived(tuple(moments)), None
        for position in reversed(range(bisect_left(ops, read.start, key=lambda op: op.start))):
            if not (op := ops[position]).precedes(read):
                continue
            last = last or op
            if all_arrived[position] <= min(moments.values(), default=-inf):
                break
            stored = self._stored[position]
            if stored is not None and all(stored.get(node, inf) > at for node, at in moments.items()):
                return op
        return last

    def _all_arrived(self, nodes: tuple[str, ...]) -> list[float]:
        """For each increment, when it and all acknowledged before it had each reached one of the nodes."""
        if nodes not in self._arrivals:
            times = (
                -inf if stored is None else min((stored.get(node, inf) for node in nodes), default=inf)
                for stored in self._stored
            )
            self._arrivals[nodes] = list(accumulate(times, max))
        return self._arrivals[nodes]

    @cached_property
    def _stored(self) -> list[dict[str, float] | None]:
        """For each increment, when each node first stored it. None unless it was traced and acknowledged."""
        found = []
        for op in self._ops:
            with self._evidence.briefly():
                write = self._evidence.write_trace(op) if op.status == "ok" else None
                found.append({node: times[0] for node, times in write.stored.items()} if write else None)
        return found

    @cached_property
    def _repeated(self) -> list[tuple[Op, list[tuple[str, float]]]]:
        """The increments that were counted more than once, each with who counted it and when."""
        evidence, found = self._evidence, []
        for op in self._ops:
            with evidence.briefly():
                if len(leadings := evidence.find(op, CounterLed)) > 1:
                    found.append((op, [(each.node, evidence.time(each)) for each in leadings]))
        return found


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
