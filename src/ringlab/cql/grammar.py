"""The grammar of statements that read and write data: one method a rule.

What ringlab cannot run is recognised here all the same, so that it is refused by name.
"""

from typing import Final

from ringlab.cql.parser import Parser
from ringlab.cql.syntax import (
    Call,
    CellProperty,
    ColumnName,
    DeleteStatement,
    Expression,
    InsertStatement,
    Marker,
    Null,
    Ordering,
    Parentheses,
    Relation,
    Selected,
    SelectStatement,
    Statement,
    TruncateStatement,
    TypeHint,
    UpdateStatement,
    UseStatement,
    Using,
)
from ringlab.model.errors import CqlSyntaxError, InvalidRequest, Unsupported
from ringlab.model.types import SCALARS

MAX_MARKERS: Final = 65_535  # The native protocol counts them in a short.

_COMPARISONS: Final = ("=", "<", "<=", ">", ">=", "!=")
_UNSUPPORTED_STATEMENTS: Final = {
    "BEGIN": "batches",
    "GRANT": "GRANT",
    "REVOKE": "REVOKE",
    "LIST": "LIST of roles, users or permissions",
    "ADD": "ADD IDENTITY",
}


class Grammar(Parser):
    markers = 0  # How many have been read so far.

    def statement(self) -> Statement:
        if self.accept("SELECT"):
            return self._select()
        if self.accept("INSERT"):
            return self._insert()
        if self.accept("UPDATE"):
            return self._update()
        if self.accept("DELETE"):
            return self._delete()
        if self.accept("USE"):
            return UseStatement(self.schema_name("keyspace"))
        if self.accept("TRUNCATE"):
            if not self.accept("TABLE"):
                self.accept("COLUMNFAMILY")
            return TruncateStatement(self.qualified_name())
        if feature := _UNSUPPORTED_STATEMENTS.get(self.peek().key):
            raise Unsupported(feature)
        raise self.error()

    def _select(self) -> SelectStatement:
        if self._modifier("JSON"):
            raise Unsupported("SELECT JSON")
        distinct = self._modifier("DISTINCT")
        selected = [] if self.accept("*") else self.separated(self._selected)
        self.expect("FROM")
        return SelectStatement(
            table=self.qualified_name(),
            distinct=distinct,
            selected=selected,
            where=self._relations() if self.accept("WHERE") else [],
            group_by=self.separated(self._group) if self._clause("GROUP", "BY") else [],
            order_by=self.separated(self._ordering) if self._clause("ORDER", "BY") else [],
            partition_limit=self._integer() if self._clause("PER", "PARTITION", "LIMIT") else None,
            limit=self._integer() if self.accept("LIMIT") else None,
            allow_filtering=self._clause("ALLOW", "FILTERING"),
        )

    def _modifier(self, keyword: str) -> bool:
        """A word after SELECT that could also name a column."""
        return self.peek(1).key not in ("FROM", ",", "AS") and self.accept(keyword)

    def _clause(self, first: str, *rest: str) -> bool:
        found = self.accept(first)
        if found:
            self.expect(*rest)
        return found

    def _selected(self) -> Selected:
        return Selected(self._expression(selecting=True), self.identifier() if self.accept("AS") else None)

    def _group(self) -> str:
        group = self._expression(selecting=True)
        if not isinstance(group, ColumnName):
            raise Unsupported("GROUP BY a function or an expression")
        return group.name

    def _ordering(self) -> Ordering:
        column = self.identifier()
        if self.at("ANN", "OF"):
            raise Unsupported("ANN ordering")
        return Ordering(column, descending=not self.accept("ASC") and self.accept("DESC"))

    def _insert(self) -> InsertStatement:
        self.expect("INTO")
        table = self.qualified_name()
        if self.at("JSON"):
            raise Unsupported("INSERT JSON")
        if not self.at("("):
            raise self.error()
        columns = self._names()
        self.expect("VALUES")
        values = self._parentheses().items
        self._refuse_conditions()
        return InsertStatement(table, columns, values, self._using())

    def _update(self) -> UpdateStatement:
        table, using = self.qualified_name(), self._using()
        self.expect("SET")
        assignments: dict[str, Expression] = {}
        for column, value in self.separated(self._assignment):
            if column in assignments:
                raise CqlSyntaxError(f"Multiple incompatible setting of column {column}")
            assignments[column] = value
        return UpdateStatement(table, using, assignments, self._rows_to_change())

    def _assignment(self) -> tuple[str, Expression]:
        column = self._whole_column()
        reads_itself = self.at("=") and self.at_identifier(1) and self._at_operator(2)
        if reads_itself or self.at("+=") or self.at("-="):
            raise Unsupported("counters or collection operations")
        if not self.accept("="):
            raise self.error()
        return column, self._expression()

    def _delete(self) -> DeleteStatement:
        columns = [] if self.at("FROM") else self.separated(self._whole_column)
        self.expect("FROM")
        table = self.qualified_name()
        using = [Using("TIMESTAMP", self._integer())] if self._clause("USING", "TIMESTAMP") else []
        return DeleteStatement(table, columns, using, self._rows_to_change())

    def _using(self) -> list[Using]:
        return self.separated(self._using_option, "AND") if self.accept("USING") else []

    def _using_option(self) -> Using:
        if self.peek().key not in ("TIMESTAMP", "TTL"):
            raise self.error()
        return Using(self.advance().key, self._integer())

    def _rows_to_change(self) -> list[Relation]:
        self.expect("WHERE")
        where = self._relations()
        self._refuse_conditions()
        return where

    def _refuse_conditions(self) -> None:
        if self.at("IF"):
            raise Unsupported("IF conditions (lightweight transactions)")

    def _relations(self) -> list[Relation]:
        return self.separated(self._relation, "AND")

    def _relation(self) -> Relation:
        if self.accept("TOKEN"):
            return Relation(self._names(), self._comparison(), self._expression(), on_token=True)
        if self.at("(") and self.peek(2).key in (",", ")"):
            return self._tuple_relation()
        if self.accept("("):
            with self.nested():
                relation = self._relation()
            self.expect(")")
            return relation
        if self.at("EXPR", "("):
            raise Unsupported("custom index expressions")
        columns = [self._whole_column()]
        for words in ("CONTAINS", "KEY"), ("CONTAINS",), ("LIKE",):
            if self.accept(*words):
                return Relation(columns, " ".join(words), self._expression())
        if self._clause("IS", "NOT", "NULL"):
            return Relation(columns, "IS NOT", Null())
        if self.accept("IN"):
            return Relation(columns, "IN", self._choices())
        return Relation(columns, self._comparison(), self._expression())

    def _tuple_relation(self) -> Relation:
        columns = self._names()
        if not self.accept("IN"):
            return Relation(columns, self._comparison(), self._tuple(), on_tuple=True)
        if self._at_marker() or self.at("(", ")"):
            return Relation(columns, "IN", self._choices(), on_tuple=True)
        self.expect("(")
        choices = self.separated(self._tuple)
        self.expect(")")
        return Relation(columns, "IN", Parentheses(choices), on_tuple=True)

    def _comparison(self) -> str:
        if self.peek().key not in _COMPARISONS:
            raise self.error()
        return self.advance().key

    def _choices(self) -> Expression:
        return Parentheses([]) if self.accept("(", ")") else self._tuple()

    def _tuple(self) -> Expression:
        if self._at_marker():
            return self._marker()
        if not self.at("("):
            raise self.error()
        return self._parentheses()

    def _names(self) -> list[str]:
        self.expect("(")
        names = self.separated(self.identifier)
        self.expect(")")
        return names

    def _whole_column(self) -> str:
        name = self.identifier()
        if self.at("["):
            raise Unsupported("collection elements")
        if self.at("."):
            raise Unsupported("fields of user-defined types")
        return name

    def _expression(self, selecting: bool = False) -> Expression:
        """A term or, when `selecting`, a selector: a term that may also name columns."""
        expression: Expression
        if self.at_constant():
            expression = self.constant()
        elif self._at_marker():
            expression = self._marker()
        elif self.accept("NULL"):
            expression = Null()
        else:
            with self.nested():
                expression = self._compound(selecting)
        if self._at_operator():
            raise Unsupported("arithmetic")
        return expression

    def _at_operator(self, ahead: int = 0) -> bool:
        token = self.peek(ahead)
        if token.kind in ("INTEGER", "FLOAT", "DURATION"):
            return token.text[0] == "-"  # `a -1` is lexed as a name and a number.
        return token.key in ("+", "-", "*", "/", "%")

    def _compound(self, selecting: bool) -> Expression:
        if self.at("[") or self.at("{"):
            raise Unsupported("collection, vector or user-defined type literals")
        if self.at("-"):
            raise Unsupported("arithmetic")
        if self.at("("):
            return self._hint(selecting) or self._parentheses(selecting)
        named = self.at("TOKEN") or self.at_identifier()
        if named and (self.peek(1).key == "(" or (self.peek(1).key == "." and self.peek(3).key == "(")):
            return self._call(selecting)
        if selecting:
            return ColumnName(self._whole_column())
        raise self.error(ahead=1 if named else 0)

    def _hint(self, selecting: bool) -> TypeHint | None:
        name, after = self.peek(1).key.lower(), self.peek(2).key
        if after == "<" or (name, after) == ("counter", ")"):
            raise Unsupported(f"the {name} type")
        if name not in SCALARS or after != ")":
            return None
        self.expect("(", name.upper(), ")")
        return TypeHint(SCALARS[name], self._expression(selecting))

    def _parentheses(self, selecting: bool = False) -> Parentheses:
        self.expect("(")
        items = self.separated(lambda: self._expression(selecting))
        self.expect(")")
        return Parentheses(items)

    def _call(self, selecting: bool) -> Expression:
        if self.at("CAST", "("):
            raise Unsupported("CAST")
        if selecting and self.accept("COUNT", "(", "*", ")"):
            return Call(None, "count_rows", [])
        if selecting and self.peek().key in ("WRITETIME", "MAXWRITETIME", "TTL"):
            function = self.identifier()
            self.expect("(")
            column = self._whole_column()
            self.expect(")")
            return CellProperty(function, column)
        keyspace = None
        if self.peek(1).key == ".":
            keyspace = self.identifier()
            self.expect(".")
        name = "token" if self.accept("TOKEN") else self.identifier()
        return Call(keyspace, name, [] if self.accept("(", ")") else self._parentheses(selecting).items)

    def _integer(self) -> Expression:
        if self._at_marker():
            return self._marker()
        if self.peek().kind != "INTEGER":
            raise self.error()
        return self.constant()

    def _at_marker(self) -> bool:
        return self.peek().key in ("?", ":")

    def _marker(self) -> Marker:
        if self.markers == MAX_MARKERS:
            raise InvalidRequest(f"Too many markers(?). The allowed maximum is {MAX_MARKERS}")
        self.markers += 1
        return Marker(self.markers - 1, self.identifier() if self.advance().key == ":" else None)
