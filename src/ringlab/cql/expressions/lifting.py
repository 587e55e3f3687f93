"""Lifts the terms that hold literals out of a plan, so that statements of one shape can share the plan.

A statement's *shape* is its text without its literals; see `lexer.split_literals`. The shared plan finds each
lifted term in its Binding. The next statement of that shape needs no parsing or checking, except that those
terms are compiled again with its own literals. The same code compiles them, so the rules of types and the
errors are those of a literal, and not those of a bind marker.
"""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from ringlab.cql.parse.parser import Constant
from ringlab.cql.parse.syntax import (
    Expression,
    FunctionCall,
    ListLiteral,
    MapLiteral,
    Marker,
    Parentheses,
    SetLiteral,
    TypeHint,
    parts,
)
from ringlab.cql.plans import Term

Compiler = Callable[[Expression], Term]


class LiftedTerms:
    """The terms that were lifted out of one plan, and how to compile each again."""

    def __init__(self) -> None:
        self.terms: list[Term] = []  # As compiled with the literals of the first statement.
        self.numbers: set[int] = set()  # The `number` of each literal in them.
        self._sources: list[tuple[Expression, Compiler]] = []
        self._kept: set[int] = set()

    def keep(self, expressions: Iterable[Expression]) -> None:
        """Leaves these in the plan, because it depends on them: a selector names and types its column."""
        self._kept.update(
            part.number for each in expressions for part in parts(each) if isinstance(part, Constant)
        )

    def lift(self, expression: Expression, compile: Compiler) -> Term | None:
        """Compiles the term, and returns what stands for it in the plan. Returns None if it must stay there.

        A term with a bind marker stays, since a literal beside the marker may decide the marker's type.
        """
        inside = [expression] if isinstance(expression, Constant) else list(parts(expression))
        numbers = [part.number for part in inside if isinstance(part, Constant)]
        if not numbers or numbers[0] in self._kept or any(isinstance(part, Marker) for part in inside):
            return None
        index = len(self.terms)
        self.terms.append(compile(expression))
        self.numbers.update(numbers)
        self._sources.append((expression, compile))
        return lambda binding: binding.lifted[index](binding)

    def compile_with(self, constants: Sequence[Constant]) -> list[Term]:
        """Returns the terms of another statement of this shape, given all its literals."""
        return [compile(_with_constants(expression, constants)) for expression, compile in self._sources]


def _with_constants(term: Expression, constants: Sequence[Constant]) -> Expression:
    if isinstance(term, Constant):
        return constants[term.number]

    def each(terms: list[Expression]) -> list[Expression]:
        return [_with_constants(one, constants) for one in terms]

    match term:
        case Parentheses() | ListLiteral() | SetLiteral():
            return replace(term, items=each(term.items))
        case MapLiteral():
            return MapLiteral(each(term.keys), each(term.values))
        case FunctionCall():
            return replace(term, arguments=each(term.arguments))
        case TypeHint():
            return TypeHint(term.type, _with_constants(term.operand, constants))
    return term
