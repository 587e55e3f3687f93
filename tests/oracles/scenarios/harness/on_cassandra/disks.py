"""Faults of the disks. Each machine has two volumes: `data`, with the hints, and `commitlog`."""

from ringlab.util.user_errors import ClusterError
from tests.oracles.scenarios.harness.on_cassandra.outages import Outages


class Disks(Outages):
    def disk(self, *targets, full=False, corrupt=False, wipe=False):
        nodes = self._named(*targets)
        for node in nodes if corrupt else ():
            self._corrupt(node, *corrupt.split("."))
        if full or wipe:
            self._spoil()
        volumes = [volume for node in nodes for volume in self.machines[node].volumes.values()]
        if wipe:
            running = list(filter(self.is_running, nodes))
            self.kill(nodes)
            for volume in volumes:
                volume.wipe()
            if running:
                self.start(running)
        if not full:
            return None
        for volume in volumes:
            volume.fill()
        return self._inject("disk", lambda: [volume.free() for volume in volumes])

    def damage_commit_log(self, node, text):
        for path in self.machines[node].volumes["commitlog"].path.glob("*.log"):
            if (offset := path.read_bytes().find(text.encode())) >= 0:
                _flip(path, offset)

    def stall_commit_log(self, node):
        """No sync of the node's commit log ends until this is healed."""
        machine = self.machines[node]
        machine.ask("stall_sync")
        return self._inject("disk", lambda: machine.ask("resume_sync"))

    def delete_sstable(self, node):
        """Deletes the newest SSTable of ks.t, on a node that is down."""
        self._newest_sstable(node, "ks", "t").unlink()

    def make_sstable_unreadable(self, node):
        """Damages what a node reads first of the newest SSTable of ks.t. The node must be down."""
        data = self._newest_sstable(node, "ks", "t")
        statistics = data.with_name(data.name.replace("Data", "Statistics"))
        _flip(statistics, statistics.stat().st_size // 2)

    def start(self, *targets):
        try:
            super().start(*targets)
        except ClusterError:
            self._spoil()  # The node's files may keep it from ever starting.
            raise

    def heal(self, *faults):
        """Also restarts the nodes whose services a failure policy has stopped."""
        super().heal(*faults)
        for node in () if faults else self._awake():
            machine = self.machines[node]
            if "Stopping gossiper" in machine.log() and not machine.mbean("NativeTransportRunning"):
                self.kill(node)
                self.start(node)

    def _corrupt(self, node, keyspace, table):
        self._nodetool(node, "flush", keyspace, table)
        path = self._newest_sstable(node, keyspace, table)
        _flip(path, path.stat().st_size // 2)

    def _newest_sstable(self, node, keyspace, table):
        tables = self.machines[node].volumes["data"].path / "tables"
        return max(tables.glob(f"{keyspace}/{table}-*/*-Data.db"), key=lambda each: each.stat().st_mtime)


def _flip(path, offset):
    with path.open("r+b") as file:
        file.seek(offset)
        [byte] = file.read(1)
        file.seek(offset)
        file.write(bytes([byte ^ 0xFF]))
