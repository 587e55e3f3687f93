"""Stories of simulated statements, whose events are the same as those of processes."""

from contextlib import suppress

import pytest

import ringlab
from ringlab.web import sample
from ringlab.web.console import Answer
from ringlab.web.sequence_diagram import build_sequence_diagram

WRITE = "UPDATE sample.users SET city = 'Rome' WHERE name = 'ada'"


@pytest.fixture
def cluster():
    with ringlab.Simulation(nodes=3, seed=1) as cluster:
        for cql in sample.statements(cluster.membership):
            cluster.execute(cql, consistency="ALL")
        yield cluster


def story(cluster, cql, consistency):
    answer = Answer(cluster.now_us(), error="ClientTimeout", heard=False)
    with cluster.events(gossip=False) as events:
        with suppress(ringlab.ClientTimeout):
            cluster.execute(cql, node="n1", consistency=consistency, trace=7)
            answer = Answer(answer.began_us)
        answer.ended_us = cluster.now_us()
        cluster.sleep(1)
    return build_sequence_diagram(
        "n1", consistency, answer, [event for event in events if event.details.get("trace") == 7]
    )


def labels(steps):
    return [step.label for step in steps]


def test_a_slow_ack_comes_after_the_answer(cluster):
    cluster.link("n3", "n1", delay="300ms")
    steps = story(cluster, WRITE, "QUORUM")
    assert labels(steps) == ["QUORUM", "finds replicas", "write", "ack", "done", "ack"]
    [late] = steps[-1].arrows
    assert late.source == "n3" and late.took_ms >= 300


def test_a_message_to_a_dead_node_never_arrives(cluster):
    cluster.kill("n3")
    write = story(cluster, WRITE, "QUORUM")[2]
    assert {arrow.target: arrow.fate for arrow in write.arrows} == {"n2": "arrived", "n3": "unheard"}


def test_a_read_repair_follows_the_mismatch(cluster):
    cluster.link("n1", "n3", kind="mutation", loss=1, next=1)
    cluster.execute(WRITE, node="n1")
    told = labels(story(cluster, "SELECT * FROM sample.users WHERE name = 'ada'", "ALL"))
    assert told.index("answers differ") < told.index("read repair") < told.index("done")


def test_every_range_that_is_scattered_is_gathered(cluster):
    steps = story(cluster, "SELECT name, count(*) FROM sample.orders GROUP BY name", "QUORUM")
    scatter, folds, gather = steps[1], steps[-3], steps[-2]
    assert labels([scatter, folds, gather]) == ["scatter", "folds groups", "gather"]
    assert {a.target: a.count for a in scatter.arrows} == {a.source: a.count for a in gather.arrows}
    assert sum(mark.count for mark in folds.marks) == 8


@pytest.mark.parametrize(
    ("ends", "fates"), [(("client", "n1"), ["lost"]), (("n1", "client"), ["arrived", "lost"])]
)
def test_a_loss_on_the_clients_link_is_shown_where_it_happens(cluster, ends, fates):
    cluster.link(*ends, loss=1)
    arrows = [arrow for step in story(cluster, WRITE, "ONE") for arrow in step.arrows]
    assert [arrow.fate for arrow in arrows if "client" in (arrow.source, arrow.target)] == fates
