"""Spares most command lines the import of pydantic, which takes as long as all the rest of `ringlab up`.

Typer converts every parameter of a command through pydantic, even one that was left out. Here a parameter
that is left out, or is plain text or plain digits, is taken as it stands. Typer gets all else, and so words
every refusal.

Typer has no documented way to do this, so it is done only under the release that the tests have checked.
Under any other, Typer converts every value, and commands only start more slowly.
"""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import typer
from typer.core import TyperGroup

_CHECKED_RELEASE = "0.36."
_MOST_DIGITS = 18


class _PlainValuesGroup(TyperGroup):
    """The group of all commands. It adapts its own parameters, and those of the command that is to run."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        adapt(self.get_params(ctx))
        return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        adapt(command.get_params(ctx) if command else [])
        return name, command, rest


def is_checked_release() -> bool:
    return typer.__version__.startswith(_CHECKED_RELEASE)


def group_class() -> type[TyperGroup]:
    return _PlainValuesGroup if is_checked_release() else TyperGroup


def adapt(parameters: list[Any]) -> None:
    for each in parameters:
        plain = SimpleNamespace(coerce=partial(_convert, each.get_runtime_param))
        each.get_runtime_param = lambda plain=plain: plain


def _convert(typers_own: Callable[[], Any], value: object, param: Any, ctx: Any) -> object:
    annotation = param.type_descriptor.validation_annotation
    if value is None or (annotation is str and _is_text(value)):
        return value
    if annotation == list[str] and isinstance(value, list | tuple) and all(map(_is_text, value)):
        return list(value)
    is_any_integer = annotation is int and param.min is None and param.max is None
    if is_any_integer and _is_text(value) and str(value).isdecimal() and len(str(value)) <= _MOST_DIGITS:
        return int(str(value))
    return typers_own().coerce(value, param=param, ctx=ctx)


def _is_text(value: object) -> bool:
    return isinstance(value, str) and value.isascii()
