"""Finding ringlab's commands in shell text, and parsing them without running them."""

import re
import shlex
from functools import cache

import typer

from ringlab.cli.app import build

# At the start of a command, after any variables that are set for it; and as far as a pipe or a redirection.
_CALL = re.compile(
    r"""(?:^|[;&|(]|\bsudo\b) *(?:\w+=\S* +)*ringlab +((?:"[^"]*"|'[^']*'|[^\n;&|<>)"'])+)""", re.MULTILINE
)


@cache
def root():
    return typer.main.get_command(build())


def leaves(command, path=()):
    """Every command, as the words that name it."""
    if not hasattr(command, "commands"):
        yield path, command
    for name, child in getattr(command, "commands", {}).items():
        yield from leaves(child, (*path, name))


def calls(script):
    """The arguments of each ringlab command."""
    return [shlex.split(found, comments=True) for found in _CALL.findall(script.replace("\\\n", " "))]


def parse(arguments):
    """Raises unless the command exists, and takes these arguments."""
    command, rest = root(), list(arguments)
    while hasattr(command, "commands"):
        word = rest.pop(0)
        if word in ("--help", *(name for option in command.params for name in option.opts)):
            return  # To parse one of these is to obey it.
        assert word in command.commands, f"there is no command {word}"
        command = command.commands[word]
    if rest != ["--help"]:
        command.make_context("ringlab", rest).close()
