"""A node that has lost its own counter shard must not overwrite the copies that others hold."""

import pytest

from ringlab import ClusterError
from tests.support.simulated import launch

TABLE = "(k int PRIMARY KEY, v counter)"
FACTOR = "ALTER KEYSPACE ks WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': {}}}"


def count_up(cluster):
    for _ in range(20):
        cluster.execute("UPDATE t SET v = v + 1 WHERE k = 1", consistency="ALL")


def scrubbed(cluster):
    cluster.disk("n1", corrupt=True)
    cluster.link("n1", "n2", kind="repair", loss=1)
    with pytest.raises(ClusterError, match="corrupt blocks were dropped"):
        cluster.repair()
    cluster.heal()


def cleaned_up(cluster):
    cluster.execute(FACTOR.format(1))
    cluster.cleanup()
    cluster.execute(FACTOR.format(3))


def crashed(cluster):
    cluster.kill("n1", power_loss=True)
    cluster.start("n1")


def damaged_while_stopped(cluster):
    cluster.stop("n1")
    disk = cluster.backend.machines["n1"].disk
    [segment] = [name for name in disk.names() if name.startswith("commitlog-")]
    content = disk.read(segment)
    disk.truncate(segment, 20)
    disk.append(segment, b"\x55" * (len(content) - 20))
    cluster.start("n1")


@pytest.mark.parametrize(
    ("lose", "sync", "durable"),
    [
        (scrubbed, "batch", True),
        (cleaned_up, "batch", True),
        (crashed, "batch", False),
        (crashed, "periodic", True),
        (damaged_while_stopped, "batch", True),
    ],
)
def test_no_increment_is_lost(lose, sync, durable):
    cluster = launch(3, TABLE, {"commitlog_sync": sync})
    cluster.execute(f"ALTER KEYSPACE ks WITH durable_writes = {durable}")
    count_up(cluster)
    lose(cluster)
    count_up(cluster)
    cluster.repair()
    assert cluster.execute("SELECT v FROM t", consistency="ALL") == [(40,)]


def test_clean_restarts_add_no_shard():
    cluster = launch(1, TABLE, nodes=1)
    loads = set()
    for _ in range(3):
        count_up(cluster)
        cluster.compact()
        loads.add(cluster.status()[0].load)
        cluster.down()
        cluster.up()
    assert len(loads) == 1
