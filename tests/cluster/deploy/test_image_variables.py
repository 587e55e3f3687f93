"""`ringlab node` follows the variables of Cassandra's image."""

import subprocess
import sys

import pytest
from cassandra.cluster import Cluster

from ringlab.cluster.deploy.image_variables import read_image_variables
from ringlab.util.user_errors import UsageError
from tests.support.processes import keyspace

GOSSIPING = {"CASSANDRA_ENDPOINT_SNITCH": "GossipingPropertyFileSnitch"}
ADDRESSES = {"CASSANDRA_LISTEN_ADDRESS": "127.0.0.7", "CASSANDRA_RPC_ADDRESS": "0.0.0.0"}


def read(variables):
    return read_image_variables(variables, with_addresses=True)


def test_only_the_gossiping_snitch_reads_the_datacenter(caplog):
    assert read(GOSSIPING).datacenter == "dc1"
    assert read(GOSSIPING | {"CASSANDRA_DC": "east"}).datacenter == "east"
    assert not caplog.messages
    assert read({"CASSANDRA_DC": "east"}).datacenter is None
    assert "no effect" in caplog.text


def test_addresses_default_to_one_another_unless_a_flag_gives_one():
    variables = read(ADDRESSES | {"CASSANDRA_SEEDS": "127.0.0.7"})
    assert (variables.address, variables.listen, variables.seeds) == ("127.0.0.7", "0.0.0.0", None)
    assert read(ADDRESSES | {"CASSANDRA_BROADCAST_RPC_ADDRESS": "127.0.0.8"}).address == "127.0.0.8"
    assert read(ADDRESSES | {"CASSANDRA_SEEDS": "127.0.0.6"}).seeds == "127.0.0.6"
    assert read_image_variables(ADDRESSES, with_addresses=False) == read({})


@pytest.mark.parametrize(
    ("name", "value"), [("NUM_TOKENS", "0"), ("START_RPC", "true"), ("ENDPOINT_SNITCH", "Ec2Snitch")]
)
def test_a_value_that_ringlab_cannot_honour_is_refused_by_name(name, value):
    with pytest.raises(UsageError, match=f"CASSANDRA_{name}: "):
        read({f"CASSANDRA_{name}": value})


def test_a_container_is_set_up_once_and_keeps_its_data_at_another_address(site):
    (site.home / "cassandra.yaml").write_text("num_tokens: 2\ncluster_name: overridden\n")
    (site.home / "init.cql").write_text(f"{keyspace('shop', 1)};")
    variables = GOSSIPING | {
        "CASSANDRA_CLUSTER_NAME": "Test Cluster",
        "CASSANDRA_DC": "east",
        "CASSANDRA_CONF": str(site.home),
        "RINGLAB_NODE_INIT": "init.cql",
        "RINGLAB_NODE_PORT": str(site.port),
        "RINGLAB_DIR": str(site.home / "volume"),
    }
    for machine in site.machine(1), site.machine(2):
        environment = site.ringlab.environment | variables | {"CASSANDRA_LISTEN_ADDRESS": machine.address}
        with machine.output.open("w") as output:
            command = [sys.executable, "-m", "ringlab", "node"]
            machine.process = subprocess.Popen(
                command, cwd=site.home, env=environment, stdout=output, stderr=output
            )
        machine.serving()
        with Cluster([machine.address], site.port) as driver:
            local = driver.connect("shop").execute("SELECT * FROM system.local").one()
        assert (local.cluster_name, local.data_center, len(local.tokens)) == ("Test Cluster", "east", 2)
        assert local.rpc_address == machine.address
        assert machine.shut_down() == 0
        assert "Startup complete" in machine.output.read_text()
