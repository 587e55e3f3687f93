"""Materialized views. Their bases are the tables of the other steps, whose writes then update them."""

from itertools import dropwhile

from ringlab import ClusterError
from tests.swarm.failure import Failure
from tests.swarm.features import FEATURES, step
from tests.swarm.values import TYPES

# These can lose a view's update or its base's row alone, or bring back old data. Cassandra is alike.
_CAUSES_OF_DRIFT = {"wipe_disk", "advance", "snapshot_or_restore", "truncate", "change_replication"}
_CAUSES_OF_DRIFT_IN_A_CRASH = {"periodic_commit_log", "durable_writes off", "change_durable_writes"}
# These do so even if they came before the view.
_LASTING_CAUSES_OF_DRIFT = {"corrupt_disk", "full_disk", "clock_skew", "clock_drift", "gc_grace_seconds"}


def _views(step, node):
    schema = step.model.views.of(node).schema
    return [view for views in (schema.views.values() if schema else ()) for view in views]


@step("ddl", weight=2)
def create_view(step):
    node, known = step.coordinator()
    table = step.choose(known.tables.values())
    keyspace = table.name.partition(".")[0]
    regular = [name for name in table.columns if not name.startswith("s")]
    ordered = [name for name in regular if getattr(TYPES.get(table.columns[name].type.cql), "ordered", False)]
    key = [*table.partition_key, *table.clustering, *step.random.sample(ordered, min(len(ordered), 1))]
    step.random.shuffle(key)
    selected = "*" if len(regular) == len(table.columns) else ", ".join(dict.fromkeys(key + regular))
    where = " AND ".join(f"{name} IS NOT NULL" for name in key)
    step.run.expected_in_logs |= {"the view .* cannot be updated", "The build of the view"}
    step.send(
        node,
        f"CREATE MATERIALIZED VIEW {keyspace}.{step.choose(('ma', 'mb'))} AS SELECT {selected} "
        f"FROM {table.name} WHERE {where} PRIMARY KEY ({', '.join(key)})",
    )


@step("ddl", weight=0.3)
def drop_view(step):
    node, _ = step.coordinator()
    step.send(node, f"DROP MATERIALIZED VIEW {step.choose(_views(step, node)).cql_name}")


@step("read")
def read_view(step):
    node, _ = step.coordinator()
    cql = f"SELECT * FROM {step.choose(_views(step, node)).cql_name}"
    step.send(node, cql, consistency=step.level(), page_size=step.choose((1, 100)))


def check_and_drop(step):
    """Every node finishes each build, and a view equals its base unless something could make it drift."""
    cluster = step.cluster
    views = _views(step, cluster.nodes[0])

    def are_built():
        built = (cluster.execute("SELECT * FROM system.built_views", node=node) for node in cluster.nodes)
        return all(len(rows) == len(views) for rows in built)

    if views and not are_built():
        cluster.sleep(301)  # A build that fails is tried again after five minutes.
        if not are_built():
            raise Failure("a view is never built", [view.cql_name for view in views])
    for view in views:
        if view.view.base_id not in step.model.definitions.retyped:
            _check(step, view, _may_drift(step.run))
        cluster.execute(f"DROP MATERIALIZED VIEW {view.cql_name}")


def _may_drift(run):
    used = {*run.taken, *run.succeeded}
    since_view = set(dropwhile(lambda name: name != "create_view", run.taken))
    return bool(
        used & _LASTING_CAUSES_OF_DRIFT
        or since_view & _CAUSES_OF_DRIFT
        or (used & _CAUSES_OF_DRIFT_IN_A_CRASH and since_view & {"kill", "power_loss", "restart"})
        or any(FEATURES[name].group == "topology" for name in since_view)
    )


def _check(step, view, may_drift):
    try:
        drift = step.cluster.view_drift(view.cql_name)
    except ClusterError as error:
        if "Cannot achieve consistency" in str(error):  # There are fewer nodes than replicas.
            return
        raise Failure("a healthy cluster cannot be read", error) from None
    step.model.counts[f"rows of views {'that may drift' if may_drift else 'judged'}"] += drift.compared
    if drift.rows and not may_drift:
        raise Failure("a view drifts from its base", f"{drift.view}: {drift.rows[0]}")
