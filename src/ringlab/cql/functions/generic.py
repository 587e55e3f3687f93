"""Generic functions, such as `max`, whose signature is made for each call from the types of its arguments."""

from collections.abc import Callable, Sequence
from typing import Final, NamedTuple

from msgspec.structs import replace

from ringlab.cql.functions.signature import CallSite, Function, fit
from ringlab.model.errors import InvalidRequest
from ringlab.model.types import CqlType

Types = Sequence[CqlType]
KnownTypes = Sequence[CqlType | None]  # None stands for an argument whose type cannot be inferred.


class GenericParameter(NamedTuple):
    """A parameter that accepts a family of types."""

    spelling: str  # As an error shows it in the function's signature.
    requirement: str = ""  # Follows "requires" in the error for an argument that is not accepted.
    accepts: Callable[[CqlType], object] = lambda _: True
    default: CqlType | None = None  # The type of an argument whose own type cannot be inferred.
    optional: bool = False
    # Cassandra wraps a descending clustering column's type, which then is no collection or vector.
    accepts_descending: bool = True


ANY: Final = GenericParameter("any")


def of_type(type: CqlType, name: str, optional: bool = False) -> GenericParameter:
    """Returns a parameter that accepts one type, and the types that can stand in for it."""
    spelling = f"[{name}]" if optional else name
    return GenericParameter(
        spelling, f"an argument of type {name}", lambda given: fit(given, type), type, optional
    )


def like_first_or_result(known: KnownTypes, site: CallSite) -> KnownTypes:
    """Gives every argument the type of the first, or failing that the type that the result must have."""
    return [known[0] or site.wanted] * len(known)


class GenericFunction(NamedTuple):
    """A factory that checks a call's arguments against `parameters`, and has `make` build the function."""

    name: str
    parameters: Sequence[GenericParameter]
    make: Callable[[str, Types, CallSite], Function]
    infer: Callable[[KnownTypes, CallSite], KnownTypes] = lambda known, _: known  # Fills in unknown types.

    def for_call(self, site: CallSite) -> Function:
        arguments, parameters = site.call.arguments, self.parameters
        known = list(map(site.type_of, arguments))
        signature = f"system.{self.name}({', '.join(parameter.spelling for parameter in parameters)})"
        if not sum(not each.optional for each in parameters) <= len(arguments) <= len(parameters):
            raise InvalidRequest(f"Invalid number of arguments for function {signature}")
        types = []
        for argument, parameter, given in zip(arguments, parameters, self.infer(known, site), strict=False):
            if (type := given or parameter.default) is None:
                raise InvalidRequest(
                    f"Cannot infer type of argument {argument} in call to function {signature}: "
                    "use type casts to disambiguate"
                )
            if not parameter.accepts(type) or (
                not parameter.accepts_descending and site.is_descending(argument)
            ):
                raise InvalidRequest(
                    f"Function system.{self.name} requires {parameter.requirement}, "
                    f"but found argument {argument} of type {type.name}"
                )
            types.append(type)
        return replace(self.make(self.name, types, site), generic=True)
