import pytest

from ringlab import Cluster
from tests.support.processes import keyspace


@pytest.fixture(scope="module")
def cluster():
    """Three nodes, each with all of the keyspace `ks`."""
    with Cluster(nodes=3) as cluster:
        cluster.connect().execute(keyspace("ks", 3))
        yield cluster
        assert "Traceback" not in "\n".join(cluster.logs())
