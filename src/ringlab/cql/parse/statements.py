"""The grammar of the statements that read and write data, with one method for each rule.

It also recognises syntax that ringlab cannot run, so that the error names the feature.
"""

from typing import Final, Literal

from ringlab.cql.parse.expressions import ExpressionGrammar
from ringlab.cql.parse.parser import QualifiedName
from ringlab.cql.parse.syntax import (
    Assignment,
    BatchStatement,
    ColumnName,
    Condition,
    DeleteStatement,
    Expression,
    FunctionCall,
    InsertJsonStatement,
    InsertStatement,
    Null,
    Ordering,
    Parentheses,
    ParsedStatement,
    Relation,
    Selected,
    SelectStatement,
    TruncateStatement,
    UpdateStatement,
    UseStatement,
    Using,
    WriteStatement,
    WriteTarget,
    parts,
)
from ringlab.model.errors import CqlSyntaxError, InvalidRequest, Unsupported

MAX_STATEMENTS: Final = 20_000

_COMPARISONS: Final = ("=", "<", "<=", ">", ">=", "!=")
_UNSUPPORTED_STATEMENTS: Final = {
    "ADD": "ADD IDENTITY",
}


class Grammar(ExpressionGrammar):
    """Parses one statement into a syntax tree. Start with `statement`."""

    def statement(self) -> ParsedStatement:
        if self.accept("SELECT"):
            return self._select()
        if write := self._write():
            return write
        if self.accept("BEGIN"):
            return self._batch()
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
        json, distinct = self._modifier("JSON"), self._modifier("DISTINCT")
        selected = [] if self.accept("*") else self.separated(self._selected)
        self.expect("FROM")
        table = self.qualified_name()
        where = self._relations() if self.accept("WHERE") else []
        groups = self.separated(self.selector) if self._clause("GROUP", "BY") else []
        if any(isinstance(group, FunctionCall) for group in groups[:-1]):
            raise InvalidRequest("Functions are only supported on the last element of the GROUP BY clause")
        return SelectStatement(
            table=table,
            json=json,
            distinct=distinct,
            selected=selected,
            where=where,
            group_by=list(map(_grouped_column, groups)),
            group_function=groups[-1] if groups and isinstance(groups[-1], FunctionCall) else None,
            order_by=self.separated(self._ordering) if self._clause("ORDER", "BY") else [],
            partition_limit=self._integer() if self._clause("PER", "PARTITION", "LIMIT") else None,
            limit=self._integer() if self.accept("LIMIT") else None,
            allow_filtering=self._clause("ALLOW", "FILTERING"),
        )

    def view_query(self) -> tuple[list[Selected], QualifiedName, list[Relation]]:
        """Parses what follows SELECT in CREATE MATERIALIZED VIEW: the columns, the base and the WHERE."""
        selected = [] if self.accept("*") else self.separated(self._selected)
        self.expect("FROM")
        return selected, self.qualified_name(), self._relations() if self.accept("WHERE") else []

    def _modifier(self, keyword: str) -> bool:
        """Consumes JSON or DISTINCT, unless the next token shows that the word is a column's name."""
        return self.peek(1).key not in ("FROM", ",", "AS", ".", "+", "/", "%") and self.accept(keyword)

    def _clause(self, first: str, *rest: str) -> bool:
        """Consumes a clause's keywords if the first comes next. The rest must then follow."""
        found = self.accept(first)
        if found:
            self.expect(*rest)
        return found

    def _selected(self) -> Selected:
        return Selected(self.selector(), self.identifier() if self.accept("AS") else None)

    def _ordering(self) -> Ordering:
        column = self.identifier()
        vector = self.term() if self._clause("ANN", "OF") else None
        return Ordering(column, not self.accept("ASC") and self.accept("DESC"), vector)

    def _batch(self) -> BatchStatement:
        kind: Literal["logged", "unlogged", "counter"]
        kind = "unlogged" if self.accept("UNLOGGED") else "counter" if self.accept("COUNTER") else "logged"
        self.expect("BATCH")
        using, statements = self._using(), []
        while write := self._write():
            statements.append(write)
            check_count(len(statements))
            self.accept(";")
        self.expect("APPLY", "BATCH")
        return BatchStatement(kind, using, statements)

    def _write(self) -> WriteStatement | None:
        if self.accept("INSERT"):
            return self._insert()
        if self.accept("UPDATE"):
            return self._update()
        return self._delete() if self.accept("DELETE") else None

    def _insert(self) -> InsertStatement | InsertJsonStatement:
        self.expect("INTO")
        table = self.qualified_name()
        if self.accept("JSON"):
            if not self.at_marker() and self.peek().kind != "STRING":
                raise self.error()
            document = self.marker() if self.at_marker() else self.constant()
            default_unset = self.accept("DEFAULT") and self._one_of("NULL", "UNSET") == "UNSET"
            if_not_exists = self._clause("IF", "NOT", "EXISTS")
            return InsertJsonStatement(table, document, default_unset, self._using(), if_not_exists)
        if not self.at("("):
            raise self.error()
        columns = self._names()
        self.expect("VALUES")
        values = self.terms().items
        if_not_exists = self._clause("IF", "NOT", "EXISTS")
        return InsertStatement(table, columns, values, self._using(), if_not_exists)

    def _update(self) -> UpdateStatement:
        table, using = self.qualified_name(), self._using()
        self.expect("SET")
        assignments = self.separated(self._assignment)
        _refuse_clashes(assignments)
        self.expect("WHERE")
        return UpdateStatement(table, using, assignments, self._relations(), *self._conditions())

    def _assignment(self) -> Assignment:
        target = self._target()
        if target.element is not None or target.field is not None:
            self.expect("=")
            return Assignment(target, "=", self.term())
        operator = self._one_of("=", "+=", "-=")
        if operator != "=":
            return Assignment(target, "+" if operator == "+=" else "-", self.term())
        if self.at_column():
            return self._change(target)
        value = self.term()
        if not self.accept("+"):
            return Assignment(target, "=", value)
        if self.identifier() != target.column:
            raise CqlSyntaxError("Only expressions of the form X = <value> + X are supported.")
        return Assignment(target, "prepend", value)

    def _change(self, target: WriteTarget) -> Assignment:
        """Parses the rest of `c = c + v` or `c = c - v`, from the second `c`."""
        following = self.peek(1)
        if following.key not in ("+", "-") and following.kind != "INTEGER":
            raise self.error(ahead=1)
        column = self.identifier()
        if following.kind == "INTEGER":  # `c -1` is lexed as a name and a number.
            form = "- " if following.text[0] == "-" else "+ "
            assignment = Assignment(target, "+", self.constant())
        else:
            form = self.advance().key
            assignment = Assignment(target, "+" if form == "+" else "-", self.term())
        if column != target.column:
            raise CqlSyntaxError(f"Only expressions of the form X = X {form}<value> are supported.")
        return assignment

    def _delete(self) -> DeleteStatement:
        targets = [] if self.at("FROM") else self.separated(self._target)
        self.expect("FROM")
        table = self.qualified_name()
        using = [Using("TIMESTAMP", self._integer())] if self._clause("USING", "TIMESTAMP") else []
        self.expect("WHERE")
        return DeleteStatement(table, targets, using, self._relations(), *self._conditions())

    def _target(self) -> WriteTarget:
        column = self.identifier()
        return (
            WriteTarget(column, field=self.identifier())
            if self.accept(".")
            else WriteTarget(column, self._element())
        )

    def _element(self) -> Expression | None:
        if not self.accept("["):
            return None
        key = self.term()
        self.expect("]")
        return key

    def _using(self) -> list[Using]:
        return self.separated(self._using_option, "AND") if self.accept("USING") else []

    def _using_option(self) -> Using:
        return Using(self._one_of("TIMESTAMP", "TTL"), self._integer())

    def _conditions(self) -> tuple[list[Condition], bool]:
        """Returns the conditions on columns, and whether the clause is IF EXISTS."""
        if not self.accept("IF"):
            return [], False
        if self.peek(1).key not in (*_COMPARISONS, "IN", "CONTAINS", "[", ".") and self.accept("EXISTS"):
            return [], True
        return self.separated(self._condition, "AND"), False

    def _condition(self) -> Condition:
        target = self._target()
        if self.accept("IN"):
            return Condition(target, "IN", self._choices())
        contains = target.element is None and target.field is None and self._contains()
        return Condition(target, contains or self._one_of(*_COMPARISONS), self.term())

    def _contains(self) -> str | None:
        if not self.accept("CONTAINS"):
            return None
        return "CONTAINS KEY" if self.accept("KEY") else "CONTAINS"

    def _relations(self) -> list[Relation]:
        return self.separated(self._relation, "AND")

    def _relation(self) -> Relation:
        if self.accept("TOKEN"):
            return Relation(self._names(), self._one_of(*_COMPARISONS), self.term(), on_token=True)
        if self.at("(") and self.peek(2).key in (",", ")"):
            return self._tuple_relation()
        if self.accept("("):
            with self.nested():
                relation = self._relation()
            self.expect(")")
            return relation
        if self.at("EXPR", "("):
            raise Unsupported("custom index expressions")
        columns = [self.identifier()]
        if (element := self._element()) is not None:
            return Relation(columns, self._one_of(*_COMPARISONS), self.term(), element=element)
        if self._clause("IS", "NOT", "NULL"):
            return Relation(columns, "IS NOT", Null())
        if self.accept("IN"):
            return Relation(columns, "IN", self._choices())
        return Relation(columns, self._contains() or self._one_of("LIKE", *_COMPARISONS), self.term())

    def _tuple_relation(self) -> Relation:
        columns = self._names()
        if not self.accept("IN"):
            return Relation(columns, self._one_of(*_COMPARISONS), self._tuple(), on_tuple=True)
        if self.at_marker() or self.at("(", ")"):
            return Relation(columns, "IN", self._choices(), on_tuple=True)
        self.expect("(")
        choices = self.separated(self._tuple)
        self.expect(")")
        return Relation(columns, "IN", Parentheses(choices), on_tuple=True)

    def _one_of(self, *keys: str) -> str:
        if self.peek().key not in keys:
            raise self.error()
        return self.advance().key

    def _choices(self) -> Expression:
        return Parentheses([]) if self.accept("(", ")") else self._tuple()

    def _tuple(self) -> Expression:
        if self.at_marker():
            return self.marker()
        if not self.at("("):
            raise self.error()
        return self.terms()

    def _names(self) -> list[str]:
        self.expect("(")
        names = self.separated(self.identifier)
        self.expect(")")
        return names

    def _integer(self) -> Expression:
        if self.at_marker():
            return self.marker()
        if self.peek().kind != "INTEGER":
            raise self.error()
        return self.constant()


def _grouped_column(group: Expression) -> str:
    names = list(dict.fromkeys(part.name for part in parts(group) if isinstance(part, ColumnName)))
    if not isinstance(group, ColumnName | FunctionCall):
        raise InvalidRequest(f"Only columns and functions are supported in the GROUP BY clause, got {group}")
    if not names:
        raise InvalidRequest("GROUP BY functions must have one clustering column name as parameter")
    if len(names) > 1:
        raise InvalidRequest(
            f"GROUP BY functions accept only one clustering column as parameter, got: {','.join(names)}"
        )
    return names[0]


def _refuse_clashes(assignments: list[Assignment]) -> None:
    """A column that is set whole can be changed in no other way, and a field can be set only once."""
    changed: set[str] = set()
    replaced: set[tuple[str, str | None]] = set()
    for assignment in assignments:
        column, field = assignment.target.column, assignment.target.field
        replaces = assignment.operator == "=" and assignment.target.element is None
        whole = replaces and field is None
        if (column, None) in replaced or (column, field) in replaced or (whole and column in changed):
            raise CqlSyntaxError(f"Multiple incompatible setting of column {column}")
        changed.add(column)
        if replaces:
            replaced.add((column, field))


def check_count(statements: int) -> None:
    if statements > MAX_STATEMENTS:
        raise InvalidRequest(f"Batch has too many statements: ringlab's limit is {MAX_STATEMENTS}")
