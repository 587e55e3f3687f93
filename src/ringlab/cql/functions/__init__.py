"""Cassandra's native functions and operators. They take and return values as their wire bytes.

Each module of functions has a `functions()` that yields its factories, and `_registry` files them by name.
A name may have several, of which `expressions.inference` chooses one. A factory is one of these:

- a `Function` (in `signature`), which has a fixed signature. An aggregate also carries its `Aggregator`;
- a `GenericFunction` (in `generic`), which makes a signature from the types of each call's arguments.

Unlike Cassandra, ringlab refuses values that would take too long to compute. Where Java would throw an
exception, the request is invalid.
"""

from functools import cache
from importlib import import_module

from ringlab.cql.functions.signature import CallSite, Function, FunctionFactory

# They are loaded for the first call of a function, so that a node starts sooner.
_MODULES = (
    "aggregates",
    "casts",
    "collections",
    "json_values",
    "masks",
    "mathematics",
    "similarity",
    "times",
    "token",
)


def functions_for(site: CallSite) -> list[Function]:
    """Returns the functions that a call could mean, judging by its name."""
    return [factory.for_call(site) for factory in _registry().get(site.call.name, ())]


@cache
def operators(symbol: str, operands: int) -> list[Function]:
    from ringlab.cql.functions import arithmetic  # Loaded on first use.

    return list(arithmetic.negations() if operands == 1 else arithmetic.operations(symbol))


@cache
def _registry() -> dict[str, list[FunctionFactory]]:
    registry: dict[str, list[FunctionFactory]] = {}
    for module in _MODULES:
        for factory in import_module(f"{__name__}.{module}").functions():
            registry.setdefault(factory.name, []).append(factory)
    return registry
