"""Query tracing, as the driver and cqlsh show it."""

import subprocess

import cassandra
import pytest
from cassandra import ConsistencyLevel
from cassandra.query import BatchStatement, SimpleStatement

from ringlab.native.wire import TRACE_KEY
from tests.support.processes import until


@pytest.fixture(scope="module")
def session(cluster):
    session = cluster.connect("ks", node="n1")
    session.execute("CREATE TABLE t (k int PRIMARY KEY, v text)")
    session.execute("CREATE TABLE hits (k int PRIMARY KEY, n counter)")
    return session


def at_all(cql):
    return SimpleStatement(cql, consistency_level=ConsistencyLevel.ALL)


def story(trace):
    """What each node did, in order. Sizes and reasons are left out."""
    return [f"{event.thread_name.split()[0]} {event.description.split(',')[0]}" for event in trace.events]


def told(session, statement, *lines):
    """A replica's events travel apart from its reply, so they may be a moment behind."""
    trace = session.execute(statement, trace=True).get_query_trace()
    until(lambda: trace.populate() or all(any(line in each for each in story(trace)) for line in lines))
    return trace


def test_a_write_shows_each_hop_in_order(cluster, session):
    hops = [
        "n1 Sending MUTATION to n2",
        "n2 Received MUTATION from n1",
        "n2 Appended to the commit log and the memtable",
        "n2 Sending ACK to n1",
        "n1 Received ACK from n2",
    ]
    cql = "INSERT INTO t (k, v) VALUES (1, 'plum')"
    trace = told(session, at_all(cql), *hops, "n3 Sending ACK")
    assert [line for line in story(trace) if line in hops] == hops
    assert {event.source for event in trace.events} == {
        e.broadcast_address for e in cluster.endpoints.values()
    }
    assert (trace.request_type, trace.parameters["query"]) == ("Execute CQL3 query", cql)
    assert (trace.coordinator, trace.parameters["consistency_level"]) == (
        cluster.endpoints["n1"].broadcast_address,
        "ALL",
    )


def test_a_prepared_read_shows_its_values(session):
    bound = session.prepare("SELECT * FROM t WHERE k = ? AND v = ? ALLOW FILTERING").bind([7, "it's"])
    trace = told(session, bound, "n1 Read 0 live row(s)")
    assert trace.request_type == "Execute CQL3 prepared query"
    assert (trace.parameters["bound_var_0_k"], trace.parameters["bound_var_1_v"]) == ("7", "'it''s'")


def test_batches_counters_and_transactions_show_their_steps(session):
    batch = BatchStatement().add("INSERT INTO t (k) VALUES (2)").add("INSERT INTO t (k) VALUES (3)")
    assert told(session, batch, "n2 Logged a batch of 2").request_type == "Execute batch of CQL3 queries"
    assert told(session, "UPDATE hits SET n = n + 1 WHERE k = 1", "Added to this node's shard")
    assert told(
        session, "INSERT INTO t (k) VALUES (4) IF NOT EXISTS", "n2 Promised", "n2 Accepted", "n2 Committed"
    )


def test_a_refusal_is_traced(session):
    future = session.execute_async("SELECT * FROM nothing", trace=True)
    with pytest.raises(cassandra.InvalidRequest):
        future.result()
    assert story(future.get_query_trace()) == ["n1 Failed: table nothing does not exist"]


@pytest.mark.parametrize("number", [7, 2**64 - 1])
def test_a_number_in_the_payload_starts_no_session(session, number):
    def ids(table):
        return {row.session_id for row in session.execute(f"SELECT session_id FROM system_traces.{table}")}

    earlier = ids("sessions")
    session.execute(at_all("INSERT INTO t (k) VALUES (5)"), custom_payload={TRACE_KEY: number.to_bytes(8)})
    marker = told(session, "SELECT * FROM t WHERE k = 5", "n1 Read 1")
    assert ids("sessions") - earlier == ids("events") - earlier == {marker.trace_id}


def test_cqlsh_shows_traces_with_a_node_down(cluster, session):
    cluster.stop("n2")
    script = "CONSISTENCY QUORUM; TRACING ON;" + "INSERT INTO ks.t (k) VALUES (6);" * 5
    shell = subprocess.run(cluster.cqlsh_command("-e", script), capture_output=True, text=True)
    cluster.start("n2")
    assert shell.stderr == ""
    for words in (
        "Sending MUTATION to n3",
        "Stored a hint for n2",
        "Received ACK from n3",
        "Request complete",
    ):
        assert shell.stdout.count(words) == 5


def test_a_read_of_a_system_table_is_traced(session):
    assert story(told(session, "SELECT * FROM system.local", "n1 Read 1")) == ["n1 Read 1 live row(s)"]
