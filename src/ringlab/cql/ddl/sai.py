"""Checks the definition of a storage-attached index (SAI)."""

from typing import Final

from ringlab.cql.ddl.plan import is_plain_name
from ringlab.cql.spelling import literal
from ringlab.model.errors import ConfigurationError, InvalidRequest, Unsupported
from ringlab.model.schema.tables import Index, Table
from ringlab.model.types import ASCII, BLOB, FLOAT, TEXT, CqlType, VectorOf
from ringlab.model.types.base import MARSHAL

_CLASS: Final = "org.apache.cassandra.index.sai.StorageAttachedIndex"
_MAX_COLUMN_NAME: Final = 48
_VECTOR_WARNING: Final = """\
SAI ANN indexes on vector columns are experimental and are not recommended for production use.
They don't yet support SELECT queries with:
 * Consistency level higher than ONE/LOCAL_ONE.
 * Paging.
 * No LIMIT clauses.
 * PER PARTITION LIMIT clauses.
 * GROUP BY clauses.
 * Aggregation functions.
 * Filters on columns without a SAI index."""

_TEXT_OPTIONS: Final = ("case_sensitive", "normalize", "ascii")
_VECTOR_OPTIONS: Final = {  # Each option's allowed values. Cassandra allows none for the first two.
    "maximum_node_connections": (),
    "construction_beam_width": (),
    "similarity_function": ("EUCLIDEAN", "DOT_PRODUCT", "COSINE"),
    "optimize_for": ("LATENCY", "RECALL"),
}


def check_column_name(name: str) -> None:
    if not is_plain_name(name):
        raise InvalidRequest(f"Column '{name}' contains non-alphanumeric-underscore characters")
    if len(name) > _MAX_COLUMN_NAME:
        raise InvalidRequest(
            f"Column '{name}' is longer than the permissible name length of {_MAX_COLUMN_NAME} characters"
        )


def check_class(name: str, columns: list[str]) -> None:
    if name.lower() not in ("sai", "storageattachedindex") and name != _CLASS:
        if "." in name:
            raise Unsupported("custom indexes other than storage-attached ones and SASI")
        raise ConfigurationError(f"Unable to find custom indexer class '{name}'")
    if not columns:
        raise ConfigurationError("Failed to validate custom indexer options: no target column")
    if len(columns) > 1:
        raise InvalidRequest(
            f"A storage-attached index cannot be created over multiple columns: {', '.join(columns)}"
        )


def vector_warnings(table: Table, new: Index) -> list[str]:
    """Cassandra checks all of a table's indexes when one is added, and so warns of each on a vector."""
    indexed = (table.columns[each.column] for each in (*table.indexes, new) if each.sai)
    return [_VECTOR_WARNING for column in indexed if isinstance(column.type, VectorOf)]


def check(index: Index, table: Table) -> None:
    """Refuses an index that Cassandra would refuse."""
    options, column = index.options, table.columns[index.column]
    if unknown := [name for name in options if name not in (*_TEXT_OPTIONS, *_VECTOR_OPTIONS)]:
        raise ConfigurationError(
            f"Properties specified [{', '.join(unknown)}] are not understood by StorageAttachedIndex"
        )
    if any(each.sai and (each.column, each.target) == (column.name, index.target) for each in table.indexes):
        raise InvalidRequest(
            f"Cannot create more than one storage-attached index on the same column: {column.name}"
        )
    terms = _term_types(column.type, index)
    shown = terms[0].name if len(terms) == 1 else _composite(terms)
    if analysis := {name: value for name, value in sorted(options.items()) if name in _TEXT_OPTIONS}:
        if column.kind in ("partition_key", "clustering"):
            raise InvalidRequest(
                f"Analysis options are not supported on primary key columns, but found {literal(analysis)}"
            )
        if terms not in ((TEXT,), (ASCII,)):
            raise InvalidRequest(f"CQL type {shown} cannot be analyzed.")
        for name, value in analysis.items():
            _check_boolean(name, value)
    if isinstance(terms[0], VectorOf) and len(terms) == 1:
        _check_vector(terms[0], index)
        return
    if len(analysis) < len(options):
        raise InvalidRequest(f"CQL type {shown} cannot have vector options")
    if BLOB in terms:
        raise InvalidRequest("Unsupported type: blob")


def _term_types(type: CqlType, index: Index) -> tuple[CqlType, ...]:
    match index.target:
        case "keys":
            return type.parameters[:1]
        case "values":
            return type.parameters[-1:]
        case "entries":
            return type.parameters
    return (type,)


def _composite(terms: tuple[CqlType, ...]) -> str:
    return f"'{MARSHAL}CompositeType({','.join(term.marshal_class() for term in terms)})'"


def _check_boolean(name: str, value: str) -> None:
    if not value:
        raise InvalidRequest(f"Empty value for boolean option '{name}'")
    if value.lower() not in ("true", "false"):
        raise InvalidRequest(f"Illegal value for boolean option '{name}': {value}")


def _check_vector(type: VectorOf, index: Index) -> None:
    for name, allowed in _VECTOR_OPTIONS.items():
        value = index.options.get(name)
        if value is None or value.upper() in allowed:
            continue
        title = name.replace("_", " ").capitalize()
        if not allowed:
            raise InvalidRequest(f"{title} cannot be set without enabling SAI_VECTOR_ALLOW_CUSTOM_PARAMETERS")
        what = f"{name} '{value.upper()}'" if name == "optimize_for" else f"{title} {value.upper()}"
        raise InvalidRequest(
            f"{what} was not recognized for index null. Valid values are: {', '.join(allowed)}"
        )
    if type.element is not FLOAT:
        raise InvalidRequest("SAI ANN indexes are only allowed on vector columns with float elements")
    if type.dimension == 1 and index.similarity == "COSINE":
        raise InvalidRequest("Cosine similarity is not supported for single-dimension vectors")
