"""Shrinking a failing run to the fewest faults and operations that still fail in the same way.

This is delta debugging: leave out a half, then a quarter, and so on down to single items, and keep whatever
still fails. Each candidate is a whole experiment, so the one that is saved is one that was seen to fail.
"""

import math
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from ringlab.cluster.commands.registry import COMMANDS
from ringlab.config.values import SpecError
from ringlab.config.yaml_file import MAX_BYTES, MAX_VALUES
from ringlab.lab.experiment.definition import DRAWING_KEYS, Experiment
from ringlab.lab.experiment.operations import Planned
from ringlab.lab.experiment.schedule import draw_schedule
from ringlab.lab.outcome import Outcome, run

# Effort is counted and never timed, so that any machine arrives at the same file.
MOST_RUNS = 500
MOST_OPERATIONS = 200_000

# The keys that hold durations. Python may give them as bare numbers, but a file needs their unit.
_DURATIONS = {"duration", "at", "for", "from", "until", "every", "timeout", "skew", "precision"} | {
    command.name if parameter.positional else name
    for command in COMMANDS.values()
    for name, parameter in command.parameters.items()
    if parameter.syntax.is_duration
}

Keys = dict[str, Any]


@dataclass(frozen=True)
class Failure:
    """Two runs fail in the same way if these are equal."""

    check: str = ""  # That found more anomalies than expected.
    crash: str = ""  # Or the type of an exception, and the function that raised it.

    @classmethod
    def of_crash(cls, error: Exception) -> "Failure":
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return cls(crash=f"{type(error).__name__} in {frame.name} ({Path(frame.filename).name})")

    @classmethod
    def all_in(cls, outcome: Outcome) -> list["Failure"]:
        """Too few anomalies, or too slow a service, is left out: an empty run would miss those too."""
        return [
            cls(each.check)
            for each in outcome.unmet
            if each.figure == "count" and len(outcome.findings[each.check].anomalies) > each.bound
        ]

    def __str__(self) -> str:
        return self.check or self.crash


@dataclass(frozen=True)
class Shrunk:
    keys: Keys  # As `Experiment` takes them.
    failure: Failure
    faults: tuple[int, int]  # How many there were, and how many are left.
    operations: tuple[int, int]
    minimal: bool  # No single fault or operation can go.

    def text(self) -> str | None:
        """A file for `ringlab run`. None if it holds Python objects, or is more than a file may be."""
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
    script = draw_schedule(experiment, seed)
    original = _plain(experiment.keys) | {"seed": seed, "about": f"A run that shows {failure}, shrunk."}
    # What else the author expected was expected of the whole run.
    if expect := original.pop("expect", None):
        original["expect"] = {check: wanted for check, wanted in expect.items() if check == failure.check}

    search = _Search(original, failure, script.operations)
    search.spell_out("faults", [step.written() for step in script.steps])
    search.reduce("faults")
    drawn = search.keys
    search.spell_out("operations", [planned.written() for planned in search.played])
    while search.reduce("operations") | search.reduce("faults"):
        pass
    search.shorten()

    def shrunk(keys: Keys, minimal: bool) -> Shrunk:
        left = draw_schedule(Experiment(**keys), seed)
        faults, operations = (
            (len(script.steps), len(left.steps)),
            (len(script.operations), len(left.operations)),
        )
        return Shrunk(keys, failure, faults, operations, minimal)

    # A list that is too long for a file is drawn from the seed again.
    choices = [shrunk(search.keys, search.minimal), shrunk(drawn, False), shrunk(original, False)]
    return next((each for each in choices if each.text()), choices[0])


class _Search:
    def __init__(self, keys: Keys, failure: Failure, operations: list[Planned]) -> None:
        self.keys = keys  # The smallest that has failed so far.
        self.played = operations  # By that run.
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
        """List what the seed drew. If the failure does not survive that, the seed goes on drawing it."""
        changes = {section: _plain(items)}
        for name, unused in DRAWING_KEYS.items():
            if section == "operations" and name in self.keys:
                changes[name] = _without(self.keys[name], unused)
        if self._adopt(changes):
            self._listed.append(section)

    def reduce(self, section: str) -> bool:
        """Whether anything went."""
        if section not in self._listed:
            return False
        size = before = len(self.keys[section])
        while size:
            end = len(self.keys[section])  # From the back, since what follows a failure cannot matter.
            while end and not self._spent:
                items, start = self.keys[section], max(0, end - size)
                self._adopt({section: items[:start] + items[end:]})
                end = min(start, len(self.keys[section]))
            size = 0 if size == 1 else (min(size, len(self.keys[section])) + 1) // 2
        return len(self.keys[section]) < before

    def shorten(self) -> None:
        if self.minimal:
            experiment = Experiment(**self.keys)
            times = [each.at + (each.lasts or 0) for each in experiment.steps]
            end = math.floor(max([0, *times, *(planned.at for planned in self.played)])) + 1
            if end < experiment.duration and self._adopt({"duration": f"{end}s"}):
                while self.reduce("operations") | self.reduce("faults"):
                    pass

    def _adopt(self, changes: Keys) -> bool:
        """Keep the changes if the run still fails."""
        if self._spent:
            return False
        self._runs_left -= 1
        if not (experiment := _without_orphans(self.keys | changes)):
            return False
        try:
            outcome = run(experiment, explain=False)
            failures, played = Failure.all_in(outcome), outcome.script.operations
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
    """A file may not name a node that is not there, as one is not once the step that added it has gone."""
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
    """A crash leaves no record of the coordinators, so these are the ones that a healthy cluster gives."""
    members = experiment.cluster.members
    choices: dict[str, list[str | None]] = {
        client.name: [each.name for each in members if client.datacenter in (None, each.datacenter)]
        for client in experiment.clients
        if not client.node
    }
    operations = []
    for planned in draw_schedule(experiment, experiment.seed).operations:
        nodes = choices.get(planned.client) or [None]
        operations.append(planned._replace(node=planned.node or nodes[planned.pick % len(nodes)]))
    return operations


def _plain(value: Any, name: str = "") -> Any:
    """A copy that shares nothing, which YAML would write as an alias, and whose durations have their unit."""
    if isinstance(value, Mapping):
        return {key: _plain(item, key) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, name) for item in value]
    if name in _DURATIONS and isinstance(value, int | float):
        return f"{value:.9f}".rstrip("0").rstrip(".") + "s"
    return value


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
    """A list of mappings has one on each line."""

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
