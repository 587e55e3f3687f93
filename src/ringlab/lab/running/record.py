"""What came of one run: the history, the findings, and whether they were as expected."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from ringlab.config.arguments import Checked
from ringlab.host.events import Event, MessageSent
from ringlab.host.faults.kinds import CLIENT, LinkFault
from ringlab.lab.checks import judge
from ringlab.lab.checks.findings import Anomaly, Finding
from ringlab.lab.checks.groups import CheckedGroup, GroupKind, group_kinds, judge_group
from ringlab.lab.experiment.definition import Experiment
from ringlab.lab.experiment.expectations import Expectation
from ringlab.lab.experiment.incident import Incident
from ringlab.lab.experiment.schedule import Schedule
from ringlab.lab.explain.evidence import Evidence
from ringlab.lab.explain.explainer import Explainer, Explanation
from ringlab.lab.history import History
from ringlab.lab.load.bottleneck import Bottleneck, bottlenecks
from ringlab.lab.load.measures import measured
from ringlab.lab.load.series import Load, Sample, interval_count
from ringlab.lab.running.headline import Caveat, Doubt, Headline, headline_of
from ringlab.lab.running.tally import OperationTally
from ringlab.lab.workload.clients import WorkloadClient, described_together
from ringlab.util.user_errors import UsageError

MOST_GROUPS = 24  # Of clients. Further groups are judged on their own only if an expectation names them.
MOST_IN_VERDICT = 10_000  # The verdict explains so many anomalies of each check, and only lists the rest.


class Judgement(NamedTuple):
    """An expectation, and how it fared."""

    expectation: Expectation
    held: bool
    found: str  # The figure that it judged.


@dataclass
class RunRecord(Checked):
    """Everything that one run produced. Findings and explanations are computed when first asked for."""

    experiment: Experiment
    seed: int
    backend: str
    schedule: Schedule  # It lacks the operations that a waiting client skipped.
    history: History
    incidents: list[Incident]
    events: Sequence[Event]
    began_us: int  # The events' time at which the history's clock reads zero.
    samples: list[Sample]  # The nodes' usage at even times. There are none without a model of capacity.
    places: dict[str, tuple[str, str]]  # The datacenter and rack of each node, added nodes included.

    @property
    def model(self) -> str | None:
        """Names the model of capacity that the run's times and load come from, if there is one."""
        capacity = self.experiment.cluster.capacity
        return str(capacity) if capacity and self.backend == "sim" else None

    @cached_property
    def load(self) -> Load:
        experiment = self.experiment
        count = interval_count(experiment.duration, len(experiment.cluster.members))
        return Load.of(self.history.workload, self.samples, experiment.duration, count, experiment.scale)

    @cached_property
    def bottlenecks(self) -> list[Bottleneck]:
        return bottlenecks(self.load, self.experiment.bounds("utilisation"))

    @property
    def operations(self) -> dict[str, int]:
        """Counts the clients' operations by their status, as the full-size cluster would have had them."""
        return self.tally().statuses

    @property
    def errors(self) -> dict[str, int]:
        """Counts the operations that did not succeed by their error, in the same way."""
        return self.tally().errors

    def tally(self, group: str = "") -> OperationTally:
        if group and group not in self.groups:
            raise UsageError(f"group: the run has no group or datacenter {group[:60]!r}")
        ops = self.history.workload
        own = [op for op in ops if op.client in self.groups[group].clients] if group else ops
        return OperationTally.of(own, self.experiment.scale)

    @cached_property
    def groups(self) -> dict[str, CheckedGroup]:
        """The groups of clients and the datacenters. The only one of its kind is here only if expected."""
        experiment = self.experiment
        named = dict.fromkeys(each.group for each in experiment.expectations if not each.scope)
        entries = described_together(experiment.clients)
        members = dict(list(entries.items())[:MOST_GROUPS]) if len(entries) > 1 else {}
        for name in named:
            if name not in members and (own := [each for each in experiment.clients if each.group == name]):
                members[name] = own
        groups = [
            CheckedGroup(name, "clients", frozenset(c.name for c in own)) for name, own in members.items()
        ]
        datacenters = dict.fromkeys(datacenter for datacenter, _ in self.places.values())
        for datacenter in datacenters:
            name = experiment.datacenter_group(datacenter)
            if len(datacenters) > 1 or name in named:
                clients = (c.name for c in experiment.clients if self._datacenters_of(c) == {datacenter})
                nodes = (node for node, place in self.places.items() if place[0] == datacenter)
                groups.append(CheckedGroup(name, "datacenter", frozenset(clients), frozenset(nodes)))
        return {each.name: each for each in groups}

    def _datacenters_of(self, client: WorkloadClient) -> set[str]:
        if client.datacenter:
            return {client.datacenter}
        if client.node:
            return {self.places[client.node][0]} if client.node in self.places else set()
        if client.routing == "round_robin":
            return {datacenter for datacenter, _ in self.places.values()}
        return {self.experiment.cluster.members[0].datacenter}

    @cached_property
    def findings(self) -> dict[str, Finding]:
        experiment = self.experiment
        groups = {client.name: client.group for client in experiment.clients}
        found = {
            name: judge(check, self.history, groups, experiment.bounds(name))
            for name, check in experiment.checks.items()
        }
        scopes = defaultdict(list)
        for each in experiment.expectations:
            if each.scope:
                scopes[each.check].append(each.scope)
        return found | {
            name: measured(name, self.load, some, experiment.bounds(name)) for name, some in scopes.items()
        }

    @cached_property
    def group_findings(self) -> dict[str, dict[str, Finding]]:
        """For each of `groups`, the findings of the checks that can be split in that way."""
        return {
            group.name: {
                name: judge_group(
                    check, self.history, self.findings[name], group, self.experiment.bounds(name)
                )
                for name, check in self.experiment.checks.items()
                if group.kind in group_kinds(check)
            }
            for group in self.groups.values()
        }

    def finding_for(self, expectation: Expectation) -> Finding:
        """Returns the finding that the expectation is held against."""
        is_of_group = expectation.group and not expectation.scope
        return (self.group_findings[expectation.group] if is_of_group else self.findings)[expectation.check]

    @property
    def judgements(self) -> list[Judgement]:
        pairs = [(each, self.finding_for(each)) for each in self.experiment.expectations]
        return [Judgement(each, each.holds(finding), each.found(finding)) for each, finding in pairs]

    @property
    def unmet(self) -> list[Expectation]:
        return [each for each in self.experiment.expectations if not each.holds(self.finding_for(each))]

    @property
    def passed(self) -> bool:
        return not self.unmet

    @property
    def troubled_steps(self) -> list[Incident]:
        """The written steps that met an error. Random steps are left out, as they often find a node down."""
        return [each for each in self.incidents if each.error and (each.step.key or each.closing)]

    @cached_property
    def headline(self) -> Headline:
        unmet = ", ".join(dict.fromkeys(each.check for each in self.unmet))
        verdicts = [(name, finding.verdict) for name, finding in self.findings.items()]
        return headline_of(unmet, bool(self.experiment.expectations), verdicts, [list(self.caveats())])

    def caveats(self) -> Iterator[Caveat]:
        """Yields all that limits what the verdict says."""
        if not self.operations["ok"]:
            yield Caveat(Doubt.NO_SUCCESS)
        else:
            tallies = {name: self.tally(name) for name, each in self.groups.items() if each.kind == "clients"}
            for name, tally in tallies.items():
                if tally.sent and not tally.statuses["ok"]:
                    yield Caveat(Doubt.NO_SUCCESS_OF_GROUP, name)
        missed = self._never_struck()
        has_faults = self.experiment.steps or self.experiment.random_faults
        if has_faults and all(e.closing or e.status == "failed" or e in missed for e in self.incidents):
            yield Caveat(Doubt.NO_FAULT)
        yield from (Caveat(Doubt.NEVER_STRUCK, f"`{each.step}`") for each in missed)
        for each in self.troubled_steps:
            if each.status == "unknown":
                yield Caveat(Doubt.MAYBE_STRUCK, f"`{each.step}`")
        for name, finding in self.findings.items():
            if self._has_unexpected_anomalies(name):
                yield Caveat(Doubt.UNEXPECTED, name)
            elif finding.verdict == "unknown":
                yield Caveat(Doubt.UNJUDGED, name)
        yield from (Caveat(Doubt.UNCHECKED, name) for name in self.experiment.unchecked)

    def _never_struck(self) -> list[Incident]:
        """The written steps that failed, and those that aimed at messages which no node sent.

        Only the events tell the latter, and they have neither gossip nor the clients' messages.
        """
        aimed = [
            each
            for each in self.incidents
            if self.events and each.step.key and isinstance(fault := each.fault, LinkFault)
            if (fault.kinds or fault.table) and "gossip" not in fault.kinds
            if CLIENT not in fault.sources + fault.targets
        ]
        sent = (each for each in self.events if isinstance(each, MessageSent)) if aimed else ()
        acting = {number for each in sent for number in each.faults or ()}
        failed = [each for each in self.troubled_steps if each.status == "failed"]
        return failed + [each for each in aimed if each.fault_number not in acting]

    def _has_unexpected_anomalies(self, check: str) -> bool:
        """An expectation of some groups says nothing about the anomalies of the others."""
        expected = [self.finding_for(each) for each in self.experiment.expectations if each.check == check]
        covered = {(each.op.id, each.summary) for finding in expected for each in finding.anomalies}
        return any((each.op.id, each.summary) not in covered for each in self.findings[check].anomalies)

    def explain(self, anomaly: Anomaly) -> Explanation:
        return self._explainer.explain(anomaly)

    @cached_property
    def evidence(self) -> Evidence:
        return Evidence(self.history, self.events, self.began_us, self.incidents)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.experiment, self.history, self.evidence, self.schedule.skews)

    def summary(self) -> dict[str, Any]:
        """Returns the verdict as `ringlab run --json` prints it."""
        return {
            "name": self.experiment.name,
            "seed": self.seed,
            "backend": self.backend,
            "model": self.model,
            "passed": self.passed,
            "headline": str(self.headline),
            "caveats": [{"kind": each.doubt.name.lower(), "of": each.subject} for each in self.caveats()],
            "operations": self.operations,
            "errors": self.errors,
            "skipped_operations": self.tally().skipped,
            "simulated_operations": len(self.history.workload) if self.backend == "sim" else 0,
            "faults": [
                {
                    "fault": str(each.step),
                    "start": each.start,
                    "end": each.end,
                    "status": each.status,
                    "error": each.error,
                }
                for each in self.incidents
            ],
            "checks": {name: self._described(finding) for name, finding in self.findings.items()},
            "groups": self._described_groups("clients"),
            "datacenters": self._described_groups("datacenter"),
            "expectations": [
                {"check": each.check, "expected": str(each), "held": held, "found": found}
                for each, held, found in self.judgements
            ],
            "bottlenecks": [each._asdict() for each in self.bottlenecks],
            "load": self.load.summary(),
        }

    def _described_groups(self, kind: GroupKind) -> dict[str, Any]:
        tallies = {name: self.tally(name) for name in self.groups}
        return {
            name: {
                "clients": [each.name for each in self.experiment.clients if each.name in group.clients],
                **({"nodes": [node for node in self.places if node in group.nodes]} if group.nodes else {}),
                "operations": tallies[name].statuses,
                "errors": tallies[name].errors,
                "checks": {
                    check: {"verdict": each.verdict, "summary": each.summary, **each.figures[""]}
                    for check, each in self.group_findings[name].items()
                },
            }
            for name, group in self.groups.items()
            if group.kind == kind
        }

    def _described(self, finding: Finding) -> dict[str, Any]:
        anomalies = [
            {"op": each.op.id, "summary": each.summary, "explanation": self._lines(each, number)}
            for number, each in enumerate(finding.anomalies)
        ]
        return {
            "verdict": finding.verdict,
            "summary": finding.summary,
            "figures": finding.figures,
            "anomalies": anomalies,
        }

    def _lines(self, anomaly: Anomaly, number: int) -> list[str]:
        if number >= MOST_IN_VERDICT:
            return []
        with self.evidence.briefly():
            return self.explain(anomaly).lines
