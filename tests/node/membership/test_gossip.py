"""Gossip's columns, each against a naive model, and gossip in a cluster too large to tell everyone."""

import math
from random import Random

import pytest

import ringlab
from ringlab.node.membership.digests import GossipDigests
from ringlab.node.membership.failure_detector import FailureDetector
from tests.support.simulated import of_kind


class Window:
    def __init__(self, now):
        self.last, self.intervals = now, [2.0]

    def report(self, now):
        if now - self.last <= 2:
            self.intervals = [*self.intervals[-999:], now - self.last]
        self.last = now

    def phi(self, now):
        return (now - self.last) / (sum(self.intervals) / len(self.intervals)) / math.log(10)


def test_the_detector_agrees_with_a_window_for_each_node():
    random, now = Random(1), 0.0
    detector, windows = FailureDetector(), [Window(now) for _ in range(4)]
    detector.extend(4, now)
    for step in range(4_000):
        now += random.uniform(0, 1.5 if step < 2_000 else 0.3)
        heard = [index for index in range(4) if random.random() < 0.8]
        detector.report(heard, now)
        for index in heard:
            windows[index].report(now)
        if step in (300, 1_900):
            detector.remove(1)
            detector.extend(1, now)
            windows = [windows[0], *windows[2:], Window(now)]
        if step in (100, 2_500):
            detector.forget(2, now)
            windows[2] = Window(now)
        if step % 20 == 0:
            for index, window in enumerate(windows):
                phi = window.phi(now + 10)
                assert index in detector.suspects(now + 10, phi * 0.99999)
                assert index not in detector.suspects(now + 10, phi * 1.00001)


def roster_of(names, random):
    digests = GossipDigests()
    digests.extend(["gone", *names])
    digests.remove(0)
    for index in range(len(names)):
        digests.heartbeats[index], digests.versions[index] = random.randrange(3), random.randrange(3)
    return digests


@pytest.mark.parametrize("listed", ["alike", "differently"])
def test_a_digest_is_compared_by_name(listed):
    random, names = Random(2), [f"n{number}" for number in range(6)]
    for _ in range(200):
        ours = roster_of(names[:4], random)
        theirs = roster_of(names[:4] if listed == "alike" else random.sample(names, 4), random)
        state = random.choice([theirs.names, theirs.names[:2]])
        gossip = theirs.write() if state is theirs.names else theirs.write_some(state, [])
        heartbeats = dict(zip(state, theirs.heartbeats, strict=False))
        versions = dict(zip(state, theirs.versions, strict=False))
        before = dict(zip(ours.names, ours.heartbeats, strict=True))

        digest = ours.read(gossip)
        risen = [ours.names[index] for index in ours.advance(digest)]

        assert risen == [name for name in state if heartbeats[name] > before.get(name, math.inf)]
        assert list(ours.heartbeats) == [max(before[name], heartbeats.get(name, 0)) for name in ours.names]
        assert ours.newer_than(digest) == [
            name for name in ours.names if ours.versions[ours.indexes[name]] > versions.get(name, 0)
        ]


def test_a_large_cluster_learns_by_gossip_and_convicts_only_the_dead():
    cluster = ringlab.Simulation(nodes=80, num_tokens=1)
    cluster.execute(
        "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
    )
    with cluster.events(gossip=False) as events:
        cluster.kill("n7")
        cluster.sleep("45s")

    convictions = [(event.node, event.details["peer"]) for event in of_kind(events, "marked_down")]
    assert sorted(convictions) == sorted((node, "n7") for node in cluster.nodes if node != "n7")
    own = cluster.execute("SELECT schema_version FROM system.local", node="n80")
    assert cluster.execute("SELECT schema_version FROM system.peers", node="n80") == own * 79


def test_a_start_does_not_wait_for_a_lost_greeting_to_a_peer_that_greets_in_turn():
    cluster = ringlab.Simulation(nodes=2, seed=1, capacity="unlimited")
    cluster.kill("all")
    cluster.link("n1", "n2", loss=1, next=1)
    began = cluster.now_us()
    cluster.start("all")
    assert cluster.now_us() - began < 100_000
    assert all(node.up for name in cluster.nodes for node in cluster.status(node=name))


def test_a_restarted_node_learns_the_state_of_founders_that_have_never_changed_it():
    cluster = ringlab.Simulation(nodes=3)
    cluster.kill("n2")
    cluster.start("n2")
    own = cluster.execute("SELECT schema_version FROM system.local", node="n2")
    assert cluster.execute("SELECT schema_version FROM system.peers", node="n2") == own * 2
