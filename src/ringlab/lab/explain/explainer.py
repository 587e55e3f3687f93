"""Why an anomaly happened: where the write got to, what the read was told, and which timestamp won.

A read misses a write in one of three ways. Another write outranked it; the replicas that answered had never
stored it; or they had, and lost it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from ringlab.cluster.commands.effects import Effect
from ringlab.host.events import (
    CounterUnconfirmed,
    Event,
    HintExpired,
    HintSkipped,
    HintStored,
    MessageDropped,
    MessageExpired,
    MessageSent,
    ReadServed,
    ReadSpeculated,
    RelayChosen,
    ReplicaFailed,
)
from ringlab.lab.checks.findings import Anomaly
from ringlab.lab.checks.missed_writes import REMOVALS
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.experiment.incident import Incident
from ringlab.lab.explain import counters_and_cas
from ringlab.lab.explain.evidence import Evidence, WriteTrace
from ringlab.lab.explain.lost_writes import GC_GRACE, Losses
from ringlab.lab.history import History, Op
from ringlab.lab.workload.workloads import CompareAndSet
from ringlab.util.rounding import span


@dataclass(frozen=True)
class Explanation:
    """Why one anomaly happened, in sentences, with what a diagram of it needs."""

    lines: list[str]  # The last line names the cause.
    ops: list[Op]  # The operations that take part, in order of time.
    events: list[Event]  # The events of those operations, and those in which their writes were stored.


class Explainer:
    """Explains the anomalies of one run. `missed` is the write that a read lacks, and `seen` one it shows."""

    def __init__(
        self, experiment: Experiment, history: History, evidence: Evidence, skews: Mapping[str, float]
    ) -> None:
        self._experiment = experiment
        self._losses = Losses(experiment, evidence)
        self._history = history
        self._evidence = evidence
        self._skews = skews
        self._one_cell = experiment.workload.one_cell
        # These three are by key, and are filled as explanations need them.
        self._increments: dict[Any, counters_and_cas.Increments] = {}
        self._changes: dict[Any, dict[tuple[str, Any], Op]] = {}
        self._timestamps: dict[Any, list[int]] = {}

    def explain(self, anomaly: Anomaly) -> Explanation:
        evidence, read = self._evidence, anomaly.op
        if read.compares_views:
            cause = (
                "Cause: each replica of the base updates the view by itself, and nothing compares the two. "
                "Which update or base row was lost is not traced."
            )
            return self._explanation(read, [cause], [])
        if read.is_listing:
            cause = (
                "Cause: an expired SSTable is not deleted while it might hide data with an older timestamp."
            )
            return self._explanation(read, [cause], [])
        if isinstance(self._experiment.workload, CompareAndSet) and read.f != "inspect":
            is_periodic = bool(self._losses.sync_period())
            return self._explanation(
                read, *counters_and_cas.unseen_transaction(evidence, anomaly, is_periodic)
            )
        if self._history.model == "counter" and read.f == "read":
            if read.key not in self._increments:
                ops = self._history.by_key[read.key]
                self._increments[read.key] = counters_and_cas.Increments(evidence, ops)
            increments = self._increments[read.key]
            if (read.value or 0) > increments.bounds.most(read):
                return self._explanation(read, *increments.too_high(read))
            anomaly = replace(anomaly, missed=increments.missed_by(read))
        missed, seen = evidence.write_trace(anomaly.missed), evidence.write_trace(anomaly.seen)
        if read.f == "inspect":
            missed, lacking = self._difference(read)
            lines = list(self._tell_divergence(read, missed, lacking))
        elif missed:
            seen = self._rival(read, missed, seen)
            lines = [*self._tell(missed, read), *self._tell_answers(read), self._cause(read, missed, seen)]
        else:
            lines = [*(self._tell(seen, read) if seen else ()), *self._tell_answers(read)]
            gap = "the checker names no missed write" if evidence.trace(read) else "no events were kept"
            lines.append(f"Cause: unknown, as {gap}.")
        return self._explanation(read, lines, [each.op for each in (seen, missed) if each])

    def _explanation(self, read: Op, lines: list[str], writes: list[Op]) -> Explanation:
        evidence = self._evidence
        traces = list(filter(None, map(evidence.write_trace, writes)))
        ops = {op.id: op for op in [*(each.op for each in traces), read]}
        events = [event for op in ops.values() for event in evidence.trace(op)]
        events += [event for each in traces for event in each.events]
        unique = {id(event): event for event in events}.values()
        return Explanation(lines, [ops[at] for at in sorted(ops)], sorted(unique, key=evidence.time))

    def _tell(self, write: WriteTrace, read: Op) -> Iterator[str]:
        """Says which replicas had the write at the time of the read, and why each other one did not."""
        op, answers = write.op, self._evidence.answers(read)
        fate = f"was acknowledged at {op.consistency}" if op.status == "ok" else f"ended in {op.error}"
        yield f"{op}, stamped {write.timestamp}, went through {op.node} and {fate} at {op.end:.3f} s."
        moments = dict.fromkeys([*write.replicas, *write.stored], read.start)
        moments |= {node: self._evidence.time(answer) for node, answer in answers.items()}
        holders = sorted(node for node, at in moments.items() if write.stored_by(node, at) is not None)
        if holders:
            occasion = "inspection" if read.f == "inspect" else read.f
            yield f"{_listed(holders)} had stored it by the time of the {occasion}."
        for node in sorted(moments.keys() - holders):
            fate = self._why_not(write, node, moments[node]) + self._what_followed(write, node)
            yield f"{node} had not{'' if holders else ' stored it'}: {fate}."

    def _why_not(self, write: WriteTrace, node: str, moment: float, is_relay: bool = False) -> str:
        """Says why the node had not stored the write by this moment."""
        evidence, op = self._evidence, write.op
        if node not in write.replicas:
            return "it was no replica of the key when the write was made"
        if failures := evidence.find(op, ReplicaFailed, node):
            return f"it could not store it ({failures[0].error})"
        arrivals = evidence.arrivals(op, node)
        if arrivals and (arrived := min(map(evidence.time, arrivals))) <= moment:
            faults = [
                each
                for each in evidence.during(arrived, min([moment, *write.stored.get(node, ())]))
                if each.strikes(node, Effect.PREVENTS_STORING)
            ]
            return f"the mutation had reached it, but not its disk{_during(faults[:1])}"
        sendings = [each for each in evidence.mutations(op, MessageSent) if each.to == node]
        relays = [each.relay for each in evidence.find(op, RelayChosen) if node in each.replicas]
        # A retry may have swapped the roles of the two nodes, so a relay's own relay is not followed.
        if relays and not is_relay and not any(evidence.time(each) <= moment for each in sendings):
            reason = self._why_not(write, relays[-1], moment, is_relay=True)
            return f"its relay, {relays[-1]}, had not passed it on ({reason})"
        last = sendings[-1] if sendings else write.attempt
        at, source = evidence.time(last), last.node
        standing = evidence.during(at, at)
        outages = [each for each in standing if each.strikes(node, Effect.SILENCES)]
        if not sendings:
            ways = (source, node), (node, source)
            silences = [each for way in ways for each in standing if each.touches(*way, "gossip")]
            silencing = Effect.LOSES_MESSAGES | Effect.HOLDS_MESSAGES | Effect.LOSES_PACKETS
            blamed = _cutting_or(silences, silencing) + outages
            return f"{source} had marked it down{_during(blamed)}, and sent it nothing"
        # Lost packets stall a connection until its next retransmission, which may come after their healing.
        stalls = [each for each in evidence.incidents if each.does(Effect.LOSES_PACKETS)]
        stalls = [each for each in stalls if each.acted_on(sendings[-1])]
        cuts = [each for each in standing if each.acted_on(sendings[-1]) and each not in stalls]
        if any(each.to == node for each in evidence.mutations(op, MessageDropped, source)):
            blamed = _cutting_or(cuts, Effect.LOSES_MESSAGES)
            if stalls and not blamed:
                return f"the mutation from {source} was lost{_on_stalled_connection(stalls)}"
            return f"the mutation from {source} was lost{_during(blamed or outages)}"
        delays = _cutting_or(cuts, Effect.DELAYS_MESSAGES | Effect.HOLDS_MESSAGES)
        if expiries := evidence.mutations(op, MessageExpired, node):
            dropped = evidence.time(expiries[-1])
            pauses = [each for each in evidence.during(at, dropped) if each.strikes(node, Effect.FREEZES)]
            if dropped - at < self._experiment.cluster.settings.write_request_timeout:
                clocks = [each for each in standing if each.strikes(source, Effect.SETS_CLOCK)]
                on_arrival = evidence.during(dropped, dropped)
                clocks += [each for each in on_arrival if each.strikes(node, Effect.SETS_CLOCK)]
                fate = f"looked older than its timeout{_during(clocks + delays + pauses)}"
            else:
                fate = f"outwaited its timeout{_during(delays + pauses)}"
            fate += _on_stalled_connection(stalls)
            return f"the mutation from {source} {fate}, and was dropped as expired at {dropped:.3f} s"
        fate = "was still on its way" if arrivals else "never arrived"
        return f"the mutation from {source} {fate}{_during(delays + outages)}{_on_stalled_connection(stalls)}"

    def _what_followed(self, write: WriteTrace, node: str) -> str:
        find, op, words = self._evidence.find, write.op, ""
        if hints := [each for each in find(op, HintStored) if each.target == node]:
            words = f"; {hints[0].node} kept a hint"
            if any(each.target == node for each in find(op, HintExpired)):
                words += ", which expired"
        elif skipped := [each for each in find(op, HintSkipped) if each.target == node]:
            words = f"; no hint was kept, as {skipped[0].reason}"
        later = write.stored.get(node)
        return words + (f"; it got there at {later[0]:.3f} s" if later else "")

    def _tell_answers(self, read: Op) -> list[str]:
        if not (answers := self._evidence.answers(read)):
            return []
        asked = f"{read} at {read.start:.3f} s went through {read.node} at {read.consistency}"
        if not self._one_cell:
            return [f"{asked}, which heard from {_listed(answers)}."]
        versions = (f"{node} had {self._version(read, answer)}" for node, answer in answers.items())
        return [f"{asked}: {_listed(versions)}."]

    def _version(self, read: Op, answer: ReadServed) -> str:
        if (timestamp := answer.timestamp) is None:
            return "nothing"
        writes = self._evidence.stamped(read.key).get(timestamp, [])
        return str(writes[0]) if len(writes) == 1 else f"timestamp {timestamp}"

    def _rival(self, read: Op, missed: WriteTrace, seen: WriteTrace | None) -> WriteTrace | None:
        """The write that the read shows in place of the missed one."""
        evidence, op = self._evidence, missed.op
        stamped = evidence.stamped(read.key)
        shown = max((each.timestamp or 0 for each in evidence.answers(read).values()), default=0)
        if self._history.model == "register" and read.value is None:
            # The history cannot tell one deletion from another, but the answers can.
            return evidence.write_trace(
                next((each for each in stamped.get(shown, ()) if each.f == "delete"), None)
            )
        if self._history.model != "set" or seen:
            return seen
        if not self._one_cell:
            if op.key not in self._changes:
                changes = (each for each in self._history.by_key[op.key] if each.f in ("add", "remove"))
                self._changes[op.key] = {(each.f, each.value): each for each in changes}
            other = self._changes[op.key].get(("add" if op.f == "remove" else "remove", op.value))
            return evidence.write_trace(other if other and other.start <= read.end else None)
        # The whole set is in one cell, which each write reads and replaces. The rival is the first write that
        # outranks the missed one and whose element the read shows.
        if read.key not in self._timestamps:
            self._timestamps[read.key] = sorted(filter(None, stamped))
        present, timestamps = set(read.value), self._timestamps[read.key]
        later = timestamps[bisect_left(timestamps, missed.timestamp) : bisect_left(timestamps, shown + 1)]
        return evidence.write_trace(
            next((each for at in later for each in stamped[at] if each.value in present), None)
        )

    def _cause(self, read: Op, missed: WriteTrace, seen: WriteTrace | None) -> str:
        if seen and seen.timestamp > missed.timestamp:
            return self._outranked(missed, seen)
        evidence, f = self._evidence, missed.op.f
        answers = evidence.answers(read)
        holders = [
            node for node in answers if missed.stored_by(node, evidence.time(answers[node])) is not None
        ]
        lacking = [node for node in answers if node not in holders]
        is_tie = seen and seen.timestamp == missed.timestamp and f not in REMOVALS
        if (
            seen
            and is_tie
            and (holders or (self._history.model == "register" and isinstance(read.value, list)))
        ):
            rule = "a deletion wins" if seen.op.f in REMOVALS else "in each cell the greater bytes win"
            return f"Cause: {seen.op} has the same timestamp, and {rule} a tie."
        if not answers:
            return "Cause: unknown, as the replicas' answers were not recorded."
        if not holders and (departures := self._losses.departures(missed, read.end)):
            steps = _listed(dict.fromkeys(departures.values()))
            return f"Cause: only {_listed(departures)} had stored it, and it left the cluster with {steps}."
        if not holders and (unconfirmed := evidence.find(missed.op, CounterUnconfirmed)):
            return (
                f"Cause: its leader, {unconfirmed[-1].node}, reported success although too few replicas had "
                f"acknowledged, as Cassandra's does. The read heard only from {_listed(lacking)}."
            )
        if not holders:
            return f"Cause: the read heard only from {_listed(lacking)}, where the {f} had not arrived."
        if self._one_cell:
            forgetful = [node for node in holders if (answers[node].timestamp or 0) < missed.timestamp]
        else:
            forgetful = [] if lacking and self._had_extra_answers(read) else holders
        if self._one_cell and forgetful and all(self._overwrote(missed, answers[node]) for node in forgetful):
            return (
                f"Cause: {_listed(forgetful)} had stored only an earlier attempt, which a later write "
                "outranked. The retry had not arrived."
            )
        if forgetful:
            return self._forgotten(missed, {node: evidence.time(answers[node]) for node in forgetful})
        if lacking:
            return f"Cause: the read settled for {_listed(lacking)}, where the {f} had not arrived."
        return self._forgotten(missed, {node: evidence.time(answers[node]) for node in holders})

    def _overwrote(self, write: WriteTrace, answer: ReadServed) -> bool:
        """Whether a replica's answer is newer than every attempt at the write that it had stored."""
        time = self._evidence.time
        stored = [each for each in write.events if each.node == answer.node and time(each) <= time(answer)]
        return all(min(each.timestamps) < (answer.timestamp or 0) for each in stored)

    def _had_extra_answers(self, read: Op) -> bool:
        """Whether more replicas answered than the read needed."""
        return read.attempts > 1 or bool(self._evidence.find(read, ReadSpeculated))

    def _outranked(self, missed: WriteTrace, seen: WriteTrace) -> str:
        lead = span((seen.timestamp - missed.timestamp) / 1e6)
        cause = f"Cause: the timestamp of {seen.op}, {seen.timestamp}, is {lead} higher, so it won"
        (winner, won_at, fast), (loser, lost_at, slow) = self._clock(seen), self._clock(missed)
        if won_at < lost_at and fast - slow >= lost_at - won_at:
            clocks = f"{winner}'s clock was {span(fast - slow)} ahead of {loser}'s"
            cause += (
                f" though it began first: {clocks if winner != loser else f'the clock of {winner} went back'}"
            )
        elif won_at < lost_at:
            cause += f" though it began first: {loser}'s timestamps are coarser or behind {winner}'s"
        elif seen.op.start < missed.op.start:
            cause += f" though it began first: {winner} did not stamp it until {won_at:.3f} s"
        if self._one_cell and self._history.model == "set":
            cause += f". It was computed from a read that lacked {missed.op.value}"
        return f"{cause}."

    def _clock(self, write: WriteTrace) -> tuple[str, float, float]:
        """Returns who gave the write its timestamp, when, and how many seconds ahead their clock was."""
        op = write.op
        if op.timestamp is not None:
            return op.client, op.start, self._skews.get(op.client, 0.0)
        at = self._evidence.time(write.attempt)
        advanced = sum(each.advanced_s for each in self._evidence.during(0, at))
        return write.attempt.node, at, (write.timestamp - write.attempt.time_us) / 1e6 - advanced

    def _forgotten(self, write: WriteTrace, moments: Mapping[str, float]) -> str:
        """Why nodes that had stored a write lacked it at these moments."""
        suspects = {node: self._losses.suspects(write, node, moment) for node, moment in moments.items()}
        proven = {node: each[0].name for node, each in suspects.items() if len(each) == 1 and each[0].proven}
        if set(proven.values()) == {GC_GRACE}:
            return f"Cause: the tombstone on {_listed(proven)} had outlived gc_grace, and was purged."
        if proven:
            culprits = _listed(dict.fromkeys(proven.values()))
            return f"Cause: {_listed(proven)} had stored it, and lost it to {culprits}."
        if names := dict.fromkeys(suspect.name for each in suspects.values() for suspect in each):
            return (
                f"Cause: not certain. {_listed(moments)} had stored it. Possible causes: {'; '.join(names)}."
            )
        return f"Cause: unknown. {_listed(moments)} had stored it, and no fault accounts for its loss."

    def _difference(self, inspection: Op) -> tuple[WriteTrace | None, list[str]]:
        """Returns a write that only some replicas have, and the replicas that lack it."""
        evidence, ops = self._evidence, self._history.by_key[inspection.key]
        if not isinstance(inspection.value, dict):
            for op in reversed(ops):
                with evidence.briefly():
                    write = evidence.write_trace(op)
                    replicas = write.replicas if write else []
                    # The inspection is a repair, and what it stored itself does not count.
                    lacking = [n for n in replicas if write and write.stored_by(n, inspection.start) is None]
                if 0 < len(lacking) < len(replicas):
                    return evidence.write_trace(op), lacking
            return None, []
        held: dict[str, Any] = {node: set(data) for node, data in inspection.value.items()}
        odd = set.union(*held.values()) - set.intersection(*held.values())
        timestamp, datum = max((int(each.rpartition("@")[2]), each) for each in odd)
        having = [node for node in held if datum in held[node]]
        tied = [op for op in evidence.stamped(inspection.key).get(timestamp, ()) if op.f not in REMOVALS]
        named = [op for op in tied if str(op.value) in re.findall(r"\d+", datum)]
        source = evidence.write_trace(next(iter(named or tied), None))
        for op in reversed(ops) if source else ():
            covers = op.f == "delete" or (op.f == "remove" and source and op.value == source.op.value)
            if covers and self._removed(op, timestamp, held.keys() - having):
                return evidence.write_trace(op), having
        return source, [node for node in held if node not in having]

    def _removed(self, op: Op, timestamp: int, nodes: set[str]) -> bool:
        """Whether one of the nodes stored this removal, and it outranks the timestamp."""
        with self._evidence.briefly():
            removal = self._evidence.write_trace(op)
            return bool(removal and removal.timestamp >= timestamp and removal.stored.keys() & nodes)

    def _tell_divergence(self, inspection: Op, write: WriteTrace | None, lacking: list[str]) -> Iterator[str]:
        if write is None:
            yield "Cause: unknown, as no recorded write reached some replicas and not others."
            return
        yield from self._tell(write, inspection)
        storings = [each for each in write.events if self._evidence.time(each) <= inspection.start]
        last_attempt = {each.node for each in storings if write.timestamp in each.timestamps}
        if never := [node for node in lacking if write.stored_by(node, inspection.start) is None]:
            yield f"Cause: no hint, read or repair had brought it to {_listed(never)}."
        elif behind := [node for node in lacking if node not in last_attempt]:
            yield f"Cause: each attempt was stamped anew, and nothing brought this one to {_listed(behind)}."
        else:
            yield self._forgotten(write, dict.fromkeys(lacking, inspection.start))


def _cutting_or(incidents: list[Incident], effects: Effect) -> list[Incident]:
    """Returns the partitions among these incidents, and the link faults that have any of these effects."""
    return [each for each in incidents if each.does(Effect.CUTS_NETWORK | effects)]


def _on_stalled_connection(incidents: list[Incident]) -> str:
    names = dict.fromkeys(str(each.step) for each in incidents)
    return f" on a connection stalled by {_listed(names)}" if incidents else ""


def _during(incidents: list[Incident]) -> str:
    return f" during {_listed(dict.fromkeys(str(each.step) for each in incidents))}" if incidents else ""


def _listed(words: Iterable[str]) -> str:
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
