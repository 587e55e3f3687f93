"""Maintenance, and looking at a cluster."""

import time
from functools import partial

from ringlab.cluster.commands.inspect import Location
from ringlab.util.quantities import seconds
from tests.oracles.scenarios.harness.on_cassandra.outages import Outages
from tests.oracles.scenarios.harness.records import observed

_METRICS_OF_T = "org.apache.cassandra.metrics:type=Table,keyspace=ks,scope=t"


class Upkeep(Outages):
    def flush(self, tables=None, *, node=None):
        self._nodetool_on(node, "flush", *self._tables(tables))

    def compact(self, tables=None, *, node=None):
        self.flush(tables, node=node)
        self._nodetool_on(node, "compact", *self._tables(tables))

    def cleanup(self, tables=None, *, node=None):
        self._nodetool_on(node, "cleanup", *self._tables(tables))

    def repair(self, tables=None, *, node=None, incremental=False, primary_range=False):
        options = ["--full"] * (not incremental) + ["--partitioner-range"] * (primary_range or not node)
        for each in self._awake(node):
            self._nodetool(each, "repair", *options, *self._tables(tables))

    def snapshot(self, tag, tables=None, *, node=None):
        which = ["--kt-list", tables] if tables and "." in tables else self._tables(tables)
        nodes = self._nodetool_on(node, "snapshot", "--tag", tag, *which)
        self._undo_later(lambda: self._nodetool_on(nodes, "clearsnapshot", "-t", tag))

    def restore(self, tag, tables=None, *, node=None):
        keyspace, *table = self._tables(tables)
        for name in self._awake(node):
            machine = self.machines[name]
            data = machine.volumes["data"].path
            for folder in data.glob(f"tables/{keyspace}/{''.join(table) or '*'}-*/snapshots/{tag}"):
                inside = machine.folder / "data" / folder.relative_to(data)
                table_name = folder.parents[1].name.rpartition("-")[0]
                self._nodetool(name, "import", "--copy-data", keyspace, table_name, inside)

    def run_due_compactions(self):
        """Has each node look for work now, as it does once a minute."""
        pool = "org.apache.cassandra.metrics:type=ThreadPools,path=internal,scope=CompactionExecutor"
        for node in self._nodetool_on(None, "enableautocompaction", "ks"):
            busy = partial(self._any_gauge, node, pool, "PendingTasks", "ActiveTasks")
            self._wait_for(lambda busy=busy: not busy(), f"the compactions of {node}")

    @observed()
    def sstable_count(self, node):
        return self.machines[node].mbean("Value", name=f"{_METRICS_OF_T},name=LiveSSTableCount")

    @observed()
    def repair_statuses(self, node):
        """Those that any SSTable of ks.t has."""
        gauges = {
            "repaired": "BytesRepaired",
            "pending": "BytesPendingRepair",
            "unrepaired": "BytesUnrepaired",
        }
        return {status for status, gauge in gauges.items() if self._any_gauge(node, _METRICS_OF_T, gauge)}

    @observed()
    def sstable_levels(self, node):
        """Under leveled compaction: the level of each SSTable of ks.t, in order."""
        table = "org.apache.cassandra.db:type=Tables,keyspace=ks,table=t"
        counts = self.machines[node].mbean("SSTableCountPerLevel", name=table)
        return [level for level, count in enumerate(counts) for _ in range(count)]

    def _any_gauge(self, node, family, *names):
        return any(self.machines[node].mbean("Value", name=f"{family},name={name}") for name in names)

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
