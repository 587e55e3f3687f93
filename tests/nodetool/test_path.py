"""`nodetool` and `cqlsh` on the PATH of a real cluster."""

import os
import subprocess

import pytest

from ringlab import Cluster
from ringlab.cluster.real.cqlsh import CQLSH
from ringlab.cluster.real.environment import variables


@pytest.fixture(scope="module")
def cluster():
    with Cluster(nodes=2, authentication=True) as cluster:
        yield cluster
    assert not cluster.folder.path.exists()


def test_a_script_finds_both_tools(cluster, tmp_path):
    query = "SELECT connection_stage, username FROM system_views.clients"
    script = f"nodetool -h n2 status | grep -c ^UN; cqlsh localhost 9042 -e '{query}'"
    environment = variables(cluster, os.environ | {"HOME": str(tmp_path)})
    ended = subprocess.run(["sh", "-c", script], env=environment, capture_output=True, text=True)
    assert ended.stdout.startswith("2\n"), ended.stderr
    assert "ready | cassandra" in ended.stdout


def test_cqlsh_is_given_the_password_only_for_the_clusters_own_nodes(cluster):
    second = cluster.endpoints["n2"]
    place = [second.address, str(second.port)]
    for written in (["n2"], place, [second.address, "9042"]):
        *_, credentials, host, port, option, value = cluster.cqlsh_command("-k", "n1", *written)
        assert (credentials.partition("=")[0], [host, port], option, value) == (
            "--credentials",
            place,
            "-k",
            "n1",
        )
    assert "--credentials" not in " ".join(cluster.cqlsh_command("-u", "ann", "-p", "secret"))
    for elsewhere in (["example.invalid"], ["localhost", "1"]):
        assert cluster.cqlsh_command(*elsewhere) == [*CQLSH, *elsewhere]
