"""The receivers of keys, values and fields inside a column. They have the names that Cassandra gives them."""

from ringlab.cql.expressions.terms import Receiver
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import INT, CqlType, ListOf, MapOf, SetOf, TupleOf, UserType
from ringlab.model.types.collections import Collection


def key_receiver(column: ColumnMetadata | Receiver) -> Receiver:
    """Returns the receiver of `x` in `column[x]`: a list's index, a set's element or a map's key."""
    if isinstance(column.type, ListOf):
        return Receiver(f"idx({column.name})", INT)
    if isinstance(column.type, SetOf):
        return value_receiver(column)
    assert isinstance(column.type, MapOf)
    return Receiver(f"key({column.name})", column.type.parameters[0])


def value_receiver(column: ColumnMetadata | Receiver) -> Receiver:
    assert isinstance(column.type, Collection)
    return Receiver(f"value({column.name})", column.type.parameters[-1])


def field_receiver(column: ColumnMetadata, field: str) -> Receiver:
    assert isinstance(column.type, UserType)
    return Receiver(f"{column.name}.{field}", column.type.fields[field])


def contained_receiver(column: ColumnMetadata | Receiver, operator: str) -> Receiver:
    """Returns the receiver of the operand of CONTAINS or CONTAINS KEY."""
    if operator == "CONTAINS KEY":
        if not isinstance(column.type, MapOf):
            raise InvalidRequest(f"Cannot use CONTAINS KEY on non-map column {column.name}")
        return key_receiver(column)
    if not isinstance(column.type, Collection):
        raise InvalidRequest(f"Cannot use CONTAINS on non-collection column {column.name}")
    return value_receiver(column)


def holder_of_durations(type: CqlType) -> str | None:
    """If the type is a composite that holds durations, returns what Cassandra's errors call its kind.

    Durations have no order, so such a type cannot be compared with < or >.
    """
    if not type.has_duration:
        return None
    names = ((Collection, "collections"), (UserType, "UDTs"), (TupleOf, "tuples"))
    return next((name for kind, name in names if isinstance(type, kind)), None)
