"""What came of one run: the history, the findings, and whether they were as expected."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from ringlab.config.arguments import Checked
from ringlab.host.events import Event
from ringlab.lab.checks import judge
from ringlab.lab.checks.findings import Anomaly, Finding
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


@dataclass
class RunRecord(Checked):
    """Everything that one run produced. Findings and explanations are computed when first asked for."""

    experiment: Experiment
    seed: int
    backend: str
    schedule: Schedule  # It lacks the operations that a waiting client skipped.
    history: History
    incidents: list[Incident]
    events: list[Event]
    began_us: int  # The events' time at which the history's clock reads zero.
    samples: list[Sample]  # The nodes' usage at even times. There are none without a model of capacity.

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
        return bottlenecks(self.load)

    @property
    def operations(self) -> dict[str, int]:
        """Counts the clients' operations by their status, as the full-size cluster would have had them."""
        counts: Counter[str] = Counter(op.status for op in self.history.workload)
        return {status: counts[status] * self.experiment.scale for status in ("ok", "failed", "unknown")}

    @cached_property
    def findings(self) -> dict[str, Finding]:
        groups = {client.name: client.group for client in self.experiment.clients}
        found = {name: judge(check, self.history, groups) for name, check in self.experiment.checks.items()}
        scopes = defaultdict(list)
        for each in self.experiment.expectations:
            if each.scope:
                scopes[each.check].append(each.scope)
        return found | {name: measured(name, self.load, some) for name, some in scopes.items()}

    @property
    def unmet(self) -> list[Expectation]:
        return [each for each in self.experiment.expectations if not each.holds(self.findings[each.check])]

    @property
    def passed(self) -> bool:
        return not self.unmet

    @property
    def troubled_steps(self) -> list[Incident]:
        """The written steps that met an error. Random steps are left out, as they often find a node down."""
        return [each for each in self.incidents if each.error and (each.step.key or each.closing)]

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
        unmet = self.unmet
        return {
            "name": self.experiment.name,
            "seed": self.seed,
            "backend": self.backend,
            "model": self.model,
            "passed": self.passed,
            "operations": self.operations,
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
            "expectations": [
                {"check": each.check, "expected": str(each), "held": each not in unmet}
                for each in self.experiment.expectations
            ],
            "bottlenecks": [each._asdict() for each in self.bottlenecks],
            "load": self.load.summary(),
        }

    def _described(self, finding: Finding) -> dict[str, Any]:
        anomalies = [
            {"op": each.op.id, "summary": each.summary, "explanation": self.explain(each).lines}
            for each in finding.anomalies
        ]
        return {
            "verdict": finding.verdict,
            "summary": finding.summary,
            "figures": finding.figures,
            "anomalies": anomalies,
        }
