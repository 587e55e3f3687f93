"""Defines functions, aggregators and their factories, and how well one type fits where another is wanted."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import Any, Final, NamedTuple, Protocol

from msgspec import Struct

from ringlab.cql.parse.syntax import Expression, FunctionCall
from ringlab.cql.plans import Binding
from ringlab.model.errors import Unsupported
from ringlab.model.results import Values
from ringlab.model.schema.tables import Table
from ringlab.model.types import BLOB, Collection, CqlType, TupleOf, UserType, VectorOf

Body = Callable[..., bytes | None]  # A body takes the binding, and then the arguments.
AggregateState = Any  # Anything that msgpack can carry: lists, bytes, None, 64-bit integers and floats.

MAX_RESULT_BYTES: Final = 16 << 20  # Results are limited, because each nested call can double a value.

# For each type, the other types whose bytes are also valid values of it.
_STAND_INS: Final = {
    "text": ("ascii",),
    "uuid": ("timeuuid",),
    "bigint": ("timestamp",),
    "timestamp": ("bigint",),
    "time": ("bigint",),
    "date": ("int",),
    "varint": ("int", "bigint", "timestamp"),
}


class Fit(IntEnum):
    """How well an argument fits a parameter. An overload that fits exactly beats those that fit weakly."""

    NONE = 0
    WEAK = 1
    EXACT = 2


def fit(given: CqlType, wanted: CqlType) -> Fit:
    if given == wanted:
        return Fit.EXACT
    if wanted is BLOB or given.name in _STAND_INS.get(wanted.name, ()):
        return Fit.WEAK
    if isinstance(given, UserType | VectorOf):
        return Fit.EXACT if given.frozen() == wanted.frozen() else Fit.NONE
    if not (isinstance(given, Collection | TupleOf) and isinstance(wanted, type(given))):
        return Fit.NONE
    if len(given.parameters) > len(wanted.parameters):
        return Fit.NONE
    return min(Fit.WEAK, *map(fit, given.parameters, wanted.parameters))


class Aggregator(ABC):
    """Computes an aggregate in steps, so that replicas summarise rows and the coordinator combines them."""

    @abstractmethod
    def start(self, values: Values) -> AggregateState:
        """Returns the state for some consecutive values, or for none."""

    @abstractmethod
    def merge(self, earlier: AggregateState, later: AggregateState) -> AggregateState:
        """Returns the state for the values of `earlier` followed by those of `later`."""

    @abstractmethod
    def finish(self, state: AggregateState) -> bytes | None:
        """Returns the result that the client sees."""

    def start_each(self, values: Values, runs: list[slice]) -> Iterable[AggregateState]:
        """Gives the state of each run of the values. A subclass may convert them all at once."""
        return map(self.start, map(values.__getitem__, runs))

    def finish_each(self, states: list[AggregateState]) -> Values:
        return list(map(self.finish, states))

    def estimated_bytes(self, states: Iterable[AggregateState]) -> int:
        """Returns the size of the values that the states hold. By default a state is one value, or None."""
        return sum(map(len, filter(None, states)))


class CallSite(NamedTuple):
    """One call in a statement, and what the planner knows about it before choosing a function."""

    call: FunctionCall
    table: Table
    wanted: CqlType | None  # The type that the result must have, if the call is a term.
    selecting: bool  # Whether the call is in a selection clause.
    type_of: Callable[[Expression], CqlType | None]  # Gives an argument's type, if that can be inferred.
    is_descending: Callable[[Expression], bool]  # Whether an argument is a descending clustering column.


class FunctionFactory(Protocol):
    """An entry of the registry of functions. It gives the function that a call of its name could mean."""

    @property
    def name(self) -> str: ...

    def for_call(self, site: CallSite) -> "Function": ...


class Function(Struct, frozen=True):
    """A function with a fixed signature. A scalar function has a `body`, and an aggregate an `aggregator`."""

    name: str
    parameters: tuple[CqlType, ...]
    result: CqlType
    body: Body | None = None
    takes_null: bool = False  # If false, a null argument gives a null result without running the body.
    monotonic: bool = False  # It keeps the order of its first argument, so GROUP BY may use it.
    aggregator: Aggregator | None = None
    generic: bool = False  # Its signature was made for one call.

    def for_call(self, site: CallSite) -> "Function":
        return self

    def __call__(self, binding: Binding, arguments: Sequence[bytes | None]) -> bytes | None:
        assert self.body
        if None in arguments and not self.takes_null:
            return None
        result = self.body(binding, *arguments)
        if result:
            check_size(len(result))
        return result

    def __str__(self) -> str:
        return self.spelled([True] * len(self.parameters))

    def spelled(self, varying: Sequence[bool]) -> str:
        """Spells the signature as Cassandra's errors do, and marks the arguments that are constant."""
        name = f'"{self.name}"' if self.name.startswith("_") else self.name
        parameters = ", ".join(
            type.name if varies else f"{type.name}(constant)"
            for type, varies in zip(self.parameters, varying, strict=True)
        )
        return f"system.{name} : ({parameters}) -> {self.result.name}"


def check_size(size: int) -> None:
    if size > MAX_RESULT_BYTES:
        raise Unsupported(f"computing values of more than {MAX_RESULT_BYTES} bytes")


def of_values(compute: Callable[..., bytes | None]) -> Body:
    """Makes a body from a function of the arguments alone. An empty argument gives a null result."""
    return lambda _, *arguments: compute(*arguments) if all(arguments) else None


def spellings(name: str) -> list[str]:
    """Returns a name with and without its underscores. Cassandra 5.0 added them, and kept the old names."""
    return [name, name.replace("_", "")] if "_" in name else [name]
