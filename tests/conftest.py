import sys

import pytest


@pytest.fixture(autouse=True, scope="module")
def no_driver_outlives_its_file():
    """A forgotten driver starts threads at any time, and reconnects to the nodes of later tests."""
    yield
    if driver := sys.modules.get("cassandra.cluster"):
        left = list(driver._clusters_for_shutdown)
        for cluster in left:
            cluster.shutdown()
        assert not left
