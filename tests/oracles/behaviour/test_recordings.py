"""ringlab, in strict mode, answers every script as Cassandra did."""

import pytest

import ringlab
from tests.oracles.referee.script import ROLE_SETTINGS, SETTINGS, find_scripts
from tests.oracles.referee.transcript import differences, transcribe


@pytest.fixture(scope="module")
def cluster():
    with ringlab.Cluster(nodes=3, strict=True, settings=SETTINGS) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def cluster_with_roles():
    with ringlab.Cluster(nodes=3, strict=True, settings=SETTINGS | ROLE_SETTINGS) as cluster:
        yield cluster


@pytest.mark.parametrize("script", find_scripts(), ids=lambda script: script.name)
def test_ringlab_answers_as_cassandra_did(request, script):
    cluster = request.getfixturevalue("cluster_with_roles" if script.logs_in else "cluster")
    if diff := differences(script, transcribe(script, cluster.contact_points, cluster.port)):
        pytest.fail(diff, pytrace=False)
