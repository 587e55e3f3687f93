"""A new cluster is up only once its nodes can reach each other."""

from contextlib import closing
from select import select

from ringlab import Cluster
from ringlab.cluster.processes.launcher import Launcher
from tests.support.native import Client
from tests.support.processes import until


def test_a_founder_is_not_ready_before_an_earlier_one_knows_that_it_listens(monkeypatch):
    begin, reported_early = Launcher._begin, []

    def has_reported(launcher, name):
        return bool(select([launcher._sockets[name]], [], [], 0)[0])

    def begin_in_turn(launcher, name, *arguments):
        """n2 finds n1's port closed, and is then paused until n1 has answered a client."""
        if name == "n1":
            begin(launcher, "n2", *arguments)
            until(lambda: has_reported(launcher, "n2"))
            launcher.pause(["n2"])
            begin(launcher, "n1", *arguments)
            until(lambda: "Serving clients" in cluster.folder.node("n1").log.read_text())
            with closing(Client(cluster)) as client:
                client.start()
            reported_early.append(has_reported(launcher, "n1"))
            launcher.resume(["n2"])

    monkeypatch.setattr(Launcher, "_begin", begin_in_turn)
    cluster = Cluster(nodes=2)
    with cluster:
        assert reported_early == [False]
