"""Nodes that `ringlab node` runs, under the ordinary commands."""

import shutil
from contextlib import closing
from pathlib import Path
from urllib.request import urlopen

import pytest
from cassandra import ConsistencyLevel
from cassandra.query import SimpleStatement

from ringlab import Cluster, ClusterError
from ringlab.cluster.deploy import keeper_client, secret
from ringlab.config.spec import ClusterSpec
from ringlab.nodetool import nodetool
from ringlab.rpc.admin_pb2 import Nothing
from ringlab.rpc.grpc.server import ClusterAccess
from tests.support.processes import keyspace, until
from tests.support.web import serving
from tests.web.test_server import Caller

QUICK_JOINS = "settings: {write_request_timeout: 500ms}\n"
ROWS = 60


def attached(site):
    return closing(Cluster.attach(site.ringlab.state))


def fill(cluster, factor):
    session = cluster.connect()
    session.execute(keyspace("shop", factor))
    session.execute("CREATE TABLE shop.stock (item int PRIMARY KEY)")
    insert = session.prepare("INSERT INTO shop.stock (item) VALUES (?)")
    insert.consistency_level = ConsistencyLevel.ALL
    for item in range(ROWS):
        session.execute(insert, [item])
    cluster.disconnect()


def count(cluster):
    query = SimpleStatement("SELECT count(*) FROM shop.stock", consistency_level=ConsistencyLevel.ALL)
    rows = cluster.connect().execute(query).one().count
    cluster.disconnect()
    return rows


def states(cluster):
    return {node.name: node.state for node in cluster.status()}


def test_nodes_started_at_once_form_the_ring_of_their_file_and_take_every_fault(site):
    (site.home / "ring.yaml").write_text("datacenters: {east: {a: 1, b: 1}, west: {a: 1}}\n")
    first, second, _ = site.boot(3, "-f", "ring.yaml", "--metrics-port", str(site.port + 300))
    described = ClusterSpec.build(datacenters={"east": {"a": 1, "b": 1}, "west": {"a": 1}})
    with attached(site) as cluster:
        assert {endpoint.member for endpoint in cluster.membership.endpoints} == set(described.members)
        assert cluster.credentials is None
        fill(cluster, 3)
        assert nodetool(cluster, None, ["status"]).stdout.count("\nUN ") == 3
        with closing(Cluster.attach(second.folder)) as inside:
            assert str(cluster.endpoints["n2"].host_id) in nodetool(inside, None, ["info"]).stdout

        site.ringlab("kill", "n2", "--power-loss")
        cluster.pause("n3")
        assert states(cluster) == {"n1": "up", "n2": "down", "n3": "paused"}
        until(lambda: not second.is_healthy())
        assert "not serving" in site.ringlab.refusal(1, "health", second.keeper)
        with urlopen(f"http://{second.address}:{site.port + 300}/metrics") as page:
            assert 'ringlab_up{node="n2"} 0.0' in page.read().decode()
        assert {fault.id for fault in cluster.heal()} == {"n2", "n3"}
        second.serving()
        assert site.ringlab("health", second.keeper) == "Serving.\n"

        cluster.link("n1", "n2", kind="mutation", loss=1, next=1)
        assert len(cluster.faults()) == 1
        with cluster.events(gossip=False) as heard:
            cluster.connect(node="n1").execute("INSERT INTO shop.stock (item) VALUES (0)")
            with pytest.raises(ClusterError, match="already listening"), cluster.tail():
                pass
        assert [(e.node, e.details["to"]) for e in heard if e.kind == "dropped"] == [("n1", "n2")]
        assert cluster.faults() == []

        cluster.disconnect()
        cluster.disk("n3", wipe=True)
        until(lambda: all(node.up for name in cluster.nodes for node in cluster.status(node=name)))
        assert cluster.repair().partitions >= ROWS
        assert count(cluster) == ROWS
        assert sum("Serving clients" in line for line in cluster.logs("n2")) == 2
        assert second.output.read_text().count("Serving clients") == 2

    assert "from its own machine" in site.ringlab.refusal(2, "add")
    site.ringlab("down")
    site.ringlab("up")
    assert f"{ROWS}" in site.ringlab("cqlsh", "-e", "SELECT count(*) FROM shop.stock")
    site.ringlab("down", "--wipe")
    site.ringlab("start", "all")
    assert "shop" not in site.ringlab("cqlsh", "-e", "DESCRIBE KEYSPACES")
    site.ringlab("detach")
    assert not site.ringlab.state.exists()
    assert first.shut_down() == 0
    assert first.output.read_text().endswith("Stopped\n")


def test_the_data_outlasts_a_join_a_replacement_and_a_decommission(site):
    (site.home / "quick.yaml").write_text("nodes: 1\n" + QUICK_JOINS)
    first = site.machine(1).boot("-f", "quick.yaml").serving()
    second = site.machine(2).boot().serving()
    site.ringlab("attach", second.keeper, "--secret-file", site.secret)
    with attached(site) as cluster:
        assert cluster.spec.settings.write_request_timeout == 0.5
        fill(cluster, 2)
        third = site.machine(3).boot(RINGLAB_NODE_RACK="rack2").serving()
        assert cluster.endpoints["n3"].member.rack == "rack2"

        tokens = cluster.endpoints["n1"].member.tokens
        first.shut_down()
        site.machine(4).boot("--replace", "n1", seeds=third.keeper).serving()
        until(lambda: cluster.nodes == ["n2", "n3", "n4"])
        assert cluster.endpoints["n4"].member.tokens == tokens

        status, last_line = first.boot().ending()
        assert (status, "n1 was taken off the ring while it was away" in last_line) == (1, True)
        assert (first.folder / "n1" / "data").exists()

        cluster.decommission("n2", force=True)
        assert second.ending()[0] == 0
        assert not (second.folder / "n2").exists()
        assert count(cluster) == ROWS
    # Both of the nodes that it was attached to have gone.
    assert [node["name"] for node in site.ringlab.json("status")["nodes"]] == ["n3", "n4"]


def test_a_keeper_that_was_away_learns_what_changed(site):
    first, second = site.boot(2)
    with attached(site) as cluster:
        second.shut_down()
        cluster.clock("n2", skew="5s")
        with pytest.raises(ClusterError, match=f"`ringlab node` of n2 does not answer at {second.keeper}"):
            cluster.start("n2")
        with pytest.raises(ClusterError, match="does not answer"):
            cluster.down(wipe=True)
        assert cluster.is_running("n1")
        for command in "down", "up":
            assert "of n2 does not answer" in site.ringlab.refusal(1, command)

        assert "a node cannot change these" in second.boot("--rack", "other").ending()[1]
        second.boot().serving()
        first.shut_down()
        until(lambda: [fault.kind for fault in cluster.faults()] == ["down", "clock"])

        # With its volume lost, the first seed must neither found a second cluster nor serve as n1.
        shutil.rmtree(first.folder)
        seeds = f"{first.keeper},{second.keeper}"
        second.shut_down()
        first.boot("--name", "n1", seeds=seeds)
        until(lambda: "Waiting for a cluster" in first.output.read_text())
        second.boot().serving()
        assert "run `ringlab remove n1` first" in first.ending()[1]
        cluster.remove("n1")
        first.boot("--name", "n1", seeds=seeds).serving()
        until(lambda: states(cluster) == {"n2": "up", "n1": "up"})


def test_a_keeper_that_refused_is_heard_as_soon_as_it_is_back(site, monkeypatch):
    monkeypatch.setattr(keeper_client, "_REDIAL", [("grpc.initial_reconnect_backoff_ms", 600_000)])
    machine = site.machine(1)
    with closing(keeper_client.Keepers(ClusterAccess(secret.read(Path(site.secret))))) as caller:
        assert isinstance(
            caller.call([machine.keeper], keeper_client.SURVEY, Nothing(), 2)[machine.keeper], OSError
        )
        machine.boot().serving()
        assert caller.call([machine.keeper], keeper_client.SURVEY, Nothing(), 10)[machine.keeper].pid


def test_a_node_that_lost_its_volume_is_replaced_at_the_same_address(site):
    first, second = site.boot(2)
    with attached(site) as cluster:
        fill(cluster, 2)
        second.shut_down()
        shutil.rmtree(second.folder)
        second.boot("--name", "n2", "--replace", "n2", seeds=first.keeper).serving()
        assert count(cluster) == ROWS and cluster.repair().partitions == 0

        cluster.stop("n1")
        assert cluster.replace("n1", same_address=True).streamed.partitions == ROWS
        assert states(cluster) == {"n1": "up", "n2": "up"}


def test_a_node_that_was_removed_rejoins_and_evicts_nobody(site):
    first, second, third = site.boot(3)
    with attached(site) as cluster:
        third.shut_down()
        cluster.remove("n3")
        fill(cluster, 1)
        first.shut_down()
        second.shut_down()
    third.boot().serving()
    with closing(Cluster.attach(third.folder)) as lone:
        lone.remove("n1")
    first.boot().serving()
    second.boot().serving()
    with attached(site) as cluster:
        until(lambda: all(len(cluster.backend.view(node).by_name) == 3 for node in ("n1", "n2", "n3")))
        until(lambda: states(cluster) == {"n1": "up", "n2": "up", "n3": "up"})
        assert cluster.backend.view("n3").status("n1") == "normal"


def test_the_page_runs_a_statement_and_tells_its_story(site):
    site.boot(2)
    with attached(site) as cluster, serving(cluster) as served:
        call = Caller(*served)
        call("sample", node="n1")
        call.run(keyspace("page", 2))
        call.run("CREATE TABLE page.t (k int PRIMARY KEY)")
        answer = call.run("INSERT INTO page.t (k) VALUES (1)")
        assert "n2" in str(call("story", trace=answer["trace"]))


def test_a_stranger_cannot_join(site):
    [first] = site.boot(1)
    (site.home / "other.yaml").write_text("name: other\n")
    assert "is named 'ringlab', not 'other'" in site.machine(2).boot("-f", "other.yaml").ending()[1]

    (wrong := site.home / "wrong").write_text("x" * 32)
    assert "chmod 600" in site.machine(2).boot("--secret-file", "wrong").ending()[1]
    wrong.chmod(0o600)
    assert "belongs to another cluster" in site.machine(2).boot("--secret-file", "wrong").ending()[1]
    assert "belongs to another" in site.ringlab.refusal(1, "attach", first.keeper, "--secret-file", "wrong")
    with attached(site) as cluster:
        assert cluster.nodes == ["n1"]


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--address", "0.0.0.0"], "belongs to --listen"),
        (["--address", "db1"], "must be an IPv4 address"),
        (["--name", "../up"], "nodes are named n1"),
        (["--seeds", "a:b"], "is not HOST or HOST:PORT"),
        (["--seeds", "127.0.0.1"], "there is no secret"),
        (["--port", "65500"], "leaves no room"),
        (["--port", "9000", "--keeper-port", "9100"], "a port of their own"),
    ],
)
def test_a_mistake_is_named(ringlab, flags, complaint):
    assert complaint in ringlab.refusal(2, "node", *flags)
    assert ringlab.left_nothing()
