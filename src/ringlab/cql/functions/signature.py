"""What a function is, and how well a value of one type suits a place of another."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from typing import Final

from msgspec import Struct

from ringlab.cql.plans import Binding
from ringlab.model.errors import Unsupported
from ringlab.model.types import BLOB, Collection, CqlType, TupleOf, UserType, VectorOf

Body = Callable[..., bytes | None]  # Takes the binding, then the arguments.

MAX_RESULT_BYTES: Final = 16 << 20  # Nested calls can double a value at each level.

# Types whose bytes are also good values of another type.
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


class Function(Struct, frozen=True):
    name: str
    parameters: tuple[CqlType, ...]
    result: CqlType
    body: Body | None = None  # None for an aggregate.
    takes_null: bool = False  # Otherwise a null argument makes a null result.
    monotonic: bool = False  # In its first argument, so that rows can be grouped by it.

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
        """With the arguments that do not vary marked."""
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
    """The body of a function of its arguments alone, to which an empty value is as null."""
    return lambda _, *arguments: compute(*arguments) if all(arguments) else None


def spellings(name: str) -> list[str]:
    """Cassandra 5.0 put underscores in its functions' names, and kept the old names too."""
    return [name, name.replace("_", "")] if "_" in name else [name]
