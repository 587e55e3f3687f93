"""The MASKED WITH clause of a column."""

from dataclasses import replace
from random import Random

from ringlab.cql.expressions.inference import Inference
from ringlab.cql.expressions.terms import Receiver, Scope
from ringlab.cql.parse.expressions import ExpressionGrammar
from ringlab.cql.parse.parser import Parser
from ringlab.cql.parse.syntax import ColumnName, FunctionCall, Marker, parts
from ringlab.cql.plans import Binding
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import ColumnMask, ColumnMetadata, Keyspace, Table
from ringlab.model.settings import Settings

WrittenMask = FunctionCall  # It lacks its first argument, which is the column.


def parse_mask(parser: Parser) -> WrittenMask | None:
    if not parser.accept("MASKED"):
        return None
    parser.expect("WITH")
    if parser.accept("DEFAULT"):
        return FunctionCall("system", "mask_default", [])
    assert isinstance(parser, ExpressionGrammar)
    name = parser.qualified_name()
    parser.expect("(")
    arguments = [] if parser.at(")") else parser.separated(parser.term)
    parser.expect(")")
    return FunctionCall(name.keyspace, name.name, arguments)


def require_masking(settings: Settings) -> None:
    if not settings.dynamic_data_masking_enabled:
        raise InvalidRequest(
            "Cannot mask columns because dynamic data masking is not enabled. You can enable it with the "
            "dynamic_data_masking_enabled property on cassandra.yaml"
        )


def masked(
    column: ColumnMetadata, written: WrittenMask | None, keyspace: Keyspace, table: str
) -> ColumnMetadata:
    """Returns the column with this mask, or with none. It refuses a mask that does not fit the column."""
    if written is None:
        return replace(column, mask=None)
    if any(isinstance(part, Marker) for part in parts(written)):
        raise InvalidRequest("Bind variables are not allowed in CREATE/ALTER/DROP statements")
    alone = Table(keyspace.name, table, b"", {column.name: column})
    call = FunctionCall(written.keyspace, written.name, [ColumnName(column.name), *written.arguments])
    try:
        function = Inference(alone, keyspace, selecting=False).function(call, column.type)
    except InvalidRequest as error:
        message = error.message.replace(
            f"argument {column.name} of", f"argument {column.type.marshal_class()} of"
        )
        if message.startswith("Unknown function"):
            message = (
                f"Unable to find masking function for {column.name}, "
                f"no declared function matches the signature {written}"
            )
        raise InvalidRequest(message) from None
    from ringlab.cql.functions.masks import MASKS  # Loaded on first use.

    if function.name not in MASKS:
        kind = "Aggregate" if function.aggregator else "Not-masking"
        raise InvalidRequest(f"{kind} function {written} cannot be used for masking table columns")
    if function.result != column.type:
        raise InvalidRequest(
            f"Masking function {written} return type is {function.result.name}. This is different to the "
            f"type of the masked column {column.name} of type {column.type.name}. Masking functions can only "
            "be attached to table columns if they return the same data type as the masked column."
        )
    scope, constants = Scope(alone, keyspace), Binding((), 0, 0, lambda: 0, Random(0), Settings())
    values = [
        scope.term(argument, Receiver("--dummy--", type))(constants)
        for argument, type in zip(written.arguments, function.parameters[1:], strict=True)
    ]
    arguments = tuple(value if isinstance(value, bytes) else None for value in values)
    return replace(column, mask=ColumnMask(function.name, arguments))
