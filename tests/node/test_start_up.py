"""What a node does between reading its disk and starting."""

from ringlab import Simulation
from ringlab.host.faults.kinds import Faults
from ringlab.model.membership import Membership


def test_a_node_that_has_yet_to_start_follows_a_change_of_membership():
    with Simulation(nodes=3) as cluster:
        machine = cluster.backend.machines["n1"]
        config = machine.node.services.config
        cluster.kill("n1")
        machine.boot(config, Faults())
        services = machine.node.services
        assert list(services.gossiper.peers) == ["n2", "n3"]

        services.topology.change(Membership(config.membership.endpoints[:2]))

        assert list(services.gossiper.peers) == ["n2"]
