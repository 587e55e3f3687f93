"""Reads of every shape. Each is judged as it ends."""

from dataclasses import replace

from tests.swarm.features import option, step
from tests.swarm.model.history import Read
from tests.swarm.model.judge import Filter, Judge, Query
from tests.swarm.steps.writes import some_rows
from tests.swarm.tables import KEYS

PAGES = option("small pages")
LIMIT = option("LIMIT")
SOME_COLUMNS = option("named columns")


def _table(step):
    node, view = step.coordinator()
    return node, step.choose(view.tables.values())


def send_read(step, node, table, cql, values, check, level=None):
    model, level = step.model, level or step.level()
    read = Read(table, node, level, step.cluster.time, model.clock)

    def then(outcome):
        after = model.views.of(node).tables.get(table.name)
        if not outcome.error and after and after.id == table.id:
            columns = [each for each in table.columns.values() if after.columns.get(each.name) == each]
            check(Judge(model, read, columns), outcome.rows)

    options = {"page_size": step.choose((1, 2, 3))} if step.maybe(PAGES, 0.5) else {}
    step.send(node, cql, values, then, consistency=level, **options)


def select(step, node, table, query, clauses="", values=(), level=None, filtering=""):
    selected, limit = "*", None
    if table.columns and step.maybe(SOME_COLUMNS, 0.2):
        selected = ", ".join([*table.partition_key, *table.clustering, *step.some(list(table.columns))])
    if step.maybe(LIMIT, 0.2):
        limit = step.choose((1, 2, 5))
        clauses += f" LIMIT {limit}"

    def check(judge, rows):
        judge.rows(replace(query, partial=True) if len(rows) == limit else query, rows)

    send_read(
        step, node, table, f"SELECT {selected} FROM {table.name} {clauses}{filtering}", values, check, level
    )


def _partition(step, suffix=lambda table: "", level=None):
    node, table = _table(step)
    where, values = table.where(key := step.choose(KEYS))
    select(step, node, table, Query([key]), f"WHERE {where}{suffix(table)}", values, level)


@step("read", weight=2, always=True)
def scan(step):
    select(step, *_table(step), Query())


@step("read")
def read_partition(step):
    _partition(step)


@step("read")
def read_in_order(step):
    _partition(
        step, lambda table: f" ORDER BY {step.choose(table.clustering[:1])} {step.choose(('ASC', 'DESC'))}"
    )


@step("read")
def read_serially(step):
    _partition(step, level=step.choose(("SERIAL", "SERIAL", "LOCAL_SERIAL")))


@step("read")
def read_row(step):
    node, table = _table(step)
    key, row = step.choose(KEYS), step.choose(table.rows)
    where, values = table.where(key, row)
    select(step, node, table, Query([key], [row]), f"WHERE {where}", values)


@step("read")
def read_slice(step):
    node, table = _table(step)
    where, values = table.where(key := step.choose(KEYS))
    relation, bounds, rows = some_rows(step, table)
    select(step, node, table, Query([key], rows), f"WHERE {where} AND {relation}", values + bounds)


@step("read")
def read_several_partitions(step):
    node, table = _table(step)
    keys = step.random.sample(KEYS, 3)
    where = " AND ".join(f"{name} IN ?" for name in table.partition_key)
    values = [list(each) for each in zip(*map(table.key_values, keys), strict=True)]
    order = f" ORDER BY {table.clustering[0]} DESC" if table.clustering and step.random.random() < 0.3 else ""
    select(step, node, table, Query(keys), f"WHERE {where}{order}", values)


@step("read", weight=0.5)
def per_partition_limit(step):
    select(step, *_table(step), Query(partial=True), "PER PARTITION LIMIT 1")


@step("read", weight=1.5)
def group_by(step):
    node, table = _table(step)
    clustering = table.clustering[: step.choose((0, 2))]
    query = Query(partial=clustering != table.clustering)
    select(step, node, table, query, f"GROUP BY {', '.join(table.partition_key + clustering)}")


@step("read")
def count(step):
    node, table = _table(step)
    send_read(
        step,
        node,
        table,
        f"SELECT count(*) FROM {table.name}",
        [],
        lambda judge, rows: judge.count(Query(), rows[0][0]),
    )


@step("read", weight=2)
def read_by_value(step):
    """Through an index, if the column has one."""
    node, table = _table(step)
    indexed = [table.columns[each.column] for each in table.indexes if each.column in table.columns]
    column = step.choose(each for each in indexed or table.columns.values() if not each.fields)
    written = (
        each for write in step.model.copies.writes if write.table.id == table.id for each in write.effects
    )
    effect = step.choose(
        each for each in written if each.column == column.identity and each.value is not None
    )
    relation, values = step.choose(
        {
            "single": [(" = ?", [effect.value])],
            "set": [(" CONTAINS ?", [effect.element])],
            "list": [(" CONTAINS ?", [effect.element])],
            "map": [("[?] = ?", [effect.element, effect.value])],
        }.get(column.type.shape, ())
    )
    query = Query(rows=table.rows, filter=Filter(column, effect.element, effect.value))
    select(step, node, table, query, f"WHERE {column.name}{relation}", values, filtering=" ALLOW FILTERING")
