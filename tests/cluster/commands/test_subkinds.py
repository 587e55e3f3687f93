"""Faults that pick digest reads, or one phase of Paxos."""

from contextlib import suppress

import pytest

import ringlab
from ringlab.host.events import MessageSent
from ringlab.util.user_errors import UsageError

CAS = "INSERT INTO ks.t (k, v) VALUES (1, 1) IF NOT EXISTS"


@pytest.fixture
def c():
    with ringlab.Simulation(nodes=3, seed=1) as c:
        c.execute(
            "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
        )
        c.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v int)")
        yield c


def touched(c, cql, **options):
    with c.backend.events(gossip=False) as events, suppress(ringlab.errors.RequestError):
        c.execute(cql, node="n1", **options)
    return {(each.message, each.verb) for each in events if isinstance(each, MessageSent) and each.faults}


@pytest.mark.parametrize("phase", ["paxos_prepare", "paxos_propose", "paxos_commit"])
def test_a_phase_of_paxos_is_picked_with_its_replies(c, phase):
    c.link("all", "all", kind=phase, delay="1ms")
    assert touched(c, CAS, consistency="ALL") == {("paxos", phase), ("paxos", "vote")}


def test_digest_reads_are_picked_and_data_reads_pass(c):
    c.link("all", "all", kind="digest", delay="1ms")
    point_read = touched(c, "SELECT * FROM ks.t WHERE k = 1", consistency="ALL")
    assert point_read == {("read", "read"), ("read_reply", "read_reply")}
    c.execute("CREATE KEYSPACE one WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}")
    c.execute("CREATE TABLE one.t (k int PRIMARY KEY)")
    assert touched(c, "SELECT * FROM one.t WHERE k IN (1, 2, 3, 4, 5)") == set()  # One replica gives data.
    assert touched(c, "SELECT * FROM ks.t", consistency="ALL") == set()


def test_a_clients_link_carries_no_digests(c):
    with pytest.raises(UsageError, match="no digest crosses this link"):
        c.link("client", "n1", kind="digest", loss=1)
