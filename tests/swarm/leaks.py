"""Gets rid of all data in one of several ways, and checks that disks and memory return to their level."""

from ringlab.model.schema.system_keyspaces import SYSTEM_AUTH, SYSTEM_DISTRIBUTED
from tests.swarm import inside
from tests.swarm.ending import require, settle
from tests.swarm.failure import Failure
from tests.swarm.features import option
from tests.swarm.tables import KEYS
from tests.swarm.values import MARKER

DOWN = option("ending with hints for a node that is down")

_BYTES_A_TABLE = 2_000  # Its manifest, and whatever else an empty table needs.


def _drop(step, table):
    _execute(step, f"DROP TABLE {table.name}")


def _truncate(step, table):
    _execute(step, f"TRUNCATE {table.name}")


def _delete(step, table):
    for key in KEYS:
        where, values = table.where(key)
        timestamp = int((step.model.clock + 86_400) * 1e6)
        _execute(step, f"DELETE FROM {table.name} WHERE {where}", values, timestamp=timestamp)


_WAYS = {option("ending in DROP"): _drop, option("ending in TRUNCATE"): _truncate, "deletion": _delete}


def check(step):
    cluster = step.cluster
    require(step, "cleanup")
    way = _WAYS[step.pick(_WAYS, "deletion") if step.random.random() < 0.8 else "deletion"]
    tables = step.model.views.of(cluster.nodes[0]).tables.values()
    for table in tables:
        way(step, table)
    settle(step)
    if way is _delete:
        _let_tombstones_meet_their_data(step, tables)
    for tag in sorted({each.tag for each in cluster.snapshots()}):
        require(step, "clear_snapshot", tag)
    if len(cluster.nodes) > 1 and step.maybe(DOWN, 0.5):
        require(step, "stop", cluster.nodes[-1])
    _write_what_expires(step)
    require(step, "advance", "30d")
    cluster.sleep(25)
    require(step, "flush")
    if (
        "create_view" in step.run.taken
    ):  # The status of its build would keep the commit log from being deleted.
        require(step, "flush", "system_distributed")
    require(step, "compact")
    cluster.sleep(1)
    for node in step.awake():
        _check_node(step, node, len(tables) + 1)


def _let_tombstones_meet_their_data(step, tables):
    """Repaired and unrepaired SSTables never meet, so tombstones must be repaired as their data is."""
    cluster = step.cluster

    def is_stuck(table):
        states = {each.repair for each in cluster.sstables(table.name)}
        only_repaired = table.options.only_purges_repaired
        return "unrepaired" in states and (len(states) > 1 or only_repaired)

    require(step, "cancel_repair")
    require(step, "flush")
    require(step, "compact")  # Without autocompaction, only this releases the SSTables of ended sessions.
    if any(map(is_stuck, tables)):
        require(step, "repair", incremental=True)
        require(step, "compact")
        for table in filter(is_stuck, tables):  # A range with one replica is never repaired.
            _truncate(step, table)


def _write_what_expires(step):
    replication = {"class": "SimpleStrategy", "replication_factor": len(step.cluster.nodes)}
    _execute(step, f"CREATE KEYSPACE last WITH replication = {replication}")
    _execute(step, "CREATE TABLE last.t (k text PRIMARY KEY) WITH default_time_to_live = 60")
    _execute(step, "INSERT INTO last.t (k) VALUES (?)", [MARKER])
    step.cluster.sleep(0.1)


def _check_node(step, node, tables):
    files = inside.files(step.cluster, node)
    if holders := [name for name, data in files.items() if MARKER.encode() in data]:
        kind = holders[0].rpartition(".")[2].partition("-")[0]
        raise Failure(f"data stays on disk, in {kind}", f"{node}: {holders}")
    # The schema and the ring keep a record of each change. The roles and the histories stay too.
    lasting = [*SYSTEM_AUTH.tables.values(), *SYSTEM_DISTRIBUTED.tables.values()]
    kept = ("schema", "ring", *(table.id.hex() for table in lasting))
    sizes = {name: len(data) for name, data in files.items() if not name.startswith(kept)}
    if sum(sizes.values()) > tables * _BYTES_A_TABLE:
        raise Failure("a disk does not return to its level", f"{node}: {sizes}")
    if path := inside.holder_in_memory(step.cluster, node, MARKER.encode()):
        raise Failure("data stays in memory", f"{node}: {path}")


def _execute(step, cql, values=(), **options):
    step.run.note(f"{cql} {list(values) or ''}")
    step.cluster.execute(cql, values, consistency="ONE", **options)
