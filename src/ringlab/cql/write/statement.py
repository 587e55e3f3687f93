"""Checks INSERT, UPDATE, DELETE and BATCH against the schema, in the order that Cassandra does."""

from collections.abc import Sequence
from functools import partial
from typing import Final

from ringlab.cql.expressions.terms import Receiver, Scope, Term
from ringlab.cql.parse.syntax import (
    BatchStatement,
    DeleteStatement,
    InsertJsonStatement,
    InsertStatement,
    Relation,
    UpdateStatement,
    Using,
    WriteStatement,
    WriteTarget,
)
from ringlab.cql.plans import Binding
from ringlab.cql.where.relations import equal_to, has_inequality, names
from ringlab.cql.where.restrictions import Restrictions
from ringlab.cql.write.bound_write import BatchWrite, SingleWrite, WritePlan
from ringlab.cql.write.conditions import EXISTS, NOT_EXISTS, ColumnCondition, Conditions
from ringlab.cql.write.modifications import (
    ColumnRangeDeletion,
    ColumnWrite,
    Modification,
    PartitionDeletion,
    RangeDeletion,
    RowDeletion,
    SimpleCellWrite,
    StatementType,
    WriteClauses,
)
from ringlab.cql.write.operations import Operation, compile_assignment, compile_deletion, set_column
from ringlab.model.errors import InvalidRequest, Unsupported
from ringlab.model.schema.tables import ColumnMetadata
from ringlab.model.types import BIGINT, INT
from ringlab.model.types.strings import EMPTY_TYPE

_OPTIONS: Final = {"TIMESTAMP": Receiver("[timestamp]", BIGINT), "TTL": Receiver("[ttl]", INT)}


def plan_write(statement: WriteStatement, scope: Scope) -> WritePlan:
    return SingleWrite(_modification(statement, scope))


def plan_batch(batch: BatchStatement, scope: Scope, scopes: Sequence[Scope]) -> WritePlan:
    statements = list(map(_modification, batch.statements, scopes))
    using = _using(batch.using, scope)
    if "TTL" in using:
        raise InvalidRequest("Global TTL on the BATCH statement is not supported.")
    return BatchWrite(batch.kind, statements, using.get("TIMESTAMP"))


def _modification(statement: WriteStatement, scope: Scope) -> Modification:
    modification = _checked(statement, scope)
    if scope.table.view:
        raise InvalidRequest("Cannot directly modify a materialized view")
    return modification


def _checked(statement: WriteStatement, scope: Scope) -> Modification:
    using = _using(statement.using, scope)
    if isinstance(statement, InsertStatement | InsertJsonStatement):
        return _insert(statement, scope, using)
    conditions = Conditions(EXISTS) if statement.if_exists else None
    if statement.conditions:
        if "TIMESTAMP" in using:
            raise InvalidRequest("Cannot provide custom timestamp for conditional updates")
        conditions = Conditions(None, [ColumnCondition(scope, each) for each in statement.conditions])
    if isinstance(statement, UpdateStatement):
        return _update(statement, scope, using, conditions)
    return _delete(statement, scope, using, conditions)


def _using(options: list[Using], scope: Scope) -> dict[str, Term]:
    return {each.option: scope.term(each.value, _OPTIONS[each.option]) for each in options}


def _insert(
    statement: InsertStatement | InsertJsonStatement, scope: Scope, using: dict[str, Term]
) -> Modification:
    if scope.table.is_counter:
        raise InvalidRequest("INSERT statements are not allowed on counter tables, use UPDATE instead")
    operations, relations, where = [], [], Restrictions(scope.table)
    if isinstance(statement, InsertJsonStatement):
        from ringlab.cql.write.insert_json import compile_json_row  # Loaded on first use.

        for name, term in compile_json_row(statement, scope).items():
            if (column := scope.table.columns[name]).kind in ("regular", "static"):
                operations.append(set_column(column, term))
            else:  # As in Cassandra, this refuses the hidden clustering column of COMPACT STORAGE.
                where.add(equal_to(scope.column(name), term))
    else:
        if len(statement.columns) != len(statement.values):
            raise InvalidRequest("Unmatched column names/values")
        if len(set(statement.columns)) < len(statement.columns):
            raise InvalidRequest("The column names contains duplicates")
        for name, value in zip(statement.columns, statement.values, strict=True):
            if (column := scope.column(name)).kind in ("regular", "static"):
                operations.append(set_column(column, scope.term(value, column)))
            else:
                relations.append(Relation([name], "=", value))
    for relation in relations:
        where.restrict(scope, relation)
    _check_where("INSERT", where, only_static=not where.clustering and _only_static(operations, None))
    conditions = Conditions(NOT_EXISTS) if statement.if_not_exists else None
    if (compact_value := scope.table.compact_value) and not operations:
        operations = [set_column(compact_value, partial(_omitted_compact_value, compact_value))]
    return _column_write(WriteClauses("INSERT", where, using, conditions), operations)


def _omitted_compact_value(column: ColumnMetadata, _: Binding) -> bytes:
    """Only a hidden value may be left out. Cassandra checks that when the INSERT runs."""
    if column.type is not EMPTY_TYPE:
        raise InvalidRequest(f"Column {column.name} is mandatory for this COMPACT STORAGE table")
    return b""


def _update(
    statement: UpdateStatement, scope: Scope, using: dict[str, Term], conditions: Conditions | None
) -> Modification:
    operations = []
    for assignment in statement.assignments:
        column = scope.column(assignment.target.column)
        if column.kind not in ("regular", "static"):
            raise InvalidRequest(f"PRIMARY KEY part {column.name} found in SET part")
        operations.append(compile_assignment(scope, column, assignment, conditions is not None))
    where = _where("UPDATE", scope, statement.where)
    _check_where("UPDATE", where, _only_static(operations, conditions))
    return _column_write(WriteClauses("UPDATE", where, using, conditions), operations)


def _delete(
    statement: DeleteStatement, scope: Scope, using: dict[str, Term], conditions: Conditions | None
) -> Modification:
    operations = []
    for target in statement.targets:
        column = scope.column(target.column)
        if column.kind not in ("regular", "static"):
            raise InvalidRequest(
                f"Invalid identifier {column.name} for deletion (should not be a PRIMARY KEY part)"
            )
        operations.append(compile_deletion(scope, column, target))
    where, only_static = _where("DELETE", scope, statement.where), _only_static(operations, conditions)
    _check_where("DELETE", where, only_static)
    clauses = WriteClauses("DELETE", where, using, conditions)
    names_rows = not where.unrestricted(scope.table.clustering) and not has_inequality(where.clustering)
    if conditions and not (names_rows or only_static):
        purpose = "use IF condition on" if _only_static(operations, None) else "delete"
        raise InvalidRequest(
            "DELETE statements must restrict all PRIMARY KEY columns with equality relations "
            f"in order to {purpose} non static columns"
        )
    if (compact_value := scope.table.compact_value) and names_rows and not operations:
        # The row exists only through this cell.
        operations = [compile_deletion(scope, compact_value, WriteTarget(compact_value.name))]
    if operations:
        return (
            _column_write(clauses, operations) if names_rows or only_static else ColumnRangeDeletion(clauses)
        )
    if not where.clustering:
        return PartitionDeletion(clauses)
    return RowDeletion(clauses) if names_rows else RangeDeletion(clauses)


def _column_write(clauses: WriteClauses, operations: Sequence[Operation]) -> Modification:
    simple = all(each.sets_cell_to and each.column.kind == "regular" for each in operations)
    return (SimpleCellWrite if simple else ColumnWrite)(clauses, operations)


def _only_static(operations: Sequence[Operation], conditions: Conditions | None) -> bool:
    """Returns whether the statement changes and tests only static columns."""
    columns = [each.column for each in operations] + (conditions.columns if conditions else [])
    return bool(operations) and all(column.kind == "static" for column in columns)


def _where(verb: StatementType, scope: Scope, relations: Sequence[Relation]) -> Restrictions:
    where = Restrictions(scope.table)
    for relation in relations:
        if relation.operator.startswith("CONTAINS"):
            raise InvalidRequest(f"Cannot use {verb} with {relation.operator}")
        where.restrict(scope, relation)
    return where


def _check_where(verb: StatementType, where: Restrictions, only_static: bool) -> None:
    table = where.table
    missing = where.unrestricted(table.partition_key)
    if where.token and (missing or has_inequality(where.partition_key)):
        raise InvalidRequest(f"The token function cannot be used in WHERE clauses for {verb} statements")
    if missing:
        raise InvalidRequest(f"Some partition key parts are missing: {names(missing)}")
    if has_inequality(where.partition_key):
        raise InvalidRequest(
            "Only EQ and IN relation are supported on the partition key "
            f"(unless you use the token() function) for {verb} statements"
        )
    if only_static:
        if where.clustering:
            raise InvalidRequest(
                f"Invalid restrictions on clustering columns since the {verb} statement "
                "modifies only static columns"
            )
    elif verb == "DELETE":
        where.refuse_clustering_gap()
    elif has_inequality(where.clustering):
        raise InvalidRequest(
            f"Slice restrictions are not supported on the clustering columns in {verb} statements"
        )
    elif missing := where.unrestricted(table.clustering):
        if table.compact and where.clustering:
            where.refuse_clustering_gap()
            raise Unsupported("rows with only a part of their clustering key in a COMPACT STORAGE table")
        raise InvalidRequest(f"Some clustering keys are missing: {names(missing)}")
    if where.others:
        columns = names(restriction.columns[0] for restriction in where.others)
        raise InvalidRequest(f"Non PRIMARY KEY columns found in where clause: {columns} ")
