"""`nodetool` and `cqlsh` on the PATH of a real cluster."""

import os
import subprocess
from contextlib import closing

import pytest

from ringlab import Cluster
from ringlab.cluster.real.cqlsh import CQLSH, read_cqlsh_arguments
from ringlab.cluster.real.environment import variables
from tests.support.processes import Shell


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


@pytest.mark.parametrize("option", ["-e", "--execute", "--exec", "-Ce", "--key"])
def test_the_value_of_an_option_is_not_taken_for_cqlshs_host(option):
    assert read_cqlsh_arguments([option, "value", "--tty", "n2"]) == (
        "n2",
        None,
        False,
        [option, "value", "--tty"],
    )


def test_nodetool_answers_where_there_is_no_cluster(tmp_path):
    with closing(Shell(tmp_path)) as ringlab:
        assert "describering" in ringlab("nodetool", "help")
        assert list(tmp_path.iterdir()) == []
