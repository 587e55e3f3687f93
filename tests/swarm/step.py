"""What a feature's function is given: its own Random, and the ways to act on the cluster."""

import re
import struct
from dataclasses import dataclass
from random import Random

from ringlab import ClusterError, errors
from tests.swarm.failure import Failure
from tests.swarm.features import option

IN_FLIGHT = option("statements that nobody waits for")
LEVELS = [
    option(level) for level in ("ONE", "TWO", "THREE", "ALL", "LOCAL_ONE", "LOCAL_QUORUM", "EACH_QUORUM")
]

_HANG = 900  # Virtual seconds after which a command counts as hung.
_REFUSALS = (errors.InvalidRequest, errors.ConfigurationError, errors.AlreadyExists)


class Skip(Exception):
    """The step has nothing to act on."""


@dataclass(frozen=True)
class Outcome:
    rows: list | None = None
    error: Exception | None = None

    @property
    def answered(self):
        """If not, the statement may still be waiting to run."""
        return not isinstance(self.error, ClusterError)

    @property
    def refused(self):
        return isinstance(self.error, _REFUSALS)


class Step:
    def __init__(self, run, feature, seed, nested=False):
        self.run, self.cluster, self.model = run, run.cluster, run.model
        self.random = Random(seed)
        self.result = None  # Of the last command that succeeded.
        self._nested = nested
        self._used = [feature]
        run.steps_begun += 1
        self._number = run.steps_begun

    @property
    def is_alone(self):
        """Whether no other step has run since this one began, nor is waiting for it."""
        return not self._nested and self.run.steps_begun == self._number

    def maybe(self, name, chance=0.3):
        """Whether to use an option this time."""
        if is_used := self.random.random() < chance and name in self.run.plan.features:
            self._used.append(name)
        return is_used

    def pick(self, names, otherwise):
        """One of the options that this seed has."""
        name = self.choose([each for each in names if each in self.run.plan.features] or [otherwise])
        self._used.append(name)
        return name

    def choose(self, choices):
        if not (choices := list(choices)):
            raise Skip
        return self.random.choice(choices)

    def some(self, choices, most=2):
        """At least one of them, and usually just one."""
        first, choices = self.choose(choices), list(choices)
        more = self.random.choice((0, 0, 0, most - 1))
        return list(dict.fromkeys([first, *self.random.choices(choices, k=more)]))

    def awake(self):
        cluster = self.cluster
        return [node for node in cluster.nodes if cluster.is_running(node) and not cluster.is_paused(node)]

    def coordinator(self):
        """A node that takes statements, and its view of the schema."""
        node = self.choose(
            node for node in self.awake() if node not in self.cluster.backend.inventory.newcomers
        )
        return node, self.model.views.of(node)

    def level(self):
        return self.pick(LEVELS, "QUORUM") if self.random.random() < 0.5 else "QUORUM"

    def succeed(self):
        self.run.succeeded.update(self._used)

    def send(self, node, cql, values=(), then=lambda outcome: None, **options):
        """Sends a statement. `then` is given its Outcome at the moment that it ends."""
        shown = "".join(f" {name}={value}" for name, value in options.items())
        note = self.run.note(f"{node}: {cql} {list(values) or ''}{shown}")
        pending = self.cluster.submit(cql, values, node=node, **options)
        is_full = node in self.run.full_disks

        async def finish():
            try:
                outcome = Outcome(await pending)
                self.succeed()
            except (errors.RequestError, ClusterError) as error:
                outcome = Outcome(error=error)
            except (ValueError, OverflowError, struct.error) as error:
                self.model.catch_up()
                if not self.model.definitions.retyped:
                    raise
                outcome = Outcome(error=ClusterError(f"a value is not of its column's type: {error}"))
            note(outcome.error or outcome.rows)
            _check_error(outcome.error, cql, is_full or node in self.run.full_disks)
            self.model.catch_up()
            then(outcome)

        task = self.run.spawn(finish())
        if self.maybe(IN_FLIGHT) or self._nested:
            return
        self.run.wait(task)

    def command(self, name, *arguments, **options):
        """Gives a command. Returns whether it succeeded."""
        shown = [*map(repr, arguments), *(f"{key}={value!r}" for key, value in options.items())]
        note = self.run.note(call := f"{name}({', '.join(shown)})")
        watchdog = self.cluster.loop.call_later(_HANG, _hang, call)
        try:
            self.result = getattr(self.cluster, name)(*arguments, **options)
            note(self.result)
        except ClusterError as error:
            note(error)
            if "cannot start" in str(error) and not _REFUSES_TO_JOIN.search(str(error)):
                raise Failure("a node does not start", error) from None
            return False
        finally:
            watchdog.cancel()
            self.model.catch_up()
        self.succeed()
        return True


# A node with no stored ring must reach a seed, store what it learns, and not have the name of a member.
_REFUSES_TO_JOIN = re.compile("cannot (gossip|store the ring)|lacks its identity|not in the ring|taken off")


def _hang(call):
    raise Failure("a command hangs", call)


def _check_error(error, cql, disk_is_full):
    if isinstance(error, errors.ServerError) and not (disk_is_full and "No space left" in str(error)):
        raise Failure("a ServerError", f"{cql}: {error}")
    if isinstance(error, errors.CqlSyntaxError | errors.Unsupported):
        raise Failure("a valid statement is not understood", f"{cql}: {error}")
