"""Vector search and LIKE. Each step first makes the index that it needs, and writes a few rows."""

from contextlib import suppress

from ringlab.model.schema.sasi import ANALYZER_PACKAGE, SASI_CLASS
from tests.swarm.failure import Failure
from tests.swarm.features import setting, step
from tests.swarm.model.judge import Filter, Query
from tests.swarm.step import Skip
from tests.swarm.steps.reads import select, send_read
from tests.swarm.steps.writes import insert
from tests.swarm.tables import KEYS
from tests.swarm.values import MARKER

_SASI_OPTIONS = (
    {"mode": "PREFIX"},
    {"mode": "CONTAINS"},
    {"analyzer_class": f"{ANALYZER_PACKAGE}DelimiterAnalyzer"},
    {"analyzer_class": f"{ANALYZER_PACKAGE}NonTokenizingAnalyzer", "normalize_uppercase": "true"},
)


@setting
def sasi_indexes(random):
    return {"settings": {"sasi_indexes_enabled": True}}


def _indexed_column(step, kind, fits, using):
    """Returns a coordinator, a table, and a column of this type with an index that fits."""

    def candidates():
        node, view = step.coordinator()
        tables = [table for table in view.tables.values() if not (table.is_counter or table.compact)]
        columns = [
            (table, each) for table in tables for each in table.columns.values() if each.type.cql == kind
        ]
        indexed = [
            (table, column)
            for table, column in columns
            if any(index.column == column.name and fits(index) for index in table.indexes)
        ]
        return node, tables, columns, indexed

    node, tables, columns, indexed = candidates()
    if not columns:
        step.send(node, f"ALTER TABLE {step.choose(tables).name} ADD {step.choose(('v3', 'a0'))} {kind}")
        node, tables, columns, indexed = candidates()
    if not indexed:
        table, column = step.choose(columns)
        step.send(node, f"CREATE CUSTOM INDEX ON {table.name} ({column.name}) USING {using}")
    for _ in range(3):
        with suppress(Skip):
            insert(step)
    node, _, _, indexed = candidates()
    return node, *step.choose(indexed)


@step("read")
def vector_search(step):
    """The vectors are [n, 0.5], so under every similarity a greater n is nearer to the one that is sought."""
    similarity = step.choose(("cosine", "euclidean", "dot_product"))
    using = f"'sai' WITH OPTIONS = {{'similarity_function': '{similarity}'}}"
    node, table, column = _indexed_column(step, "vector<float, 2>", lambda index: index.sai, using)
    keys, where, values, limit = KEYS, "", [], step.choose((1, 3, 100))
    if step.random.random() < 0.3:
        keys = [step.choose(KEYS)]
        where, values = table.where(keys[0])

    def check(judge, rows):
        judge.rows(Query(keys, table.rows, partial=True), rows)
        if not judge.sees(column):
            return
        firsts = [getattr(row, column.name)[0] for row in rows]
        if firsts != sorted(firsts, reverse=True):
            raise Failure("a vector search is out of order", rows)
        if len(rows) < limit and not column.static:
            judge.nulls_elsewhere(Query(keys), column, rows)

    order = f"ORDER BY {column.name} ANN OF ? LIMIT {limit}"
    cql = f"SELECT * FROM {table.name} {where and 'WHERE'} {where} {order}"
    send_read(
        step, node, table, cql, [*values, [2_000.0, -2_000.0]], check, step.choose(("ONE", "LOCAL_ONE"))
    )


@step("read")
def read_by_like(step):
    """All texts have one length, so each of these patterns matches just one of them."""
    if not step.cluster.spec.settings.sasi_indexes_enabled:
        raise Skip
    using = f"'{SASI_CLASS}' WITH OPTIONS = {step.choose(_SASI_OPTIONS)}"
    node, table, column = _indexed_column(step, "text", lambda index: index.sasi, using)
    effects = (
        each for write in step.model.copies.writes if write.table.id == table.id for each in write.effects
    )
    text = step.choose(each.value for each in effects if each.column == column.identity and each.value)
    pattern = step.choose((text, f"{text}%", f"%{text.removeprefix(MARKER)}"))
    query = Query(rows=table.rows, filter=Filter(column, None, text))
    select(step, node, table, query, f"WHERE {column.name} LIKE ?", [pattern])
