"""The faults of an experiment: commands on the cluster, each with its time."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.commands.faults import ActiveFault
from ringlab.config.section import Convert, Section, duration, each, flag, integer, text
from ringlab.config.values import KeyPath, SpecError, as_mapping
from ringlab.lab.history import Status
from ringlab.util.text import suggestion

_words = each(text)


def _side(value: object, key: KeyPath) -> str:
    return ",".join(_words(value, key))


def _amount(value: object, key: KeyPath) -> object:
    """The command reads the text, and a number means seconds or a share."""
    return value if isinstance(value, int | float) else text(value, key)


def _flag_or_table(value: object, key: KeyPath) -> bool | str:
    return flag(value, key) if str(value).lower() in ("true", "false", "yes", "no") else text(value, key)


def _is_zero(amount: object) -> bool:
    return not amount or bool(re.fullmatch(r"0+(\.0*)? ?(%|ms|s)?", str(amount)))


_SCOPE = ("kind", "next", "both_ways")  # Which messages a fault touches, and not what it does to them.
_LINK = dict.fromkeys(["delay", "loss", "duplicate", "reorder"], _amount)
_UPKEEP = {"node": _side}

# Each command's options. Its own value holds its arguments.
COMMANDS: dict[str, Mapping[str, Convert[Any]]] = {
    "kill": {"power_loss": flag},
    "stop": {},
    "start": {},
    "pause": {},
    "resume": {},
    "partition": {"one_way": flag},
    "link": {
        **_LINK,
        "kind": _words,
        "hold": flag,
        "reset": flag,
        "next": integer(1, 10**9),
        "both_ways": flag,
    },
    "release": {},
    "clock": {"skew": _amount, "drift": _amount},
    "disk": {"slow": _amount, "full": flag, "corrupt": _flag_or_table, "wipe": flag},
    "advance": {},
    "heal": {},
    **dict.fromkeys(["flush", "compact", "repair", "cleanup"], _UPKEEP),
    "add": {"datacenter": text, "rack": text},
    "decommission": {"force": flag},
    "remove": {},
    "replace": {},
    "cql": {},
    "call": {},  # From Python: a function, given the cluster.
}
_ARGUMENTS = {
    "link": 2,
    "advance": 1,
    "decommission": 1,
    "remove": 1,
    "replace": 1,
    "cql": 1,
    "heal": 0,
    "add": 0,
}
_OUTAGES = {"kill": "down", "stop": "down", "pause": "paused"}  # The kind of fault that each leaves.
_STANDING = ("partition", "link", "clock", "disk")
_OF_ALL_TABLES = ("flush", "compact", "repair", "cleanup")
# While one of these runs, the timeline goes on.
LENGTHY = (*_OF_ALL_TABLES, "add", "decommission", "remove", "replace", "cql")

# Each fault's id and kind. A description would not do: a clock's changes when another takes one of its nodes.
FaultIds = set[tuple[str, str]]


@dataclass(frozen=True)
class TimelineStep:
    at: float
    command: str
    arguments: tuple[Any, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    lasts: float | None = None
    key: KeyPath = ()  # Where it was written.

    def perform(self, cluster: ClusterCommands, execute: Callable[[str], object]) -> FaultIds:
        """Returns the faults that it created."""
        if self.command in ("call", "cql"):
            self.arguments[0](cluster) if self.command == "call" else execute(self.arguments[0])
            return set()
        if self._is_baseline():
            return set()
        options = {
            name: value for name, value in self.options.items() if name != "delay" or not _is_zero(value)
        }
        result = getattr(cluster, self.command)(*self.arguments, **options)
        if isinstance(result, ActiveFault):
            return {(result.id, result.kind)}
        return {(node, _OUTAGES[self.command]) for node in result} if self.command in _OUTAGES else set()

    def _is_baseline(self) -> bool:
        """A fault whose every amount is zero, as at the start of a grid. The commands refuse those."""
        effects = {name: value for name, value in self.options.items() if name not in _SCOPE}
        return self.command in ("link", "disk") and bool(effects) and all(map(_is_zero, effects.values()))

    def written(self) -> dict[str, Any]:
        """As a file would have it."""
        arguments = list(self.arguments) if len(self.arguments) > 1 else next(iter(self.arguments), "all")
        lasts = {} if self.lasts is None else {"for": f"{self.lasts:.6f}".rstrip("0").rstrip(".") + "s"}
        at = f"{self.at:.6f}".rstrip("0").rstrip(".") + "s"
        return {
            "at": at,
            self.command: "node" if self.command == "add" else arguments,
            **self.options,
            **lasts,
        }

    def __str__(self) -> str:
        arguments = [getattr(each, "__name__", each) for each in self.arguments]
        joined = (" | " if self.command == "partition" else " -> " if self.command == "link" else " ").join(
            map(str, arguments)
        )
        options = [
            name.replace("_", " ")
            + ("" if value is True else f" {','.join(value) if name == 'kind' else value}")
            for name, value in self.options.items()
            if value is not False
        ]
        return f"{self.command} {joined}".strip() + (f" ({', '.join(options)})" if options else "")


def standing(cluster: ClusterCommands) -> FaultIds:
    return {(fault.id, fault.kind) for fault in cluster.faults()}


def undo(cluster: ClusterCommands, faults: FaultIds) -> None:
    if left := faults & standing(cluster):
        cluster.heal(*sorted(name for name, _ in left))


def parse_step(written: object, key: KeyPath, timed: bool = True) -> TimelineStep:
    fields = {written: None} if isinstance(written, str) else as_mapping(written, key, "a step")
    commands = [name for name in fields if name in COMMANDS]
    if len(commands) > 1:
        raise SpecError(f"a step has one command, and this has {commands[0]} too", (*key, commands[1]))
    if not commands:
        stranger = next((name for name in fields if name not in ("at", "for")), "")
        raise SpecError(
            f"this step has no command; {suggestion(stranger, [*COMMANDS, 'random'])}", (*key, stranger)
        )
    (command,) = commands
    section = Section(fields, key, (command, *(("at", "for") if timed else ()), *COMMANDS[command]))
    options = {
        name: section.need(name, convert) for name, convert in COMMANDS[command].items() if name in section
    }
    lasts = section.get("for", duration, None)
    if lasts is not None and (command not in (*_OUTAGES, *_STANDING) or options.keys() & {"wipe", "corrupt"}):
        raise section.error("for", "this happens once, and cannot be undone")
    if lasts == 0:
        raise section.error("for", "expected more than 0s")
    at = section.need("at", duration) if timed else 0.0
    return TimelineStep(at, command, _arguments(section, command, fields[command]), options, lasts, key)


def _arguments(section: Section, command: str, written: object) -> tuple[Any, ...]:
    if command == "call":
        if not callable(written):
            raise section.error(command, "only a Python program can give a function to call")
        return (written,)
    arguments = tuple(section.all(command, _amount if command == "advance" else _side))
    takes_none = command in (*_OF_ALL_TABLES, "heal", "add", "release")
    if takes_none and arguments in (("all",), ("node",), ("true",), ("yes",)):
        arguments = ()
    wanted = _ARGUMENTS.get(command)
    most = 1 if command in _OF_ALL_TABLES else 2 if command == "release" else wanted
    if (wanted is not None and len(arguments) < wanted) or (most is not None and len(arguments) > most):
        shape = {
            0: f"`{command}: {'all' if command == 'heal' else 'node'}`",
            1: "one value",
            2: "[SOURCE, TARGET]",
        }
        raise section.error(command, f"expected {shape[most or 0]}")
    return arguments


@dataclass
class Incident:
    """A step as it was performed."""

    step: TimelineStep
    start: float
    end: float | None = None  # None if it still stood at the very end.
    status: Status = "ok"  # As an operation's: one that timed out may have had its effect.
    error: str | None = None  # Why it could not be done, or undone.
    faults: FaultIds = field(default_factory=set)  # Those of its making that still stand.
    closing: bool = False  # One of the steps under `finally`.

    @property
    def trouble(self) -> str:
        """What to say of one that has an error."""
        words = {
            "failed": "could not be done",
            "unknown": "has an unknown outcome",
            "ok": "could not be undone",
        }
        return f"{words[self.status]}: {self.error}"
