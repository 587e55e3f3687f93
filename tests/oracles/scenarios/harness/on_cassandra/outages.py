"""Ending, freezing and starting nodes, and healing."""

import signal

from ringlab.cluster.commands.faults.healing import ActiveFault
from ringlab.host.faults.kinds import CLIENT
from ringlab.util.user_errors import ClusterError
from tests.oracles.referee.launcher import LaunchError
from tests.oracles.scenarios.harness.driver import BACKGROUND
from tests.oracles.scenarios.harness.on_cassandra.network import Network
from tests.oracles.scenarios.harness.records import observed

_FAILURE_DETECTOR = "org.apache.cassandra.net:type=FailureDetector"


class Outages(Network):
    def kill(self, *targets, power_loss=False):
        nodes = list(filter(self.is_running, self._named(*targets)))
        for node in nodes if power_loss else ():
            # The machine falls silent until it is started: not even its sockets' closing is heard.
            links = {link for end in (*self.nodes, CLIENT) for link in ((node, end), (end, node))}
            self._packet_losses[node] = links, 1
            self._program_switch()
            self.machines[node].pause()
        for node in nodes:
            machine = self.machines[node]
            volumes = machine.volumes.values() if power_loss else ()
            for volume in volumes:
                volume.cut_power()
            machine.end(signal.SIGKILL)
            for volume in volumes:
                volume.remount()

    def stop(self, *targets):
        nodes = list(filter(self.is_running, self._named(*targets)))
        self._await_gossiped_schema(nodes)
        list(BACKGROUND.map(lambda node: self.machines[node].end(signal.SIGTERM), nodes))
        pairs = [(a, b) for a in self._awake() for b in nodes if self._is_clear(a, b, "GOSSIP_SHUTDOWN")]
        self._wait_for(lambda: not any(b in self.sees_up(a) for a, b in pairs), "peers to hear of the stop")

    def _await_gossiped_schema(self, nodes):
        """A node that stops with an old schema in its peers' gossip keeps every new node from starting."""

        def is_known(node, peer):
            pairs = (node, peer), (peer, node)
            if not all(b in self.sees_up(a) and self._is_clear(a, b, "GOSSIP_DIGEST_SYN") for a, b in pairs):
                return True
            machine = self.machines[node]
            state = self.machines[peer].mbean("getEndpointState", machine.address, name=_FAILURE_DETECTOR)
            return machine.mbean("SchemaVersion") in state

        awake = self._awake()
        pairs = [(node, peer) for node in nodes if node in awake for peer in awake if peer not in nodes]
        self._wait_for(lambda: all(is_known(*pair) for pair in pairs), "gossip to carry the schema")

    def start(self, *targets):
        nodes = [node for node in self._named(*targets) if not self.is_running(node)]
        self.disconnect(*nodes)
        for node in nodes:
            if self._packet_losses.pop(node, None):
                self._program_switch()
            self.machines[node].launch()
        self._await_serving(nodes)

    def pause(self, *targets):
        for node in self._named(*targets):
            self.machines[node].pause()

    def resume(self, *targets):
        for node in self._named(*targets):
            self.machines[node].resume()
        self._send_rules()

    def heal(self, *faults):
        ids = [fault.id if isinstance(fault, ActiveFault) else fault for fault in faults]
        ids = ids or [*self._standing, *self.nodes]
        for each in ids:
            if each not in self.machines:
                self._standing.pop(each)()
        nodes = [each for each in ids if each in self.machines]
        if paused := list(filter(self.is_paused, nodes)):
            self.resume(paused)
        if nodes:
            self.start(nodes)

    @observed()
    def sees_up(self, observer):
        addresses = self.machines[observer].mbean("LiveNodes")
        return [name for name, machine in self.machines.items() if machine.address in addresses]

    def _await_serving(self, nodes):
        """Cassandra takes clients before it and its peers have marked each other up. This waits for both."""
        try:
            for node in nodes:
                self.machines[node].await_ready()
        except LaunchError as error:
            raise ClusterError(str(error)) from None
        gossiping = [node for node in self._awake() if self.machines[node].mbean("GossipRunning")]
        pairs = [
            (a, b)
            for a in gossiping
            for b in gossiping
            if a != b and {a, b} & set(nodes) and self._is_clear(a, b, "GOSSIP_DIGEST_SYN")
        ]
        self._wait_for(
            lambda: all(self._knows_to_serve(a, b) for a, b in pairs), "the nodes to see each other"
        )

    def _knows_to_serve(self, observer, node):
        """A node that is up, but not yet known to take clients, is not chosen to lead a counter's write."""
        if node not in self.sees_up(observer):
            return False
        detector = "org.apache.cassandra.net:type=FailureDetector"
        address = self.machines[node].address
        own, known = (
            self.machines[each].mbean("getEndpointState", address, name=detector) for each in (node, observer)
        )
        return _news(own) <= _news(known)


def _news(state):
    return {
        line for line in state.split() if line.startswith(("generation", "STATUS_WITH_PORT", "RPC_READY"))
    }
