"""A command waits for a slow node, and gives up on a paused one."""

from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from ringlab import ClusterError
from ringlab.rpc.grpc import keepalive
from tests.support.faults import open_lab

GIVES_UP = "^n1 does not answer; it is paused$"
COMMANDS = {
    "flush": lambda cluster: cluster.flush(),
    "compact": lambda cluster: cluster.compact(),
    "cleanup": lambda cluster: cluster.cleanup(),
    "repair": lambda cluster: cluster.repair(),
    "corrupt": lambda cluster: cluster.disk("n1", corrupt=True),
}


@pytest.fixture
def simulation():
    with open_lab("simulation", None, nodes=1) as lab:
        lab.stored()
        lab.cluster.disk("n1", slow="1m")
        yield lab.cluster


@pytest.mark.parametrize("command", COMMANDS)
def test_a_simulation_gives_up_on_a_paused_node(simulation, command):
    if command == "repair":
        simulation.disk("n1", corrupt=True)  # Dropping the block gives a lone node something to write.
    simulation.later("1s", lambda: simulation.pause("n1"))  # By then it is waiting for its slow disk.
    began = simulation.time
    with pytest.raises(ClusterError, match=GIVES_UP) as failure:
        COMMANDS[command](simulation)
    assert failure.type is ClusterError
    assert simulation.time - began == pytest.approx(15, abs=0.1)
    simulation.heal()
    assert simulation.flush() == ["n1"]


def test_a_simulation_waits_for_a_slow_node_through_a_short_pause(simulation):
    simulation.later("12s", lambda: simulation.pause("n1"))
    simulation.later("21s", lambda: simulation.resume("n1"))
    assert simulation.flush() == ["n1"]
    assert simulation.time > 60 and simulation.status()[0].sstables == 1


def test_a_simulated_start_returns_although_the_node_is_paused_meanwhile(simulation):
    simulation.kill("n1")
    simulation.later("10.00005s", lambda: simulation.pause("n1"))
    simulation.start("n1")
    assert simulation.is_paused("n1")


def test_processes_wait_for_a_slow_node_until_it_is_paused(tmp_path, monkeypatch):
    monkeypatch.setattr(keepalive, "PING_INTERVAL", 1.1)  # A node takes at most one ping a second.
    monkeypatch.setattr(keepalive, "PING_TIMEOUT", 2.0)
    with ThreadPoolExecutor() as threads, open_lab("processes", tmp_path, nodes=1) as lab:
        lab.stored()
        lab.hang_up()
        lab.cluster.disk("n1", slow="1h")
        flush = threads.submit(lab.cluster.flush)
        try:
            assert not wait([flush], timeout=4).done  # Past the two pings that gRPC allows by default.
            lab.cluster.pause("n1")
            with pytest.raises(ClusterError, match=GIVES_UP) as failure:
                flush.result(timeout=30)
            assert failure.type is ClusterError
        finally:
            lab.cluster.kill("n1")
