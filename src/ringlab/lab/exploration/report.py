"""The report of a failure, as plain values that a worker process can send back."""

from dataclasses import dataclass
from pathlib import Path
from traceback import FrameSummary, format_exception_only, format_list
from typing import NamedTuple

from ringlab.lab.exploration.investigation import Investigation, Repetition
from ringlab.lab.exploration.runs import PlayedRun
from ringlab.lab.exploration.symptoms import Symptom, first_of, own_frames
from ringlab.patching.driver.requests import DriverRequest
from ringlab.patching.stacks import Place
from ringlab.util.text import clipped, counted, printable

_FEW = 16  # A run with no more statements than this has them all shown.
_AROUND, _TROUBLED, _LAST = 2, 2, 6
_USUAL = ("ok", "not applied", "PreparedQueryNotFound")
_WIDEST_STATEMENT = 240

_KEPT_STATE = (
    "The usual cause is state that outlives a run: a global, a cache, a file, or a fixture of wider scope. "
    "Another is an order that depends on addresses in memory, such as that of a set of objects."
)
_REPETITIONS: dict[Repetition, str] = {
    "exactly": "A replay repeats it exactly.",
    "differently": f"A replay fails in the same way, but its statements differ. {_KEPT_STATE}",
    "not at all": f"IT DOES NOT REPEAT when the seed is replayed, so it was not shrunk. {_KEPT_STATE}",
    "depends on earlier runs": (
        f"IT DEPENDS ON EARLIER RUNS: a seed that passed now fails too, so it was not shrunk. {_KEPT_STATE}"
    ),
    "not tried": "",
}


class StatementLine(NamedTuple):
    """One attempt of one statement. A driver's retries and later pages have lines of their own."""

    number: int  # Its position among the run's requests from 1.
    at: float
    thread: str
    callers: list[Place]  # The line that sent it, and then those that led there.
    node: str
    consistency: str
    outcome: str
    cql: str  # With its values.
    is_struck: bool
    follows: int | None  # The number of the first request of the same call, if this is a later one.

    @property
    def sender(self) -> str:
        return f"the driver (continuing {self.follows})" if self.follows else self.thread

    @property
    def place(self) -> str:
        """Such as `shop.py:20 < 66 < test_shop.py:36`."""
        files = ["", *(file for file, _ in self.callers)]
        return " < ".join(
            str(line) if file == previous else _place(file, line)
            for (file, line), previous in zip(self.callers, files, strict=False)
        )


@dataclass(frozen=True)
class FailureReport:
    """One way in which a program fails, and the smallest run that shows it."""

    symptom: Symptom
    frames: list[tuple[str, int, str]]  # The file, line and function of each in the user's own code.
    error: str
    seed: int
    key: str  # What replays it: the seed, and the ids of the faults that are left.
    repeats: Repetition
    faults: list[str]  # A sentence for each.
    drawn: int
    is_minimal: bool
    statements: list[StatementLine]
    sent: int  # How many statements the run sent in all.
    model: str | None  # The model of capacity that the times come from.

    @classmethod
    def of(cls, investigation: Investigation) -> "FailureReport":
        run = investigation.run
        assert run.error is not None and run.symptom is not None
        error = first_of(run.error)
        numbers = {request.trace: number for number, request in enumerate(run.requests, start=1)}
        faults = [
            strike.words(numbers[strike.request.trace]) for strike in run.strikes if strike.start is not None
        ]
        return cls(
            run.symptom,
            [(frame.filename, frame.lineno or 0, frame.name) for frame in own_frames(error)],
            "".join(format_exception_only(error)).rstrip(),
            run.key.seed,
            str(run.key),
            investigation.repeats,
            faults,
            investigation.drawn,
            investigation.is_minimal,
            _statements(run),
            len(run.requests),
            run.model,
        )

    @property
    def traceback(self) -> str:
        """The source is read only now, since a worker process cannot read a notebook's."""
        return "".join(format_list([FrameSummary(*frame) for frame in self.frames])) + self.error

    @property
    def title(self) -> str:
        symptom = self.symptom
        name = "" if symptom.kind == "broken assertion" else f" {symptom.error}"
        return f"{symptom.kind}{name}" + (f" at {_place(symptom.file, symptom.line)}" if symptom.file else "")

    @property
    def verdict(self) -> str:
        return f"Seed {self.seed} fails. {_REPETITIONS[self.repeats]}".strip()

    @property
    def about_faults(self) -> str:
        if self.repeats not in ("exactly", "differently"):
            return f"{counted(len(self.faults), 'fault')} struck:" if self.faults else "No fault struck."
        if not self.faults:
            return "It needs no fault: this seed's order of threads and messages is enough."
        doubt = "" if self.is_minimal else ", and fewer might do"
        return (
            f"It needs {counted(len(self.faults), 'fault')} of the {self.drawn:,} that the seed drew{doubt}:"
        )

    def text(self, command: str) -> str:
        """`command` is what the reader should type to replay the run."""
        lines = [self.verdict, "", f"    {command}", "", self.about_faults]
        lines += [f"  - {fault}" for fault in self.faults]
        if self.statements:
            lines += ["", f"Statements ({len(self.statements):,} of {self.sent:,}; * marks a fault):"]
        last = 0
        for each in self.statements:
            lines += ["     ..."] if each.number > last + 1 else []
            sent = f"{each.at:.4f}s, from {each.sender} to {each.node} at {each.consistency}: {each.outcome}"
            lines.append(f"{'*' if each.is_struck else ' '}{each.number:>3}  {each.cql}")
            lines.append(f"        {sent}" + (f"  ({each.place})" if each.place else ""))
            last = each.number
        if self.statements and self.model:
            lines += ["", printable(f"Times come from a model: {self.model}.")]
        return "\n".join(lines)


def _statements(run: PlayedRun) -> list[StatementLine]:
    """Returns the statements around each fault, the first and last that went wrong, and the last of all."""
    count, struck = len(run.requests), {each.request.trace for each in run.strikes if each.start is not None}
    shown = set(range(count) if count <= _FEW else range(count - (_LAST if struck else _FEW), count))
    for position, request in enumerate(run.requests):
        if request.trace in struck:
            shown.update(range(position - _AROUND, position + _AROUND + 1))
    troubled = [position for position, request in enumerate(run.requests) if request.outcome not in _USUAL]
    shown.update(troubled[:_TROUBLED], troubled[-_TROUBLED:])
    firsts: dict[int, DriverRequest] = {}
    for request in run.requests:
        firsts.setdefault(request.statement, request)
    return [
        StatementLine(
            position + 1,
            request.sent_at,
            request.thread,
            list(dict.fromkeys(request.callers)),
            request.node,
            request.consistency,
            "no answer" if request.ended_at is None else str(request.outcome),
            _with_values(request),
            request.trace in struck,
            None if (first := firsts[request.statement]) is request else run.requests.index(first) + 1,
        )
        for position, request in enumerate(run.requests)
        if position in shown
    ]


def _with_values(request: DriverRequest) -> str:
    cql = clipped(" ".join(request.cql.split()), _WIDEST_STATEMENT)
    return printable(f"{cql} -- {clipped(request.values, _WIDEST_STATEMENT)}" if request.values else cql)


def _place(file: str, line: int) -> str:
    path, here = Path(file), Path.cwd()
    return f"{path.relative_to(here) if path.is_relative_to(here) else path}:{line}"
