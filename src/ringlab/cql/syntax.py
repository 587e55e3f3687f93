"""The syntax tree of statements that read and write data. A node prints as Cassandra's errors quote it."""

from collections.abc import Iterable

from msgspec import Struct

from ringlab.cql.parser import Constant, QualifiedName
from ringlab.cql.spelling import identifier
from ringlab.model.types import CqlType


class Node(Struct, eq=False):
    """Equal only to itself, so that what is learned about one can be kept in a dict."""


def in_parentheses(items: Iterable[object]) -> str:
    return f"({', '.join(map(str, items))})"


class Null(Node):
    def __str__(self) -> str:
        return "NULL"


class Marker(Node):
    index: int
    name: str | None

    def __str__(self) -> str:
        return "?"


class Call(Node):
    keyspace: str | None
    name: str
    arguments: "list[Expression]"

    @property
    def spelling(self) -> str:
        return f"{self.keyspace}.{self.name}" if self.keyspace else self.name

    def __str__(self) -> str:
        return self.spelling + in_parentheses(self.arguments)


class TypeHint(Node):
    type: CqlType
    operand: "Expression"

    def __str__(self) -> str:
        return f"({self.type.name}){self.operand}"


class Parentheses(Node):
    """A tuple, or with one item perhaps only that item: the place where it stands decides."""

    items: "list[Expression]"

    def __str__(self) -> str:
        return in_parentheses(self.items)


class ColumnName(Node):
    name: str

    def __str__(self) -> str:
        return self.name


class CellProperty(Node):
    function: str  # writetime, maxwritetime or ttl.
    name: str  # The column's.

    def __str__(self) -> str:
        return f"{self.function}({self.name})"


# The last two appear only among selectors.
Expression = Constant | Null | Marker | Call | TypeHint | Parentheses | ColumnName | CellProperty


class Relation(Node):
    columns: list[str]
    operator: str
    operand: Expression  # For IN, a marker or the parentheses around the choices.
    on_tuple: bool = False
    on_token: bool = False

    def __str__(self) -> str:
        names = ", ".join(map(identifier, self.columns))
        subject = f"token({names})" if self.on_token else f"({names})" if self.on_tuple else names
        return f"{subject} {self.operator} {self.operand}"


class Selected(Node):
    expression: Expression
    alias: str | None


class Ordering(Node):
    column: str
    descending: bool


class SelectStatement(Node):
    table: QualifiedName
    distinct: bool
    selected: list[Selected]  # Empty for `*`.
    where: list[Relation]
    group_by: list[str]
    order_by: list[Ordering]
    partition_limit: Expression | None
    limit: Expression | None
    allow_filtering: bool


class Using(Node):
    option: str  # TIMESTAMP or TTL.
    value: Expression


class InsertStatement(Node):
    table: QualifiedName
    columns: list[str]
    values: list[Expression]
    using: list[Using]


class UpdateStatement(Node):
    table: QualifiedName
    using: list[Using]
    assignments: dict[str, Expression]
    where: list[Relation]


class DeleteStatement(Node):
    table: QualifiedName
    columns: list[str]
    using: list[Using]
    where: list[Relation]


class TruncateStatement(Node):
    table: QualifiedName


class UseStatement(Node):
    keyspace: str


WriteStatement = InsertStatement | UpdateStatement | DeleteStatement
Statement = SelectStatement | WriteStatement | TruncateStatement | UseStatement
