"""Changes of the ring, and each node's view of it. Every one spoils the cluster."""

import time
from dataclasses import replace

from ringlab.config.spec import ClusterSpec
from ringlab.config.tokens import with_tokens
from ringlab.ring.ring import Member
from ringlab.util.user_errors import ClusterError
from tests.oracles.referee.launcher import START_TIMEOUT_S, LaunchError
from tests.oracles.scenarios.harness.on_cassandra.outages import Outages
from tests.oracles.scenarios.harness.records import observed

_BOOTSTRAPS = {"auto_bootstrap": True}
_GOSSIP_INTERVAL_S = 0.5


class Topology(Outages):
    def add(self, *, datacenter=None, settings=None, join=True, bootstrap=True, write_survey=False):
        members = [machine.member for machine in self.machines.values()]
        spec = ClusterSpec.build(**self.setup.layout)
        datacenter = datacenter or members[-1].datacenter
        rack = next((each.rack for each in reversed(members) if each.datacenter == datacenter), "rack1")
        new = Member(self._next_name(), datacenter, rack, ())
        new = with_tokens([*members, new], spec.num_tokens, spec.allocation_factor)[-1]
        properties = {"cassandra.join_ring": join, "cassandra.write_survey": write_survey}
        properties["cassandra.reset_bootstrap_progress"] = False  # Unless this is set, it refuses to resume.
        settings = dict(settings or {})
        properties["cassandra.consistent.rangemovement"] = settings.pop("consistent_range_movement", True)
        properties = {name: str(value).lower() for name, value in properties.items()}
        self._enter(self._add_machine(new, settings | {"auto_bootstrap": bootstrap}), properties)
        if join:
            self._await_status(new.name, "joining" if write_survey else "normal")

    def join(self, node):
        """nodetool returns in silence if the bootstrap fails."""
        self._nodetool(node, "join")
        mode = self.machines[node].mbean("OperationMode")
        self._await_status(node, "normal" if mode == "NORMAL" else "joining")
        if mode != "NORMAL":
            raise ClusterError(f"{node} is {mode}")

    def resume_bootstrap(self, node):
        self.machines[node].mbean("resumeBootstrap")
        self._wait_for(lambda: self.machines[node].mbean("OperationMode") == "NORMAL", "the bootstrap")
        self._await_status(node, "normal")

    def rebuild(self, node, *, source=None):
        self._nodetool(node, "rebuild", *([source] if source else []))

    def move(self, node, token):
        self._spoil()
        self._nodetool(node, "move", "--", token)
        self._await_status(node, "normal")

    def decommission(self, node, *, force=False):
        self._spoil()
        try:
            self._nodetool(node, "decommission", *(["--force"] if force else []))
        except ClusterError:
            self._await_status(node, self.ring_seen_by(node)[node])
            raise
        self._take_away(node)

    def remove(self, node, *, keep=False):
        self._spoil()
        coordinator = self._await_conviction(node)
        host_ids = self.machines[coordinator].mbean("EndpointToHostId")
        self._nodetool(coordinator, "removenode", host_ids[self.machines[node].address])
        if keep:
            self._await_departure(node)
        else:
            self._take_away(node)

    def replace(self, node, *, same_address=False):
        self._await_conviction(node)
        dead = self.machines[node]
        properties = {"cassandra.replace_address_first_boot": dead.address}
        if same_address:
            self.disconnect(node)
            self.testbed.remove(node)
        member = dead.member if same_address else replace(dead.member, name=self._next_name())
        address = dead.address if same_address else None
        self._enter(self._add_machine(member, _BOOTSTRAPS, address=address), properties)
        if not same_address:
            self._take_away(node)
        self._await_status(member.name, "normal")

    def lose_disk(self, node):
        """This is ringlab's `disk(node, lose=True)`. The node then starts as any new node does."""
        self._spoil()
        self.kill(node)
        for volume in self.machines[node].volumes.values():
            volume.wipe()
        self.machines[node].settings |= _BOOTSTRAPS

    @observed()
    def ring_seen_by(self, observer):
        """The status of each node that has tokens."""
        ask = self.machines[observer].mbean
        statuses = dict.fromkeys(ask("TokenToEndpointMap").values(), "normal")
        for status in "joining", "leaving", "moving":
            statuses |= dict.fromkeys(ask(f"{status.capitalize()}Nodes"), status)
        return {
            name: statuses[each.address] for name, each in self.machines.items() if each.address in statuses
        }

    def _next_name(self):
        return f"n{self.testbed.made + 1}"

    def _enter(self, machine, properties):
        self._send_rules()
        machine.launch(properties)
        self._gossip_to(machine)
        try:
            machine.await_ready()
        except LaunchError as error:
            self.testbed.remove(machine.name)
            raise ClusterError(str(error)) from None
        self._await_serving([machine.name])
        # A node that does not bootstrap takes clients before it has the schema.
        self._await_schema(machine.name)

    def _gossip_to(self, machine):
        """Has the seed begin rounds with a new node until that has started, or has ended.

        A node learns of its peers only in a round that one of them begins. Once they know that it hibernates,
        they begin none, and it exits with "Unable to contact any seeds" unless one came first by chance.
        """
        seed = self.machines[self._awake()[0]]
        deadline = time.monotonic() + START_TIMEOUT_S
        while machine.is_running() and not machine.is_ready() and time.monotonic() < deadline:
            seed.ask("gossip_to", machine.address)
            time.sleep(_GOSSIP_INTERVAL_S)

    def _await_status(self, node, status):
        """Cassandra's commands return before the other nodes have heard."""
        reached = [each for each in self._awake() if self._is_clear(each, node, "GOSSIP_DIGEST_SYN")]
        self._wait_for(
            lambda: all(self.ring_seen_by(each).get(node) == status for each in reached),
            f"{node} to be {status}",
        )

    def _await_conviction(self, node):
        self._wait_for(lambda: all(node not in self.sees_up(each) for each in self._awake()), "a conviction")
        return self._awake()[0]

    def _await_departure(self, node):
        others = [each for each in self._awake() if each != node]
        self._wait_for(lambda: all(node not in self.ring_seen_by(each) for each in others), f"{node} to go")

    def _take_away(self, node):
        self._await_departure(node)
        self.disconnect(node)
        self.testbed.remove(node)
