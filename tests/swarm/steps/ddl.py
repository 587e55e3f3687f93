"""Schema changes and TRUNCATE. Names come from a few, so that changes on different nodes meet."""

from random import Random

from ringlab import ClientTimeout, errors
from tests.swarm.features import option, setting, step
from tests.swarm.model.definitions import ColumnDrop, Create, Drop
from tests.swarm.model.history import Truncation
from tests.swarm.values import FIELDS, FROZEN_USER_TYPE, TYPES, USER_TYPE, stem

BY_DATACENTER = option("NetworkTopologyStrategy")
FEW_REPLICAS = option("fewer than three replicas")
NOT_DURABLE = option("durable_writes off")
COMPOSITE_KEY = option("composite partition key")
CLUSTERING = option("clustering columns")
DESCENDING = option("descending order")
STATIC_COLUMNS = option("static columns")
COUNTERS = option("counter tables")
INDEX_OPTIONS = option("index options")
_EAGER_EXPIRY = {"expired_sstable_check_frequency_seconds": 1}
_EAGER_TOMBSTONE_COMPACTIONS = {"tombstone_compaction_interval": 0, "unchecked_tombstone_compaction": "true"}
TABLE_OPTIONS = {
    option("gc_grace_seconds"): (0, 3_600, 864_000),
    option("default_time_to_live"): (0, 9_000),
    option("read_repair"): ("'NONE'", "'BLOCKING'"),
    option("additional_write_policy"): ("'ALWAYS'", "'NEVER'", "'1ms'"),
    option("speculative_retry"): ("'ALWAYS'", "'NEVER'", "'1ms'"),
    option("compaction"): [
        {"class": "SizeTieredCompactionStrategy", **each}
        for each in ({"min_threshold": 2}, {"enabled": "false"}, {"only_purge_repaired_tombstones": "true"})
    ]
    + [
        {"class": "SizeTieredCompactionStrategy", **_EAGER_TOMBSTONE_COMPACTIONS},
        {"class": "LeveledCompactionStrategy", **_EAGER_TOMBSTONE_COMPACTIONS},
        {"class": "TimeWindowCompactionStrategy", "compaction_window_unit": "MINUTES", **_EAGER_EXPIRY},
        {
            "class": "UnifiedCompactionStrategy",
            "scaling_parameters": "L4",
            "min_sstable_size": "0B",
            **_EAGER_EXPIRY,
        },
    ],
    "comment": ("'one'", "'another'"),
}
# These have statements or indexes of their own, so columns have them more often.
_RICH_TYPES = ("set<int>", "list<int>", "map<int, text>", "vector<float, 2>", "text")
_TEXT_OPTIONS = ({"case_sensitive": "false"}, {"normalize": "true"}, {"ascii": "true"})
_VECTOR_OPTIONS = ({"similarity_function": "cosine"}, {"optimize_for": "recall"})


def _stems(name):
    return ".".join(map(stem, name.split(".")))


def _create(step, node, name, cql):
    definitions = step.model.definitions
    definitions.creates.append(create := Create(_stems(name), node, step.cluster.time))
    definitions.heard[node].add(create)

    def then(outcome):
        if outcome.refused:
            definitions.creates.remove(create)
        elif not outcome.error:
            create.id = step.model.views.of(node).ids.get(name)

    step.send(node, cql, then=then)


def _drop(step, node, name, cql):
    definitions, views = step.model.definitions, step.model.views
    definitions.drops.append(drop := Drop(_stems(name)))
    id = views.of(node).ids[name]

    def then(outcome):
        left = views.of(node).ids.values()
        if outcome.refused:
            definitions.drops.remove(drop)
        elif outcome.answered:
            drop.creates = {each for each in definitions.heard[node] if each.id not in left}
            drop.id = None if outcome.error or id in left else id

    step.send(node, cql, then=then)


def _replication(step):
    cluster = step.cluster
    datacenters = [step.model.datacenters[node] for node in cluster.nodes]
    factor = step.choose((1, 2)) if step.maybe(FEW_REPLICAS, 0.5) else 3
    if step.maybe(BY_DATACENTER, 0.7):
        factors = {name: min(factor, datacenters.count(name)) for name in datacenters}
        return {"class": "NetworkTopologyStrategy", **factors}
    return {"class": "SimpleStrategy", "replication_factor": min(factor, len(datacenters))}


def _keyspace(step):
    node, view = step.coordinator()
    return node, step.choose(view.keyspaces.values())


def _table(step):
    node, view = step.coordinator()
    return node, step.choose(view.tables.values())


@step("ddl", always=True, weight=0.5)
def create_keyspace(step):
    node, view = step.coordinator()
    name = step.choose(each for each in ("ka", "kb") if each not in view.keyspaces)
    name = "ka" if not view.keyspaces else name
    durable = " AND durable_writes = false" if step.maybe(NOT_DURABLE, 0.2) else ""
    _create(step, node, name, f"CREATE KEYSPACE {name} WITH replication = {_replication(step)}{durable}")


@step("ddl")
def change_replication(step):
    node, keyspace = _keyspace(step)
    step.send(node, f"ALTER KEYSPACE {keyspace.name} WITH replication = {_replication(step)}")


@step("ddl", weight=0.3)
def change_durable_writes(step):
    node, keyspace = _keyspace(step)
    step.send(node, f"ALTER KEYSPACE {keyspace.name} WITH durable_writes = {not keyspace.durable_writes}")


@step("ddl", weight=0.2)
def drop_keyspace(step):
    node, keyspace = _keyspace(step)
    _drop(step, node, keyspace.name, f"DROP KEYSPACE {keyspace.name}")


def _column_type(step, keyspace):
    if keyspace.types:
        name = step.choose(keyspace.types)
        if step.maybe(USER_TYPE.cql, 0.15):
            return name
        if step.maybe(FROZEN_USER_TYPE.cql, 0.2):
            return f"frozen<{name}>"
    return step.pick(TYPES if step.random.random() < 0.7 else _RICH_TYPES, "int")


def _table_option(step, is_counter):
    name = step.pick(
        [each for each in TABLE_OPTIONS if not (is_counter and "time_to_live" in each)], "comment"
    )
    return f"{name} = {step.choose(TABLE_OPTIONS[name])}"


@step("ddl", always=True, weight=1.5)
def create_table(step, is_compact=False):
    node, view = step.coordinator()
    if not view.keyspaces:
        return create_keyspace(step)
    keyspace = step.choose(view.keyspaces.values())
    name = next((each for each in ("ta", "tb", "tc") if each not in keyspace.tables), "ta")
    # A name has only a few definitions in a run, so two CREATEs of it often define the same table.
    step.random = Random(f"{step.run.plan.seed}/{name}/{step.choose((0, 0, 1))}")
    partition_key = ["k", "j"] if step.maybe(COMPOSITE_KEY) else ["k"]
    clustering = ["c", "d"][: step.choose((1, 2))] if is_compact or step.maybe(CLUSTERING, 0.8) else []
    others = ["v0", "v1", "v2"] + ["s0"] * bool(clustering and step.maybe(STATIC_COLUMNS, 0.6))
    is_counter = step.maybe(COUNTERS)
    others = others[:1] if is_compact else others
    ordered = [each for each in TYPES if TYPES[each].ordered]
    columns = [
        *["k text", "j int"][: len(partition_key)],
        *(f"{each} {step.pick(ordered, 'int')}" for each in clustering),
        *(_definition(each, "counter" if is_counter else _column_type(step, keyspace)) for each in others),
    ]
    primary_key = ", ".join([f"({', '.join(partition_key)})", *clustering])
    options = [_table_option(step, is_counter), *["COMPACT STORAGE"] * is_compact]
    if clustering and step.maybe(DESCENDING, 0.5):
        options.append("CLUSTERING ORDER BY (c DESC)")
    name = f"{keyspace.name}.{name}"
    body = f"{', '.join(columns)}, PRIMARY KEY ({primary_key})"
    cql = f"CREATE TABLE {name} ({body}) WITH {' AND '.join(options)}"
    return _create(step, node, name, cql)


def _definition(name, kind):
    return f"{name} {kind}{' static' * name.startswith('s')}"


@step("ddl", weight=0.6)
def drop_table(step):
    node, table = _table(step)
    _drop(step, node, table.name, f"DROP TABLE {table.name}")


@step("ddl")
def alter_options(step):
    node, table = _table(step)
    step.send(node, f"ALTER TABLE {table.name} WITH {_table_option(step, table.is_counter)}")


@step("ddl")
def create_compact_table(step):
    create_table(step, is_compact=True)


@setting
def compact_storage_may_be_dropped(random):
    return {"settings": {"drop_compact_storage_enabled": True}}


@step("ddl", weight=2)
def drop_compact_storage(step):
    node, view = step.coordinator()
    table = step.choose(each for each in view.tables.values() if each.compact)
    step.send(node, f"ALTER TABLE {table.name} DROP COMPACT STORAGE")


@step("ddl", weight=2)
def add_column(step):
    node, table = _table(step)
    # `a0` sorts before the others, and so moves them in `SELECT *`.
    names = ["v0", "v1", "v2", "a0", "v3"] + ["s0"] * bool(table.clustering and step.maybe(STATIC_COLUMNS))
    name = step.choose([each for each in names if each not in table.columns][:2])
    keyspace = step.model.views.of(node).keyspaces[table.name.partition(".")[0]]
    kind = "counter" if table.is_counter else _column_type(step, keyspace)
    step.send(node, f"ALTER TABLE {table.name} ADD {_definition(name, kind)}")


@step("ddl")
def drop_column(step):
    node, table = _table(step)
    column, model = step.choose(table.columns.values()), step.model
    drop = ColumnDrop(table.stem, stem(column.name), ((model.clock - model.skew) * 1e6 - 1, float("inf")))
    model.definitions.column_drops.append(drop)

    def then(outcome):
        after = model.views.of(node).tables.get(table.name)
        if outcome.refused:
            model.definitions.column_drops.remove(drop)
        elif outcome.answered:
            drop.timestamps = drop.timestamps[0], (model.clock + model.skew) * 1e6 + 1
            if not outcome.error and after and after.id == table.id:
                drop.id, drop.identity = table.id, column.identity

    step.send(node, f"ALTER TABLE {table.name} DROP {column.name}", then=then)


def _renamed(step, name):
    return step.choose(each for each in (stem(name), f"{stem(name)}_a", f"{stem(name)}_b") if each != name)


@step("ddl", weight=0.5)
def rename_column(step):
    node, table = _table(step)
    name = step.choose(table.partition_key + table.clustering)
    step.send(node, f"ALTER TABLE {table.name} RENAME {name} TO {_renamed(step, name)}")


@step("ddl", always=True, weight=0.5)
def create_type(step):
    node, keyspace = _keyspace(step)
    name, field = "ub" if "ua" in keyspace.types else "ua", step.choose("xxy")
    step.send(node, f"CREATE TYPE {keyspace.name}.{name} ({field} {FIELDS[field].cql})")


def _user_type(step):
    node, keyspace = _keyspace(step)
    name = step.choose(keyspace.types)
    return node, f"{keyspace.name}.{name}", list(keyspace.types[name].fields)


@step("ddl", weight=1.5)
def add_field(step):
    node, name, fields = _user_type(step)
    field = step.choose(each for each in FIELDS if each not in map(stem, fields))
    step.send(node, f"ALTER TYPE {name} ADD {field} {FIELDS[field].cql}")


@step("ddl")
def rename_field(step):
    node, name, fields = _user_type(step)
    field = step.choose(fields)
    step.send(node, f"ALTER TYPE {name} RENAME {field} TO {_renamed(step, field)}")


@step("ddl", weight=0.4)
def drop_type(step):
    node, name, _ = _user_type(step)
    step.send(node, f"DROP TYPE {name}")


def _index(step, sai):
    node, table = _table(step)
    name = step.choose([*table.columns, *table.columns, *table.clustering])
    kind = table.columns[name].type.cql if name in table.columns else ""
    targets = ["{}"]
    if kind.startswith("map"):
        targets = ["KEYS({})", "VALUES({})", "ENTRIES({})"]
    elif kind.startswith(("frozen<list", "frozen<set", "frozen<map")):
        targets = ["FULL({})"]
    cql = (
        f"CREATE INDEX {step.choose(('', 'ia', 'ib'))} ON {table.name} ({step.choose(targets).format(name)})"
    )
    if sai:
        cql += " USING 'sai'"
        options = {"text": _TEXT_OPTIONS, "ascii": _TEXT_OPTIONS, "vector<float, 2>": _VECTOR_OPTIONS}.get(
            kind
        )
        if options and step.maybe(INDEX_OPTIONS, 0.8):
            cql += f" WITH OPTIONS = {step.choose(options)}"
    step.send(node, cql)


@step("ddl")
def create_index(step):
    _index(step, sai=False)


@step("ddl", weight=2)
def create_storage_attached_index(step):
    _index(step, sai=True)


@step("ddl", weight=0.5)
def drop_index(step):
    node, table = _table(step)
    step.send(node, f"DROP INDEX {table.name.partition('.')[0]}.{step.choose(table.indexes).name}")


@step("ddl", weight=1.5)
def truncate(step):
    node, table = _table(step)
    model = step.model
    model.truncations.append(truncation := Truncation(None, table.stem, step.cluster.time))
    was_linked = _has_link_fault(step)

    def then(outcome):
        truncation.answered = True
        after = model.views.of(node).tables.get(table.name)
        if outcome.refused or isinstance(outcome.error, errors.Unavailable):
            model.truncations.remove(truncation)
        elif not outcome.error:
            truncation.ended = step.cluster.time
            truncation.table_id = table.id if after and after.id == table.id else None
        elif not isinstance(outcome.error, ClientTimeout) and not was_linked and not _has_link_fault(step):
            truncation.ended = step.cluster.time + step.cluster.spec.settings.truncate_request_timeout

    step.send(node, f"TRUNCATE {table.name}", then=then, timeout=70)


def _has_link_fault(step):
    """A message that such a fault holds up is still obeyed after its timeout."""
    return any(fault.kind == "link" for fault in step.cluster.faults())
