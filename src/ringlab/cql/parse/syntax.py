"""The syntax tree of the statements that read and write data.

`str` of a node gives the text by which Cassandra's error messages quote it.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Final, Literal

from msgspec import Struct

from ringlab.cql.parse.parser import Constant, QualifiedName
from ringlab.cql.parse.type_names import WrittenType
from ringlab.model.types import CqlType
from ringlab.model.types.names import identifier

OPERATOR_NAMES: Final = {"+": "_add", "-": "_substract", "*": "_multiply", "/": "_divide", "%": "_modulo"}


class SyntaxNode(Struct, eq=False):
    """A node of the tree.

    It is equal only to itself, so that it can be the key of a cache, as of its type.
    """


def listed(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def in_parentheses(items: Iterable[object]) -> str:
    return f"({listed(items)})"


class Null(SyntaxNode):
    """The literal NULL."""

    def __str__(self) -> str:
        return "NULL"


class Marker(SyntaxNode):
    """A bind marker: `?` or `:name`. `index` is its position among the statement's markers."""

    index: int
    name: str | None

    def __str__(self) -> str:
        return "?"


class FunctionCall(SyntaxNode):
    """`name(arguments)`, or `keyspace.name(arguments)`."""

    keyspace: str | None
    name: str
    arguments: "list[Expression]"

    @property
    def spelling(self) -> str:
        return f"{self.keyspace}.{self.name}" if self.keyspace else self.name

    def __str__(self) -> str:
        return self.spelling + in_parentheses(self.arguments)


class OperatorCall(FunctionCall):
    """A call whose name is an operator. With one argument it is a negation."""

    selecting: bool  # Cassandra prints an operator differently in a selector and in a term.

    def __str__(self) -> str:
        if not self.selecting:
            name = "_negate" if len(self.arguments) == 1 else OPERATOR_NAMES[self.name]
            return f'system."{name}"{in_parentheses(self.arguments)}'
        if len(self.arguments) == 1:
            return f"-{self.arguments[0]}"
        return f"{self.arguments[0]} {self.name} {self.arguments[1]}"


class Cast(FunctionCall):
    """`CAST(x AS type)`, which Cassandra treats as a call of the function `cast_as_<type>`."""

    type: CqlType

    @property
    def type_name(self) -> str:
        return self.name.removeprefix("cast_as_")

    def __str__(self) -> str:
        return f"cast({self.arguments[0]} as {self.type_name})"


class TypeHint(SyntaxNode):
    """`(type) x`, which gives a type to a literal or a marker, and converts nothing."""

    type: WrittenType
    operand: "Expression"

    def __str__(self) -> str:
        return f"({self.type}){self.operand}"


class Parentheses(SyntaxNode):
    """`(a, b)`, a tuple. With one item it may be mere grouping, depending on the type that is expected."""

    items: "list[Expression]"

    def __str__(self) -> str:
        return in_parentheses(self.items)


class ListLiteral(SyntaxNode):
    """`[a, b]`, which is a list or a vector."""

    items: "list[Expression]"

    def __str__(self) -> str:
        return f"[{listed(self.items)}]"


class SetLiteral(SyntaxNode):
    """`{a, b}`. The empty `{}` may also be a map."""

    items: "list[Expression]"

    def __str__(self) -> str:
        return f"{{{listed(self.items)}}}"


class MapLiteral(SyntaxNode):
    """`{k: v}`, which is a map or a value of a user-defined type.

    In a term, keys that are names are the type's fields. In a selector they may also be columns.
    """

    keys: "list[Expression]"
    values: "list[Expression]"

    def __str__(self) -> str:
        entries = (f"{key}: {value}" for key, value in zip(self.keys, self.values, strict=True))
        return f"{{{listed(entries)}}}"


class ColumnName(SyntaxNode):
    """The name of a column or, as a key of a MapLiteral, of a field."""

    name: str

    def __str__(self) -> str:
        return self.name


class Field(SyntaxNode):
    """`of.name`: a field of a user-defined type."""

    of: "Expression"
    name: str

    def __str__(self) -> str:
        return f"{self.of}.{self.name}"


class Element(SyntaxNode):
    """`of[key]`: one element of a set or a map."""

    of: "Expression"
    key: "Expression"

    def __str__(self) -> str:
        return f"{self.of}[{self.key}]"


class ElementRange(SyntaxNode):
    """`of[first..last]`: a slice of a set or a map. Either end may be left out."""

    of: "Expression"
    first: "Expression | None"
    last: "Expression | None"

    def __str__(self) -> str:
        return f"{self.of}[{self.first or ''}..{self.last or ''}]"


class CellProperty(SyntaxNode):
    """The write time or the TTL of a column's cells, such as `writetime(c)`."""

    function: str  # writetime, maxwritetime or ttl.
    of: "Expression"  # A column, or a part of one.

    def __str__(self) -> str:
        return f"{self.function}({self.of})"


Container = Parentheses | ListLiteral | SetLiteral | MapLiteral
ColumnPart = Field | Element | ElementRange
# The last three appear only among selectors.
Expression = (
    Constant | Null | Marker | FunctionCall | TypeHint | Container | ColumnName | ColumnPart | CellProperty
)


def children(expression: Expression) -> Sequence[Expression]:
    match expression:
        case Constant():  # The commonest case comes first.
            return ()
        case FunctionCall(_, _, inner) | Parentheses(inner) | ListLiteral(inner) | SetLiteral(inner):
            return inner
        case MapLiteral(keys, values):
            return keys + values
        case TypeHint(_, only) | Field(only) | CellProperty(_, only):
            return [only]
        case Element(of, key):
            return [of, key]
        case ElementRange(of, first, last):
            return [each for each in (of, first, last) if each is not None]
    return ()


def parts(expression: Expression) -> Iterator[Expression]:
    """Yields the expression and every expression inside it, from left to right."""
    pending = [expression]
    while pending:
        yield (expression := pending.pop())
        pending += reversed(children(expression))


class Relation(SyntaxNode):
    """One comparison in a WHERE clause: of a column, a tuple of columns, or `token(...)`."""

    columns: list[str]
    operator: str  # A comparison, IN, CONTAINS, CONTAINS KEY, LIKE or IS NOT.
    operand: Expression  # For IN, a marker or the parentheses around the choices.
    on_tuple: bool = False
    on_token: bool = False
    element: Expression | None = None  # The key, in `column[key] = value`.

    def __str__(self) -> str:
        names = ", ".join(map(identifier, self.columns))
        subject = f"token({names})" if self.on_token else f"({names})" if self.on_tuple else names
        if self.element is not None:
            subject += f"[{self.element}]"
        return f"{subject} {self.operator} {self.operand}"


class Selected(SyntaxNode):
    """One item of the list after SELECT."""

    expression: Expression
    alias: str | None


class Ordering(SyntaxNode):
    """One item of ORDER BY."""

    column: str
    descending: bool
    vector: Expression | None = None  # The term after ANN OF.


class SelectStatement(SyntaxNode):
    """A parsed SELECT."""

    table: QualifiedName
    json: bool
    distinct: bool
    selected: list[Selected]  # Empty for `*`.
    where: list[Relation]
    group_by: list[str]
    group_function: FunctionCall | None  # If set, it replaces the last column of `group_by`, its argument.
    order_by: list[Ordering]
    partition_limit: Expression | None
    limit: Expression | None
    allow_filtering: bool


class Using(SyntaxNode):
    """One option of a USING clause."""

    option: str  # TIMESTAMP or TTL.
    value: Expression


class WriteTarget(SyntaxNode):
    """What a write sets, deletes or tests: `column`, `column[element]` or `column.field`."""

    column: str
    element: Expression | None = None
    field: str | None = None

    def __str__(self) -> str:
        if self.element is not None:
            return f"{self.column}[{self.element}]"
        return self.column if self.field is None else f"{self.column}.{self.field}"


class Assignment(SyntaxNode):
    """One item of an UPDATE's SET clause."""

    target: WriteTarget  # A whole column, unless the operator is "=".
    operator: Literal["=", "+", "-", "prepend"]  # `c = v`, `c = c + v`, `c = c - v` and `c = v + c`.
    value: Expression

    def __str__(self) -> str:
        if self.operator == "=":
            return f"{self.target} = {self.value}"
        if self.operator == "prepend":
            return f"{self.target} = {self.value} + {self.target}"
        return f"{self.target} = {self.target} {self.operator} {self.value}"


class Condition(SyntaxNode):
    """One comparison in an IF clause."""

    target: WriteTarget
    operator: str  # A comparison, IN, CONTAINS or CONTAINS KEY.
    operand: Expression  # For IN, a marker or the parentheses around the choices.


class InsertStatement(SyntaxNode):
    """A parsed INSERT with VALUES."""

    table: QualifiedName
    columns: list[str]
    values: list[Expression]
    using: list[Using]
    if_not_exists: bool


class InsertJsonStatement(SyntaxNode):
    """A parsed INSERT JSON. `cql.write.insert_json` gets the columns' values from its document."""

    table: QualifiedName
    document: Constant | Marker
    default_unset: bool
    using: list[Using]
    if_not_exists: bool


class UpdateStatement(SyntaxNode):
    """A parsed UPDATE."""

    table: QualifiedName
    using: list[Using]
    assignments: list[Assignment]  # The grammar has already refused any that conflict.
    where: list[Relation]
    conditions: list[Condition]
    if_exists: bool


class DeleteStatement(SyntaxNode):
    """A parsed DELETE. Without `targets`, it deletes whole rows."""

    table: QualifiedName
    targets: list[WriteTarget]
    using: list[Using]
    where: list[Relation]
    conditions: list[Condition]
    if_exists: bool


WriteStatement = InsertStatement | InsertJsonStatement | UpdateStatement | DeleteStatement


class BatchStatement(SyntaxNode):
    """A parsed BEGIN BATCH ... APPLY BATCH."""

    kind: Literal["logged", "unlogged", "counter"]
    using: list[Using]
    statements: list[WriteStatement]


class TruncateStatement(SyntaxNode):
    """A parsed TRUNCATE."""

    table: QualifiedName


class UseStatement(SyntaxNode):
    """A parsed USE."""

    keyspace: str


ParsedStatement = SelectStatement | WriteStatement | BatchStatement | TruncateStatement | UseStatement
