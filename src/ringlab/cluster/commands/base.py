"""What every command is: a frozen value that declares its own fields and effects."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, FrozenInstanceError, dataclass, fields
from functools import cache
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar, cast, dataclass_transform, get_type_hints

from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.draws import Draw
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.parameters import TARGET, CommandParameter, argument, is_zero
from ringlab.cluster.targets import Targets, nodes_named
from ringlab.config.arguments import require

R = TypeVar("R")


@dataclass_transform(kw_only_default=True)
class Action:
    """Anything that a step of an experiment can do: a command, a CQL statement or a user's function.

    Each subclass becomes a frozen dataclass, with the fields that it declares through `parameters`.
    """

    name: ClassVar[str]  # On the command line, in experiment files, and as a method of the cluster.
    parameters: ClassVar[dict[str, CommandParameter]]  # Collected from the fields, in their order.
    effect: ClassVar[Effect] = Effect.NONE  # What it always does. Its options may add more.
    # What it leaves for `heal` to end: nodes that are down, nodes that are paused, or a `StandingFault`.
    leaves: ClassVar[Literal["down", "paused", "standing"] | None] = None
    is_lengthy: ClassVar[bool] = False  # If so, an experiment's timeline goes on while it runs.
    separator: ClassVar[str] = " "  # Stands between its arguments in a report.
    placeholder: ClassVar[str] = "all"  # What a file writes after its name if it has no argument.

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        # The methods below serve every subclass. Generating them for each would slow every command's start.
        made: Any = dataclass(init=False, repr=False, eq=False, kw_only=True)(cls)
        cls.parameters = {
            each.name: each.metadata[CommandParameter] for each in fields(made) if each.metadata
        }

    def __init__(self, **given: Any) -> None:
        values = {each.name: given.pop(each.name, each.default) for each in fields(cast(Any, self))}
        if wrong := [*given, *(name for name, value in values.items() if value is MISSING)]:
            raise TypeError(f"{type(self).__name__}: unknown or missing fields: {', '.join(wrong)}")
        vars(self).update(values)

    def __setattr__(self, name: str, value: object) -> None:
        raise FrozenInstanceError(f"cannot assign to field {name!r}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={each!r}' for name, each in vars(self).items())})"

    @property
    def effects(self) -> Effect:
        """All that it does with the options that it was given."""
        effects = self.effect
        for name, parameter in self.parameters.items():
            if parameter.effect and not is_zero(getattr(self, name)):
                effects |= parameter.effect
        return effects

    @property
    def can_be_undone(self) -> bool:
        return bool(self.leaves) and not self.effects & Effect.DAMAGES_DATA

    def struck_nodes(self, backend: Backend) -> list[str]:
        """The nodes that its effects fall on, if it is run now."""
        return []


class Command(Action, ABC, Generic[R]):
    """Something that changes a cluster, and returns an `R`. A subclass's docstring is its help."""

    examples: ClassVar[tuple[str, ...]] = ()  # Command lines for the foot of its help.
    draws: ClassVar[Mapping[str, Draw]] = {}  # Its kinds of random fault, by their names in experiment files.
    button: ClassVar[str | None] = None  # The `data-command` of the page's button that gives it.

    @abstractmethod
    def run(self, backend: Backend) -> R: ...

    @abstractmethod
    def describe(self, result: R) -> str:
        """Tells the user what `run` did."""

    @classmethod
    def of_button(cls, backend: Backend, chosen: list[str], amount: str) -> Self:
        """Builds the command from what is chosen on the page, and the text in the box beside its button."""
        raise NotImplementedError

    def check(self) -> None:
        """Raises UsageError if a field does not fit its annotation."""
        for name, annotation in _annotations(type(self)).items():
            require(name, getattr(self, name), annotation)


class NodeCommand(Command[R]):
    """A command that acts on each node of its targets, and on no other."""

    targets: Sequence[Targets] = argument(TARGET, "Nodes, racks, datacenters or `all`.", many=True)

    def struck_nodes(self, backend: Backend) -> list[str]:
        return nodes_named(backend, *self.targets)

    @classmethod
    def of_button(cls, backend: Backend, chosen: list[str], amount: str) -> Self:
        return cls(targets=chosen)


@cache
def _annotations(command: type[Action]) -> dict[str, Any]:
    hints = get_type_hints(command, include_extras=True)
    return {name: hints[name] for name in command.parameters}
