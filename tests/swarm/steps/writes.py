"""Writes. A *change* fills in a Write's effects, and returns the statement that has them and its values."""

from ringlab import errors
from tests.swarm.features import option, step
from tests.swarm.model.history import EVERY, ROW_MARKER, Effect, Read
from tests.swarm.model.judge import Judge
from tests.swarm.step import Skip
from tests.swarm.steps.ddl import create_table
from tests.swarm.tables import KEYS, STATIC
from tests.swarm.values import FIELDS, FROZEN_USER_TYPE, USER_TYPE, elements_of, stem

TTL = option("TTL")
NULLS = option("null values")
OUT_OF_ORDER = option("timestamps out of order")
ANY = option("ANY")
LOCAL_SERIAL = option("LOCAL_SERIAL")

# `advance` moves by whole hours, so no value expires during the last checks.
_TTLS = (2, 5_400, 91_800)
_ELEMENTS = range(3)
_MOST_INCREMENTS = 31


def _value(step, write, column):
    number, kind = write.number, column.type
    if kind in (USER_TYPE, FROZEN_USER_TYPE):
        return {name: FIELDS[stem(name)].value(number) for name in column.fields}
    if kind.shape == "single":
        return kind.value(number)
    elements = sorted(step.some(_ELEMENTS))
    return {"set": set(elements), "list": [number], "map": dict.fromkeys(elements, kind.value(number))}[
        kind.shape
    ]


def _put(write, row, column, value):
    if column.fields:
        value = {stem(name): each for name, each in value.items()}
    for element, each in elements_of(column.type, value).items():
        write.effects.append(Effect(_rows(row, column), column.identity, element, each))


def _clear(write, row, column, element=EVERY, **how):
    element = None if column.type.shape == "single" else element
    write.effects.append(Effect(_rows(row, column), column.identity, element, **how))


def _rows(row, column):
    return (STATIC if column.static else row,)


def _assign(step, write, row, column):
    value = None if step.maybe(NULLS, 0.15) else _value(step, write, column)
    if value is None or column.type.shape != "single":
        _clear(write, row, column, earlier=column.type.shape != "single")
    if value is not None:
        _put(write, row, column, value)
    return value


def _using(step, write, ttl=True):
    """The clause and its values. A transaction's timestamp is its ballot, and a counter's is the client's."""
    parts = {} if write.table.is_counter or not write.timestamps[0] else {"TIMESTAMP": write.timestamps[0]}
    if ttl and not write.table.is_counter:
        write.ttl = write.table.options.default_time_to_live
        if step.maybe(TTL):
            write.ttl = parts["TTL"] = step.choose(_TTLS)
    return " USING " * bool(parts) + " AND ".join(f"{name} ?" for name in parts), list(parts.values())


def _update(step, write, row, columns, assignments, values):
    table = write.table
    using, options = _using(step, write)
    where, key = table.where(write.key, STATIC if all(each.static for each in columns) else row)
    return f"UPDATE {table.name}{using} SET {assignments} WHERE {where}", [*options, *values, *key]


def _delete(step, write, what, where, values):
    using, options = _using(step, write, ttl=False)
    return f"DELETE {what} FROM {write.table.name}{using} WHERE {where}", [*options, *values]


def _increment(step, write, row):
    column = step.choose(write.table.columns.values())
    cell = write.key, _rows(row, column), column.identity
    if (place := step.model.increments[cell]) == _MOST_INCREMENTS:
        raise Skip
    step.model.increments[cell] += 1
    write.effects.append(Effect(_rows(row, column), column.identity, place, True))
    sign = step.choose((1, -1))
    assignment = f"{column.name} = {column.name} {'+' if sign == 1 else '-'} ?"
    return _update(step, write, row, [column], assignment, [sign * 4**place])


def _insert(step, write, row, condition=""):
    table = write.table
    if table.is_counter:
        return _increment(step, write, row)
    columns = [each for each in table.columns.values() if step.random.random() < 0.8]
    values = [*table.where(write.key, row)[1], *(_assign(step, write, row, each) for each in columns)]
    if not table.compact:
        write.effects.append(Effect((row,), ROW_MARKER, None, True))
    names = ", ".join([*table.partition_key, *table.clustering, *(each.name for each in columns)])
    using, options = _using(step, write)
    markers = ", ".join("?" * len(values))
    return f"INSERT INTO {table.name} ({names}) VALUES ({markers}){condition}{using}", values + options


def _set_columns(step, write, row):
    if write.table.is_counter:
        return _increment(step, write, row)
    columns = step.some(list(write.table.columns.values()))
    values = [_assign(step, write, row, each) for each in columns]
    return _update(step, write, row, columns, ", ".join(f"{each.name} = ?" for each in columns), values)


def _with_elements(step, table):
    return step.choose(
        each for each in table.columns.values() if each.type.shape not in ("single", "counter")
    )


def _add_elements(step, write, row):
    column = _with_elements(step, write.table)
    name, value = column.name, _value(step, write, column)
    if column.fields:
        field = step.choose(column.fields)
        _put(write, row, column, {field: value[field]})
        return _update(step, write, row, [column], f"{name}.{field} = ?", [value[field]])
    _put(write, row, column, value)
    is_prepended = column.type.shape == "list" and step.random.random() < 0.5
    return _update(
        step, write, row, [column], f"{name} = {f'? + {name}' if is_prepended else f'{name} + ?'}", [value]
    )


def _remove_elements(step, write, row):
    column = _with_elements(step, write.table)
    name = column.name
    if column.fields:
        _clear(write, row, column, stem(field := step.choose(column.fields)))
        return _update(step, write, row, [column], f"{name}.{field} = null", [])
    if column.type.shape == "list":
        element = step.choose(range(max(0, write.number - 10), write.number))
        _clear(write, row, column, element, certain=False)
        return _update(step, write, row, [column], f"{name} = {name} - ?", [[element]])
    _clear(write, row, column, element := step.choose(_ELEMENTS))
    return _update(step, write, row, [column], f"{name} = {name} - ?", [{element}])


def _delete_column(step, write, row):
    _clear(write, row, column := step.choose(write.table.columns.values()))
    return _delete(step, write, column.name, *write.table.where(write.key, *_rows(row, column)))


def _delete_row(step, write, row):
    if write.table.compact:
        _clear(write, row, step.choose(write.table.columns.values()))
    else:
        write.effects.append(Effect((row,)))
    return _delete(step, write, "", *write.table.where(write.key, row))


def _delete_range(step, write, row):
    table = write.table
    relation, bounds, rows = some_rows(step, table)
    write.effects.append(Effect(tuple(rows)))
    where, values = table.where(write.key)
    return _delete(step, write, "", f"{where} AND {relation}", values + bounds)


def _delete_partition(step, write, row):
    write.effects.append(Effect((STATIC, *write.table.rows)))
    return _delete(step, write, "", *write.table.where(write.key))


def some_rows(step, table):
    """A relation on the first clustering column, its values, and the rows that meet it."""
    name = step.choose(table.clustering[:1])
    width, bound = len(table.clustering), step.choose(table.rows)
    operator, signs = step.choose({"<": [-1], "<=": [-1, 0], "=": [0], ">=": [0, 1], ">": [1]}.items())
    differences = {row: row // width - bound // width for row in table.rows}
    rows = [row for row, each in differences.items() if (each > 0) - (each < 0) in signs]
    return f"{name} {operator} ?", table.row_values(bound)[:1], rows


def _table(step, fits=lambda table: True):
    node, view = step.coordinator()
    if not view.tables:
        create_table(step)
    return node, step.choose(filter(fits, view.tables.values()))


def _new_write(step, table, key):
    offset = (
        step.choose((-3_000, -1, 1, 3_000)) if not table.is_counter and step.maybe(OUT_OF_ORDER, 0.2) else 0
    )
    return step.model.new_write(table, key, offset)


def _send(step, node, writes, cql, values, transaction=False, check=None, **options):
    cluster, model = step.cluster, step.model
    level = "ANY" if step.maybe(ANY, 0.1) else step.level()
    for write in writes:
        write.node, write.level, write.began, write.clock_began = node, level, cluster.time, model.clock
        model.copies.add(write, transaction)

    def then(outcome):
        was_applied = not outcome.error and (not transaction or outcome.rows[0][0])
        # A batch or a transaction can find too few replicas after it has written to some.
        is_simple = len(writes) == 1 and not transaction and not cql.startswith("BEGIN")
        is_unavailable = is_simple and isinstance(outcome.error, errors.Unavailable | errors.Overloaded)
        for write in writes:
            write.acknowledged = was_applied
            write.refused = outcome.refused or is_unavailable or not (outcome.error or was_applied)
            write.misdirected = not outcome.answered or not _means_the_same(write, model.views.of(node))
            if outcome.answered:
                write.ended = cluster.time
            if was_applied:
                write.clock_ended = model.clock
        if check and not outcome.error and not writes[0].misdirected:
            check(was_applied)

    step.send(node, cql, values, then, consistency=level, trace=writes[0].number, **options)


def _means_the_same(write, view):
    before, after = write.table, view.tables.get(write.table.name)
    if not after or (after.id, after.compact, after.options.default_time_to_live) != (
        before.id,
        before.compact,
        before.options.default_time_to_live,
    ):
        return False
    named = [effect.column for effect in write.effects]
    columns = [each for each in before.columns.values() if each.identity in named]
    return all(
        each.name in after.columns and after.columns[each.name].identity == each.identity for each in columns
    )


def _single(step, change):
    node, table = _table(step)
    write = _new_write(step, table, step.choose(KEYS))
    cql, values = change(step, write, step.choose(table.rows))
    _send(step, node, [write], cql, values, **{"timestamp": write.timestamps[0]} if table.is_counter else {})


@step("write", weight=5, always=True)
def insert(step):
    _single(step, _insert)


@step("write", weight=2)
def update(step):
    _single(step, _set_columns)


@step("write", weight=2)
def add_elements(step):
    _single(step, _add_elements)


@step("write")
def remove_elements(step):
    _single(step, _remove_elements)


@step("write")
def delete_column(step):
    _single(step, _delete_column)


@step("write")
def delete_row(step):
    _single(step, _delete_row)


@step("write")
def delete_range(step):
    _single(step, _delete_range)


@step("write", weight=0.5)
def delete_partition(step):
    _single(step, _delete_partition)


def _batch(step, kind, counters=False):
    node, first = _table(step, lambda table: table.is_counter == counters)
    tables = [each for each in step.model.views.of(node).tables.values() if each.is_counter == counters]
    keys = step.random.sample(KEYS, 3) if counters else step.random.choices(KEYS, k=3)
    writes = [_new_write(step, step.choose([first, *tables]), key) for key in keys]
    statements, values = [], []
    for write in writes:
        # A node cannot replay a batch for a table that it has not heard of.
        write.batch = writes if kind == "BATCH" and step.model.views.agree() else []
        write.timestamps = writes[0].timestamps if counters else write.timestamps
        change = _increment if counters else step.choose((_insert, _insert, _set_columns, _delete_row))
        cql, its_values = change(step, write, step.choose(write.table.rows))
        statements.append(cql)
        values += its_values
    options = {"timestamp": writes[0].timestamps[0]} if counters else {}
    _send(step, node, writes, f"BEGIN {kind} {'; '.join(statements)}; APPLY BATCH", values, **options)


@step("write")
def logged_batch(step):
    _batch(step, "BATCH")


@step("write")
def unlogged_batch(step):
    _batch(step, "UNLOGGED BATCH")


@step("write")
def counter_batch(step):
    _batch(step, "COUNTER BATCH", counters=True)


def _transaction(step, change, must_be_new=False):
    node, table = _table(step, lambda table: not table.is_counter)
    write, row = step.model.new_write(table, step.choose(KEYS)), step.choose(table.rows)
    write.timestamps = 0, 0
    cql, values = change(write, row)
    serial = "LOCAL_SERIAL" if step.maybe(LOCAL_SERIAL) else "SERIAL"
    read = Read(table, node, serial, step.cluster.time, step.model.clock)

    def check(was_applied):
        if must_be_new:
            Judge(step.model, read, table.columns.values()).condition(write.key, row, not was_applied)

    _send(step, node, [write], cql, values, transaction=True, check=check, serial_consistency=serial)


@step("write", weight=1.5)
def insert_if_not_exists(step):
    _transaction(step, lambda write, row: _insert(step, write, row, " IF NOT EXISTS"), must_be_new=True)


@step("write", weight=1.5)
def change_if_exists(step):
    def change(write, row):
        cql, values = step.choose((_set_columns, _set_columns, _delete_row))(step, write, row)
        return f"{cql} IF EXISTS", values

    _transaction(step, change)
