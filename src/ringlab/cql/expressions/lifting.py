"""Lifts the terms that hold literals out of a plan, so that statements of one shape can share the plan.

A statement's *shape* is its text without its literals; see `lexer.split_literals`. The shared plan finds each
lifted term in its Binding. The next statement of that shape needs no parsing or checking, except that those
terms are compiled again with its own literals. The same code compiles them, so the rules of types and the
errors are those of a literal, and not those of a bind marker.

A vector of floats may have thousands of elements, so its numbers go straight into its bytes.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from msgspec.structs import replace

from ringlab.cql.parse.parser import Constant, constant_of
from ringlab.cql.parse.syntax import (
    ColumnName,
    Expression,
    FunctionCall,
    ListLiteral,
    MapLiteral,
    Marker,
    Parentheses,
    SelectStatement,
    SetLiteral,
    TypeHint,
    parts,
)
from ringlab.cql.plans import Term
from ringlab.model.results import ColumnSpec
from ringlab.model.types import FLOAT, CqlType, VectorOf
from ringlab.model.vectors.floats import parse_floats

Compiler = Callable[[Expression], Term]
Literals = Sequence[tuple[str, str]]  # The kind and the text of each literal of a statement.

# NaN, infinity, and numbers that may be too large or too small for a double. Planning has rules for these.
_UNUSUAL_NUMBER = re.compile(r"[nN]|[eE][+-]?\d{3}")
_LONGEST_NUMBER = 100  # In characters.


class LiftedTerms:
    """The terms that were lifted out of one plan, and how to compile each again."""

    def __init__(self) -> None:
        self.terms: list[Term] = []  # As compiled with the literals of the first statement.
        self.numbers: set[int] = set()  # The `number` of each literal in them.
        self._compilers: list[Callable[[Literals], Term]] = []
        self._kept: set[int] = set()
        # By their index, the columns of the result whose names end in a lifted vector, with its literals.
        self.named_after_vectors: dict[int, slice] = {}

    def keep_selectors(self, statement: SelectStatement) -> None:
        """Leaves the literals of selectors in the plan, because a selector names and types its column.

        The exception is the vector of `similarity_cosine(column, [...])` and the like, which differs in each
        search. It decides no type, and `rename` puts it into the column's name.
        """
        for index, each in enumerate(statement.selected):
            if not (vector := _compared_vector(each.expression)) or (statement.json and not each.alias):
                self._keep([each.expression])
            elif not each.alias:
                self.named_after_vectors[index] = vector
        self._keep([statement.group_function] if statement.group_function else [])

    def _keep(self, expressions: Iterable[Expression]) -> None:
        self._kept.update(
            part.number for each in expressions for part in parts(each) if isinstance(part, Constant)
        )

    def would_lift(self, expression: Expression) -> list[int]:
        """Returns the `number` of each literal in the term, or nothing if the term must stay in the plan.

        A term with a bind marker stays, since a literal beside the marker may decide the marker's type.
        """
        inside = [expression] if isinstance(expression, Constant) else list(parts(expression))
        numbers = [part.number for part in inside if isinstance(part, Constant)]
        if not numbers or numbers[0] in self._kept or any(isinstance(part, Marker) for part in inside):
            return []
        return numbers

    def lift(self, expression: Expression, compile: Compiler, type: CqlType | None = None) -> Term | None:
        """Compiles the term, and returns what stands for it in the plan, or None if it must stay there."""
        if not (numbers := self.would_lift(expression)):
            return None
        index = len(self.terms)
        self.terms.append(compile(expression))
        self.numbers.update(numbers)
        if isinstance(type, VectorOf) and type.element is FLOAT and (elements := _numbers_in(expression)):
            self._compilers.append(partial(_vector, elements))
        else:
            self._compilers.append(lambda literals: compile(_with_literals(expression, literals)))
        return lambda binding: binding.lifted[index](binding)

    def compile_with(self, literals: Literals) -> list[Term]:
        """Returns the terms of another statement of this shape. Raises RequestError or OverflowError."""
        return [compile(literals) for compile in self._compilers]

    def rename(self, columns: Sequence[ColumnSpec], literals: Literals) -> tuple[ColumnSpec, ...]:
        """Returns the columns of the result of another statement of this shape."""
        renamed = list(columns)
        for index, elements in self.named_after_vectors.items():
            start, listed = columns[index].name.rpartition("[")[0], ", ".join(_texts(literals[elements]))
            renamed[index] = replace(columns[index], name=f"{start}[{listed}])")
        return tuple(renamed)


def _compared_vector(selector: Expression) -> slice | None:
    match selector:
        case FunctionCall(_, name, [ColumnName(), vector]) if name.startswith("similarity_"):
            return _numbers_in(vector)
    return None


def _numbers_in(term: Expression) -> slice | None:
    """If the term is a list of numbers, returns where they are among the statement's literals."""
    items = term.items if isinstance(term, ListLiteral) else []
    numbers = [each.number for each in items if isinstance(each, Constant) and each.kind in FLOAT.literals]
    return slice(numbers[0], numbers[-1] + 1) if items and len(numbers) == len(items) else None


def _texts(literals: Literals) -> list[str]:
    return [text for _, text in literals]


def _vector(elements: slice, literals: Literals) -> Term:
    texts = _texts(literals[elements])
    if max(map(len, texts)) > _LONGEST_NUMBER or _UNUSUAL_NUMBER.search(" ".join(texts)):
        raise OverflowError
    vector = parse_floats(texts)
    return lambda _: vector


def _with_literals(term: Expression, literals: Literals) -> Expression:
    if isinstance(term, Constant):
        return constant_of(*literals[term.number], term.number)

    def each(terms: list[Expression]) -> list[Expression]:
        return [_with_literals(one, literals) for one in terms]

    match term:
        case Parentheses() | ListLiteral() | SetLiteral():
            return replace(term, items=each(term.items))
        case MapLiteral():
            return MapLiteral(each(term.keys), each(term.values))
        case FunctionCall():
            return replace(term, arguments=each(term.arguments))
        case TypeHint():
            return TypeHint(term.type, _with_literals(term.operand, literals))
    return term
