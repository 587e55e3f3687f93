"""A link fault that names a table or a statement touches that, and nothing else."""

import pytest
from cassandra.cluster import NoHostAvailable
from cassandra.connection import ConnectionException
from cassandra.policies import FallthroughRetryPolicy
from cassandra.query import BatchStatement

from ringlab.host.events import MessageSent
from ringlab.host.faults.kinds import KINDS, KINDS_WITHOUT_TABLE, SUBKINDS
from ringlab.util.user_errors import UsageError
from tests.support.faults import open_lab

OTHER = "UPDATE ks.other SET v = 1 WHERE k = 1"


@pytest.fixture
def lab(lab):
    lab.execute("CREATE TABLE IF NOT EXISTS ks.other (k int PRIMARY KEY, v int)")
    lab.until(lambda: lab.outcome(OTHER, "ALL") == "ok")
    yield lab
    lab.hang_up()


def outcome_on_a_new_connection(lab, cql):
    lab.hang_up()
    return lab.outcome(cql)


@pytest.mark.parametrize(("ends", "table"), [(("n1", "n3"), "ks.t"), (("n3", "n1"), "T")], ids=str)
def test_a_table_between_nodes(lab, cluster, ends, table):
    cluster.link(*ends, table=table, loss=1)
    assert lab.write(next(lab.keys), "ALL") == "WriteTimeout"
    lab.until(lambda: lab.outcome(OTHER, "ALL") == "ok")


@pytest.mark.parametrize("aim", [{"table": "t"}, {"statement": "update * .T set"}], ids=str)
def test_a_clients_link_skips_and_counts_only_what_it_is_aimed_at(lab, cluster, aim):
    cluster.link("n1", "client", reset=True, skip=1, next=1, **aim)
    assert [lab.outcome(OTHER), lab.write(next(lab.keys)), lab.outcome(OTHER)] == ["ok"] * 3
    assert len(cluster.faults()) == 1
    assert lab.write(next(lab.keys)) == "reset"
    lab.until(lambda: not cluster.faults())


def test_the_count_of_skipped_messages_outlives_a_restart(lab, cluster):
    cluster.link("client", "n2", statement="ks.other", reset=True, skip=1)
    assert lab.outcome(OTHER, node="n2") == "ok"
    cluster.kill("n2")
    cluster.start("n2")
    assert lab.outcome(OTHER, node="n2") == "reset"


def test_a_pattern_matches_a_schema_change_but_no_query_of_the_drivers_own(lab, cluster):
    cluster.link("client", "n1", statement="*", reset=True)
    assert outcome_on_a_new_connection(lab, "SELECT * FROM system.local") == "ok"
    assert lab.outcome("DROP TABLE ks.other") == "reset"


@pytest.mark.parametrize("aim", [{"table": "ks.t"}, {"statement": "UPDATE ks.t SET v = ?"}], ids=str)
@pytest.mark.parametrize("shared_lab", ["processes"], indirect=True)
def test_a_drivers_prepared_statements_and_batches(lab, cluster, aim):
    cluster.link("client", "n1", reset=True, **aim)
    for in_batch in False, True:
        lab.hang_up()
        session = lab.session("n1")
        statement = session.prepare("UPDATE ks.t SET v = ? WHERE k = 0").bind([1])
        batch = BatchStatement().add(OTHER)
        session.execute(batch)
        sent = batch.add(statement) if in_batch else statement
        sent.retry_policy = FallthroughRetryPolicy()
        with pytest.raises((ConnectionException, NoHostAvailable, OSError)):
            session.execute(sent)


def test_every_kind_of_message_about_a_table_is_matched_and_no_other(tmp_path):
    def traffic(table):
        with cluster.events() as events:
            update = f"UPDATE {table} SET v = 1 WHERE k = {{}};"
            cluster.stop("n3")
            lab.execute(update.format(1))
            cluster.start("n3")
            cluster.settle()
            lab.execute(f"BEGIN BATCH {update.format(2)} {update.format(3)} APPLY BATCH", "ALL")
            lab.execute(f"UPDATE {table} SET v = 2 WHERE k = 1 IF v = 1")
            lab.execute(f"SELECT count(*) FROM {table}", "ALL")
            cluster.disk("n3", wipe=True)
            cluster.settle()
            lab.execute(f"SELECT * FROM {table} WHERE k = 1", "ALL")
            cluster.repair(table)
            lab.execute(f"TRUNCATE {table}")
        return [each for each in events if isinstance(each, MessageSent)]

    with open_lab("simulation", tmp_path, {"hinted_handoff_enabled": True}, nodes=3) as lab:
        cluster = lab.cluster
        lab.execute("CREATE TABLE ks.other (k int PRIMARY KEY, v int)")
        cluster.link("all", "all", table="t", delay="1ms")
        assert not any(each.faults for each in traffic("ks.other"))
        sent = traffic("ks.t")
        assert {each.message for each in sent if each.faults} == {*KINDS} - {
            *KINDS_WITHOUT_TABLE,
            *SUBKINDS,
            "counter",
        }
        untouched = [each for each in sent if not each.faults and each.message not in KINDS_WITHOUT_TABLE]
        history = {"mutation", "done"}  # The repair writes it to `system_distributed`.
        assert {each.verb for each in untouched} == {"batchlog_remove", "stream_complete", *history}

        lab.execute(
            "CREATE KEYSPACE one WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
        )
        lab.execute("CREATE TABLE one.t (k int PRIMARY KEY, v counter)")
        with cluster.events(gossip=False) as events:
            for node in cluster.nodes:
                lab.execute("UPDATE one.t SET v = v + 1 WHERE k = 1", node=node)
        assert {each.message for each in events if isinstance(each, MessageSent) and each.faults} == {
            "counter"
        }


def test_the_list_of_faults_says_what_each_is_aimed_at(cluster):
    cluster.link("n1", "client", kind="ack", table="KS.t", statement=" SET  v ", skip=2, next=1, loss=1)
    assert list(map(str, cluster.faults())) == [
        "link n1 -> client: loss 100% (the next 1 ack on table ks.t matching 'SET v' after skipping 2)"
    ]


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("n2", {"statement": "UPDATE"}, "only a link with `client`"),
        ("n2,client", {"statement": "UPDATE"}, "only a link with `client`"),
        ("client", {"statement": " "}, "from 1 to 1,000"),
        ("client", {"statement": "a" * 1_001}, "from 1 to 1,000"),
        ("client", {"statement": "FROM system.local"}, "system tables"),
        ("n2", {"table": "t", "kind": "ack,gossip"}, "no gossip message"),
        ("n2", {"table": "othr"}, "did you mean other"),
        ("n2", {"table": "ks"}, "no table of yours"),
        ("n2", {"table": ""}, "no table of yours"),
        ("client", {"table": "system.local"}, "no table of yours"),
        ("n2", {"skip": -1}, "from 0 to"),
    ],
)
@pytest.mark.parametrize("shared_lab", ["simulation"], indirect=True)
def test_what_could_never_match_is_refused(cluster, target, options, message):
    with pytest.raises(UsageError, match=message):
        cluster.link("n1", target, loss=1, **options)
    assert cluster.faults() == []
