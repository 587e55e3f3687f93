"""Faults that act as a network does under TCP, and the expiry of messages, in simulation."""

import pytest

import ringlab
from ringlab import ConnectionLost
from ringlab.host.events import MessageDropped, MessageExpired, MessageReceived, MessageSent
from ringlab.model.errors import WriteTimeout
from ringlab.util.user_errors import UsageError

WRITE = "INSERT INTO ks.t (k, v) VALUES (?, 1)"


def cluster(**settings):
    c = ringlab.Simulation(nodes=3, seed=1, settings={"hinted_handoff_enabled": False, **settings})
    c.execute("CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}")
    c.execute("CREATE TABLE ks.t (k int PRIMARY KEY, v int) WITH read_repair = 'NONE'")
    return c


def write(c, key=1, node="n1", consistency="ALL", **options):
    return c.submit(WRITE, [key], node=node, consistency=consistency, **options)


def seconds_of(c, pending):
    start = c.time
    pending.result()
    return c.time - start


def keys_on_n3(c):
    c.heal()
    assert c.settle()
    c.stop("n1", "n2")
    return sorted(row.k for row in c.execute("SELECT k FROM ks.t", node="n3"))


@pytest.mark.parametrize(("lasts", "arrives"), [(0.1, 0.2), (0.3, 0.6), (1.0, 1.4)])
def test_what_a_black_hole_swallowed_arrives_at_the_first_retransmission_after_healing(lasts, arrives):
    c = cluster()
    c.partition("n3", black_hole=True)
    c.later(lasts, c.heal)
    assert seconds_of(c, write(c)) == pytest.approx(arrives, abs=0.01)


@pytest.mark.parametrize(("power_loss", "keys"), [(False, [1]), (True, [])])
def test_the_kernel_of_a_killed_node_goes_on_sending_unless_it_has_no_power(power_loss, keys):
    c = cluster()
    hole = c.partition("n3", black_hole=True)
    write(c, consistency="QUORUM").result()
    c.kill("n1", power_loss=power_loss)
    c.heal(hole)
    c.sleep(1)
    assert keys_on_n3(c) == keys


def test_a_node_that_ends_behind_a_black_hole_is_waited_for_like_one_that_runs():
    c = cluster(ring_delay="2s")
    c.partition("n3", black_hole=True)
    c.kill("n3")
    start = c.time
    c.add(datacenter="dc2", bootstrap=False)
    assert c.time - start > 1


def test_clients_learn_of_a_death_behind_a_black_hole_only_when_it_heals():
    c = cluster()
    hole = c.partition("client", "n1", black_hole=True)
    before = c.submit("SELECT key FROM system.local", node="n1")
    c.kill("n1")
    after = c.submit("SELECT key FROM system.local", node="n1")
    c.later(3, lambda: c.heal(hole))
    start = c.time
    for pending in before, after:
        with pytest.raises(ConnectionLost):
            pending.result()
        assert c.time - start >= 3


def test_a_partition_of_whole_messages_still_loses_them():
    c = cluster()
    c.partition("n3")
    c.later(0.1, c.heal)
    with pytest.raises(WriteTimeout):
        write(c).result()


@pytest.mark.parametrize(
    ("settings", "lasts", "kept"),
    [
        ({}, 2.5, []),
        ({"internode_timeout": False}, 2.5, [1]),
        ({"internode_timeout": False}, 25, [1]),
        ({"internode_timeout": False}, 26, []),  # The next retransmission would come after 30 s.
        ({"internode_timeout": False, "internode_tcp_user_timeout": "2s"}, 2.5, []),
    ],
)
def test_it_does_not_arrive_if_it_has_expired_or_its_connection_was_given_up(settings, lasts, kept):
    c = cluster(**settings)
    c.partition("n3", black_hole=True)
    write(c, consistency="ONE").result()
    c.sleep(lasts)
    assert keys_on_n3(c) == kept


def test_what_waits_for_a_new_connection_expires_at_its_sender():
    c = cluster(internode_timeout=False, internode_tcp_user_timeout="1s")
    c.partition("n3", black_hole=True)
    for key, pause in (1, 1.5), (2, 3), (3, 0.5):
        write(c, key, consistency="ONE").result()
        c.sleep(pause)
    assert keys_on_n3(c) == [3]


def test_a_black_hole_in_one_direction_stalls_the_other_for_want_of_acknowledgements():
    c = cluster(internode_timeout=False)
    c.link("n3", "n1", black_hole=True)
    with c.events() as events:
        for key in 1, 2:
            write(c, key, consistency="ONE", trace=key).result()
            c.sleep(1)
    assert [each.trace for each in events if isinstance(each, MessageReceived) and each.node == "n3"] == [1]
    assert keys_on_n3(c) == [1, 2]


def test_packet_loss_delays_and_keeps_the_order_and_loses_nothing():
    c = cluster(write_request_timeout="1m", native_transport_timeout="1m")
    c.link("n1", "n3", packet_loss="30%")
    with c.events(gossip=False) as events:
        for key in range(1, 61):
            write(c, key, consistency="ONE", trace=key).result()
            c.sleep(0.1)
        c.sleep(30)
    sent = {each.trace: each.time_us for each in events if isinstance(each, MessageSent) and each.to == "n3"}
    arrivals = [each for each in events if isinstance(each, MessageReceived) and each.node == "n3"]
    assert [each.trace for each in arrivals] == list(range(1, 61))
    delays = sorted(each.time_us - sent[each.trace] for each in arrivals)
    assert delays[0] < 1_000 < 200_000 <= delays[-1]
    assert not any(isinstance(each, MessageDropped) for each in events)


def test_settle_waits_for_a_connection_that_is_still_backing_off():
    c = cluster()
    c.partition("n3", black_hole=True)
    write(c, consistency="ONE").result()
    c.sleep(7)
    c.heal()
    assert c.settle()
    assert seconds_of(c, write(c)) < 0.01
    assert not any(machine.host.links.faulty for machine in c.backend.machines.values())


@pytest.mark.parametrize("ends", [("client", "n1"), ("n1", "client")])
def test_a_clients_statement_outlasts_a_short_black_hole(ends):
    c = cluster()
    c.link(*ends, black_hole=True)
    c.later(1, c.heal)
    assert seconds_of(c, write(c)) == pytest.approx(1.4, abs=0.01)


def test_after_a_power_loss_statements_hang_until_the_node_starts():
    c = cluster()
    in_flight = write(c, timeout="1m")
    c.kill("n1", power_loss=True)
    with pytest.raises(ringlab.ClientTimeout):
        write(c).result()
    assert not in_flight.done()
    assert not c.backend.machines["n2"].host.transport.is_refusing("n1")
    c.start("n1")
    with pytest.raises(ringlab.ConnectionLost, match="was reset"):
        in_flight.result()


@pytest.mark.parametrize(
    "options",
    [
        {"black_hole": True, "packet_loss": 0.1},
        {"black_hole": True, "delay": "1ms"},
        {"packet_loss": 0.1, "loss": 0.1},
        {"packet_loss": 0.1, "kind": "ack"},
        {"black_hole": True, "next": 1},
    ],
)
def test_a_fault_on_packets_takes_no_option_of_whole_messages(options):
    with pytest.raises(UsageError, match="packet"):
        ringlab.Simulation(nodes=2).link("n1", "n2", **options)


@pytest.mark.parametrize(
    ("skew", "settings", "through_n1", "through_n3"),
    [
        ("-1s", {}, 3, 3),
        ("-5s", {}, 3, 1),
        ("5s", {}, 2, 3),
        ("-16m", {}, 3, 3),  # Such a time is not believed.
        ("-5s", {"internode_timeout": False}, 3, 3),
    ],
)
def test_requests_expire_by_the_wall_clocks_of_both_ends(skew, settings, through_n1, through_n3):
    def acknowledgements(node):
        try:
            write(c, node=node).result()
        except WriteTimeout as error:
            return error.received
        return 3

    c = cluster(**settings)
    c.clock("n3", skew=skew)
    assert (acknowledgements("n1"), acknowledgements("n3")) == (through_n1, through_n3)


def test_each_verb_has_its_own_timeout():
    c = cluster()
    c.clock("n3", skew="-4s")
    assert c.execute("SELECT * FROM ks.t WHERE k = 1", node="n3", consistency="ALL") == []
    c.clock("n3", skew="-4m")
    c.sleep("1m")
    assert all(node.up for node in c.status(node="n1"))  # Gossip lives for five minutes.


@pytest.mark.parametrize(("held", "kept"), [(1.5, [1]), (2.5, [])])
def test_a_held_request_expires(held, kept):
    c = cluster()
    c.link("n1", "n3", kind="mutation", hold=True)
    write(c, consistency="ONE").result()
    c.sleep(held)
    assert keys_on_n3(c) == kept


def test_advance_ages_no_message():
    c = cluster()
    c.link("n1", "n3", delay="100ms")
    with c.events() as events:
        c.later(0.05, lambda: c.advance("10m"))
        write(c).result()
    assert not any(isinstance(each, MessageExpired) for each in events)
