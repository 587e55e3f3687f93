"""Lightweight transactions and serial reads, with Paxos cut off at each of its steps."""

import asyncio

from ringlab import Simulation
from ringlab.model.errors import CasWriteUnknown, ReadTimeout, RequestError, Unavailable, WriteTimeout
from tests.oracles.scenarios.worlds import assert_error, error_of


def claim(value, k=1):
    return f"INSERT INTO ks.t (k, c, v) VALUES ({k}, 1, '{value}') IF NOT EXISTS"


def swap(old, new):
    return f"UPDATE ks.t SET v = '{new}' WHERE k = 1 AND c = 1 IF v = '{old}'"


def applied(cluster, statement, level="QUORUM", via="n1"):
    return cluster.cql(statement, level, via=via)[0][0]


def accepted_by_n1_alone(cluster, statement):
    cluster.link("n1", "n2,n3", kind="paxos_propose", loss=1)
    error = error_of(applied, cluster, statement)
    assert_error(error, WriteTimeout, "SERIAL", received=1, block_for=3, write_type="CAS")
    cluster.heal()


def test_one_of_many_rivals_wins(simulate):
    cluster = simulate()
    rivals = {f"{node}-{i}": node for node in cluster.nodes for i in range(2)}
    claims = {name: cluster.submit(claim(name), node=node) for name, node in rivals.items()}
    answers = {
        name: pending.result().one() for name, pending in claims.items() if not error_of(pending.result)
    }

    winner = cluster.read("SERIAL")
    assert winner in rivals and len(answers) > 3
    for name, answer in answers.items():
        assert answer == (True,) if name == winner else (answer[0], answer.v) == (False, winner)


def test_a_minority_can_neither_write_nor_read(launch):
    cluster = launch(phi_convict_threshold=5)
    cluster.partition("n1")
    error = error_of(applied, cluster, claim("plum"), "ONE")
    assert_error(error, WriteTimeout, "SERIAL", received=1, block_for=2, write_type="CAS")
    assert_error(error_of(cluster.read, "SERIAL"), ReadTimeout, "SERIAL", received=0, block_for=2)

    cluster.until(lambda: cluster.sees_up("n1") == ["n1"] and cluster.sees_up("n2") == ["n2", "n3"])
    assert applied(cluster, claim("pear"), via="n2")
    assert_error(error_of(applied, cluster, claim("plum"), "ONE"), Unavailable, "SERIAL", required=2, alive=1)


def test_a_serial_read_finishes_a_transaction_that_timed_out(launch):
    cluster = launch()
    accepted_by_n1_alone(cluster, claim("plum"))
    cluster.kill("n1", power_loss=True)
    cluster.start("n1")
    cluster.link("n1", "n3", kind="paxos", loss=1)

    assert cluster.read("QUORUM") is None
    assert cluster.read("SERIAL") == "plum"
    assert cluster.read("QUORUM") == "plum"


def test_a_serial_read_that_misses_a_proposal_buries_it(launch):
    cluster = launch()
    accepted_by_n1_alone(cluster, claim("plum"))
    cut = cluster.link("n2", "n1", kind="paxos", loss=1)
    assert cluster.read("SERIAL", via="n2") is None
    cluster.heal(cut)
    cluster.link("n1", "n3", kind="paxos", loss=1)
    assert cluster.read("SERIAL") is None


def test_a_proposal_that_is_overtaken_has_an_unknown_result(launch):
    cluster = launch(write_request_timeout="20s")
    held = cluster.link("n1", "n2,n3", kind="paxos_propose", hold=True, next=1)
    pending = cluster.begin(claim("plum"), "QUORUM")
    cluster.until(lambda: cluster.matched(held) == 2)
    cut = cluster.link("n2", "n1", kind="paxos", loss=1)
    assert applied(cluster, claim("pear"), via="n2")
    cluster.heal(cut, held)

    assert_error(error_of(pending.result), CasWriteUnknown, "SERIAL", received=1, block_for=2)
    assert cluster.read("SERIAL", via="n3") == "pear"


def test_a_transaction_whose_commit_is_unavailable_has_happened(launch):
    cluster = launch()
    cluster.stop("n3")
    assert_error(error_of(applied, cluster, claim("plum"), "ALL"), Unavailable, "ALL", required=3, alive=2)
    assert cluster.read("SERIAL") == "plum"


def test_a_replica_that_missed_a_commit_is_sent_it_before_the_next(launch):
    cluster = launch()
    cut = cluster.link("n1", "n3", kind="paxos", loss=1)
    assert applied(cluster, "INSERT INTO ks.t (k, c, v) VALUES (1, 2, 'fig') IF NOT EXISTS")
    cluster.heal(cut)
    cluster.link("n2", "n1", kind="paxos", loss=1)
    assert applied(cluster, claim("plum"), via="n2")
    assert [row.v for row in cluster.cql("SELECT v FROM ks.t WHERE k = 1", via="n3")] == ["plum", "fig"]


def test_a_slow_clock_loses_no_transaction(simulate):
    cluster = simulate()
    cluster.clock("n2", skew="-1h")
    assert applied(cluster, claim("plum"))
    assert applied(cluster, swap("plum", "pear"), via="n2")
    assert cluster.read("ALL") == "pear"


def test_a_plain_write_from_a_fast_clock_hides_a_later_transaction(launch):
    cluster = launch()
    cluster.clock("n2", skew="1h")
    cluster.write("plum", "ALL", via="n2")
    assert applied(cluster, swap("plum", "pear"))
    assert cluster.read("SERIAL") == "plum"


def test_age_ends_an_unfinished_transaction(simulate):
    cluster = simulate()
    accepted_by_n1_alone(cluster, claim("plum"))
    cluster.advance("11d")
    assert cluster.read("SERIAL") is None
    assert applied(cluster, claim("pear"))


def test_no_increment_is_lost_while_nodes_come_and_go(simulate):
    cluster = simulate()
    assert applied(cluster, claim(0))
    won, is_running = [], True

    async def increment(node):
        seen = 0
        while is_running:
            try:
                [answer] = await cluster.submit(swap(seen, seen + 1), node=node, consistency="ANY")
            except RequestError:
                continue
            won.extend([seen] * answer[0])
            seen = seen + 1 if answer[0] else int(answer.v)
            await asyncio.sleep(0.05)

    clients = [cluster.loop.create_task(increment(node)) for node in ("n1", "n3")]
    cluster.add(write_survey=True)
    cluster.sleep("2s")
    cluster.join("n4")
    cluster.decommission("n2")
    cluster.sleep("1s")
    is_running = False
    cluster.sleep("3s")

    assert [client.result() for client in clients] == [None, None]
    assert 20 < len(won) == len(set(won)) <= int(cluster.read("SERIAL"))


def test_local_serial_is_serial_only_within_a_datacenter():
    with Simulation(datacenters={"east": {"rack1": 3}, "west": {"rack1": 3}}, seed=1) as cluster:
        cluster.execute(
            "CREATE KEYSPACE ks WITH replication = {'class': 'NetworkTopologyStrategy', 'east': 3, 'west': 3}"
        )
        cluster.execute("CREATE TABLE ks.t (k int, c int, v text, PRIMARY KEY (k, c))")
        cluster.partition("n1,n2,n3")
        local = {"consistency": "LOCAL_QUORUM", "serial_consistency": "LOCAL_SERIAL"}

        assert [cluster.execute(claim(n), node=n, **local)[0][0] for n in ("n1", "n2", "n4")] == [
            True,
            False,
            True,
        ]
        assert_error(
            error_of(cluster.execute, claim("plum", 2)), WriteTimeout, "SERIAL", received=3, block_for=4
        )


def skewed(skew):
    cluster = Simulation(nodes=3, seed=1)
    cluster.execute(
        "CREATE KEYSPACE k WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 3}"
    )
    cluster.execute("CREATE TABLE k.t (id int PRIMARY KEY, v int)")
    cluster.clock("n3", skew=skew)
    return cluster


def test_a_replica_whose_clock_is_far_ahead_still_votes_and_stores():
    cluster = skewed("11d")
    for key in range(5):
        assert cluster.execute(
            "INSERT INTO k.t (id, v) VALUES (?, 1) IF NOT EXISTS", [key], consistency="ALL"
        )[0][0]
        assert cluster.execute("SELECT v FROM k.t WHERE id = ?", [key], node="n3") == [(1,)]


def test_a_truncation_under_skew_does_not_push_ballots_into_the_future():
    cluster = skewed("1h")
    cluster.execute("TRUNCATE k.t")
    cluster.heal()
    cluster.execute("INSERT INTO k.t (id, v) VALUES (1, 1) IF NOT EXISTS", consistency="QUORUM")
    cluster.execute("DELETE FROM k.t WHERE id = 1", consistency="ALL")
    assert cluster.execute("SELECT * FROM k.t", consistency="ALL") == []
