"""How every run ends: heal, restart and repair, and then the checks that need a healthy cluster."""

import re

from ringlab import ClusterError, errors
from tests.swarm import inside
from tests.swarm.failure import Failure
from tests.swarm.model.cells import Partition
from tests.swarm.model.history import Read
from tests.swarm.model.judge import Judge, Query
from tests.swarm.steps.faults import kill_nodes, stop_nodes
from tests.swarm.steps.upkeep import finish_join
from tests.swarm.tables import KEYS

# A replica may be sent a request for a table that it has dropped, or has yet to hear of.
_ALWAYS_EXPECTED = (
    "A request failed: .*(table|schema)",
    "Another node created",
    "Failed to revoke all permissions",  # `system_auth` may have only one replica.
    # A command reports these too, and the steps judge whether it may fail.
    "The change of topology has failed",
    "Cannot start: (it cannot|.*was taken off|.*lacks its identity)",
    "may not know of the change",
    "Going on without the stream",
    "Cannot store the ring.*No space",
)
_MOST_REPAIRS = 10


def require(step, command, *arguments, **options):
    if not step.command(command, *arguments, **options):
        raise Failure(f"{command} fails on a healthy cluster", step.run.lines[-1])


def recover(step):
    cluster = step.cluster
    # A node that has yet to join may find that it cannot, and leave.
    for _ in list(cluster.backend.inventory.newcomers):
        step.command("heal")
    require(step, "heal")
    step.run.full_disks.clear()
    cluster.sleep(step.choose((0.1, 3)))
    # Killing every node would excuse the loss of all that skips the commit log.
    end = stop_nodes if step.model.copies.not_durable else step.choose((kill_nodes, stop_nodes))
    end(step, cluster.nodes)
    # A read or a compaction could stop the node before its repair. A view's base reads to take a hint.
    if (
        cluster.spec.settings.disk_failure_policy in ("die", "stop_paranoid")
        or "create_view" in step.run.taken
    ):
        for node in cluster.nodes:
            inside.delete_corrupt_sstables(cluster, node)
    for _ in list(cluster.backend.inventory.newcomers):
        step.command("start", "all")
    if not all(map(cluster.is_running, cluster.nodes)):
        require(step, "start", "all")
    for node in [node for node in cluster.membership.by_name if node not in cluster.nodes]:
        require(step, "remove", node)  # It left while no other node could hear.
    for node in list(cluster.backend.inventory.newcomers):
        if not finish_join(step, node) and node in cluster.nodes:
            if "corrupt_disk" not in step.run.succeeded:
                raise Failure("a node cannot join a healthy cluster", step.run.lines[-1])
            _get_past_a_corrupt_source(step, node)
    if stopped := [node for node in cluster.nodes if not cluster.is_running(node)]:
        raise Failure("a node does not start", stopped)
    settle(step)
    cluster.sleep(12)  # Batch logs are replayed every ten seconds.
    settle(step)
    # A transaction that was left half done takes effect when the next one finds it.
    for table in step.model.views.of(cluster.nodes[0]).tables.values():
        unsure = [each for each in step.model.copies.transactions.values() if not each.acknowledged]
        for key in dict.fromkeys(
            each.key for each in unsure if each.table.id == table.id and not each.refused
        ):
            where, values = table.where(key)
            _try(
                step,
                f"SELECT {table.partition_key[0]} FROM {table.name} WHERE {where}",
                values,
                consistency="SERIAL",
            )
    settle(step)
    _repair_until_nothing_differs(step)
    step.model.calm()


def _repair_until_nothing_differs(step):
    """One repair may not be enough, as in Cassandra.

    Merkle trees leave out a tombstone past gc_grace, but streams carry it. So in one repair a replica can be
    sent the tombstone while another is sent the data that it covers, and those two then differ.
    """
    for _ in range(_MOST_REPAIRS):
        require(step, "repair")
        if not step.result.partitions:
            return
    raise Failure("repair keeps finding differences", step.run.lines[-1])


def _get_past_a_corrupt_source(step, node):
    """A new node gives up. One that owns tokens goes on, once the corrupt blocks are dropped."""
    cluster = step.cluster
    if cluster.membership.status(node) != "hibernating":
        require(step, "decommission", node)
        return
    step.command("repair")  # It drops the corrupt blocks, and then fails for want of this node.
    require(step, "resume_bootstrap", node)


def check_ring(step):
    cluster = step.cluster
    for node in cluster.nodes:
        view = {each.name: each.status for each in cluster.status(node=node)}
        if view != dict.fromkeys(cluster.nodes, "normal"):
            raise Failure("views of the ring do not converge", f"{node}: {view}")


def settle(step):
    if not step.cluster.settle():
        raise Failure("the cluster does not settle", [(n.name, n.hints) for n in step.cluster.status()])


def check_schema(step):
    cluster, model, definitions = step.cluster, step.model, step.model.definitions
    described = [list(cluster.execute("DESCRIBE SCHEMA", node=node)) for node in cluster.nodes]
    if not model.views.agree() or any(each != described[0] for each in described):
        raise Failure("schemas do not converge", described)
    view = model.views.of(cluster.nodes[0])
    facts = view.facts
    for name, id in view.ids.items():
        if id in definitions.must_be_gone():
            raise Failure("a dropped table or keyspace returned", name)
    for write in model.copies.writes:
        is_sure = write.acknowledged and not write.misdirected
        if is_sure and not definitions.is_dropped(write.table) and not definitions.is_forgotten(write):
            for kind, fact in write.needs():
                is_dropped = kind in ("column", "field") and definitions.drops_of_column(write.table, fact[1])
                if fact not in facts and not is_dropped:
                    raise Failure(f"a {kind} that nobody dropped is gone", f"{write.table.name}, of {write}")


def check_data(step):
    """Each node reads at ONE, which repairs nothing, so each replica shows what it holds itself."""
    cluster, model = step.cluster, step.model
    for table in model.views.of(cluster.nodes[0]).tables.values():
        if table.id in model.definitions.retyped:
            continue
        read = Read(table, "", "ONE", cluster.time, model.clock, final=True)
        answers = {}
        for node in cluster.nodes:
            cql = f"SELECT * FROM {table.name}"
            rows = answers[node] = _try(step, cql, node=node, consistency="ONE")
            if rows is None:
                raise Failure("a healthy cluster cannot be read", step.run.lines[-1])
            if len(answers) == 1 or rows != answers[cluster.nodes[0]]:
                Judge(model, read, table.columns.values()).rows(Query(), rows)
        if any(rows != answers[cluster.nodes[0]] for rows in answers.values()):
            raise Failure("replicas do not converge", answers)
        _check_indexes(step, table, rows)
        _check_columns(step, table, rows)
        _count_excused(model, read)


def _check_indexes(step, table, rows):
    """An index must find what the scan found."""
    for index in table.indexes:
        column = table.columns.get(index.column)
        # A vector's index finds no equal values, and a user type's misses those written with fewer fields.
        if not column or column.type.cql.startswith("vector") or column.fields:
            continue
        for row in rows:
            if value := getattr(row, column.name):
                relation, terms = _lookup(column.name, index.target, value)
                if index.sasi and index.sasi.is_text:  # An index that splits its texts answers no `=`.
                    relation = f"{column.name} LIKE ?"
                found = _try(step, f"SELECT * FROM {table.name} WHERE {relation}", terms, consistency="ONE")
                if row not in (found or ()):
                    raise Failure("an index misses a row", f"{index.name}: {row}")


def _check_columns(step, table, rows):
    """Aggregates and filters, which may read one column's values alone, must agree with the scan."""
    indexed = {each.column for each in table.indexes}
    for name, column in table.columns.items():
        if column.static or column.fields or column.type.shape != "single" or name in indexed:
            continue
        values = [value for row in rows if (value := getattr(row, name)) is not None]
        counted = _try(step, f"SELECT count({name}) FROM {table.name}", consistency="ALL")
        if counted not in (None, [(len(values),)]):
            raise Failure("an aggregate differs from the scan", step.run.lines[-1])
        for value in values[:1]:
            cql = f"SELECT * FROM {table.name} WHERE {name} = ? ALLOW FILTERING"
            found = _try(step, cql, [value], consistency="ONE")
            if found not in (None, [row for row in rows if getattr(row, name) == value]):
                raise Failure("a filter differs from the scan", step.run.lines[-1])


def _lookup(name, target, value):
    if target in ("simple", "full"):
        return f"{name} = ?", [value]
    first = min(value)
    if target == "keys":
        return f"{name} CONTAINS KEY ?", [first]
    if target == "entries":
        return f"{name}[?] = ?", [first, value[first]]
    return f"{name} CONTAINS ?", [value[first] if isinstance(value, dict) else first]


def _count_excused(model, read):
    """How many writes could have been lost unnoticed. It is far more than the values that were."""
    for key in KEYS:
        for excuse in Partition(model, read, key).binding.values():
            model.counts["acknowledged writes at the end"] += 1
            if excuse:
                model.counts[f"writes not held to the end: {excuse}"] += 1


def check_logs(step):
    expected = re.compile("|".join(sorted({*_ALWAYS_EXPECTED, *step.run.expected_in_logs})))
    for line in step.cluster.logs():
        if re.search(" (WARNING|ERROR|CRITICAL) |Traceback", line) and not expected.search(line):
            raise Failure("a node logs an error that no fault explains", line)


def _try(step, cql, values=(), **options):
    note = step.run.note(f"{cql} {list(values) or ''} {options}")
    try:
        rows = step.cluster.execute(cql, values, **options)
    except errors.ServerError as error:
        raise Failure("a ServerError", f"{cql}: {error}") from None
    except (errors.RequestError, ClusterError) as error:
        note(error)
        return None
    note(rows)
    return rows
