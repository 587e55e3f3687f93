"""`run`, and the `Outcome` that it returns. They are apart from `running`, since saving needs `report`."""

from pathlib import Path
from typing import Annotated

from msgspec import json

from ringlab.config.arguments import FilePath, between, checked
from ringlab.lab.experiment.definition import MOST_SEED, Experiment
from ringlab.lab.running.record import RunRecord
from ringlab.lab.running.runner import BackendName, record_run
from ringlab.util.display import html_frame
from ringlab.util.text import counted


class Outcome(RunRecord):
    """What came of one run: its history, its findings, and whether they were as expected."""

    def __repr__(self) -> str:
        verdicts = {name: finding.verdict for name, finding in self.findings.items()}
        parts = [
            counted(
                len(self.history.workload),
                "simulated operation" if self.experiment.scale > 1 else "operation",
            )
        ]
        if expected := len(self.experiment.expectations):
            parts.append(f"{expected - len(self.unmet)} of {counted(expected, 'expectation')} met")
        for verdict in "violated", "unknown":
            if names := [name for name in verdicts if verdicts[name] == verdict]:
                parts.append(f"{verdict}: {', '.join(names)}")
        return f"<Outcome of {self.experiment.name!r}, seed {self.seed}: {'; '.join(parts)}>"

    def _repr_html_(self) -> str:
        from ringlab.lab.report import render  # Jinja2 is slow to import.

        return html_frame(render(self), self.experiment.name)

    def save(self, folder: FilePath) -> None:
        """Writes history.jsonl, verdict.json and report.html into the folder."""
        from ringlab.lab.report import render_in_pieces  # Jinja2 is slow to import.

        folder = Path(folder)
        folder.mkdir(parents=True, exist_ok=True)
        self.history.save(folder / "history.jsonl")
        with (folder / "verdict.json").open("wb") as file:
            file.writelines([json.format(json.encode(self.summary())), b"\n"])
        with (folder / "report.html").open("w", encoding="utf-8") as page:
            page.writelines(render_in_pieces(self))


@checked
def run(
    experiment: Experiment,
    seed: Annotated[int, between(0, MOST_SEED)] | None = None,
    backend: BackendName = "sim",
    explain: bool = True,
) -> Outcome:
    """Runs the experiment once.

    Without `explain`, no events are kept, which is faster. The history is the same either way.
    """
    return Outcome(
        **vars(record_run(experiment, experiment.seed if seed is None else seed, backend, explain))
    )
