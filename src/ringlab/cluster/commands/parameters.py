"""How a command's fields are written on the command line and in an experiment file.

A command declares each field with `argument`, `option` or `flag`. The field's annotation says what Python
may pass, and its `Syntax` says how the same value is written as text.
"""

import re
from dataclasses import MISSING, dataclass, field
from typing import Any, Literal

from ringlab.cluster.commands.effects import Effect
from ringlab.config import section
from ringlab.config.section import Convert, each, text
from ringlab.config.values import KeyPath


@dataclass(frozen=True)
class Syntax:
    """One way to write a value."""

    metavar: str | None = None  # What stands for the value in the help.
    read: Convert[Any] = text  # Reads the value from an experiment file.
    typed_as: Any = str  # The type that the command line converts the text to.
    completes: Literal["nodes", "targets", "ends"] | None = None  # What the shell offers for it.
    is_duration: bool = False


def joined_names(value: object, key: KeyPath) -> str:
    """Reads one name, or a list of names, as the text that joins them by commas."""
    return ",".join(each(text)(value, key))


def _amount(value: object, key: KeyPath) -> object:
    """Keeps a number, which means seconds or a share. Text is left for the command to parse."""
    return value if isinstance(value, int | float) else text(value, key)


TEXT = Syntax()
FLAG = Syntax(read=section.flag, typed_as=bool)
DURATION = Syntax("DURATION", _amount, is_duration=True)
SHARE = Syntax("SHARE", _amount)
NODE = Syntax(None, joined_names, completes="nodes")
TARGET = Syntax("TARGET", joined_names, completes="targets")


@dataclass(frozen=True)
class CommandParameter:
    """The declaration of one field of a command."""

    syntax: Syntax
    help: str | None
    default: Any = MISSING
    positional: bool = False
    many: bool = False  # It takes all the positional values, as `*targets` does in Python.
    effect: Effect = Effect.NONE  # What the command does when this option is given, and is not zero.
    in_files: bool = True  # Whether an experiment file may give it.
    spelled: str | None = None  # Its name on the command line, if that is not the field's.

    @property
    def is_required(self) -> bool:
        return self.default is MISSING


def argument(syntax: Syntax, help: str | None, default: Any = MISSING, **more: Any) -> Any:
    """Declares a field that is given by position. `more` sets other fields of `CommandParameter`."""
    return option(syntax, help, default, positional=True, **more)


def option(syntax: Syntax, help: str | None, default: Any = None, **more: Any) -> Any:
    """Declares a field that is given by name."""
    return field(
        default=default, metadata={CommandParameter: CommandParameter(syntax, help, default, **more)}
    )


def flag(help: str, effect: Effect = Effect.NONE, **more: Any) -> Any:
    """Declares an option that is off unless it is given."""
    return option(FLAG, help, False, effect=effect, **more)


def is_zero(value: object) -> bool:
    """Whether an option is off, or is an amount such as `0%` or `0ms`."""
    return not value or bool(re.fullmatch(r"0+(\.0*)? ?(%|ms|s)?", str(value)))
