"""Run `pytest` in this folder, or `pytest --runxfail` to see the bug caught."""

import pytest
from likes import CounterLikes, RowLikes

counts_twice = pytest.mark.xfail(reason="it retries an increment", raises=AssertionError, strict=True)


@pytest.mark.parametrize("version", [CounterLikes, RowLikes])
def test_likes_add_up(version, ringlab_session):
    likes = version(ringlab_session)
    likes.add("plums")
    likes.add("plums")
    assert (likes.count("plums"), likes.count("pears")) == (2, 0)


@pytest.mark.parametrize("version", [CounterLikes, RowLikes])
def test_a_like_survives_a_lost_request(version, ringlab_cluster, ringlab_keyspace):
    likes = version(ringlab_cluster.connect(ringlab_keyspace, node="n1"))
    ringlab_cluster.link("client", "n1", kind="mutation", loss=1, next=1)
    likes.add("plums")
    assert likes.count("plums") == 1


@pytest.mark.parametrize("version", [pytest.param(CounterLikes, marks=counts_twice), RowLikes])
def test_a_like_counts_once_after_a_lost_acknowledgement(version, ringlab_cluster, ringlab_keyspace):
    likes = version(ringlab_cluster.connect(ringlab_keyspace, node="n1"))
    ringlab_cluster.link("n1", "client", kind="ack", loss=1, next=1)
    likes.add("plums")
    assert likes.count("plums") == 1
