"""Shrinks a failing run to the fewest faults and operations that still fail in the same way.

Each candidate is a whole experiment, so the one that is saved is one that was seen to fail.
"""

import math
import traceback
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from msgspec import structs

from ringlab.config.values import SpecError
from ringlab.config.yaml_file import MAX_BYTES, MAX_VALUES
from ringlab.lab.experiment.definition import DRAWING_KEYS, Experiment
from ringlab.lab.experiment.operations import Planned
from ringlab.lab.experiment.overrides import with_units
from ringlab.lab.experiment.schedule import draw_schedule
from ringlab.lab.outcome import Outcome, run
from ringlab.lab.sweeps.delta_debugging import leave_out

# The search is limited by counts and not by time, so that every machine arrives at the same file.
MOST_RUNS = 500
MOST_OPERATIONS = 200_000

Keys = dict[str, Any]


@dataclass(frozen=True)
class Failure:
    """How a run failed. Two runs fail in the same way if these values are equal."""

    check: str = ""  # The check that found more anomalies than expected.
    crash: str = ""  # Or the type of an exception, and the function that raised it.
    group: str = ""  # The group of clients or the datacenter in which the check found them, or empty for all.

    @classmethod
    def of_crash(cls, error: Exception) -> "Failure":
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return cls(crash=f"{type(error).__name__} in {frame.name} ({Path(frame.filename).name})")

    @classmethod
    def all_in(cls, outcome: Outcome) -> list["Failure"]:
        """Returns the checks that found too many anomalies.

        Too few anomalies or too slow a service cannot be shrunk, since an empty run would fail that way too.
        """
        return [
            cls(each.check, group=each.group)
            for each in outcome.unmet
            if each.figure == "count" and len(outcome.finding_for(each).anomalies) > each.bound
        ]

    def __str__(self) -> str:
        return f"{self.check} of {self.group}" if self.group else self.check or self.crash


@dataclass(frozen=True)
class Shrunk:
    """The smallest experiment found that still shows a failure."""

    keys: Keys  # The keywords for `Experiment`.
    failure: Failure
    faults: tuple[int, int]  # How many there were, and how many are left.
    operations: tuple[int, int]
    minimal: bool  # Whether leaving out any one fault or operation makes the failure go away.

    def text(self) -> str | None:
        """Returns a file for `ringlab run`, or None if the keys hold Python objects or are too large."""
        if _count_values(self.keys) > MAX_VALUES:
            return None
        try:
            text = "".join(_written(name, value) for name, value in self.keys.items())
        except yaml.representer.RepresenterError:
            return None
        return text if len(text.encode()) <= MAX_BYTES else None

    @property
    def size(self) -> str:
        (faults, faults_left), (operations, operations_left) = self.faults, self.operations
        left = f"{faults_left:,} of {faults:,} faults and {operations_left:,} of {operations:,} operations"
        return left if self.minimal else f"{left}; fewer might do"


def shrink(experiment: Experiment, seed: int, failure: Failure) -> Shrunk:
    schedule = draw_schedule(experiment, seed)
    original = with_units(experiment.keys) | {"seed": seed, "about": f"A run that shows {failure}, shrunk."}
    # The other expectations are dropped, since they were about the whole run.
    if original.pop("expect", None):
        original["expect"] = {
            each.check: {each.group: each.written} if each.group else each.written
            for each in experiment.expectations
            if (each.check, each.group) == (failure.check, failure.group)
        }

    search = _Search(original, failure, schedule.operations)
    search.spell_out("faults", [step.written() for step in schedule.steps])
    search.reduce("faults")
    drawn = search.keys
    search.spell_out("operations", [planned.written() for planned in search.played])
    while search.reduce("operations") | search.reduce("faults"):
        pass
    search.shorten()

    def shrunk(keys: Keys, minimal: bool) -> Shrunk:
        left = draw_schedule(Experiment(**keys), seed)
        faults, operations = (
            (len(schedule.steps), len(left.steps)),
            (len(schedule.operations), len(left.operations)),
        )
        return Shrunk(keys, failure, faults, operations, minimal)

    # If the listed operations or faults are too many for a file, they are left for the seed to draw.
    choices = [shrunk(search.keys, search.minimal), shrunk(drawn, False), shrunk(original, False)]
    return next((each for each in choices if each.text()), choices[0])


class _Search:
    """Tries smaller and smaller experiments, and keeps the last that failed."""

    def __init__(self, keys: Keys, failure: Failure, operations: list[Planned]) -> None:
        self.keys = keys  # The smallest experiment that has failed so far.
        self.played = operations  # The operations that it ran.
        self._failure = failure
        self._listed: list[str] = []
        self._runs_left = MOST_RUNS
        self._operations_left = MOST_OPERATIONS

    @property
    def minimal(self) -> bool:
        return len(self._listed) == 2 and not self._spent

    @property
    def _spent(self) -> bool:
        return self._runs_left <= 0 or self._operations_left <= 0

    def spell_out(self, section: str, items: list[Keys]) -> None:
        """Lists the items that the seed drew, so that they can be left out, if the run still fails then."""
        changes = {section: with_units(items)}
        for name, unused in DRAWING_KEYS.items():
            if section == "operations" and name in self.keys:
                changes[name] = _without(self.keys[name], unused)
        if self._adopt(changes):
            self._listed.append(section)

    def reduce(self, section: str) -> bool:
        """Leaves out as many of the section's items as it can. Returns whether it left out any."""
        return section in self._listed and leave_out(
            lambda: self.keys[section], lambda items: self._adopt({section: items}), lambda: self._spent
        )

    def shorten(self) -> None:
        """Ends the run soon after its last step or operation, if it still fails then."""
        if self.minimal:
            experiment = Experiment(**self.keys)
            times = [each.at + (each.lasts or 0) for each in experiment.steps]
            end = math.floor(max([0, *times, *(planned.at for planned in self.played)])) + 1
            if end < experiment.duration and self._adopt({"duration": f"{end}s"}):
                while self.reduce("operations") | self.reduce("faults"):
                    pass

    def _adopt(self, changes: Keys) -> bool:
        """Keeps the changes if the run still fails, and returns whether it did."""
        if self._spent:
            return False
        self._runs_left -= 1
        if not (experiment := _without_orphans(self.keys | changes)):
            return False
        try:
            outcome = run(experiment, explain=False)
            failures, played = Failure.all_in(outcome), outcome.schedule.operations
        except Exception as error:
            failures, played = [Failure.of_crash(error)], _as_planned(experiment)
        self._operations_left -= len(played)
        if self._failure in failures:
            self.keys, self.played = experiment.keys, played
        return self._failure in failures


def _without(value: Any, names: tuple[str, ...]) -> Any:
    if isinstance(value, list):
        return [_without(item, names) for item in value]
    return {key: value[key] for key in value if key not in names} if isinstance(value, dict) else value


def _without_orphans(keys: Keys) -> Experiment | None:
    """Builds the experiment without the steps and operations that name a node whose `add` was left out."""
    while True:
        try:
            return Experiment(**keys)
        except SpecError as error:
            match error.key:
                case ("faults", int(number), *_):
                    keys = keys | {"faults": keys["faults"][:number] + keys["faults"][number + 1 :]}
                case ("operations", int(number), "node"):
                    node = keys["operations"][number]["node"]
                    keys = keys | {"operations": [op for op in keys["operations"] if op.get("node") != node]}
                case _:
                    return None


def _as_planned(experiment: Experiment) -> list[Planned]:
    """Returns the operations with a healthy cluster's coordinators, since a crash records none."""
    members = experiment.cluster.members
    choices: dict[str, list[str | None]] = {
        client.name: [each.name for each in members if client.datacenter in (None, each.datacenter)]
        for client in experiment.clients
        if not client.node
    }
    operations = []
    for planned in draw_schedule(experiment, experiment.seed).operations:
        nodes = choices.get(planned.client) or [None]
        operations.append(structs.replace(planned, node=planned.node or nodes[planned.pick % len(nodes)]))
    return operations


def _count_values(value: object) -> int:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return 1 + sum(map(_count_values, items))


class _Dumper(yaml.SafeDumper):
    """A file's scalars are all read as text, so only what looks like null needs quotes."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> str:
        tag: str = super().resolve(kind, value, implicit)
        return self.DEFAULT_SCALAR_TAG if kind is yaml.ScalarNode and not tag.endswith("null") else tag

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(
            tag if tag.endswith("null") else self.DEFAULT_SCALAR_TAG, value, style
        )


def _written(name: str, value: object) -> str:
    """Returns the YAML of one key. A list of mappings is written with one on each line."""

    def dump(what: object, flow: bool | None) -> str:
        return yaml.dump(
            what,
            Dumper=_Dumper,
            default_flow_style=flow,
            sort_keys=False,
            allow_unicode=True,
            width=MAX_BYTES,
        )

    if isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
        return f"{name}:\n" + "".join(f"  - {dump(item, True)}" for item in value)
    return dump({name: value}, None if isinstance(value, list | dict) else False)
