"""Nodes join and leave under load, and no acknowledged write is ever missing."""

import asyncio
from contextlib import contextmanager, nullcontext
from random import Random

import pytest

from ringlab import ClusterError, errors
from ringlab.cluster.commands.topology import RemoveCommand
from tests.support.simulated import launch, of_kind, running, sent, without

TABLE = "(k int PRIMARY KEY, v int)"
WRITE = "UPDATE t SET v = ? WHERE k = ?"
KEYS = range(40)
HINTS = {"hinted_handoff_enabled": True}


def filled(replication=3, nodes=4, **options):
    size = {} if "datacenters" in options else {"nodes": nodes}
    cluster = launch(replication, TABLE, num_tokens=4, **size, **options)
    for key in KEYS:
        cluster.execute(WRITE, (0, key), consistency="ALL")
    return cluster


def values(cluster, level="QUORUM"):
    return dict(cluster.execute("SELECT k, v FROM t", consistency=level))


def replicas(cluster):
    return {key: cluster.where("ks.t", key).replicas for key in KEYS}


def is_complete(cluster):
    """Every replica holds every key."""
    held = [cluster.replicas("ks.t", key) for key in KEYS]
    return all(each.items and each.agree and not each.silent for each in held)


@contextmanager
def at_first_range(action):
    """A `progress` argument that acts once streaming has begun."""
    pending = [action]
    yield lambda *_: pending and pending.pop()()
    assert not pending


class Load:
    """Each client raises its own keys' values, and reads them back through any node."""

    def __init__(self, cluster, seed, pause=0.1):
        self.acknowledged = dict.fromkeys(KEYS, 0)
        self.stale, self.failures, self.reads = [], [], 0
        self._cluster, self._random, self._pause = cluster, Random(seed), pause
        self._stopping = False

    def __enter__(self):
        self._clients = [self._cluster.loop.create_task(self._run(KEYS[first::2])) for first in range(2)]
        return self

    def __exit__(self, *exception):
        self._stopping = True
        for client in self._clients:
            self._cluster.loop.run(client)
        assert self.stale == []

    async def _run(self, keys):
        value = 0
        while not self._stopping:
            value += 1
            written, read = self._random.choice(keys), self._random.choice(KEYS)
            try:
                await self._submit(WRITE, value, written)
                self.acknowledged[written] = value
                least = self.acknowledged[read]
                rows = await self._submit("SELECT v FROM t WHERE k = ?", read)
                self.reads += 1
                if not rows or rows.one().v < least:
                    self.stale.append((self._cluster.time, read, rows, least))
            except (errors.RequestError, ClusterError) as error:
                self.failures.append(error)
            await asyncio.sleep(self._random.random() * self._pause)

    def _submit(self, cql, *values):
        cluster = self._cluster
        serving = [endpoint.name for endpoint in cluster.membership.serving().endpoints]
        node = self._random.choice([node for node in serving if node in running(cluster)])
        return cluster.submit(cql, values, node=node, consistency="QUORUM")

    def check(self):
        stored = values(self._cluster)
        assert [key for key, value in self.acknowledged.items() if stored.get(key, -1) < value] == []


@pytest.mark.parametrize("seed", range(6))
def test_acknowledged_writes_stay_readable_through_random_changes(seed):
    random = Random(seed)
    names = ["dc1", "dc2"][: random.randint(1, 2)]
    layout = {name: {"a": 2, random.choice("bc"): 1, "d": random.randint(1, 2)} for name in names}
    factors = {name: random.randint(1, 3) for name in names}
    replication = factors if random.random() < 0.7 else factors["dc1"]
    total = sum(factors.values()) if replication is factors else replication
    cluster = filled(replication, datacenters=layout, seed=seed)
    cluster.link("all", "all", kind="stream", delay="20ms")
    # Replicas then differ, so it matters which is streamed from. A dead node's heirs would not be safe.
    if is_lossy := total > 2 and seed % 2:
        cluster.link("all", "all", kind="mutation", loss=0.1)
    with Load(cluster, seed) as load:
        for _ in range(4):
            datacenter = random.choice(names)
            members = [node.name for node in cluster.status() if node.datacenter == datacenter]
            commands = ["add"] + ["decommission"] * (len(members) > 3)
            if total > 2 and not is_lossy:
                commands += ["replace"] + ["remove"] * (len(members) > 3)
            command, node = random.choice(commands), random.choice(members)
            if command == "add":
                cluster.add(datacenter=datacenter, rack=random.choice("abe"))
            else:
                if command != "decommission":
                    cluster.stop(node)
                getattr(cluster, command)(node)
            cluster.cleanup()
            cluster.sleep(0.2)
    load.check()
    assert load.reads > 10


@pytest.mark.parametrize("factor", [1, 2, 3])
def test_a_healthy_cluster_refuses_no_request_while_it_changes(factor):
    cluster = filled(factor, settings={"write_request_timeout": "100ms"})
    with Load(cluster, factor, pause=0.004) as load:
        cluster.add()
        cluster.decommission("n2")
    load.check()
    # Only those on their way to or through n2 as it goes.
    assert not any(isinstance(failure, errors.Unavailable) for failure in load.failures)
    assert len(load.failures) <= 2


def test_a_joiner_is_sent_writes_but_no_reads_and_each_write_waits_for_one_more():
    cluster = filled(nodes=3)
    requests = []

    def ask():
        for key in KEYS:
            requests.append(cluster.submit(WRITE, (1, key), consistency="QUORUM"))
            cluster.submit("SELECT v FROM t WHERE k = ?", (key,), consistency="ALL")
        cluster.submit("SELECT count(*) FROM t", consistency="ALL")

    cluster.link("n2,n3", "n1", kind="ack", loss=1)
    cluster.add(write_survey=True)
    with cluster.events() as events:
        ask()
        cluster.sleep(3)
    cluster.join("n4")
    gained = ["n4" in nodes for nodes in replicas(cluster).values()]
    assert len([event for event in sent(events, "mutation") if event.details["to"] == "n4"]) == sum(gained)
    assert {event.details["to"] for event in sent(events, "read")} <= {"n1", "n2", "n3"}
    for request, pending in zip(requests, gained, strict=True):
        with pytest.raises(errors.WriteTimeout) as timeout:
            request.result()
        assert (timeout.value.received, timeout.value.block_for) == (1 + pending, 2 + pending)


def test_a_joiner_streams_one_copy_and_cleanup_drops_exactly_what_moved():
    cluster = filled(2)
    change = cluster.add()
    assert change.streamed.partitions == sum("n5" in nodes for nodes in replicas(cluster).values()) > 0
    cluster.cleanup()
    assert is_complete(cluster)
    cluster.down()
    cluster.up()
    with cluster.events() as events:
        cluster.compact()
    held = {event.node: event.details["partitions"] for event in of_kind(events, "compacted")}
    assert held == {
        node: sum(node in nodes for nodes in replicas(cluster).values()) for node in cluster.nodes
    }


BREAKS = {
    "killed": lambda cluster, node: cluster.later(0, lambda: cluster.kill(node)),
    "paused": lambda cluster, node: cluster.pause(node),
    "cut off": lambda cluster, node: cluster.partition(node),
    "full": lambda cluster, node: cluster.disk(node, full=True),
}


@pytest.mark.parametrize(
    ("command", "victim", "how"),
    [
        *[("add", "n2", how) for how in ("killed", "paused", "cut off")],
        *[("add", "n5", how) for how in ("killed", "cut off", "full")],
        *[("decommission", "n4", how) for how in ("killed", "cut off")],
        *[("decommission", "n2", how) for how in BREAKS],
        *[("remove", "n2", how) for how in ("killed", "cut off")],
        *[("replace", victim, "killed") for victim in ("n2", "n5")],
    ],
)
def test_a_change_that_breaks_half_way_moves_no_reads_and_can_be_finished(command, victim, how):
    cluster = filled(latency="10ms")
    before, arguments = replicas(cluster), [] if command == "add" else ["n4"]
    dead = ["n4"] if command in ("remove", "replace") else []
    if dead:
        cluster.stop(dead)
    with Load(cluster, 0, pause=0.5) as load:
        with at_first_range(lambda: BREAKS[how](cluster, victim)) as progress, pytest.raises(ClusterError):
            getattr(cluster, command)(*arguments, progress=progress)
        assert replicas(cluster) == before
        cluster.heal(*(fault for fault in cluster.faults() if fault.id not in dead))
        cluster.sleep(5)
        if command in ("decommission", "remove"):
            getattr(cluster, command)(*arguments)
        elif cluster.membership.status("n5") == "joining":  # One that was restarted has joined by itself.
            cluster.resume_bootstrap("n5")
        assert not cluster.membership.changes
    load.check()
    assert {tuple(each.name for each in cluster.status(node=node) if each.up) for node in cluster.nodes} == {
        tuple(cluster.nodes)
    }


def test_a_joiner_that_was_paused_carries_on_without_its_command():
    cluster = filled(1, nodes=1, latency="10ms")
    with (
        at_first_range(lambda: cluster.pause("n2")) as progress,
        pytest.raises(ClusterError, match="n2 does"),
    ):
        cluster.add(progress=progress)
    cluster.heal()
    cluster.sleep(5)
    assert [node.state for node in cluster.status(node="n1")] == ["up", "up"]
    assert values(cluster) == dict.fromkeys(KEYS, 0)


def test_an_heir_that_missed_a_table_does_not_take_over_without_it():
    cluster = filled(1, nodes=2)
    cluster.link("all", "all", kind="schema", loss=1)
    cluster.execute("CREATE TABLE u (k int PRIMARY KEY)", node="n1")
    key = next(key for key, nodes in replicas(cluster).items() if nodes == ["n1"])
    cluster.execute(f"INSERT INTO u (k) VALUES ({key})", node="n1")
    with pytest.raises(ClusterError, match="n2 cannot get the schema"):
        cluster.decommission("n1", force=True)
    cluster.heal()
    cluster.decommission("n1", force=True)
    assert cluster.execute("SELECT k FROM u") == [(key,)]


@pytest.mark.parametrize("away", ["kill", "pause"])
def test_a_node_that_was_away_learns_of_the_change(away):
    cluster = filled({"dc1": 2}, datacenters={"dc1": {"a": 3}, "dc2": {"a": 1}})
    with at_first_range(lambda: cluster.pause("n4")) as progress:
        cluster.add(datacenter="dc1", progress=progress)
    if away == "kill":
        cluster.kill("n4")
        cluster.decommission("n1")
    cluster.heal()
    cluster.cleanup()
    cluster.sleep(3)
    assert [node.name for node in cluster.status(node="n4") if node.up] == cluster.nodes
    assert len(cluster.execute("SELECT peer FROM system.peers", node="n4")) == len(cluster.nodes) - 1
    assert len(cluster.execute("SELECT k FROM t", node="n4", consistency="ONE")) == len(KEYS)


def hint_everything(cluster, target, coordinator):
    """Leaves the only copy of the target's new values in the coordinator's hints."""
    cluster.link(coordinator, target, kind="mutation,hint", loss=1)
    for write in [cluster.submit(WRITE, (1, key), node=coordinator, consistency="ANY") for key in KEYS]:
        write.result()


def hints_arrive(cluster):
    cluster.heal()
    cluster.sleep(25)
    return values(cluster) == dict.fromkeys(KEYS, 1) and not any(node.hints for node in cluster.status())


@pytest.mark.parametrize("command", ["remove", "replace"])
def test_hints_for_a_node_that_left_are_deleted(command):
    cluster = filled(1, settings=HINTS)
    hint_everything(cluster, "n2", "n1")
    kept = [key for key, value in values(cluster).items() if value]
    assert len(kept) < len(KEYS)
    cluster.kill("n2")
    getattr(cluster, command)("n2")
    cluster.heal()
    cluster.sleep(25)
    assert not any(node.hints for node in cluster.status())
    assert [key for key, value in values(cluster).items() if value] == kept


def test_hints_reach_a_leaver_before_it_streams():
    cluster = filled(1, settings=HINTS)
    hint_everything(cluster, "n2", "n1")
    cluster.heal()
    cluster.decommission("n2")
    assert values(cluster) == dict.fromkeys(KEYS, 1)


def test_hints_delivered_to_a_leaver_that_has_already_streamed_reach_its_heirs():
    cluster = filled(1, nodes=3, settings=HINTS)
    hint_everything(cluster, "n2", "n1")
    slow = cluster.link("n2", "n3", kind="stream", delay="8s")
    cluster.later(4, lambda: cluster.heal(*(fault for fault in cluster.faults() if fault != slow)))
    with cluster.events() as events:
        cluster.decommission("n2", force=True)
    assert "n2" in [event.details["target"] for event in of_kind(events, "hints_delivered")]
    assert hints_arrive(cluster)


def test_a_leaver_hands_over_its_hints():
    cluster = filled(1, settings=HINTS)
    hint_everything(cluster, "n3", "n2")
    cluster.link("n2", "n1", kind="hint", delay="1s")
    cluster.decommission("n2")
    assert hints_arrive(cluster)


def test_a_leaver_hands_over_the_hints_that_it_stores_at_the_last_moment():
    cluster = filled({"dc1": 1}, datacenters={"dc1": {"a": 1}, "dc2": {"a": 2}}, settings=HINTS)
    cluster.stop("n1")
    cluster.link("n3", "n2", kind="hint", delay="1s")
    for key in KEYS:
        cluster.later(key / 14, lambda key=key: cluster.submit(WRITE, (1, key), node="n2", consistency="ANY"))
    cluster.link("n3", "n2", kind="gossip", delay="1.5s")
    cluster.decommission("n2", force=True)
    assert hints_arrive(cluster)


def test_removing_the_only_replica_counts_the_lost_ranges():
    cluster = filled(1)
    kept = [key for key, nodes in replicas(cluster).items() if nodes != ["n2"]]
    cluster.kill("n2")
    assert cluster.remove("n2").streamed.orphaned_ranges >= 4
    assert sorted(values(cluster)) == kept


def test_a_replacement_has_the_same_tokens_and_a_new_name():
    cluster = filled()
    member = cluster.endpoints["n4"].member
    cluster.kill("n4")
    assert cluster.replace("n4").joined == "n5"
    assert cluster.endpoints["n5"].member.tokens == member.tokens
    assert is_complete(cluster)
    cluster.decommission("n5")
    assert cluster.add().joined == "n6"


def test_changes_that_make_no_sense_are_refused():
    cluster = filled(nodes=3)
    taken = cluster.endpoints["n2"].member.tokens[0]
    for complaint, command in {
        "leave 2 nodes for the 3 replicas of keyspace ks": lambda: cluster.decommission("n1"),
        "n1 is running; `decommission` it": lambda: cluster.remove("n1"),
        "n2 is running; `decommission` it": lambda: cluster.replace("n2"),
        "no node, rack or datacenter named 'n9'": lambda: cluster.remove("n9"),
        "datacenter1 is 3 nodes; name one": lambda: cluster.decommission("datacenter1"),
        "belongs to n2": lambda: cluster.add(tokens=[taken]),
        "is not from": lambda: cluster.add(tokens=[1 << 63]),
    }.items():
        with pytest.raises(ClusterError, match=complaint):
            command()
    with without(cluster, "n3"), pytest.raises(ClusterError, match="a dead node leaves by `remove`"):
        cluster.decommission("n3")

    def another():
        with pytest.raises(ClusterError, match="n4 cannot bootstrap while n1 is leaving"):
            cluster.add()
        with pytest.raises(ClusterError, match="another change of topology is under way on n1"):
            cluster.rebuild("n1")

    cluster.link("n2", "n1", kind="gossip", delay="0.9s")
    cluster.later(0.1, another)
    cluster.decommission("n1", force=True)
    cluster.heal()
    cluster.execute(
        "ALTER KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}"
    )
    with pytest.raises(ClusterError, match="3 replicas of keyspace system_distributed"):
        cluster.decommission("n2")
    cluster.decommission("n2", force=True)
    with pytest.raises(ClusterError, match="n3 is the only node"):
        cluster.decommission("n3", force=True)
    assert values(cluster, "ONE") == dict.fromkeys(KEYS, 0)


def test_a_progress_function_may_give_commands():
    cluster = launch(nodes=4, latency="10ms")
    cluster.execute("INSERT INTO t (k, c, v) VALUES (1, 1, 1)")
    with pytest.raises(ClusterError, match="n5"):
        cluster.add(progress=lambda *_: cluster.is_running("n5") and cluster.kill("n5"))
    cluster.remove("n5")
    assert cluster.nodes == ["n1", "n2", "n3", "n4"]


@pytest.mark.parametrize("command", [("add",), ("replace", "n2"), ("remove", "n2"), ("cleanup",)])
def test_nothing_moves_while_only_dead_nodes_know_the_tables(command):
    cluster = filled(2)
    cluster.stop("n2,n3,n4")
    cluster.disk("n1", wipe=True)
    with pytest.raises(ClusterError, match=r"cannot get the schema about ks\.t"):
        getattr(cluster, command[0])(*command[1:])
    cluster.heal()
    cluster.settle()
    assert cluster.nodes == ["n1", "n2", "n3", "n4"]
    assert len(values(cluster, "ALL")) == len(KEYS)


def test_a_joiner_whose_sources_die_as_it_starts_does_not_join():
    cluster = filled(1)
    cluster.later(0, lambda: cluster.kill("n1,n2,n3,n4"))
    with pytest.raises(ClusterError):
        cluster.add()
    cluster.heal()
    cluster.cleanup()
    assert len(values(cluster)) == len(KEYS)


def test_a_node_that_missed_a_raised_factor_does_not_clean_up_by_the_old_one():
    cluster = filled(1)
    cluster.link("all", "n4", kind="schema", loss=1)
    cluster.execute(
        "ALTER KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 4}"
    )
    with pytest.raises(ClusterError, match="n4 cannot get the schema"):
        cluster.cleanup(node="n4")


@pytest.mark.parametrize("command", ["remove", "replace"])
def test_two_dead_nodes_of_five_can_both_go(command):
    cluster = filled(3, nodes=5)
    cluster.kill("n4", "n5")
    first, second = (getattr(cluster, command)(node) for node in ("n4", "n5"))
    assert (first.to_repair, second.to_repair) == (("n5",) if command == "remove" else (), ())
    assert is_complete(cluster)


def test_a_range_with_no_live_replica_stops_a_replacement_but_not_a_removal():
    cluster = filled(2, nodes=5)
    cluster.stop("n4", "n5")
    with pytest.raises(ClusterError, match="needs data from n5"):
        cluster.replace("n4")
    assert cluster.remove("n4").streamed.orphaned_ranges > 0
    cluster.start("n5")
    cluster.repair()
    assert len(values(cluster)) == len(KEYS) and is_complete(cluster)


def test_a_removal_reports_a_failed_stream_and_finishes_the_others():
    cluster = filled(2, nodes=3)
    cluster.stop("n3")
    cluster.disk("n1", corrupt=True)
    result = cluster.remove("n3")
    assert result.streamed.failed_ranges > 0 and result.streamed.partitions > 0
    assert "their streams failed" in RemoveCommand(node="n3").describe(result)
    assert cluster.nodes == ["n1", "n2"]


@pytest.mark.parametrize(("silence_s", "joins"), [(50, True), (70, False)])
def test_a_stream_under_way_outlasts_a_conviction_but_not_its_own_timeout(silence_s, joins):
    cluster = filled(1, nodes=1, settings={"internode_streaming_tcp_user_timeout": "60s"})
    cluster.add(join=False)
    cluster.link("n1", "n2", kind="stream", delay="5ms")
    opinions = []

    def cut():
        cluster.partition("n2", black_hole=True)
        cluster.later(45, lambda: opinions.append(cluster.status(node="n2")[0].up))
        cluster.later(silence_s, cluster.heal)

    cluster.later(0.008, cut)
    with nullcontext() if joins else pytest.raises(ClusterError, match="no answer from n1"):
        cluster.join("n2")
    assert opinions == [False]
    assert not joins or is_complete(cluster)


def test_a_joiner_gets_the_tombstones_that_are_past_gc_grace():
    cluster = filled(2, nodes=2)
    with without(cluster, "n2"):
        cluster.execute("DELETE FROM t WHERE k = 1", consistency="ONE")
    cluster.advance("11d")
    cluster.add(tokens=[0])
    cluster.decommission("n1", force=True)
    cluster.repair()
    assert 1 not in values(cluster, "ALL")
