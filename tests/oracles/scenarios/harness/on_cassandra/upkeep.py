"""Maintenance, and looking at a cluster."""

import time

from ringlab.cluster.commands.inspect import Location
from ringlab.util.quantities import seconds
from tests.oracles.scenarios.harness.on_cassandra.outages import Outages
from tests.oracles.scenarios.harness.records import observed


class Upkeep(Outages):
    def flush(self, tables=None, *, node=None):
        self._nodetool_on(node, "flush", *self._tables(tables))

    def compact(self, tables=None, *, node=None):
        self.flush(tables, node=node)
        self._nodetool_on(node, "compact", *self._tables(tables))

    def cleanup(self, tables=None, *, node=None):
        self._nodetool_on(node, "cleanup", *self._tables(tables))

    def repair(self, tables=None, *, node=None):
        whole_ring = [] if node else ["--partitioner-range"]
        for each in self._awake(node):
            self._nodetool(each, "repair", "--full", *whole_ring, *self._tables(tables))

    @observed()
    def where(self, table, *key):
        machine = self.machines[self._awake()[0]]
        partition = *table.split("."), ":".join(map(str, key))
        replicas = self._names_at(machine.mbean("getNaturalEndpointsWithPort", *partition))
        return Location(int(machine.mbean("getToken", *partition)), replicas)

    @observed()
    def settle(self, timeout=60):
        """It has the nodes deliver their hints and replay their batches without waiting for their timers."""
        deadline = time.monotonic() + seconds(timeout)
        quiet_rounds = 0
        while quiet_rounds < 2 and time.monotonic() < deadline:  # One node's replay may give another work.
            awake = self._awake()
            idle = [self.machines[node].ask("hurry_backlog") for node in awake]
            is_quiet = all(idle) and all(set(awake) <= set(self.sees_up(node)) for node in awake)
            quiet_rounds = quiet_rounds + 1 if is_quiet else 0
            time.sleep(0.1)
        return quiet_rounds == 2

    def _tables(self, tables):
        """nodetool's arguments for a keyspace, or KEYSPACE.TABLE. None stands for keyspace ks."""
        return (tables or "ks").split(".")
