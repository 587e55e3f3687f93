"""What every family of commands builds on: the machines, the standing faults, and waiting."""

import itertools
import time

import pytest

from ringlab.cluster.commands.faults.healing import ActiveFault
from ringlab.cluster.targets import members_named
from ringlab.util.quantities import seconds
from ringlab.util.user_errors import ClusterError
from tests.oracles.referee.launcher import NATIVE_PORT
from tests.oracles.referee.testbed.machine import AgentError
from tests.oracles.scenarios.harness.driver import BACKGROUND, ThroughDriver
from tests.oracles.scenarios.harness.on_cassandra.host import cassandra_yaml

_PATIENCE_S = 120
_FAULT_NUMBERS = itertools.count(1)  # A node counts messages by these, and outlives a scenario.


class Base(ThroughDriver):
    def __init__(self, setup, host):
        self.setup = setup
        self.testbed = host.provide(setup)
        self.machines = self.testbed.machines
        self._host = host
        self._standing = {}  # The function that ends each fault, by the fault's id.
        self._afterwards = []
        super().__init__()

    @property
    def nodes(self):
        return list(self.machines)

    def is_running(self, node):
        return self.machines[node].is_running()

    def is_paused(self, node):
        return self.machines[node].is_paused

    def sleep(self, duration):
        time.sleep(seconds(duration))

    # The rest is for the methods of this world, and not for scenarios.

    def _named(self, *targets, clients=False):
        """The names of the nodes that targets such as `all`, `east` or `n1,n2` stand for."""
        return members_named([each.member for each in self.machines.values()], *targets, clients=clients)

    def _awake(self, target=None):
        return [node for node in self._named(target or "all") if self.machines[node].is_awake()]

    def _names_at(self, addresses):
        """Cassandra's addresses, with or without ports, as the names of nodes."""
        names = {machine.address: name for name, machine in self.machines.items()}
        return [names[address.lstrip("/").partition(":")[0]] for address in addresses]

    def _nodetool(self, node, *arguments):
        """What nodetool prints. If it fails, raises ClusterError as ringlab's commands do."""
        try:
            return self.machines[node].nodetool(*arguments)
        except AgentError as error:
            raise ClusterError(str(error)) from None

    def _nodetool_on(self, target, *arguments):
        """Runs nodetool on the target's nodes that are awake, side by side. None stands for all."""
        nodes = self._awake(target)
        list(BACKGROUND.map(lambda node: self._nodetool(node, *arguments), nodes))
        return nodes

    def _add_machine(self, member, settings=None, properties=None, address=None):
        """A machine for a further node, which `launch` starts. A setting of None is left out."""
        self._spoil()
        settings = cassandra_yaml(self.setup, member) | (settings or {})
        return self.testbed.add(member, settings, self.setup.jvm_properties | (properties or {}), address)

    def _inject(self, kind, end):
        number = str(next(_FAULT_NUMBERS))
        self._standing[number] = end
        return ActiveFault(number, kind, f"{kind} {number}")

    def _undo_later(self, undo):
        """Has `undo` run, with every node up, before the next scenario gets the cluster."""
        self._afterwards.append(undo)

    def _spoil(self):
        """The next scenario gets a new cluster."""
        self._host.is_spoiled = True

    def _wait_for(self, condition, what):
        deadline = time.monotonic() + _PATIENCE_S
        while not condition():
            if time.monotonic() > deadline:
                pytest.fail(f"waited {_PATIENCE_S} s for {what}")
            time.sleep(0.1)

    def _place(self, node):
        return self.machines[node].address, NATIVE_PORT
