"""Says in plain words why a query is refused, or must filter."""

from collections.abc import Iterable, Iterator

from ringlab.cql.select.statement import Select
from ringlab.cql.where.relations import Equality, Inequality, Restriction, names
from ringlab.model.schema.tables import ColumnMetadata, Table
from ringlab.util.text import suggestion


def why_it_filters(plan: Select) -> list[str]:
    """Takes the plan that the query has with ALLOW FILTERING."""
    return list(_filtering(plan)) or [
        "No one index answers all of the WHERE, so rows are read and then tested. Only storage-attached "
        "indexes can be used together, and then each restricted column needs one."
    ]


def _filtering(plan: Select) -> Iterator[str]:
    where, table = plan.where, plan.table
    if plan.access.scans and not (plan.access.index and not where.partition_key):
        if missing := where.unrestricted(table.partition_key):
            given = f"no value for {names(missing)}" if where.partition_key else "no value for it"
            yield (
                f"The partition key is ({names(table.partition_key)}), and the query gives {given}. Only the "
                "whole key tells which nodes have a row."
            )
        if ranged := _columns(each for each in where.partition_key if not isinstance(each, Equality)):
            yield (
                f"Partitions are placed by a hash of their key, so a range of {names(ranged)} is spread over "
                "the whole ring."
            )
    sliced = where.sliceable()
    if loose := _columns(
        each for each in where.clustering if each not in sliced and not where.has_index(each)
    ):
        after = next(each for each in table.clustering if not _is_fixed(each, sliced))
        reason = f"{after.name} is fixed with = or IN" if after not in loose else "they are compared whole"
        yield (
            f"A partition's rows are sorted by ({names(table.clustering)}), so those that match on "
            f"{names(loose)} lie together only if {reason}."
        )
    for column in _columns(each for each in where.others if not where.has_index(each)):
        indexes = [index.name for index in table.indexes if index.column == column.name]
        lack = f"its index {indexes[0]} cannot answer this comparison" if indexes else "it has no index"
        yield f"{column.name} is not in the primary key, and {lack}, so each row must be read and tested."


def _columns(restrictions: Iterable[Restriction]) -> list[ColumnMetadata]:
    return [column for each in restrictions for column in each.columns]


def _is_fixed(column: ColumnMetadata, sliced: list[Restriction]) -> bool:
    return any(column in each.columns and not isinstance(each, Inequality) for each in sliced)


# Each is for the errors that contain one of its phrases.
_BY_ERROR = {
    ("ORDER BY is only supported when",): (
        "Rows are sorted only within a partition, so ORDER BY needs the whole partition key, ({partition})."
    ),
    ("ORDER BY with 2ndary",): "An index returns rows in the order of the ring, and nothing sorts them.",
    ("Order by", "Unsupported order by"): (
        "Cassandra does not sort. It returns a partition's rows as they are stored, or in exactly the "
        "reverse order, and {stored}."
    ),
    ("Group by",): (
        "Cassandra groups only rows that are stored together. So GROUP BY takes the whole partition key, and "
        "then clustering columns in their order. Here the primary key is {key}."
    ),
    (
        "partition key parts are missing",
        "clustering keys are missing",
        "Non PRIMARY KEY columns found",
        "Only EQ and IN relation",
        "Slice restrictions are not supported on the clustering",
        "Range deletions are not supported",
        "DELETE statements must restrict",
    ): (
        "A write does not search for its rows: it must name them by the primary key, {key}. Read their keys "
        "first, or change the key."
    ),
    ("cannot be restricted as preceding", "is restricted by a non-EQ"): (
        "A partition's rows are sorted by ({clustering}). A column of these can be restricted only if each "
        "one before it is fixed with = or IN."
    ),
    (
        "PRIMARY KEY part",
    ): "The primary key is the row's address. To change it, delete the row and insert one.",
    ('Unsupported "!="',): "No key or index finds rows by what they are not. List the wanted values with IN.",
    ("LIKE restriction",): "LIKE is answered only by a SASI index, and never by filtering.",
    ("ANN ordering by vector requires",): (
        "A vector search needs a storage-attached index on the vector, and on each column that it restricts."
    ),
    (
        "with IN clause for the PRIMARY KEY",
    ): "An index is searched in one partition or in all, not in a list.",
}


def why_it_is_refused(error: str, table: Table) -> list[str]:
    """Returns nothing for an error that needs no more words."""
    if error.startswith(unknown := "Undefined column name "):
        name = error.removeprefix(unknown).partition(" in table ")[0]
        return [f"{table.name} has no column {name}; {suggestion(name, table.visible_columns)}"]
    order = ", ".join(f"{each.name} {'DESC' if each.descending else 'ASC'}" for each in table.clustering)
    partition, clustering = names(table.partition_key), names(table.clustering)
    facts = {
        "partition": partition,
        "clustering": clustering,
        "key": f"(({partition}){', ' if clustering else ''}{clustering})",
        "stored": f"they are stored by ({order})" if order else "this table has one row in each partition",
    }
    fitting = (words for phrases, words in _BY_ERROR.items() if any(each in error for each in phrases))
    return [words.format_map(facts) for words in fitting][:1]
