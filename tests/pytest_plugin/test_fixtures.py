"""The plugin, as an application's tests meet it. Each run holds many cases, since a run takes seconds."""

import re
import shutil

import pytest

from ringlab import Cluster
from ringlab.cluster.real.certificates import issue
from ringlab.config.spec import ClusterSpec
from ringlab.host.tls import Tls
from ringlab.pytest_plugin.schema import create_keyspace, statements
from ringlab.pytest_plugin.shared import SharedCluster
from ringlab.util.user_errors import UsageError
from tests.support.paths import ROOT

EXAMPLE = ROOT / "examples" / "likes"


def test_it_is_free_when_unused(project):
    project.write("pytest.ini", "[pytest]\nringlab_nodes = nonsense\n")
    project.write(
        "test_plain.py",
        """
        import sys, threading

        def test_plain(request):
            assert request.config.pluginmanager.has_plugin("ringlab")
            assert not {"grpc", "cassandra", "msgspec", "psutil", "yaml", "typer"} & set(sys.modules)
            assert {name for name in sys.modules if "ringlab" in name} == {"ringlab", "ringlab.pytest_plugin"}
            assert not [name for name in request.fixturenames if "ringlab" in name]
            assert threading.active_count() == 1

        def test_failing():
            assert False
        """,
    )
    result = project.pytest("-q")
    result.assert_outcomes(passed=1, failed=1)
    assert "ringlab" not in str(result.stdout)


def test_each_test_finds_the_cluster_as_new(project):
    project.write("pytest.ini", "[pytest]\nringlab_schema = schema.cql\n")
    project.write("schema.cql", "\ufeffCREATE TABLE t (a int, b int, c int, PRIMARY KEY ((a, b)));\r\n-- end")
    project.write(
        "test_app.py",
        """
        import pytest, ringlab
        from cassandra import ConsistencyLevel, InvalidRequest
        from cassandra.query import SimpleStatement, dict_factory

        folders, keyspaces = set(), set()

        def meddle(cluster, session):
            session.cluster.profile_manager.default.consistency_level = ConsistencyLevel.ANY
            session.cluster.profile_manager.default.row_factory = dict_factory
            session.default_fetch_size = 1
            replication = {"class": "SimpleStrategy", "replication_factor": 1}
            session.execute('CREATE KEYSPACE "Own" WITH replication = %s', [replication])
            session.set_keyspace("system")

        @pytest.mark.parametrize("act", [
            meddle,
            lambda cluster, _: (cluster.kill("n1"), cluster.kill("n2", power_loss=True)),
            lambda cluster, _: cluster.partition("client", "n1", "n2", black_hole=True),
            lambda cluster, _: (cluster.pause("n2"), cluster.partition("n1"), cluster.disk("n3", full=True)),
            lambda cluster, _: ringlab.Cluster.attach(cluster.folder.path).link("all", "client", loss=1),
            lambda _, session: session.cluster.shutdown(),
            meddle,
        ])
        def test_as_new(act, ringlab_cluster, ringlab_session, ringlab_keyspace):
            folders.add(ringlab_cluster.folder.path)
            assert len(folders) == 1 and ringlab_keyspace not in keyspaces
            keyspaces.add(ringlab_keyspace)
            assert ringlab_cluster.faults() == []
            assert [each.name for each in ringlab_cluster.schema().user_keyspaces] == [ringlab_keyspace]
            assert [host.is_up for host in ringlab_session.get_pool_state()] == [True] * 3
            assert ringlab_session.default_fetch_size == 5000
            assert ringlab_session.execute("SELECT count(*) FROM t").one().count == 0
            write = "INSERT INTO t (a, b) VALUES (1, 2)"
            ringlab_session.execute(SimpleStatement(write, consistency_level=ConsistencyLevel.THREE))
            act(ringlab_cluster, ringlab_session)

        def test_strict(ringlab_session):
            with pytest.raises(InvalidRequest, match="ALLOW FILTERING"):
                ringlab_session.execute("SELECT * FROM t WHERE a = 1")
        """,
    )
    project.pytest().assert_outcomes(passed=8)


def test_a_keyspace_that_one_side_of_a_partition_made_is_dropped_too(project):
    project.write(
        "test_app.py",
        """
        import pytest

        pytestmark = pytest.mark.ringlab(nodes=2)

        def test_split(ringlab_cluster):
            session = ringlab_cluster.connect(node="n2", max_schema_agreement_wait=0)
            ringlab_cluster.partition("n2")
            replication = {"class": "SimpleStrategy", "replication_factor": 1}
            session.execute("CREATE KEYSPACE hidden WITH replication = %s", [replication])

        def test_next(ringlab_cluster):
            assert not ringlab_cluster.schema().user_keyspaces
        """,
    )
    project.pytest().assert_outcomes(passed=2)


def test_a_cluster_changed_for_good_is_replaced(project):
    project.write("pytest.ini", "[pytest]\nringlab_file = small.yaml\n")
    project.write("small.yaml", "nodes: 1\nport: 1\nsettings: {write_request_timeout: 100ms}\n")
    project.write(
        "test_app.py",
        """
        import pytest

        folders = []

        @pytest.fixture
        def ringlab_schema():
            return ["CREATE TABLE t (a int PRIMARY KEY)", "INSERT INTO t (a) VALUES (1)"]

        @pytest.mark.parametrize("act", [
            lambda cluster: cluster.advance("1d"),
            lambda cluster: (cluster.clock("n1", skew="1h"), cluster.heal()),
            lambda cluster: cluster.add(),
            lambda cluster: cluster.disk("n1", corrupt=True),
            lambda cluster: cluster.disk("n1", wipe=True),
            lambda cluster: cluster.down(),
            lambda cluster: (cluster.down(), cluster.up()),
            lambda cluster: None,
        ])
        def test_new(act, ringlab_cluster, ringlab_keyspace):
            assert not any(folder.exists() for folder in folders)
            folders.append(ringlab_cluster.folder.path)
            assert ringlab_cluster.nodes == ["n1"]
            assert ringlab_cluster.spec.strict and ringlab_cluster.port > 1
            act(ringlab_cluster)
        """,
    )
    project.pytest().assert_outcomes(passed=8)


def test_markers_choose_among_a_bounded_number_of_clusters(project):
    project.write("pytest.ini", "[pytest]\nringlab_nodes = 1\nringlab_max_clusters = 2\n")
    project.write(
        "test_app.py",
        """
        import pytest

        folders = {}

        def test_default(ringlab_cluster):
            folders["default"] = ringlab_cluster.folder.path
            assert ringlab_cluster.nodes == ["n1"]

        @pytest.mark.ringlab(datacenters={"east": {"r": 1}, "west": {"r": 1}})
        def test_two(ringlab_cluster, ringlab_session):
            folders["two"] = ringlab_cluster.folder.path
            keyspace = ringlab_session.cluster.metadata.keyspaces[ringlab_session.keyspace]
            assert keyspace.replication_strategy.dc_replication_factors == {"east": 1, "west": 1}

        @pytest.mark.ringlab(strict=True, nodes=1)
        def test_the_default_in_other_words(ringlab_cluster):
            assert ringlab_cluster.folder.path == folders["default"]

        @pytest.mark.ringlab(strict=False, authentication=True)
        def test_third(ringlab_cluster, ringlab_session):
            assert ringlab_cluster.credentials and not ringlab_cluster.spec.strict
            assert folders["default"].exists() and not folders["two"].exists()
        """,
    )
    project.pytest("--strict-markers", "-W", "error::pytest.PytestWarning").assert_outcomes(passed=4)


def test_a_cluster_is_not_used_again_once_its_roles_have_changed():
    with SharedCluster(
        ClusterSpec.build(nodes=1, settings={"authenticator": "PasswordAuthenticator"})
    ) as cluster:
        for statement, is_reusable in ("LIST ROLES", True), ("CREATE ROLE app", False):
            cluster.begin_test()
            cluster.connect().execute(statement)
            assert (cluster.begin_restoring() and cluster.finish_restoring()) == is_reusable


@pytest.mark.parametrize("is_automatic", [False, True])
def test_keyspaces_and_snapshots_are_cleared_also_over_tls(tmp_path, is_automatic):
    issue(Tls(tmp_path))
    spec = ClusterSpec.build(nodes=2, tls=str(tmp_path), settings={"auto_snapshot": is_automatic})
    with SharedCluster(spec) as cluster:
        cluster.begin_test()
        create_keyspace(cluster, "app", "CREATE TABLE t (k int PRIMARY KEY); INSERT INTO t (k) VALUES (1)")
        assert cluster.replicas("app.t", 1).items
        if not is_automatic:
            assert cluster.snapshot("kept")
        assert cluster.begin_restoring() and cluster.finish_restoring()
        assert not cluster.snapshots() and not cluster.schema().user_keyspaces


def test_a_statement_of_the_schema_may_answer_with_a_user_defined_type():
    schema = """
        CREATE TYPE point (x int);
        CREATE TABLE t (k int PRIMARY KEY, v point);
        INSERT INTO t (k, v) VALUES (1, {x: 1});
        INSERT INTO t (k, v) VALUES (1, {x: 2}) IF NOT EXISTS"""
    with SharedCluster(ClusterSpec.build(nodes=1)) as cluster:
        create_keyspace(cluster, "app", schema)
        assert cluster.connect().execute("SELECT v.x FROM app.t").one() == (1,)


def test_a_connection_that_is_lost_during_the_schema_is_told_with_the_line():
    with SharedCluster(ClusterSpec.build(nodes=1)) as cluster:
        cluster.link("n1", "client", kind="ack", reset=True)
        with pytest.raises(UsageError, match="ringlab_schema, line 2: n1 does not answer"):
            create_keyspace(
                cluster, "app", "CREATE TABLE t (k int PRIMARY KEY);\nINSERT INTO t (k) VALUES (1)"
            )


def test_mistakes_are_told_in_a_line(project):
    project.write("pytest.ini", "[pytest]\nringlab_nodes = 1\n")
    project.write("bad.cql", "CREATE TABLE t (a int PRIMARY KEY);\n\nCREATE TABEL u;")
    project.write(
        "test_app.py",
        """
        import pathlib, pytest

        mark = pytest.mark.ringlab

        @pytest.mark.parametrize("_", [
            pytest.param(0, marks=each) for each in [mark(5), mark(node=5), mark(nodes=0), mark(port=9042)]
        ])
        def test_marker(_, ringlab_cluster): ...

        @pytest.mark.parametrize("ringlab_schema", [pathlib.Path("bad.cql"), pathlib.Path("none.cql"), 7])
        def test_schema(ringlab_session): ...
        """,
    )
    result = project.pytest()
    result.assert_outcomes(errors=7)
    result.stdout.fnmatch_lines(
        [
            "ringlab: the marker takes only keywords*",
            "ringlab: *node: unknown key; did you mean nodes?",
            "ringlab: *nodes: *1 to 1*",
            "ringlab: *port: *free ports*",
            "ringlab: cannot apply the schema: bad.cql, line 3: *TABEL*",
            "ringlab: cannot apply the schema: *none.cql*",
            "ringlab: *gave 7*",
        ]
    )
    result.stdout.no_fnmatch_line("*pytest_plugin*")
    project.pytest("-x", "-o", "ringlab_nodes=few").stdout.fnmatch_lines(["ringlab: ringlab_nodes *'few'"])


def test_a_failure_shows_its_own_logs_and_events_even_if_the_test_listened(project):
    project.write(
        "test_app.py",
        """
        import pytest, ringlab

        pytestmark = pytest.mark.ringlab(nodes=2)

        @pytest.fixture
        def ringlab_schema():
            return "CREATE TABLE t (a text PRIMARY KEY)"

        def write(session, *keys):
            for key in keys:
                session.execute("INSERT INTO t (a) VALUES (%s)", [key])

        def test_another_listener(ringlab_cluster, ringlab_session):
            with ringlab.Cluster.attach(ringlab_cluster.folder.path).events():
                pass

        def test_flood(ringlab_session):
            write(ringlab_session, *["z" * 1_000] * 100)
            assert False

        def test_story(ringlab_cluster, ringlab_session):
            write(ringlab_session, "a")
            with ringlab_cluster.events() as heard:
                write(ringlab_session, "b")
            assert [e.details["key"] for e in heard if e.kind == "coordinated"] == ["62"]
            write(ringlab_session, "c")
            ringlab_cluster.stop("n2")
            raise KeyError

        def test_gone(ringlab_cluster):
            ringlab_cluster.down()
            assert False
        """,
    )
    result = project.pytest("-r", "N")
    result.assert_outcomes(passed=1, failed=3)
    _, flood, story, gone = re.split(r"_+ test_(?:flood|story|gone) _+", str(result.stdout))
    assert "7a7a" in flood and len(flood) < 10_000
    assert "7a7a" not in story and "Serving clients" not in story
    assert re.findall(r"coordinated .*key=(\w+)", story) == ["61", "62", "63"]
    pytest.LineMatcher(story.splitlines()).fnmatch_lines(
        ["E*KeyError", "*ringlab faults*", "n2 is down", "*ringlab node logs*", "* n2 INFO Stopped"]
    )
    assert "there is no cluster" in gone


def test_xdist_workers_have_a_cluster_each(project):
    project.write(
        "test_app.py",
        """
        import pathlib, pytest

        @pytest.mark.ringlab(nodes=1)
        def test_worker(ringlab_cluster, ringlab_session, worker_id):
            pathlib.Path(f"{worker_id}.port").write_text(str(ringlab_cluster.port))
            ringlab_cluster.pause("n1")
            assert False
        """,
    )
    result = project.pytest("-n", "2", "--dist", "each")
    result.assert_outcomes(failed=2)
    assert result.outlines.count("n1 is paused") == 2
    assert len({file.read_text() for file in project.home.glob("*.port")}) == 2


def test_the_example_catches_the_increment_that_counts_twice(project):
    shutil.copytree(EXAMPLE, project.home, dirs_exist_ok=True)
    result = project.pytest("--runxfail")
    result.assert_outcomes(passed=5, failed=1)
    result.stdout.fnmatch_lines(
        [
            "*_ test_a_like_counts_once_after_a_lost_acknowledgement?CounterLikes? _*",
            "E *assert 2 == 1",
            "* counter_led *",
            "* n1 dropped *to=client message=ack*",
            "* counter_led *",
        ]
    )


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        (" ;; -- nothing", []),
        ("A; /* ; */ B // ;\n;", ["A", "B // ;\n"]),
        ("A ';' \";\" $$;$$; B", ["A ';' \";\" $$;$$", "B\n"]),
        ("begin batch A; B; apply batch; C;", ["begin batch A; B; apply batch", "C"]),
        ("A; /* unclosed", ["A", "/* unclosed\n"]),
    ],
)
def test_a_script_is_split_where_statements_end(script, expected):
    assert [statement for _, statement in statements(script)] == expected


def test_a_cluster_that_is_not_as_it_was_left_is_replaced(project):
    project.write(
        "test_app.py",
        """
        import contextlib, pytest

        pytestmark = pytest.mark.ringlab(nodes=1)
        clusters, left_open = [], contextlib.ExitStack()

        @pytest.mark.parametrize("act", [lambda c: c.kill("n1"), lambda c: c.pause("n1"), lambda c: c.down()])
        def test_harmed_while_it_waited(act, request):
            if not clusters:
                pool = request.getfixturevalue("_ringlab_pool")
                clusters.append(pool.lend(pool.describe({"nodes": 1})))
            act(clusters[-1])
            assert request.getfixturevalue("ringlab_session").execute("SELECT key FROM system.local").one()
            clusters.append(request.getfixturevalue("ringlab_cluster"))

        def test_leaves_a_listener(ringlab_cluster):
            left_open.enter_context(ringlab_cluster.tail())

        def test_listens(ringlab_cluster):
            with left_open, ringlab_cluster.events():
                assert ringlab_cluster is not clusters[-1]
        """,
    )
    project.pytest("-q").assert_outcomes(passed=5)


def test_a_suite_shares_one_schema_and_its_rows(project):
    project.write("pytest.ini", "[pytest]\nringlab_nodes = 1\nringlab_schema = schema.cql\n")
    project.write("schema.cql", "CREATE TABLE t (k int PRIMARY KEY)")
    project.write(
        "test_app.py",
        """
        import pytest

        @pytest.fixture(scope="session")
        def seeded(ringlab_suite_session):
            ringlab_suite_session.execute("INSERT INTO t (k) VALUES (1)")
            return ringlab_suite_session

        def test_adds(seeded):
            seeded.execute("INSERT INTO t (k) VALUES (2)")

        def test_of_its_own(ringlab_session):
            assert ringlab_session.execute("SELECT k FROM t").all() == []

        def test_sees_both(seeded):
            assert sorted(seeded.execute("SELECT k FROM t")) == [(1,), (2,)]

        def test_fails(seeded):
            assert False

        @pytest.mark.ringlab(nodes=2)
        def test_marked(seeded): ...
        """,
    )
    result = project.pytest("-q")
    result.assert_outcomes(passed=3, failed=1, errors=1)
    result.stdout.fnmatch_lines(["*marker ringlab does not apply*", "*test_fails*", "*Serving clients*"])


def test_only_the_plugins_nodes_skip_fsync_and_they_outlive_a_power_loss():
    with SharedCluster(ClusterSpec.build(nodes=1)) as cluster, Cluster(nodes=1) as other:
        assert cluster.manifest.skips_fsync and not other.manifest.skips_fsync
        create_keyspace(cluster, "app", "CREATE TABLE t (k int PRIMARY KEY); INSERT INTO t (k) VALUES (1)")
        cluster.kill("n1", power_loss=True)
        cluster.start("n1")
        assert list(cluster.connect().execute("SELECT k FROM app.t")) == [(1,)]
