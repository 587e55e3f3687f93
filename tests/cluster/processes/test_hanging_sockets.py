"""What real sockets do under a power loss and in a black hole."""

import socket

import psutil
import pytest

from ringlab import Cluster
from ringlab.cluster.processes import hanging_sockets
from tests.support.processes import until

OPTIONS_FRAME = bytes([4, 0, 0, 1, 5, 0, 0, 0, 0])


def connected(cluster):
    client = socket.create_connection(("127.0.0.1", cluster.port), timeout=30)
    client.sendall(OPTIONS_FRAME)
    assert client.recv(4096)
    return client


def assert_silent(client):
    client.settimeout(0.3)
    client.sendall(OPTIONS_FRAME)
    with pytest.raises(TimeoutError):
        client.recv(4096)
    client.settimeout(30)


def cut_power(cluster):
    """Returns the process that keeps n1's sockets, once it has made new connections hang."""

    def connecting_hangs():
        try:
            socket.create_connection(("127.0.0.1", cluster.port), timeout=0.2).close()
        except TimeoutError:
            return True
        return False

    holder = psutil.Process(cluster.backend.pid("n1"))
    cluster.kill("n1", power_loss=True)
    until(connecting_hangs)
    assert hanging_sockets.__name__ in holder.cmdline()
    return holder


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


def test_sockets_hang_from_a_power_loss_until_the_start_and_nothing_outlives_the_cluster():
    with Cluster(nodes=1) as cluster, connected(cluster) as client:
        first = cut_power(cluster)
        assert_silent(client)
        assert [str(fault) for fault in cluster.faults()] == ["n1 is down"]
        cluster.start("n1")
        with pytest.raises(ConnectionResetError):
            client.recv(4096)

        with connected(cluster) as client:
            cluster.link("client", "n1", black_hole=True)
            assert_silent(client)
            cluster.heal()
            assert client.recv(4096)
        second = cut_power(cluster)
    until(lambda: is_gone(first) and is_gone(second))
    assert not cluster.folder.path.exists()


def test_hanging_sockets_end_when_their_folder_is_moved(tmp_path):
    with Cluster(nodes=1, port=0, directory=tmp_path / "a") as cluster:
        holder = cut_power(cluster)
        (tmp_path / "a").rename(tmp_path / "b")
        until(lambda: is_gone(holder))
        (tmp_path / "b").rename(tmp_path / "a")
