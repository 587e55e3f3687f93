"""Each check fails when the cluster breaks its promise. The model is not told of these sabotages."""

from zlib import crc32

import pytest

from ringlab import errors
from ringlab.cluster.commands.maintenance import Streamed
from ringlab.node.coordinator import Coordinator
from tests.swarm.features import FEATURES, Feature
from tests.swarm.plan import Plan, Planned
from tests.swarm.run import run
from tests.swarm.shrink import shrink
from tests.swarm.values import MARKER

FILL = ("create_keyspace", "create_table", "insert", "insert")
OVERWRITE = "UPDATE ka.ta SET v0 = -1, v1 = -1, v2 = -1 WHERE k = ?"


@pytest.fixture
def sabotaged(monkeypatch):
    """Runs the steps on three nodes. A function among them is a step that the model knows nothing of."""

    def run_steps(*steps):
        names = [getattr(step, "__name__", step) for step in steps]
        for step in filter(callable, steps):
            monkeypatch.setitem(FEATURES, step.__name__, Feature(step.__name__, "fault", step))
        planned = tuple(Planned(name, seed) for seed, name in enumerate(names))
        return run(Plan(0, (), {"nodes": 3, "num_tokens": 1, "settings": {}}, planned))

    return run_steps


def key(step):
    return f"{MARKER}{step.model.copies.writes[0].key}"


def machine(step):
    return step.cluster.backend.machines["n1"]


def empty_the_table(step):
    step.cluster.execute("TRUNCATE ka.ta")


def write_another_value(step):
    step.cluster.execute(OVERWRITE, [key(step)], consistency="ALL")


def write_another_row(step):
    step.cluster.execute("INSERT INTO ka.ta (k) VALUES ('another')", consistency="ALL")


def undo_a_truncation(step):
    [row] = step.cluster.execute("SELECT JSON * FROM ka.ta WHERE k = ?", [key(step)], consistency="ALL")
    FEATURES["truncate"].act(step)
    step.cluster.execute("INSERT INTO ka.ta JSON ?", row, consistency="ALL")


def drop_the_table(step):
    step.cluster.execute("DROP TABLE ka.ta")


def drop_the_columns(step):
    step.cluster.execute("ALTER TABLE ka.ta DROP (v0, v1, v2)")


def break_a_file(step):
    step.cluster.kill("n1")
    header = b"RLOG" + (99).to_bytes(2)  # A version of the format that does not exist.
    machine(step).disk.append("commitlog-0000000099", header + crc32(header).to_bytes(4))


def hang(step):
    step.command("sleep", "1h")


def log_an_error(step):
    machine(step).host.log.error("Something odd")


def fail_in_a_task(step):
    machine(step).host.call_later(0, lambda: 1 / 0)


def leave_data_in_a_file(step):
    machine(step).disk.append("left", MARKER.encode())


def leave_a_large_file(step):
    machine(step).disk.append("left", bytes(10_000))


def leave_data_in_memory(step):
    machine(step).match_counts["left"] = [MARKER.encode()]


def test_an_honest_cluster_passes(sabotaged):
    report = sabotaged(*FILL, "scan", "repair")
    assert report.check is None, str(report)
    assert report.counts["values judged"] > 0


@pytest.mark.parametrize(
    ("sabotage", "check"),
    [
        (empty_the_table, "an acknowledged write is lost"),
        (write_another_value, "a value that was never written there"),
        (write_another_row, "a row that was not asked for, or a row twice"),
        (undo_a_truncation, "a deleted or overwritten value returned"),
        (drop_the_table, "a table that nobody dropped is gone"),
        (drop_the_columns, "a column that nobody dropped is gone"),
        (break_a_file, "a node does not start"),
        (hang, "a command hangs"),
        (log_an_error, "a node logs an error that no fault explains"),
        (fail_in_a_task, "an internal exception: ZeroDivisionError in <lambda>"),
        (leave_data_in_a_file, "data stays on disk, in left"),
        (leave_a_large_file, "a disk does not return to its level"),
        (leave_data_in_memory, "data stays in memory"),
    ],
)
def test_a_broken_promise_is_found(sabotaged, sabotage, check):
    assert sabotaged(*FILL, sabotage).check == check


def test_a_quorum_read_must_see_a_quorum_write_at_once(sabotaged):
    report = sabotaged(*FILL, empty_the_table, "scan")
    assert "at QUORUM shows None" in report.details


def test_a_transaction_must_see_a_quorum_write(sabotaged):
    transactions = ["insert_if_not_exists"] * 8
    assert sabotaged(*FILL, empty_the_table, *transactions).check == "a wrong condition"


def test_a_server_error_is_found(sabotaged, monkeypatch):
    async def fail(*_):
        raise errors.ServerError("Something odd")

    monkeypatch.setattr(Coordinator, "execute", fail)
    assert sabotaged(*FILL).check == "a ServerError"


def test_replicas_that_differ_are_found(sabotaged):
    def write_to_one_replica_and_skip_repair(step):
        cluster = step.cluster
        cluster.link("all", "all", kind="mutation", loss=1)
        cluster.later(0.1, lambda: cluster.kill("all"))  # Before any hint is stored.
        FEATURES["insert"].act(step)
        cluster.repair = Streamed  # It does nothing, and reports that nothing differed.

    assert sabotaged(*FILL, write_to_one_replica_and_skip_repair).check == "replicas do not converge"


@pytest.mark.parametrize(("told", "check"), [(3, None), (2, "an acknowledged write is lost")])
def test_a_wipe_excuses_a_loss_only_if_it_took_the_last_copy(sabotaged, told, check):
    def wipe_every_node(step):
        step.cluster.sleep(1)
        for node in step.cluster.nodes[:told]:
            step.model.lose_disk(node, "wipe")
        for node in step.cluster.nodes:
            step.cluster.disk(node, wipe=True)

    assert sabotaged(*FILL, wipe_every_node).check == check


def test_shrinking_keeps_only_the_steps_that_a_failure_needs(sabotaged):
    report = shrink(sabotaged(*FILL, "flush", log_an_error, "compact"))
    assert [step.feature for step in report.plan.steps] == ["log_an_error"]
