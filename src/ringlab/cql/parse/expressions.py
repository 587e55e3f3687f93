"""The grammar of expressions, which are of two kinds.

A *term* is a value, as in WHERE or SET. A *selector* is an item after SELECT, and may also read columns. The
rules are shared, and their argument `selecting` is true for a selector and false for a term.
"""

from collections.abc import Callable
from typing import Final

from ringlab.cql.parse.lexer import LITERALS
from ringlab.cql.parse.parser import Constant, Parser
from ringlab.cql.parse.syntax import (
    Cast,
    CellProperty,
    ColumnName,
    Element,
    ElementRange,
    Expression,
    Field,
    FunctionCall,
    ListLiteral,
    MapLiteral,
    Marker,
    Null,
    OperatorCall,
    Parentheses,
    SetLiteral,
    TypeHint,
    children,
)
from ringlab.cql.parse.type_names import parse_type
from ringlab.model.errors import InvalidRequest
from ringlab.model.types import SCALARS

MAX_MARKERS: Final = 65_535  # The native protocol counts markers in 16 bits.
# A chain such as `a + b + c` is parsed without recursion, but its tree is as deep as the chain is long.
MAX_HEIGHT: Final = 64
MAX_OPERATIONS: Final = 1000  # Per statement. Each operator is slow to check: it has about eighty overloads.

# Besides names and constants, these are the tokens with which an operand can start.
_OPERAND_STARTS: Final = frozenset({"(", "[", "{", "?", ":", "NULL", "TOKEN"})


class ExpressionGrammar(Parser):
    """Parses expressions. `_sum`, `_product`, `_factor` and `_primary` are the levels of precedence."""

    markers = 0  # The number of markers read so far.
    _operations = 0

    def term(self) -> Expression:
        return _check_height(self._sum(selecting=False))

    def selector(self) -> Expression:
        return _check_height(self._sum(selecting=True))

    def terms(self) -> Parentheses:
        self.expect("(")
        items = self.separated(self.term)
        self.expect(")")
        return Parentheses(items)

    def at_marker(self) -> bool:
        return self.peek().key in ("?", ":")

    def marker(self) -> Marker:
        if self.markers == MAX_MARKERS:
            raise InvalidRequest(f"Too many markers(?). The allowed maximum is {MAX_MARKERS}")
        self.markers += 1
        return Marker(self.markers - 1, self.identifier() if self.advance().key == ":" else None)

    def at_column(self, ahead: int = 0) -> bool:
        """Returns whether a name comes next, and is not the start of a function call."""
        return self.at_identifier(ahead) and not self._at_call(ahead)

    def _at_call(self, ahead: int = 0) -> bool:
        after = self.peek(ahead + 1).key
        return after == "(" or (after == "." and self.peek(ahead + 3).key == "(")

    def _sum(self, selecting: bool) -> Expression:
        left = self._product(selecting)
        while (operator := self.peek().key) in ("+", "-"):
            if operator == "+" and not selecting and self.at_column(1):
                break  # In `SET c = [1] + c`, this + belongs to the assignment.
            self.advance()
            left = self._operation(selecting, operator, left, self._product(selecting))
        return left

    def _product(self, selecting: bool) -> Expression:
        left = self._factor(selecting)
        while self.peek().key in ("*", "/", "%"):
            left = self._operation(selecting, self.advance().key, left, self._factor(selecting))
        return left

    def _factor(self, selecting: bool) -> Expression:
        if self.accept("-"):
            with self.nested():
                return self._operation(
                    selecting, "-", self._factor(True) if selecting else self._primary(False)
                )
        primary = self._primary(selecting)
        return self._parts_of(primary) if selecting else primary

    def _operation(self, selecting: bool, operator: str, *operands: Expression) -> OperatorCall:
        if self._operations == MAX_OPERATIONS:
            raise InvalidRequest(f"Statement has too many operators: ringlab's limit is {MAX_OPERATIONS}")
        self._operations += 1
        return OperatorCall(None, operator, list(operands), selecting)

    def _parts_of(self, whole: Expression) -> Expression:
        """Parses any `.field`, `[key]` and `[from..to]` that follow an expression."""
        while True:
            if self.accept("."):
                whole = Field(whole, self.identifier())
            elif self.accept("["):
                whole = self._subscript(whole)
                self.expect("]")
            else:
                return whole

    def _subscript(self, whole: Expression) -> Expression:
        if self.accept(".."):
            return ElementRange(whole, None, self._sum(False))
        first = self._sum(False)
        if not self.accept(".."):
            return Element(whole, first)
        return ElementRange(whole, first, None if self.at("]") else self._sum(False))

    def _primary(self, selecting: bool) -> Expression:
        if self.at_constant():
            return self.constant()
        if self.at_marker():
            return self.marker()
        if self.accept("NULL"):
            return Null()
        with self.nested():
            if self.accept("["):
                return ListLiteral([] if self.accept("]") else self._items(selecting, "]"))
            if self.accept("{"):
                return self._braces(selecting)
            if self._at_type_hint(selecting):
                self.expect("(")
                type = parse_type(self)
                self.expect(")")
                return TypeHint(type, self._primary(selecting))
            if self.accept("("):
                return Parentheses(self._items(selecting, ")"))
            named = self.at("TOKEN") or self.at_identifier()
            if named and self._at_call():
                return self._call(selecting)
        if selecting:
            return ColumnName(self.identifier())
        raise self.error(ahead=1 if named else 0)

    def _items(self, selecting: bool, closer: str) -> list[Expression]:
        items = [self._sum(selecting)]
        while self.accept(","):
            # A long list, such as a vector, is mostly of bare constants, which need no search for operators.
            is_bare = self.peek(1).key == "," and self.at_constant()
            items.append(self.constant() if is_bare else self._sum(selecting))
        self.expect(closer)
        return items

    def _braces(self, selecting: bool) -> Expression:
        if self.accept("}"):
            return SetLiteral([])
        by_name = not selecting and self.at_column()
        key: Callable[[], Expression] = self._field_name if by_name else lambda: self._sum(selecting)
        keys = [key()]
        if not by_name and not self.at(":"):
            if self.accept(","):
                return SetLiteral(keys + self._items(selecting, "}"))
            if not self.accept("}"):
                raise self.error()
            return SetLiteral(keys)
        values = []
        while True:
            self.expect(":")
            values.append(self._sum(selecting))
            if not self.accept(","):
                self.expect("}")
                return MapLiteral(keys, values)
            keys.append(key())

    def _field_name(self) -> Expression:
        return ColumnName(self.identifier())

    def _at_type_hint(self, selecting: bool) -> bool:
        """Returns whether a type in parentheses comes next, as in `(int) ?` or `(list<int>) []`."""
        if not self.at("(") or self.peek(1).kind not in ("WORD", "QUOTED"):
            return False
        if self.peek(2).key == "<":
            return True
        end = 4 if self.peek(2).key == "." else 2  # Where the ")" would be, in `(keyspace.type)` or `(type)`.
        if not self.at_identifier(1) or self.peek(end).key != ")":
            return False
        # Among selectors `(a)` may be a column in parentheses: it is a type only if an operand follows.
        following = self.peek(end + 1)
        if not selecting or following.key in _OPERAND_STARTS:
            return True
        return following.key != "AS" and (self.at_identifier(end + 1) or self.peek(end + 1).kind in LITERALS)

    def _call(self, selecting: bool) -> Expression:
        if self.accept("CAST", "("):
            return self._cast(selecting)
        if selecting and self.accept("COUNT", "(", "*", ")"):
            return FunctionCall(None, "count_rows", [])
        if selecting and self.peek().key in ("WRITETIME", "MAXWRITETIME", "TTL"):
            function = self.identifier()
            self.expect("(")
            of = self._parts_of(ColumnName(self.identifier()))
            self.expect(")")
            return CellProperty(function, of)
        keyspace = None
        if self.peek(1).key == ".":
            keyspace = self.identifier()
            self.expect(".")
        name = "token" if self.accept("TOKEN") else self.identifier()
        self.expect("(")
        arguments = [] if self.accept(")") else self._items(selecting, ")")
        if selecting and name == "count" and keyspace in (None, "system"):
            match arguments:
                case [Constant()]:
                    return FunctionCall(None, "count_rows", [])
        return FunctionCall(keyspace, name, arguments)

    def _cast(self, selecting: bool) -> Cast:
        operand = self._sum(True) if selecting else self._primary(False)
        self.expect("AS")
        name = self.peek().key.lower()
        if name not in SCALARS:
            raise self.error()
        self.advance()
        self.expect(")")
        return Cast("system", f"cast_as_{name}", [operand], SCALARS[name])


def _check_height(expression: Expression) -> Expression:
    level = [expression]
    for _ in range(MAX_HEIGHT):
        level = [child for each in level for child in children(each)]
        if not level:
            return expression
    raise InvalidRequest(f"Expression is nested too deeply: ringlab's limit is {MAX_HEIGHT} operations")
