"""How a write reaches its replicas, and what its client is told when it does not."""

from ringlab.model.errors import ReadFailure, ReadTimeout, WriteFailure, WriteTimeout
from tests.oracles.scenarios.worlds import assert_error, error_of

CLAIM = "INSERT INTO ks.t (k, c, v) VALUES (2, 1, 'plum') IF NOT EXISTS"


def test_a_write_to_another_datacenter_is_relayed_and_a_paxos_commit_is_not(launch):
    datacenters = {"dc1": {"rack1": 1}, "dc2": {"rack1": 2}}
    cluster = launch(replication={"dc1": 1, "dc2": 2}, datacenters=datacenters)
    cluster.link("n2", "n3", loss=1, kind="mutation", both_ways=True)
    cluster.link("n2", "n3", loss=1, kind="paxos", both_ways=True)

    assert_error(error_of(cluster.write, "plum", "ALL"), WriteTimeout, "ALL", received=2, block_for=3)
    assert cluster.cql(CLAIM, "ALL") == [(True,)]


def test_a_replica_that_lacks_a_column_fails_its_writes_and_every_read(launch):
    cluster = launch()
    held = cluster.link("n1,n2", "n3", kind="schema", hold=True)
    cluster.cql("ALTER TABLE ks.t ADD x int")
    cluster.until(lambda: not error_of(cluster.cql, "SELECT x FROM ks.t WHERE k = 1", via="n2"))

    def outcome(statement, via="n1"):
        with cluster.unrecorded():  # How many replicas answer before the failure varies.
            error = error_of(cluster.cql, statement, "ALL", via=via)
        cluster.note(statement, error and (type(error).__name__, set(error.reasons.values())))
        return error and type(error)

    assert outcome("UPDATE ks.t SET v = 'plum' WHERE k = 1 AND c = 1") is None
    assert outcome("UPDATE ks.t SET x = 1 WHERE k = 1 AND c = 1") is WriteFailure
    assert outcome("SELECT x FROM ks.t WHERE k = 1") is ReadFailure
    assert outcome("SELECT v FROM ks.t WHERE k = 1") is ReadFailure
    assert outcome("SELECT v FROM ks.t WHERE k = 1", via="n3") is None
    assert outcome("SELECT * FROM ks.t WHERE k = 1", via="n3") is ReadFailure  # The row has a cell of x.

    cluster.heal(held)
    cluster.cql(
        "ALTER TABLE ks.t ADD y int"
    )  # Cassandra may never repeat a pull of the schema that timed out.
    cluster.until(lambda: not error_of(cluster.cql, "SELECT x FROM ks.t WHERE k = 1", "ALL"))


def test_at_any_a_logged_batch_times_out_on_silent_replicas_and_an_unlogged_one_does_not(launch):
    cluster = launch(replication=1, hinted_handoff_enabled=True)
    inserts = "".join(f"INSERT INTO ks.t (k, c, v) VALUES ({k}, 1, 'plum'); " for k in range(6))
    cluster.link("n1", "n2,n3", kind="mutation", loss=1)

    cluster.cql(f"BEGIN UNLOGGED BATCH {inserts}APPLY BATCH", "ANY")
    error = error_of(cluster.cql, f"BEGIN BATCH {inserts}APPLY BATCH", "ANY")
    assert_error(error, WriteTimeout, "ANY", received=0, block_for=1, write_type="BATCH")


def test_a_proposal_that_times_out_counts_every_replica_that_was_asked(launch):
    cluster = launch()
    cluster.link("n1", "n2,n3", kind="paxos_propose", loss=1)

    error = error_of(cluster.cql, CLAIM, "QUORUM")
    assert_error(error, WriteTimeout, "SERIAL", received=1, block_for=3, write_type="CAS")


def test_finishing_another_coordinators_proposal_hints_no_dead_replica(launch):
    cluster = launch(hinted_handoff_enabled=True)
    with cluster.without("n3"):
        lost = cluster.link("n1", "n2", kind="paxos_propose", loss=1)
        assert_error(error_of(cluster.cql, CLAIM, "QUORUM"), WriteTimeout, "SERIAL", received=1, block_for=2)
        cluster.heal(lost)
        assert cluster.read("SERIAL", k=2, via="n2") == "plum"
        cluster.cql("INSERT INTO ks.t (k, c, v) VALUES (3, 1, 'pear') IF NOT EXISTS", "QUORUM", via="n2")
    cluster.settle()

    assert [cluster.held_by("n3", k=2), cluster.held_by("n3", k=3)] == [None, "pear"]


def test_a_write_that_arrives_after_a_truncation_survives_it(launch):
    cluster = launch(write_request_timeout="30s")
    held = cluster.link("n1", "n3", kind="mutation", hold=True)
    cluster.write("plum", "QUORUM")
    cluster.cql("TRUNCATE ks.t")
    cluster.heal(held)

    cluster.until(lambda: cluster.held_by("n3"))
    assert [cluster.held_by(node) for node in cluster.nodes] == [None, None, "plum"]
    assert cluster.read("ALL") == "plum"


def test_a_truncation_does_not_end_an_unfinished_transaction(launch):
    cluster = launch()
    lost = cluster.link("n1", "n2,n3", kind="paxos_propose", loss=1)
    assert isinstance(error_of(cluster.cql, CLAIM, "QUORUM"), WriteTimeout)
    cluster.heal(lost)
    cluster.cql("TRUNCATE ks.t")
    cluster.link("n1", "n3", kind="paxos_prepare", loss=1)  # So n1's own promise is among the first two.

    assert cluster.read("SERIAL", k=2) == "plum"


def test_no_statement_outlasts_the_native_transport_timeout(launch):
    cluster = launch(write_request_timeout="60s", read_request_timeout="60s")
    cluster.link("n2,n3", "n1", kind="ack,read_reply", loss=1)
    statements = ["INSERT INTO ks.t (k, c) VALUES (1, 1)", "SELECT * FROM ks.t WHERE k = 2"]
    write, read = [cluster.begin(each, "QUORUM", timeout="30s") for each in statements]

    assert_error(error_of(write.result), WriteTimeout, "QUORUM", received=1)
    assert_error(error_of(read.result), ReadTimeout, "QUORUM", received=1)
