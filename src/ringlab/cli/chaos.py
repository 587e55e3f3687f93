"""The command line's part of `ringlab exec --chaos`: the optional seed, and what is printed."""

import secrets
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from typer.core import TyperCommand

from ringlab.cluster.api import ClusterCommands

_CHOSEN_SEEDS = 1_000_000  # A seed that is chosen for the user is below this, so that it is easy to type.


class OptionalSeedCommand(TyperCommand):
    """Typer has no option whose value is optional. So this writes a seed after a `--chaos` that has none."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        args, at = list(args), 0
        while at < len(args) and args[at].startswith("-") and args[at] != "--":
            if args[at] == "--chaos" and not _starts_with_seed(args[at + 1 :]):
                args.insert(at + 1, str(secrets.randbelow(_CHOSEN_SEEDS)))
            takes_next_word = any(args[at] in parameter.opts for parameter in self.params)
            at += 2 if takes_next_word else 1
        return super().parse_args(ctx, args)


def _starts_with_seed(words: list[str]) -> bool:
    """A word just before `--` cannot be the command, so it is taken as a seed even if it is a bad one."""
    return bool(words) and (words[0].isdecimal() or (words[1:2] == ["--"] and not words[0].startswith("-")))


@contextmanager
def narrated_chaos(
    cluster: ClusterCommands, seed: int, kinds: list[str], replay: Sequence[str]
) -> Iterator[None]:
    """Plays the seed's faults during the block. `replay` is the command line that plays them again."""
    from ringlab.lab.running.chaos import chaos, chaos_steps  # The lab is slow to import.

    _say(f"seed {seed}")
    with chaos(cluster, chaos_steps(seed, kinds, cluster.nodes), _say):
        yield
    _say("The same seed repeats the schedule, but not the real timing, so the outcome may differ.")
    _say(f"To play it again: {shlex.join(replay)}")


def _say(words: str) -> None:
    with suppress(OSError):  # If nobody reads our errors any more, the run still goes on.
        sys.stderr.write(f"chaos: {words}\n")
        sys.stderr.flush()
