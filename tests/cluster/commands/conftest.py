import pytest

from tests.support.faults import BACKENDS, open_lab


@pytest.fixture(scope="module", params=BACKENDS)
def shared_lab(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    with open_lab(request.param, folder, datacenters={"east": {"r1": 1, "r2": 1}, "west": {"r1": 1}}) as lab:
        yield lab


@pytest.fixture
def lab(shared_lab):
    """Three nodes, healed after each test."""
    yield shared_lab
    shared_lab.cluster.heal()
    assert shared_lab.cluster.faults() == []
    shared_lab.stored()


@pytest.fixture
def cluster(lab):
    return lab.cluster
