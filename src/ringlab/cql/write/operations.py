"""Compiles each assignment or deletion of a column, after checking that the column's type allows it."""

from collections.abc import Callable

from msgspec import Struct

from ringlab.cql.expressions.receivers import field_receiver, key_receiver, value_receiver
from ringlab.cql.expressions.terms import BoundCollection, Receiver, Scope, Term
from ringlab.cql.parse.syntax import Assignment, WriteTarget
from ringlab.cql.plans import UNSET
from ringlab.cql.write.row_writer import RowWriter
from ringlab.model.errors import InvalidRequest
from ringlab.model.multi_cell import CollectionItem, cells_of, live_items, path_of, value_of
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import COUNTER, ListOf, MapOf, SetOf, TupleOf, UserType
from ringlab.model.types.collections import Collection


class Operation(Struct, frozen=True):
    """One change to one column. `apply` makes it, through a RowWriter."""

    column: ColumnMetadata
    apply: Callable[[RowWriter], None]
    reads: bool = False  # Whether it needs the column's present value.
    sets_cell_to: Term | None = None  # Set if it only writes one cell, which allows a fast path.


def compile_assignment(
    scope: Scope, column: ColumnMetadata, assignment: Assignment, conditional: bool
) -> Operation:
    target = assignment.target
    if target.element is not None:
        if kind := _not_elements(column) or ("set" if isinstance(column.type, SetOf) else None):
            raise _invalid(assignment, kind, column)
        key = scope.term(target.element, key_receiver(column))
        value = scope.term(assignment.value, value_receiver(column))
        return (_set_at if isinstance(column.type, ListOf) else _put)(column, key, value)
    if target.field is not None:
        if not isinstance(column.type, UserType):
            raise _invalid(assignment, "non-UDT", column)
        if not column.type.multi_cell:
            raise _invalid(assignment, "frozen UDT", column)
        path = _field_path(column, column.type, target.field)
        return _set_field(column, path, scope.term(assignment.value, field_receiver(column, target.field)))
    if assignment.operator == "=":
        return set_column(column, scope.term(assignment.value, column))
    if assignment.operator == "prepend":
        value = scope.term(assignment.value, column)
        if not isinstance(column.type, ListOf) or not column.type.multi_cell:
            kind = "frozen list" if isinstance(column.type, ListOf) else "non list"
            raise _invalid(
                f"{column.name} = {assignment.value} - {column.name}", kind, column
            )  # Cassandra prints "-".
        return _add(column, value, at_start=True)
    if isinstance(column.type, Collection):
        return _change_collection(scope, column, assignment)
    return _change_scalar(scope, column, assignment, conditional)


def compile_deletion(scope: Scope, column: ColumnMetadata, target: WriteTarget) -> Operation:
    if target.element is not None:
        if kind := _not_elements(column):
            raise InvalidRequest(f"Invalid deletion operation for {kind} column {column.name}")
        key = scope.term(target.element, key_receiver(column))
        return _delete_at(column, key) if isinstance(column.type, ListOf) else _put(column, key, _null)
    if target.field is not None:
        if not isinstance(column.type, UserType):
            raise InvalidRequest(f"Invalid field deletion operation for non-UDT column {column.name}")
        if not column.type.multi_cell:
            raise InvalidRequest(f"Frozen UDT column {column.name} does not support field deletions")
        return _set_field(column, _field_path(column, column.type, target.field), _null)
    if column.type.multi_cell:
        return Operation(column, lambda writer: writer.clear(column.cell_name, overwriting=False))
    return _set_cell(column, _null)


def set_column(column: ColumnMetadata, term: Term) -> Operation:
    if column.type is COUNTER:
        raise InvalidRequest(
            f"Cannot set the value of counter column {column.name} "
            "(counters can only be incremented/decremented, not set)"
        )
    if not column.type.multi_cell:
        return _set_cell(column, term)
    return _add(column, term, at_start=False, overwriting=True)


def _null(_: object) -> None:
    return None


def _invalid(operation: object, kind: str, column: ColumnMetadata) -> InvalidRequest:
    return InvalidRequest(f"Invalid operation ({operation}) for {kind} column {column.name}")


def _not_elements(column: ColumnMetadata) -> str | None:
    """If the column's elements cannot be written one by one, returns what error messages call its kind."""
    if not isinstance(column.type, Collection):
        return "non collection"
    return None if column.type.multi_cell else "frozen collection"


def _change_collection(scope: Scope, column: ColumnMetadata, assignment: Assignment) -> Operation:
    if kind := _not_elements(column):
        raise _invalid(assignment, kind, column)
    adding = assignment.operator == "+"
    if isinstance(column.type, MapOf):
        wanted = column.type if adding else SetOf(column.type.parameters[0])
        try:
            term = scope.term(assignment.value, Receiver(column.name, wanted))
        except InvalidRequest:
            # Cassandra's message has this misspelling.
            expected = "addition has to be a map" if adding else "substraction has to be a set"
            raise InvalidRequest(f"Value for a map {expected}, but was: '{assignment.value}'") from None
    else:
        term = scope.term(assignment.value, column)
    if adding:
        return _add(column, term, at_start=False)
    return (_remove_values if isinstance(column.type, ListOf) else _remove_keys)(column, term)


def _change_scalar(
    scope: Scope, column: ColumnMetadata, assignment: Assignment, conditional: bool
) -> Operation:
    adding = assignment.operator == "+"
    if adding and isinstance(column.type, TupleOf | UserType):
        raise _invalid(assignment, "tuple", column)
    if column.type is COUNTER:
        return _increment(column, scope.term(assignment.value, column), adding)
    if not (adding and conditional):
        raise _invalid(assignment, "non counter", column)
    from ringlab.cql.functions.arithmetic import operations  # Loaded on first use.

    add = next(
        (each for each in operations("+") if tuple(each.parameters) == (column.type, column.type)), None
    )
    if add is None:
        raise InvalidRequest(
            f"Invalid operation ({assignment}) for non-numeric and non-text type {column.name}"
        )
    term = scope.term(assignment.value, column)

    def apply(writer: RowWriter) -> None:
        value, held = term(writer.binding), value_of(column, writer.current(), writer.binding.now)
        if held is None or value is UNSET:
            return
        if value is None:
            raise InvalidRequest(f"Invalid null value to add to column {column.name}")
        writer.set(column.cell_name, add(writer.binding, [held, value]))

    return Operation(column, apply, reads=True)


def _set_cell(column: ColumnMetadata, term: Term) -> Operation:
    def apply(writer: RowWriter) -> None:
        if (value := term(writer.binding)) is not UNSET:
            writer.set(column.cell_name, value)

    return Operation(column, apply, sets_cell_to=term)


def _increment(column: ColumnMetadata, term: Term, adding: bool) -> Operation:
    def apply(writer: RowWriter) -> None:
        if (value := term(writer.binding)) is UNSET:
            return
        if not value:
            raise InvalidRequest("Invalid null value for counter increment")
        delta = int.from_bytes(value, signed=True)
        if not adding and delta == -(2**63):
            raise InvalidRequest(
                f"The negation of {delta} overflows supported counter precision (signed 8 bytes integer)"
            )
        writer.increment(column.cell_name, delta if adding else -delta)

    return Operation(column, apply)


def _add(column: ColumnMetadata, term: Term, *, at_start: bool, overwriting: bool = False) -> Operation:
    """Writes each element of the term's value."""
    evaluate = term.elements if isinstance(term, BoundCollection) else term
    is_list = isinstance(column.type, ListOf)

    def apply(writer: RowWriter) -> None:
        if (value := evaluate(writer.binding)) is UNSET:
            return
        if overwriting:
            writer.clear(column.cell_name, overwriting=True)
        if value is not None and value != b"":
            paths = (writer.paths_at_start() if at_start else writer.paths_at_end()) if is_list else None
            writer.set_elements(column.cell_name, cells_of(column.type, value, paths))

    return Operation(column, apply)


def _put(column: ColumnMetadata, key_term: Term, term: Term) -> Operation:
    """Sets or deletes a map's entry by its key, or deletes a set's element."""
    noun = "map key" if isinstance(column.type, MapOf) else "set element"

    def apply(writer: RowWriter) -> None:
        key, value = key_term(writer.binding), term(writer.binding)
        if key is UNSET and not isinstance(column.type, MapOf):
            key = b""  # Cassandra does not check, and deletes the empty element.
        if key is None or key is UNSET:
            raise InvalidRequest(f"Invalid {'unset' if key else 'null'} {noun}")
        if value is not UNSET:
            writer.set_element(column.cell_name, path_of(column.type, key), value)

    return Operation(column, apply)


def _remove_keys(column: ColumnMetadata, term: Term) -> Operation:
    keys = SetOf(key_receiver(column).type)

    def apply(writer: RowWriter) -> None:
        if (value := term(writer.binding)) is not UNSET and value:
            for key in keys.unpack(value):
                writer.set_element(column.cell_name, path_of(column.type, key), None)

    return Operation(column, apply)


def _field_path(column: ColumnMetadata, type: UserType, field: str) -> bytes:
    if field not in type.fields:
        raise InvalidRequest(f"UDT column {column.name} does not have a field named {field}")
    return path_of(type, list(type.fields).index(field).to_bytes(2))


def _set_field(column: ColumnMetadata, path: bytes, term: Term) -> Operation:
    def apply(writer: RowWriter) -> None:
        if (value := term(writer.binding)) is not UNSET:
            writer.set_element(column.cell_name, path, value)

    return Operation(column, apply)


def _list_items(writer: RowWriter, column: ColumnMetadata) -> list[CollectionItem]:
    return live_items(column.type, writer.current().collections.get(column.cell_name), writer.binding.now)


def _path_at(writer: RowWriter, column: ColumnMetadata, index: bytes | None, attempt: str) -> bytes:
    if not index:
        raise InvalidRequest("Invalid null value for list index")
    items, number = _list_items(writer, column), int.from_bytes(index, signed=True)
    if not items:
        raise InvalidRequest(f"Attempted to {attempt} a list which is null")
    if not 0 <= number < len(items):
        raise InvalidRequest(f"List index {number} out of bound, list has size {len(items)}")
    return items[number].path


def _set_at(column: ColumnMetadata, index_term: Term, term: Term) -> Operation:
    def apply(writer: RowWriter) -> None:
        index, value = index_term(writer.binding), term(writer.binding)
        if index is UNSET:
            raise InvalidRequest("Invalid unset value for list index")
        path = _path_at(writer, column, index, "set an element on")
        if value is not UNSET:
            writer.set_element(column.cell_name, path, value)

    return Operation(column, apply, reads=True)


def _delete_at(column: ColumnMetadata, index_term: Term) -> Operation:
    def apply(writer: RowWriter) -> None:
        if (index := index_term(writer.binding)) is not UNSET:
            writer.set_element(
                column.cell_name, _path_at(writer, column, index, "delete an element from"), None
            )

    return Operation(column, apply, reads=True)


def _remove_values(column: ColumnMetadata, term: Term) -> Operation:
    values = ListOf(value_receiver(column).type)

    def apply(writer: RowWriter) -> None:
        if (value := term(writer.binding)) is not UNSET and value:
            unwanted = frozenset(values.unpack(value))
            for item in _list_items(writer, column):
                if item.value in unwanted:
                    writer.set_element(column.cell_name, item.path, None)

    return Operation(column, apply, reads=True)
