"""What can have taken a write from a node that had stored it, and whether the evidence proves it."""

import re
from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.topology import AddCommand
from ringlab.config.settings import parse_overrides
from ringlab.host.events import CorruptionFound, FailurePolicyActed, MemtableFlushed
from ringlab.lab.checks.missed_writes import REMOVALS
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.experiment.incident import Incident
from ringlab.lab.explain.evidence import Evidence, WriteTrace
from ringlab.lab.workload.workloads import KEYSPACE, TABLE
from ringlab.model.schema.table_options import TableOptions
from ringlab.storage.commitlog import MARKER_INTERVAL_S

GC_GRACE = "the purge of tombstones after gc_grace"
_TIME_TO_LIVE = "the table's time to live"
_DEFAULT_GC_GRACE = TableOptions().gc_grace_seconds

_TABLE = rf'("?{KEYSPACE}"?\.)?"?{TABLE}\b'
_EMPTIES = re.compile(
    rf"\s*(truncate|drop)\s+((table|columnfamily)\s+)?(if exists\s+)?{_TABLE}"
    rf'|\s*drop\s+keyspace\s+(if exists\s+)?"?{KEYSPACE}\b',
    re.IGNORECASE,
)
_CHANGES = re.compile(rf"\s*(insert|update|delete|begin|alter)\b.*\s{_TABLE}", re.IGNORECASE | re.DOTALL)
_DEFINES = re.compile(rf"\s*(create|alter)\s+table\s+{_TABLE}", re.IGNORECASE)
_ALTERS_KEYSPACE = re.compile(r"\s*alter\s+keyspace\b", re.IGNORECASE)


class Suspect(NamedTuple):
    """Something that can have removed a write: a fault, a statement, or the passing of time."""

    at: float
    name: str
    proven: bool  # The evidence is enough to blame it, if there is no other suspect.
    final: bool = False  # The write cannot have survived it, so later suspects are ignored.


class Losses:
    """Finds the suspects for writes that were stored and then disappeared."""

    def __init__(self, experiment: Experiment, evidence: Evidence) -> None:
        self._experiment = experiment
        self._evidence = evidence

    def suspects(self, write: WriteTrace, node: str, moment: float) -> list[Suspect]:
        """Returns what can explain that the node lacks the write at this moment, in order of time."""
        since = write.stored_by(node, moment) or 0.0
        incidents = self._evidence.during(since, moment)
        own = [each for each in incidents if node in each.nodes and each.start >= since]
        found = [*self._on_disk(own, node, since, moment), *self._by_age(write, moment)]
        if write.op.f not in REMOVALS:
            found += self._by_command(incidents, since)
        found.sort()
        last = next((at for at, each in enumerate(found) if each.final), len(found))
        return found[: last + 1]

    def departures(self, write: WriteTrace, moment: float) -> dict[str, str]:
        """If every node that had the write was removed or replaced, returns the step that did it to each."""
        holders = sorted(node for node in write.stored if write.stored_by(node, moment) is not None)
        steps = {
            node: _named(each)
            for node in holders
            for each in self._evidence.during(0, moment)
            if each.strikes(node, Effect.ABANDONS_DATA)
        }
        return steps if len(steps) == len(holders) else {}

    def _on_disk(self, own: list[Incident], node: str, since: float, moment: float) -> Iterator[Suspect]:
        # Only the first power loss counts, since a write that survived it had been synced.
        outage = next((each for each in own if each.does(Effect.LOSES_UNSYNCED)), None)
        if crash := self._crash_before_marker(own, node, since, moment):
            yield crash
        elif outage and self._may_be_unsaved(node, since, outage.start, self.sync_period(node)):
            yield Suspect(outage.start, _named(outage), proven=True)
        for each in own:
            if each.does(Effect.WIPES):
                yield Suspect(each.start, _named(each), proven=True, final=True)
            elif each.does(Effect.CORRUPTS):
                noticed = self._evidence.in_storage(node, CorruptionFound, each.start, moment)
                yield Suspect(each.start, _named(each), proven=bool(noticed))

    def sync_period(self, node: str | None = None) -> float:
        """The period of the node's periodic sync, or else zero. Without a node, it is the longest of all.

        A node that joined during the run counts as unknown, and so as any node.
        """
        spec = self._experiment.cluster
        candidates = [spec.settings_of(member) for member in spec.members if member.name == node]
        if not candidates:
            candidates = list(map(spec.settings_of, spec.members))
            for each in self._evidence.during(0, inf):
                if (
                    isinstance(command := each.step.command, AddCommand)
                    and command.settings
                    and not each.error
                ):
                    given = parse_overrides(command.settings, ())
                    candidates += [spec.settings_of(member).overridden(given) for member in spec.members]
        return max(each.commitlog_sync_period * (each.commitlog_sync == "periodic") for each in candidates)

    def _crash_before_marker(
        self, own: list[Incident], node: str, since: float, moment: float
    ) -> Suspect | None:
        """Finds the node's first end after the write, if the write may still have been only in memory."""
        evidence = self._evidence
        ends = [
            Suspect(evidence.time(each), f"its exit by {each.setting}", proven=True)
            for each in evidence.in_storage(node, FailurePolicyActed, since, moment)
            if each.policy == "die"
        ]
        for each in own:
            # A graceful stop saves everything, unless the disk is full.
            is_full = any(
                other.strikes(node, Effect.FILLS_DISK) for other in evidence.during(each.start, each.start)
            )
            if each.does(Effect.CRASHES) or (each.does(Effect.STOPS) and is_full):
                ends.append(Suspect(each.start, _named(each), proven=True))
        delay = min(MARKER_INTERVAL_S, self.sync_period(node))
        return min(ends) if ends and self._may_be_unsaved(node, since, min(ends).at, delay) else None

    def _may_be_unsaved(self, node: str, since: float, moment: float, delay: float) -> bool:
        """`delay` is how long after its acknowledgement the commit log saves a write."""
        evidence = self._evidence
        logged = not any("durable_writes" in cql.lower() for cql in self._statements(since))
        if logged and not delay:
            return False
        if any(
            each.strikes(node, Effect.STALLS_DISK | Effect.FREEZES) for each in evidence.during(since, moment)
        ):
            return True  # A sync may have been late, and a flush may have begun before the write.
        flushes = evidence.in_storage(node, MemtableFlushed, since, moment)
        if any(each.table == f"{KEYSPACE}.{TABLE}" for each in flushes):
            return False
        return not logged or moment - since <= delay

    def _by_command(self, incidents: list[Incident], since: float) -> Iterator[Suspect]:
        for each in incidents:
            if _EMPTIES.match(each.cql):
                certain = each.status == "ok" and each.start >= since
                yield Suspect(each.start, _named(each), proven=certain, final=certain)
            elif (
                each.does(Effect.UNPREDICTABLE)
                or _CHANGES.match(each.cql)
                or (each.does(Effect.DROPS_MOVED_DATA) and self._moved(each))
            ):
                yield Suspect(each.start, _named(each), proven=False)

    def _moved(self, cleanup: Incident) -> bool:
        """Whether any range can have moved before this cleanup. If none did, it had nothing to drop."""
        return any(
            each.does(Effect.MOVES_RANGES) or _ALTERS_KEYSPACE.match(each.cql)
            for each in self._evidence.during(0, cleanup.start)
        )

    def _by_age(self, write: WriteTrace, moment: float) -> Iterator[Suspect]:
        born = self._evidence.time(write.attempt)
        if write.op.f in REMOVALS:
            name, life = GC_GRACE, self._option("gc_grace_seconds", moment, _DEFAULT_GC_GRACE)
        elif life := self._option("default_time_to_live", born, 0):
            name = _TIME_TO_LIVE
        else:
            return
        incidents = self._evidence.during(born, moment)
        clocks = [each.clock_fault for each in incidents if each.clock_fault]
        age = moment - born + sum(each.advanced_s for each in incidents)
        doubt = sum(abs(clock.skew) for clock in clocks)
        is_unbounded = any(clock.drift for clock in clocks) or any(
            each.does(Effect.UNPREDICTABLE) for each in incidents
        )
        if age - doubt > life - 1:  # Nodes count a time to live and gc_grace in whole seconds.
            yield Suspect(min(born + life, moment), name, proven=True, final=name == _TIME_TO_LIVE)
        elif age + doubt > life - 1 or is_unbounded:
            yield Suspect(moment, name, proven=False)

    def _option(self, name: str, moment: float, default: int) -> int:
        """Returns an option of the workload's table, as it stood at that moment."""
        definitions = " ".join(filter(_DEFINES.match, self._statements(moment)))
        values = re.findall(rf"{name}\s*=\s*'?(\d+)", definitions, re.IGNORECASE)
        return int(values[-1]) if values else default

    def _statements(self, moment: float) -> list[str]:
        return [
            *(cql for cql, _ in self._experiment.schema),
            *(each.cql for each in self._evidence.during(0, moment)),
        ]


def _named(incident: Incident) -> str:
    doubt = ", whose outcome is unknown" if incident.status == "unknown" else ""
    return f"{incident.step} at {incident.start:.3f} s{doubt}"
