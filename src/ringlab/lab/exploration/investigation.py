"""Proves that a failure repeats, and shrinks it to the fewest faults."""

from dataclasses import dataclass
from typing import Literal

from ringlab.lab.exploration.replay_key import ReplayKey
from ringlab.lab.exploration.runs import ExploredProgram, PlayedRun
from ringlab.lab.sweeps.delta_debugging import leave_out

# The search is limited by a count and not by time, so that every machine arrives at the same faults.
MOST_RUNS = 200

# What a replay showed. With `depends on earlier runs`, a seed that had passed no longer does.
Repetition = Literal["exactly", "differently", "not at all", "depends on earlier runs", "not tried"]


@dataclass
class Investigation:
    """A failure, in the smallest run that was found to show it."""

    run: PlayedRun
    repeats: Repetition
    drawn: int  # How many faults the whole seed drew.
    is_minimal: bool = False  # Whether the failure goes away if any one fault is left out.


def investigate(program: ExploredProgram, first: PlayedRun, passed: int | None) -> Investigation:
    """`passed` is a seed that passed earlier. If the failure repeats, the run to report is played last."""
    drawn = len(first.fault_ids)
    again = program.play(first.key)
    if again.symptom != first.symptom:
        return Investigation(first, "not at all", drawn)
    if passed is not None and program.play(ReplayKey(passed)).symptom:
        return Investigation(first, "depends on earlier runs", drawn)
    search = _Search(program, first)
    while leave_out(lambda: search.ids, search.adopt, search.is_spent):
        pass
    # A fault may be needed only because it steers later statements, when another would do alone.
    for fault_id in first.fault_ids:
        if len(search.ids) > 1 and not search.is_spent():
            search.adopt([fault_id])
    last = program.play(ReplayKey(first.key.seed, tuple(search.ids)), with_events=True)
    if last.symptom != first.symptom:
        return Investigation(first, "not at all", drawn)
    return Investigation(
        last, "exactly" if again.is_same_as(first) else "differently", drawn, not search.is_spent()
    )


class _Search:
    """Plays a seed with fewer and fewer of its faults, and keeps the last set that failed."""

    def __init__(self, program: ExploredProgram, first: PlayedRun) -> None:
        self.ids = first.fault_ids
        self._program = program
        self._first = first
        self._tried: set[tuple[str, ...]] = set()

    def is_spent(self) -> bool:
        return len(self._tried) >= MOST_RUNS

    def adopt(self, ids: list[str]) -> None:
        if (only := tuple(ids)) not in self._tried:
            self._tried.add(only)
            run = self._program.play(ReplayKey(self._first.key.seed, only))
            if run.symptom == self._first.symptom:
                self.ids = run.fault_ids  # This also drops the faults whose statements were not sent.
