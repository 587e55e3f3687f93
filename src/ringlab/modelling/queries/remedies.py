"""Finds the tables, primary keys and indexes that would serve a query.

A candidate is only a guess. It is created in a copy of the schema, and is offered only if the query, with no
ALLOW FILTERING, then passes a trial against it.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import count

from msgspec.structs import replace

from ringlab.cql.parse.parser import QualifiedName
from ringlab.cql.parse.syntax import DeleteStatement, Marker, Parentheses, Relation, SelectStatement
from ringlab.model.errors import RequestError
from ringlab.model.schema.sasi import SASI_CLASS
from ringlab.model.schema.tables import Table
from ringlab.model.types import Collection
from ringlab.model.types.names import identifier
from ringlab.modelling.data_model import DataModel
from ringlab.modelling.queries.samples import nodes_in
from ringlab.modelling.queries.trial import try_query
from ringlab.modelling.queries.verdict import Reads, Remedy
from ringlab.modelling.schema_reader import SchemaReader
from ringlab.placement.key_parts import TIME_TYPES

Lookup = SelectStatement | DeleteStatement  # A statement that another key may serve.

_LONGEST_NAME = 48
_RANGES = ("<", "<=", ">", ">=")
_COUNTABLE = ("date", "timestamp", "tinyint", "smallint", "int", "bigint")
_REACHES = {
    "partition": "reads one partition",
    "partitions": "reads the partitions that it lists",
    "index": "still asks for every range of the ring",
    "scan": "scans the table",
}


class RemedyFinder:
    """Tries candidates against one model."""

    def __init__(self, model: DataModel) -> None:
        self._model = model
        self._suggested: dict[tuple[str, str], str] = {}  # Each new table, by its keyspace and name.

    def remedies(self, statement: Lookup, table: Table) -> list[Remedy]:
        if isinstance(statement, SelectStatement):
            statement = replace(statement, allow_filtering=False)
        named = [name for each in statement.where for name in each.columns] + _arranged_by(statement)
        if table.is_local or not all(name in table.visible_columns for name in named):
            return []
        if isinstance(statement, DeleteStatement):
            return list(self._new_table(statement, table))
        existing = list(self._existing_tables(statement, table))
        tables = existing or list(self._new_table(statement, table))
        return [*self._listed_buckets(statement, table), *tables, *self._indexes(statement, table)]

    def _listed_buckets(self, statement: SelectStatement, table: Table) -> Iterator[Remedy]:
        """A range of days, in a partition key that has other columns, can be written as a list of them."""
        parts = {each.name for each in table.partition_key if each.type.name in _COUNTABLE}
        ranges = [
            each
            for each in statement.where
            if each.operator in _RANGES and not each.on_token and parts.issuperset(each.columns)
        ]
        names = list(dict.fromkeys(name for each in ranges for name in each.columns))
        has_both_ends = len({(each.columns[0], each.operator[0]) for each in ranges}) == 2 * len(names)
        if not (names and has_both_ends) or len(table.partition_key) < 2:
            return
        where = [each for each in statement.where if each not in ranges]
        # The ends of each range stand in for its values.
        for name in names:
            values = [each.operand for each in ranges if each.columns[0] == name]
            where.append(Relation([name], "IN", Parentheses(values)))
        if self._reads(replace(statement, where=where), QualifiedName(table.keyspace, table.name)) in (
            "partition",
            "partitions",
        ):
            lists = " AND ".join(f"{identifier(name)} IN (...)" for name in names)
            summary = f"List each value in the range: {lists}. Then the query {_REACHES['partitions']}."
            yield Remedy("query", summary, "", table.cql_name, "partitions")

    @cached_property
    def _scratch(self) -> SchemaReader:
        return self._model.reader.copy()

    def _reads(
        self, statement: Lookup, name: QualifiedName, changes: Sequence[tuple[str, str]] = ()
    ) -> Reads | None:
        """Tries the query on a table, after some changes. Each change comes with the CQL that undoes it."""
        scratch, undoings = self._scratch, []
        try:
            for change, undoing in changes:
                scratch.execute(change)
                undoings.append(undoing)
            return try_query(replace(statement, table=name), None, scratch.schema, self._model.settings).reads
        except RequestError:
            return None
        finally:
            for undoing in undoings:
                scratch.execute(undoing)

    def _existing_tables(self, statement: SelectStatement, table: Table) -> Iterator[Remedy]:
        """Another table may hold the same rows if it has this one's primary key among its columns."""
        needed = [each for each in table.columns.values() if each.position >= 0 or not statement.selected]
        restricted = {name for each in statement.where for name in each.columns}
        for other in self._model.schema.keyspaces[table.keyspace].tables.values():
            is_keyed = all(each.name in restricted for each in other.partition_key)
            if other is table or not (is_keyed and all(each.name in other.columns for each in needed)):
                continue
            reads = self._reads(statement, QualifiedName(other.keyspace, other.name))
            if reads in ("partition", "partitions"):
                kind = "view" if other.view else "table"
                is_copy = other.view and other.view.base_id == table.id and not other.view.conditions
                caveat = "" if is_copy else ", if it holds the same rows"
                summary = f"Ask the {kind} {other.name}{caveat}. There the query {_REACHES[reads]}."
                yield Remedy("table", summary, "", other.cql_name, reads)

    def _new_table(self, statement: Lookup, table: Table) -> Iterator[Remedy]:
        partition, leading = _key_for(statement, table)
        types = {name: column.type.name for name, column in table.visible_columns.items()}
        is_repartitioned = set(partition) != {each.name for each in table.partition_key}
        if is_repartitioned and isinstance(statement, SelectStatement) and statement.partition_limit:
            return  # PER PARTITION LIMIT would mean something else.
        advice = ""
        if not partition:
            if not leading:
                return
            bucket = _unused("bucket", types)
            partition, types = [bucket], {bucket: "int", **types}
            markers = sum(isinstance(each, Marker) for each in nodes_in(statement))
            relation = Relation([bucket], "=", Marker(markers, None))
            statement = replace(statement, where=[*statement.where, relation])
            how = "as its day, say" if table.columns[leading[0]].type in TIME_TYPES else "by rounding it down"
            advice = f", where you derive {bucket} from {leading[0]} {how}, and ask for each {bucket} in turn"

        # The old key's other columns follow, so that no two rows become one.
        old_key = [each.name for each in table.partition_key + table.clustering if each.name in types]
        clustering = [name for name in dict.fromkeys(leading + old_key) if name not in partition]
        descending = {name: column.descending for name, column in table.columns.items()}
        if isinstance(statement, SelectStatement):
            descending |= {each.column: each.descending for each in statement.order_by}
        if clustering and not is_repartitioned:
            static = [name for name, column in table.columns.items() if column.kind == "static"]
            types |= {name: f"{types[name]} static" for name in static if name not in clustering}

        key = f"PRIMARY KEY (({_listed(partition)}){', ' * bool(clustering)}{_listed(clustering)})"
        lines = [
            f"{identifier(name)} {types[name]}" for name in dict.fromkeys([*partition, *clustering, *types])
        ]
        options = []
        if any(map(descending.get, clustering)):
            order = (f"{identifier(name)} {'DESC' if descending[name] else 'ASC'}" for name in clustering)
            options.append(f"CLUSTERING ORDER BY ({', '.join(order)})")
        if table.options.default_time_to_live:
            options.append(f"default_time_to_live = {table.options.default_time_to_live}")
        definition = " ".join([*lines, key, *options])
        taken = [*self._model.schema.keyspaces[table.keyspace].tables]
        taken += [
            name
            for (at, name), each in self._suggested.items()
            if at == table.keyspace and each != definition
        ]
        by = partition if is_repartitioned else leading[:1]
        name = _unused("_".join([table.name, "by", *by]), taken)
        full_name = f"{identifier(table.keyspace)}.{identifier(name)}"
        body = ",\n    ".join([*lines, key])
        cql = f"CREATE TABLE {full_name} (\n    {body}\n){' WITH ' * bool(options)}{' AND '.join(options)};"
        key += "".join(f" and {each}" for each in options if each.startswith("CLUSTERING"))

        reads = self._reads(
            statement, QualifiedName(table.keyspace, name), [(cql, f"DROP TABLE {full_name}")]
        )
        if reads in ("partition", "partitions") or (reads == "scan" and not statement.where):
            does = _REACHES[reads]
            does = does.replace("reads", "deletes from") if isinstance(statement, DeleteStatement) else does
            summary = f"Use a table with {key}{advice}. There the query {does}."
            if moved := [
                name for name in partition + clustering if name in table.columns and name not in old_key
            ]:
                summary += f" To change {' or '.join(moved)}, a write must then delete the row and insert it."
            if set(partition) < {each.name for each in table.partition_key}:
                summary += " Its partitions are larger than this table's, and may grow without bound."
            self._suggested[table.keyspace, name] = definition
            yield Remedy("key", summary, cql, full_name, reads)

    def _indexes(self, statement: SelectStatement, table: Table) -> Iterator[Remedy]:
        keyspace = self._model.schema.keyspaces[table.keyspace]
        taken = {index.name for each in keyspace.tables.values() for index in each.indexes}
        wanted = [_index_for(each, name, table) for each in statement.where for name in each.columns]
        wanted += [(each.column, "{}", "'sai'") for each in statement.order_by if each.vector is not None]
        changes = []
        for column, target, using in dict.fromkeys(wanted):
            taken.add(name := _unused(f"{table.name}_{column}_idx", taken))
            create = "CREATE INDEX" if using == "'sai'" else "CREATE CUSTOM INDEX"
            subject = f"{table.cql_name} ({target.format(identifier(column))})"
            change = f"{create} {identifier(name)} ON {subject} USING {using};"
            undoing = f"DROP INDEX {identifier(table.keyspace)}.{identifier(name)}"
            if self._can_create(change, undoing):
                changes.append((change, undoing))
        here = QualifiedName(table.keyspace, table.name)
        if not (reads := self._reads(statement, here, changes)):
            return
        for spare in list(changes):
            fewer = [each for each in changes if each is not spare]
            if self._reads(statement, here, fewer) == reads:
                changes = fewer
        if changes:
            cql = "\n".join(change for change, _ in changes)
            summary = f"Add {'an index' if len(changes) == 1 else 'indexes'}. The query {_REACHES[reads]}."
            summary += " SASI is off by default in Cassandra 5.0." if SASI_CLASS in cql else ""
            yield Remedy("index", summary, cql, table.cql_name, reads)

    def _can_create(self, change: str, undoing: str) -> bool:
        try:
            self._scratch.execute(change)
        except RequestError:
            return False
        self._scratch.execute(undoing)
        return True


def _arranged_by(statement: Lookup) -> list[str]:
    if isinstance(statement, DeleteStatement):
        return []
    return statement.group_by + [each.column for each in statement.order_by if each.vector is None]


def _key_for(statement: Lookup, table: Table) -> tuple[list[str], list[str]]:
    """Returns a partition key for the query, and the clustering columns that must come first."""

    def compared(*operators: str) -> list[str]:
        chosen = (each for each in statement.where if each.operator in operators and not each.on_token)
        return list(dict.fromkeys(name for each in chosen for name in each.columns))

    equal, listed, ranged = compared("="), compared("IN"), compared(*_RANGES)
    partition = [column.name for column in table.partition_key]
    if not set(partition) <= {*equal, *listed}:
        grouped = statement.group_by if isinstance(statement, SelectStatement) and not statement.where else []
        partition = equal or listed or grouped
    leading = dict.fromkeys(equal + listed + _arranged_by(statement) + ranged)
    return partition, [name for name in leading if name not in partition]


def _index_for(relation: Relation, column: str, table: Table) -> tuple[str, str, str]:
    """Returns the column, the part of it to index, and the kind of index."""
    if relation.operator == "LIKE":
        return column, "{}", f"'{SASI_CLASS}' WITH OPTIONS = {{'mode': 'CONTAINS'}}"
    target = "{}"
    if relation.element is not None:
        target = "ENTRIES({})"
    elif relation.operator == "CONTAINS KEY":
        target = "KEYS({})"
    elif relation.operator == "=" and isinstance(table.columns[column].type, Collection):
        target = "FULL({})"
    return column, target, "'sai'"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(identifier, names))


def _unused(wanted: str, taken: Iterable[str]) -> str:
    stem, used = re.sub(r"\W", "", wanted, flags=re.ASCII)[: _LONGEST_NAME - 4], set(taken)
    return next(
        name for number in count(1) if (name := stem if number == 1 else f"{stem}_{number}") not in used
    )
