"""Turns a statement's text into its plan: parses it, and then checks it against the schema."""

import re
from collections.abc import Callable
from copy import copy

from msgspec.structs import replace

from ringlab.cql.ddl import parse_ddl
from ringlab.cql.expressions.lifting import LiftedTerms, Literals
from ringlab.cql.expressions.terms import Scope
from ringlab.cql.parse.parser import Parser, QualifiedName
from ringlab.cql.parse.statements import Grammar
from ringlab.cql.parse.syntax import (
    BatchStatement,
    ParsedStatement,
    SelectStatement,
    TruncateStatement,
    UseStatement,
)
from ringlab.cql.plans import Plan, Term, Truncate, Use
from ringlab.cql.select.statement import Select
from ringlab.cql.write.statement import plan_batch, plan_write
from ringlab.model.errors import InvalidRequest, RequestError, Unsupported
from ringlab.model.schema.tables import Keyspace, Schema, Table

_SYSTEM_READ = re.compile(
    r"SELECT [\w*, ]{1,300} (FROM|from) system(_schema|_virtual_schema)?\.[\w =']{1,200}"
)


def reads_only_system_table(text: str) -> bool:
    """Whether this is a plain read of a system table, whose plan depends on no user's schema."""
    return _SYSTEM_READ.fullmatch(text) is not None


def plan(text: str, keyspace: str | None, schema: Schema, strict: bool) -> Plan:
    """Returns the plan of one statement, or raises the RequestError that Cassandra would.

    `keyspace` is the connection's keyspace. `strict` refuses the two kinds of query that only ringlab can
    run: a WHERE on only the first columns of a partition key, and a GROUP BY on only those columns.
    """
    return _plan(Grammar(text), keyspace, schema, strict, None)


class SharedPlan:
    """A plan that serves every statement of one shape. `expressions.lifting` explains how.

    It is made like any plan, from the first such statement, and raises the same errors.
    """

    def __init__(self, text: str, keyspace: str | None, schema: Schema, strict: bool) -> None:
        grammar, self._lifted = Grammar(text), LiftedTerms()
        self.plan = _plan(grammar, keyspace, schema, strict, self._lifted)
        self.first_terms = self._lifted.terms
        literals = grammar.literals() if self.first_terms else []
        # A literal that is no constant, such as a vector's dimension, would upset their numbers.
        self.is_sharable = bool(literals) and len(literals) == grammar.constants
        self._kept = [(at, each) for at, each in enumerate(literals) if at not in self._lifted.numbers]

    def for_literals(self, literals: Literals) -> tuple[Plan, list[Term]] | None:
        """Returns the plan and the lifted terms of another statement of this shape.

        It returns None if the statement needs a plan of its own. So does one with a wrong literal, because
        planning reports a statement's mistakes in the right order.
        """
        for number, literal in self._kept:
            if literals[number] != literal:
                return None
        try:
            planned, terms = self.plan, self._lifted.compile_with(literals)
        except (RequestError, OverflowError):
            return None
        if self._lifted.named_after_vectors:
            planned = copy(planned)
            planned.columns = self._lifted.rename(planned.columns, literals)
        return planned, terms


def _plan(
    grammar: Grammar, keyspace: str | None, schema: Schema, strict: bool, lifted: LiftedTerms | None
) -> Plan:
    if parse := _parser_of(grammar):
        planned = parse(grammar, keyspace)
        grammar.expect_end()
        return planned
    statement = grammar.statement()
    grammar.expect_end()
    return check(statement, keyspace, schema, strict, lifted)


def _parser_of(grammar: Grammar) -> Callable[[Parser, str | None], Plan] | None:
    """Returns the parser of a statement that is planned without the schema, or else None."""
    verb, noun = grammar.peek().key, grammar.peek(1).key
    if verb in ("GRANT", "REVOKE", "LIST") or (
        verb in ("CREATE", "ALTER", "DROP") and noun in ("ROLE", "USER")
    ):
        from ringlab.cql.auth.grammar import parse_auth  # Few clusters need it.

        return parse_auth
    if verb in ("DESC", "DESCRIBE"):
        from ringlab.cql.describe.statement import parse_describe  # Loaded on first use.

        return parse_describe
    return parse_ddl if verb in ("CREATE", "ALTER", "DROP") else None


def check(
    statement: ParsedStatement,
    keyspace: str | None,
    schema: Schema,
    strict: bool,
    lifted: LiftedTerms | None = None,
) -> Plan:
    """Does what `plan` does, for a statement that is parsed already."""
    if isinstance(statement, UseStatement):
        return Use(statement.keyspace)
    if isinstance(statement, BatchStatement):
        return _check_batch(statement, keyspace, schema, lifted)

    change = None if isinstance(statement, SelectStatement) else "Modification"
    change = "Truncation" if isinstance(statement, TruncateStatement) else change
    scope = Scope(*_find_table(statement.table, keyspace, schema, change), lifted=lifted)
    planned: Plan
    if isinstance(statement, SelectStatement):
        if schema.keyspaces[scope.table.keyspace].virtual:  # Cassandra filters a virtual table unasked.
            statement = replace(statement, allow_filtering=True)
        if lifted:
            lifted.keep_selectors(statement)
        planned = Select(statement, scope, strict)
    elif isinstance(statement, TruncateStatement):
        planned = Truncate(scope.table)
    else:
        planned = plan_write(statement, scope)
    scope.declare(planned)
    planned.uses_keyspace = statement.table.keyspace is None
    return planned


def _check_batch(
    batch: BatchStatement, keyspace: str | None, schema: Schema, lifted: LiftedTerms | None
) -> Plan:
    tables = [_find_table(each.table, keyspace, schema, "Modification") for each in batch.statements]
    # An empty batch still needs a scope for its timestamp, and any table will do.
    first = tables[0] if tables else _find_table(QualifiedName("system", "local"), None, schema, change=None)
    scope = Scope(*first, owner=("[batch]", "[batch]"), lifted=lifted)
    planned = plan_batch(batch, scope, [scope.for_batch_member(*each) for each in tables])
    scope.declare(planned)
    planned.uses_keyspace = any(each.table.keyspace is None for each in batch.statements)
    return planned


def _find_table(
    name: QualifiedName, keyspace: str | None, schema: Schema, change: str | None
) -> tuple[Table, Keyspace]:
    keyspace = name.keyspace or keyspace
    if keyspace is None:
        raise InvalidRequest(
            "No keyspace has been specified. USE a keyspace, or explicitly specify keyspace.tablename"
        )
    table = schema.table(keyspace, name.name)
    if change and schema.keyspaces[keyspace].virtual:
        raise InvalidRequest(f"{change} is not supported by table {table.cql_name}")
    if change and schema.keyspaces[keyspace].strategy is None:
        raise Unsupported("writes to system keyspaces")
    return table, schema.keyspaces[keyspace]
