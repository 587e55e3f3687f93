"""`enable` and `disable`, and the settings that they start from."""

import pytest

from ringlab import ConnectionLost, Simulation, errors
from ringlab.config.spec import ClusterSpec, SpecError
from ringlab.lab.experiment.timeline import parse_steps
from ringlab.lab.running.player import TimelinePlayer
from ringlab.util.user_errors import UsageError
from tests.support.simulated import launch, of_kind, without

HINTS = {"hinted_handoff_enabled": True}
TWO_DATACENTERS = {"east": {"r1": 1, "r2": 1}, "west": {"r1": 1}}
WRITE = "INSERT INTO t (k, c, v) VALUES (1, 1, 1)"


def hinted(cluster, coordinator="n1"):
    others = [node for node in cluster.nodes if node != coordinator]
    with without(cluster, *others), cluster.events() as events:
        cluster.execute(WRITE, node=coordinator, consistency="ONE")
    return sorted(event.target for event in of_kind(events, "hint_stored"))


def seen_up(cluster, node):
    return [each.name for each in cluster.status(node=node) if each.up]


def ids(faults):
    return [fault.id for fault in faults]


def test_the_narrowest_target_decides_a_nodes_setting():
    timeouts = {"n1": "1s", "r2": "2s", "east": "3s", "all": "4s"}
    spec = ClusterSpec.build(
        datacenters={"east": {"r1": 2, "r2": 1}, "west": {"r1": 1}},
        settings={"request_timeout": "5s", "read_request_timeout": "6s"},
        node_settings={target: {"request_timeout": timeout} for target, timeout in timeouts.items()},
    )
    settings = [spec.settings_of(member) for member in spec.members]
    assert [each.request_timeout for each in settings] == [1, 3, 2, 4]
    assert {each.read_request_timeout for each in settings} == {6}


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ({"n4": {}}, "node_settings.n4: no such node"),
        ({"r1": {}}, "several datacenters have a r1"),
        ({"n1,": {}}, "no such node"),
        ({"n1": {"commitlog_sync": "never"}}, "node_settings.n1.commitlog_sync"),
        ({"n1": 3}, "node_settings.n1: expected a mapping"),
    ],
)
def test_a_mistake_in_node_settings_is_named(written, message):
    with pytest.raises(SpecError, match=message):
        ClusterSpec.build(datacenters=TWO_DATACENTERS, node_settings=written)


def test_each_coordinator_follows_its_own_settings_also_one_that_was_added():
    with launch(4, nodes=2, node_settings={"n2": HINTS}) as cluster:
        cluster.add(settings=HINTS)
        cluster.add()
        assert [bool(hinted(cluster, node)) for node in cluster.nodes] == [False, True, True, False]


def test_a_bad_setting_for_a_new_node_is_wrong_usage():
    with Simulation(nodes=1) as cluster:
        with pytest.raises(UsageError, match=r"settings\.commitlog_sync: 'never' is not supported"):
            cluster.add(settings={"commitlog_sync": "never"})
        assert cluster.nodes == ["n1"]


def test_handoff_is_switched_for_one_datacenter_or_all_until_the_node_restarts():
    settings = HINTS | {"hinted_handoff_disabled_datacenters": ["west"]}
    with launch(settings=settings, datacenters=TWO_DATACENTERS) as cluster:
        assert hinted(cluster) == ["n2"]
        assert ids(cluster.enable("handoff", "n1", datacenter="west")) == ["n1:handoff:west"]
        assert hinted(cluster) == ["n2", "n3"]
        assert ids(cluster.disable("handoff", "n1")) == ["n1:handoff"]
        assert hinted(cluster) == []
        assert cluster.settle(), "the hints that were stored are still delivered"
        cluster.kill("n1")
        cluster.start("n1")
        assert cluster.faults() == []
        assert hinted(cluster) == ["n2"]


def test_a_node_without_gossip_is_down_to_its_peers_but_still_coordinates():
    with launch() as cluster:
        cluster.disable("gossip", "n3")
        for _ in ("at once", "a minute later"):
            assert (seen_up(cluster, "n1"), seen_up(cluster, "n3")) == (["n1", "n2"], cluster.nodes)
            cluster.execute(WRITE, node="n3", consistency="ALL")
            with pytest.raises(errors.Unavailable):
                cluster.execute(WRITE, node="n1", consistency="ALL")
            cluster.sleep(60)
        assert list(map(str, cluster.heal())) == ["n3 has gossip disabled"]
        for _ in range(30):
            assert all(seen_up(cluster, node) == cluster.nodes for node in cluster.nodes)
            cluster.sleep(1)


def test_a_node_without_its_client_port_is_still_a_replica():
    with launch() as cluster:
        cluster.disable("binary", "n1")
        with pytest.raises(ConnectionLost, match="closed its client port"):
            cluster.execute(WRITE, node="n1")
        cluster.execute(WRITE, consistency="ALL")
        assert cluster.enable("binary") == cluster.faults() == []
        cluster.execute(WRITE, node="n1")


def test_a_programs_driver_loses_a_node_without_its_client_port_and_finds_it_again():
    def program():
        session = cluster.connect()
        cluster.disable("binary", "n2")
        for _ in range(6):
            session.execute("SELECT key FROM system.local")
        cluster.sleep(5)
        down = [host.address for host in session.cluster.metadata.all_hosts() if not host.is_up]
        with cluster.calm():
            return down, all(host.is_up for host in session.cluster.metadata.all_hosts())

    with Simulation(nodes=2) as cluster:
        assert cluster.run(program) == ([cluster.endpoints["n2"].address], True)


def test_sstables_pile_up_while_autocompaction_is_off():
    def sstables():
        cluster.sleep(1)
        return [node.sstables for node in cluster.status()]

    with launch(2, nodes=2) as cluster:
        assert ids(cluster.disable("autocompaction", "n2", tables="ks")) == ["n2:autocompaction:ks.t"]
        for _ in range(4):
            cluster.execute(WRITE, consistency="ALL")
            cluster.flush()
        assert sstables() == [1, 4]
        cluster.heal("n2:autocompaction:ks.t")
        assert sstables() == [1, 1]


def test_a_step_switches_back_when_its_time_is_up():
    with launch() as cluster:
        steps = parse_steps({"at": "1s", "disable": ["gossip", "n2", "n3"], "for": "2s"}, (), end=9, room=1)
        start = cluster.time
        TimelinePlayer(cluster, cluster.execute, lambda: cluster.time - start, cluster.later).start(steps, 9)
        cluster.sleep(2)
        assert ids(cluster.faults()) == ["n2:gossip", "n3:gossip"]
        cluster.sleep(2)
        assert cluster.faults() == []


@pytest.mark.parametrize(
    ("what", "options", "message"),
    [
        ("hints", {}, "what"),
        ("gossip", {"datacenter": "dc1"}, "only with handoff"),
        ("handoff", {"datacenter": "dc2"}, "no datacenter named 'dc2'"),
        ("handoff", {"tables": "ks"}, "only with autocompaction"),
        ("autocompaction", {"tables": "nowhere"}, "no keyspace"),
    ],
)
def test_a_switch_that_does_not_exist_is_refused(what, options, message):
    with Simulation(nodes=1) as cluster, pytest.raises(UsageError, match=message):
        cluster.disable(what, **options)
