"""One scenario's turn on a Cassandra cluster that may outlive it."""

from tests.oracles.scenarios.harness.driver import ThroughDriver
from tests.oracles.scenarios.harness.on_cassandra.clocks import Clocks
from tests.oracles.scenarios.harness.on_cassandra.disks import Disks
from tests.oracles.scenarios.harness.on_cassandra.switches import Switches
from tests.oracles.scenarios.harness.on_cassandra.topology import Topology
from tests.oracles.scenarios.harness.on_cassandra.upkeep import Upkeep
from tests.oracles.scenarios.harness.records import observed

# One family of commands a line.
FAMILIES = (
    Clocks,
    Disks,
    Switches,
    Topology,
    Upkeep,
)


class OnCassandra(*FAMILIES):
    def __enter__(self):
        self._host.tidy = self._tidy
        self._await_serving(self.nodes)
        self._await_schema("n1")
        return self

    def __exit__(self, *exception):
        self._close_driver()

    @observed(ThroughDriver.cql.view)
    def cql(self, statement, level="ONE", *, via="n1", **options):
        rows = super().cql(statement, level, via=via, **options)
        if "role" in options:
            self._spoil()  # Its roles would outlive the scenario.
        if statement.split()[0].upper() in ("CREATE", "ALTER", "DROP"):
            self._await_schema(via)
        return rows

    def _await_schema(self, via):
        """Cassandra answers before its peers have the change, and builds an index in the background."""
        reached = [node for node in self._awake() if self._is_clear(via, node, "SCHEMA_PUSH_REQ")]

        def up():  # The change itself may take a node out of service.
            seen = self.sees_up(via)
            return [self.machines[node] for node in reached if node in seen]

        self._wait_for(lambda: len({each.mbean("SchemaVersion") for each in up()}) <= 1, "one schema")
        self._wait_for(lambda: all(each.ask("indexes_are_built") for each in up()), "the indexes")

    def _tidy(self):
        """Undoes the scenario, which may have failed half way."""
        self.heal()
        for undo in reversed(self._afterwards):
            undo()
        self._await_serving(self.nodes)
        self._await_schema("n1")
        for keyspace in self.machines["n1"].mbean("Keyspaces"):
            if not keyspace.startswith("system"):
                self.cql(f"DROP KEYSPACE {keyspace}")
        self.disconnect(*self.nodes)
        for machine in self.machines.values():
            machine.ask("discard_backlog")
