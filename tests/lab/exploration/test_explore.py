"""`lab.explore`, on programs that are shaped unlike the bookshop's."""

import asyncio
import random
import subprocess
import sys
import threading
from contextlib import suppress
from itertools import count
from textwrap import dedent

import pytest
from cassandra import ConsistencyLevel, OperationTimedOut
from cassandra.query import SimpleStatement

from ringlab import lab
from ringlab.lab.exploration import drawing
from ringlab.util.user_errors import NotDeterministic, UsageError

WRITE, READ = "UPDATE k.t SET v = %s WHERE k = 1", "SELECT v FROM k.t WHERE k = 1"


def connect(cluster):
    with cluster.calm():
        replication = {"class": "SimpleStrategy", "replication_factor": len(cluster.nodes)}
        cluster.execute(f"CREATE KEYSPACE k WITH replication = {replication}")
        cluster.execute("CREATE TABLE k.t (k int PRIMARY KEY, v text)")
        return cluster.connect(schema_metadata_enabled=False)


def at(level, cql):
    return SimpleStatement(cql, consistency_level=ConsistencyLevel.name_to_value[level])


def read_your_write(cluster):
    session = connect(cluster)
    session.execute(WRITE, ["<b>{}"])
    assert session.execute(READ).one()


@pytest.fixture
def always(monkeypatch):
    """Strikes every statement outside `calm`."""
    monkeypatch.setattr(drawing, "_RATES", [1_000])


def test_a_stale_read_is_found_shrunk_replayed_and_drawn(always, tmp_path):
    stale = lab.explore(read_your_write, 15, faults=["missed_replicas", "lost_reply"], jobs=1)
    first, *others = stale.failures
    assert {each.report.symptom.kind for each in others} == {"driver error"}
    report = first.report
    assert (report.symptom.kind, report.repeats, len(report.faults)) == ("broken assertion", "exactly", 1)
    assert [(each.is_struck, each.cql[:6]) for each in report.statements] == [
        (True, "UPDATE"),
        (False, "SELECT"),
    ]
    assert report.statements[1].callers[0] == (__file__, report.symptom.line)
    assert "no fault could strike" not in str(stale)
    assert not stale.passed and f'result.replay("{report.key}")' in str(stale)

    with pytest.raises(AssertionError):
        stale.failures[0].replay()
    with pytest.raises(OperationTimedOut):
        stale.replay(stale.failures[1].seeds[0])
    stale.replay(f"{stale.failures[0].report.seed}:none")

    page = stale.failures[0].write_html(tmp_path / "page.html").read_text()
    assert "mutation lost" in page and "&lt;b&gt;{}" in page and "<b>" not in page


def test_a_script_with_a_closure_gives_the_same_result_on_any_number_of_jobs(tmp_path):
    script = """
        import random
        from ringlab import lab

        def lucky(limit):
            async def check():
                assert random.random() < limit
            return check

        here, there = (lab.explore(lucky(0.5), 6, jobs=jobs, nodes=1) for jobs in (1, 2))
        assert here == there and 0 < len(here.failures[0].seeds) < 6
        print("once")
    """
    (tmp_path / "script.py").write_text(dedent(script))
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("once\n", "")


@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_the_threads_of_a_dask_worker_give_the_same_result():
    from distributed import LocalCluster

    def unlucky():
        luck = random.random()
        assert luck < 0.5

    options = {"host": "127.0.0.1", "protocol": "tcp://", "processes": False, "dashboard_address": None}
    with LocalCluster(n_workers=1, threads_per_worker=2, **options) as dask:
        there = lab.explore(unlucky, 6, scheduler=dask.scheduler_address, nodes=1)
    assert there.failures and there == lab.explore(unlucky, 6, jobs=1, nodes=1)


@pytest.mark.parametrize(
    ("kind", "cql", "outcome", "value"),
    [
        ("lost_request", WRITE, "no answer", None),
        ("lost_reply", WRITE, "no answer", "new"),
        ("reset", WRITE, "ConnectionLost", "new"),
        ("lost_acks", WRITE, "WriteTimeout", "new"),
        ("missed_replicas", WRITE, "WriteTimeout", "new"),
        ("lost_votes", f"{WRITE} IF v = null", "WriteTimeout", "new"),
    ],
)
def test_an_aimed_fault_does_what_it_says(always, kind, cql, outcome, value):
    def program(cluster):
        session = connect(cluster)
        with suppress(Exception):
            session.execute(at("ALL", cql), ["new"])
        with cluster.calm():
            row = session.execute(at("SERIAL" if "IF" in cql else "ALL", READ)).one()
        assert (cluster.requests[0].outcome or "no answer", row and row.v) == (outcome, value)

    assert lab.explore(program, 1, faults=[kind], jobs=1).failures == []


def test_a_lagging_replica_shows_a_stale_read_with_no_error(always):
    [failure] = lab.explore(read_your_write, 6, faults=["lagging_replica"], jobs=1).failures
    assert [each.outcome for each in failure.report.statements] == ["ok", "ok"]
    assert "late" in failure.report.faults[0]


def test_calm_undoes_a_storm_from_any_thread(always):
    struck = set()

    def check(cluster, session):
        with cluster.calm(), cluster.calm():
            assert cluster.faults() == []
            assert all(host.is_up for host in session.cluster.metadata.all_hosts())
            before = len(cluster.strikes)
            session.execute(at("ALL", WRITE), ["calm"])
            assert len(cluster.strikes) == before

    def program(cluster):
        session = connect(cluster)
        for number in range(30):
            with suppress(Exception):
                session.execute(at("QUORUM", WRITE + " IF EXISTS" * (number % 2)), ["storm"])
        threads = [threading.Thread(target=check, args=[cluster, session]) for _ in range(2)]
        for step in threading.Thread.start, threading.Thread.join:
            list(map(step, threads))
        struck.update(type(getattr(each.fault.action, "command", None)) for each in cluster.strikes)

    assert lab.explore(program, 3, jobs=1).failures == []
    assert len(struck) >= 4


def test_an_async_program_that_overtakes_itself_is_found():
    async def last_write_wins(cluster):
        session = connect(cluster)
        session.use_client_timestamp = False
        for value in "abc":
            session.execute_async(at("QUORUM", WRITE), [value])
            await asyncio.sleep(0.01)
        with cluster.calm():
            assert session.execute(at("ALL", READ)).one().v == "c"

    [failure] = lab.explore(last_write_wins, 3, faults=["late_request"], jobs=1).failures
    [fault] = failure.report.faults
    assert "held up" in fault


@pytest.mark.parametrize(
    ("fails", "repeats"),
    [(lambda call: call == 1, "not at all"), (lambda call: call >= 1, "depends on earlier runs")],
)
def test_a_failure_that_comes_from_kept_state_is_named(fails, repeats):
    calls = count()

    def program():
        assert not fails(next(calls))

    [failure] = lab.explore(program, 2, nodes=1, jobs=1).failures
    assert failure.report.repeats == repeats and "state that outlives a run" in str(failure)


def test_a_deadlock_is_a_failure_but_the_real_world_ends_the_search():
    [failure] = lab.explore(lambda: threading.Event().wait(), 1, nodes=1, jobs=1).failures
    assert (failure.report.symptom.kind, failure.report.symptom.error) == ("error", "Deadlock")
    assert "no fault could strike" in str(lab.explore(lambda: None, 1, nodes=1, jobs=1))
    with pytest.raises(NotDeterministic):
        lab.explore(lambda: subprocess.run([sys.executable, "-V"]), 1, nodes=1, jobs=1)


def test_what_cannot_be_explored_is_refused():
    lock = threading.Lock()
    for function, options, words in [
        (lambda one, two: None, {}, "one argument"),
        (lambda: (yield), {}, "generator"),
        (lambda: lock, {"jobs": 2}, "give jobs=1"),
        (lambda: None, {"faults": "kill"}, "faults"),
        (lambda: None, {"seeds": 0}, "seeds"),
    ]:
        with pytest.raises(UsageError, match=words):
            lab.explore(function, **options)
