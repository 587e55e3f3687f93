"""The steps of an experiment's timeline: reading one from a file, performing it, and writing it back.

A step holds a command as a value. What a file may say of each command comes from the command's declaration.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import chain, count, islice, repeat, takewhile
from typing import Any

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.commands.base import Action, Command
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.faults.healing import ActiveFault
from ringlab.cluster.commands.parameters import CommandParameter, Syntax, argument, is_zero, joined_names
from ringlab.cluster.commands.registry import COMMANDS
from ringlab.config.section import Section, duration
from ringlab.config.values import KeyPath, SpecError, as_mapping
from ringlab.util.text import suggestion

# The id and the kind of each of some active faults. A description would not identify a fault, since a clock
# fault's description changes when another takes over one of its nodes.
FaultIds = set[tuple[str, str]]
ExecuteCql = Callable[[str], object]

MOST_STEPS = 10_000  # For each `random` entry, and for the listed steps with all their repetitions.
_TIMING_KEYS = "at", "for", "every", "until"


def _function(value: object, key: KeyPath) -> object:
    if not callable(value):
        raise SpecError("only a Python program can give a function to call", key)
    return value


class RunCqlAction(Action):
    """Runs one statement, as a client would."""

    name = "cql"
    is_lengthy = True

    statement: str = argument(Syntax(read=joined_names), None)


class CallAction(Action):
    """Calls a user's function with the cluster."""

    name = "call"
    effect = Effect.UNPREDICTABLE

    function: Callable[[ClusterCommands], object] = argument(Syntax(read=_function), None)


ACTIONS: dict[str, type[Action]] = {**COMMANDS, "cql": RunCqlAction, "call": CallAction}


@dataclass(frozen=True)
class TimelineStep:
    """A command, and the time in seconds at which a run performs it."""

    at: float
    command: Action
    given: frozenset[str] = frozenset()  # The command's fields that were written. Reports show only these.
    lasts: float | None = None  # The seconds after which its faults are healed.
    key: KeyPath = ()  # Where it was written. It is empty for a step that was drawn from the seed.

    def perform(self, cluster: ClusterCommands, execute: ExecuteCql) -> FaultIds:
        """Returns the faults that it created."""
        match self._without_zeros():
            case RunCqlAction(statement=statement):
                execute(statement)
            case CallAction(function=function):
                function(cluster)
            case Command() as command:
                result = cluster.perform(command)
                if command.leaves == "standing" and result:
                    faults = [result] if isinstance(result, ActiveFault) else result
                    return {(fault.id, fault.kind) for fault in faults}
                if command.leaves and result:
                    return {(node, command.leaves) for node in result}
        return set()

    def _without_zeros(self) -> Action | None:
        """A sweep often starts an amount at zero, which commands refuse. So such an option is left out.

        If that leaves the command with no effect, the step is the sweep's baseline, and this returns None.
        """
        command: Any = self.command
        declared = command.parameters
        zeros = [name for name, value in self.options.items() if declared[name].effect and is_zero(value)]
        if zeros and not command.effects:
            return None
        nonzero: Action = replace(command, **{name: declared[name].default for name in zeros})
        return nonzero

    @property
    def arguments(self) -> list[Any]:
        values: list[Any] = []
        for name, parameter in self.command.parameters.items():
            if parameter.positional and name in self.given:
                value = getattr(self.command, name)
                values += value if parameter.many else [value]
        return values

    @property
    def options(self) -> dict[str, Any]:
        return {
            name: getattr(self.command, name)
            for name, parameter in self.command.parameters.items()
            if not parameter.positional and name in self.given
        }

    def written(self) -> dict[str, Any]:
        """The step as an entry under `faults` in an experiment file."""
        arguments = self.arguments or [self.command.placeholder]
        value = arguments if len(arguments) > 1 else arguments[0]
        lasts = {} if self.lasts is None else {"for": _in_seconds(self.lasts)}
        return {"at": _in_seconds(self.at), self.command.name: value, **self.options, **lasts}

    def __str__(self) -> str:
        arguments = self.command.separator.join(
            str(getattr(each, "__name__", each)) for each in self.arguments
        )
        options = [
            name.replace("_", " ")
            + ("" if value is True else f" {','.join(value) if isinstance(value, list) else value}")
            for name, value in self.options.items()
            if value is not False
        ]
        return f"{self.command.name} {arguments}".strip() + (f" ({', '.join(options)})" if options else "")


def active_ids(cluster: ClusterCommands) -> FaultIds:
    return {(fault.id, fault.kind) for fault in cluster.faults() if fault.kind != "starting"}


def undo(cluster: ClusterCommands, faults: FaultIds) -> None:
    """Heals those of these faults that are still active."""
    if left := faults & active_ids(cluster):
        cluster.heal(*sorted(name for name, _ in left))


def parse_closing_step(written: object, key: KeyPath) -> TimelineStep:
    """Reads a step under `finally`, which takes no times."""
    return _parse_command(written, key, ())[0]


def parse_steps(written: object, key: KeyPath, end: float, room: int) -> list[TimelineStep]:
    """Reads a step under `faults`, and returns it once for each time that it is due: at most `room` times."""
    step, section = _parse_command(written, key, _TIMING_KEYS)
    lasts = section.get("for", duration, None)
    if lasts is not None and not step.command.can_be_undone:
        raise section.error("for", "this happens once, and cannot be undone")
    if lasts == 0:
        raise section.error("for", "expected more than 0s")
    times = list(islice(_times(section, end), room + 1))
    if len(times) > room:
        raise section.error("every", f"this makes more than the limit of {MOST_STEPS:,} steps")
    return [replace(step, at=at, lasts=lasts) for at in times]


def _times(section: Section, end: float) -> Iterable[float]:
    every = section.get("every", duration, None)
    if every == 0:
        raise section.error("every", "expected more than 0s")
    first = section.need("at", duration) if every is None else section.get("at", duration, every)
    if first > end:
        blamed = "at" if "at" in section else "every"
        raise section.error(blamed, f"this is after the end: the duration is {end:g}s")
    if every is None:
        if "until" in section:
            raise section.error("until", "this needs `every`; to end a fault, use `for`")
        return [first]
    until = min(end, section.get("until", duration, end))
    if first >= until:
        raise section.error("until", f"this leaves no time: the step is first due at {first:g}s")
    return takewhile(lambda at: at < until, (round(first + number * every, 6) for number in count()))


def _parse_command(
    written: object, key: KeyPath, timing_keys: tuple[str, ...]
) -> tuple[TimelineStep, Section]:
    """Returns the step without its times, and the section from which they can be read."""
    entries = {written: None} if isinstance(written, str) else as_mapping(written, key, "a step")
    names = [name for name in entries if name in ACTIONS]
    # `join` is a command, and also an option of `add`.
    names = [name for name in names if not any(name in ACTIONS[other].parameters for other in names)]
    if len(names) > 1:
        raise SpecError(f"a step has one command, and this has {names[0]} too", (*key, names[1]))
    if not names:
        unknown = next((name for name in entries if name not in _TIMING_KEYS), "")
        raise SpecError(
            f"this step has no command; {suggestion(unknown, [*ACTIONS, 'random'])}", (*key, unknown)
        )
    declared = ACTIONS[names[0]]
    options = _parameters(declared, positional=False)
    section = Section(entries, key, (declared.name, *timing_keys, *options))
    fields = {name: section.need(name, each.syntax.read) for name, each in options.items() if name in section}
    fields |= _read_arguments(section, declared)
    return TimelineStep(0.0, declared(**fields), frozenset(fields), key=key), section


def _read_arguments(section: Section, declared: type[Action]) -> dict[str, Any]:
    """Shares the values that follow the command's name among its positional fields."""
    parameters = _parameters(declared, positional=True)
    readers = [each.syntax.read for each in parameters.values()] or [joined_names]
    # Each value is read as its own field says, and any further ones as the last field says.
    in_turn = chain(readers, repeat(readers[-1]))
    values = section.all(declared.name, lambda value, key: next(in_turn)(value, key))
    if parameters and list(parameters.values())[-1].many:
        *single, last = parameters
        if len(values) < len(single):
            raise section.error(declared.name, f"expected [{', '.join(parameters).upper()}]")
        return dict(zip(single, values, strict=False)) | {last: tuple(values[len(single) :])}
    required = sum(each.is_required for each in parameters.values())
    if not required and values in (["all"], ["node"], ["true"], ["yes"]):
        values = []  # These words only stand in for the value that YAML wants after a key.
    if not required <= len(values) <= len(parameters):
        shapes = {0: f"`{declared.name}: {declared.placeholder}`", 1: "one value"}
        shape = shapes.get(len(parameters), f"[{', '.join(parameters).upper()}]")
        raise section.error(declared.name, f"expected {shape}")
    return dict(zip(parameters, values, strict=False))


def _parameters(declared: type[Action], positional: bool) -> dict[str, CommandParameter]:
    return {
        name: each
        for name, each in declared.parameters.items()
        if each.in_files and each.positional == positional
    }


def _in_seconds(seconds: float) -> str:
    return f"{seconds:.6f}".rstrip("0").rstrip(".") + "s"
