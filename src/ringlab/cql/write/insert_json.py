"""Takes the columns' values from the document of an INSERT JSON."""

from functools import lru_cache, partial

from ringlab.cql.expressions.terms import Receiver, Scope, Term
from ringlab.cql.functions.json_values import parse_json
from ringlab.cql.parse.parser import Constant
from ringlab.cql.parse.syntax import Expression, InsertJsonStatement
from ringlab.cql.plans import UNSET, Binding, Value
from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.schema.tables import Table
from ringlab.model.types import TEXT
from ringlab.model.types.duration import InvalidDuration
from ringlab.model.types.java import java_class
from ringlab.model.types.names import name_from_json


def compile_json_row(statement: InsertJsonStatement, scope: Scope) -> dict[str, Term]:
    """Returns a term for every column of the table, which gives that column's value in the document."""
    receiver = Receiver("[json]", TEXT)
    missing: Value = UNSET if statement.default_unset else None
    row = lru_cache(maxsize=1)(partial(_row, scope.table))  # All the columns share one parse.

    def checked_literal(literal: Expression) -> Term:
        assert isinstance(literal, Constant)
        term = scope.term_without_markers(receiver, literal)
        row(literal.text.encode())
        return term

    if isinstance(given := statement.document, Constant):
        document = scope.lift(given, checked_literal) or checked_literal(given)
    else:
        document = scope.term(given, receiver)

    def value(name: str, binding: Binding) -> Value:
        text = document(binding)
        if text is None:
            raise InvalidRequest("Got null for INSERT JSON values")
        return row(b"" if text is UNSET else text).get(name, missing)

    return {name: partial(value, name) for name in scope.table.columns}


def _row(table: Table, document: bytes) -> dict[str, bytes | None]:
    text = document.decode()
    try:
        parsed = parse_json(text)
        if parsed is not None and not isinstance(parsed, dict):
            raise ValueError(f"found a value of type {java_class(parsed)}")
    except ValueError as error:
        raise InvalidRequest(
            f"Could not decode JSON string as a map: {error}. (String was: {text})"
        ) from None
    if parsed is None:
        raise InvalidRequest("Got null for INSERT JSON values")
    # If two keys name the same column, the one that needed unquoting or lower-casing wins.
    given = {name: item for name, item in parsed.items() if name_from_json(name) == name}
    given |= {name_from_json(name): item for name, item in parsed.items() if name not in given}
    row = {}
    for name, column in table.columns.items():
        if name in given:
            try:
                row[name] = None if given[name] is None else column.type.from_json(given[name])
            except (Unsupported, InvalidDuration):
                raise
            except InvalidRequest as error:
                raise InvalidRequest(f"Error decoding JSON value for {name}: {error}") from None
    for name in given:
        if name not in row:
            raise InvalidRequest(f"JSON values map contains unrecognized column: {name}")
    return row
