"""ringlab's two worlds. They add to its own commands only what scenarios say in other words."""

from contextlib import closing, nullcontext

from ringlab import Cluster, Simulation
from ringlab.host.faults.disk import FaultyDisk
from ringlab.host.faults.network import match_key
from ringlab.host.file_disk import FileDisk
from ringlab.storage.files.names import COMMIT_LOG_PREFIX, generation_of
from tests.oracles.scenarios.harness.driver import ThroughDriver


class OnRinglab:
    def sees_up(self, observer):
        return [node.name for node in self.status(node=observer) if node.up]

    def ring_seen_by(self, observer):
        return {node.name: node.status for node in self.status(node=observer) if node.tokens}

    def lose_disk(self, node):
        self.disk(node, lose=True)

    def damage_commit_log(self, node, text):
        """Flips a byte of the text, wherever the commit log of a node that is down has it."""
        with self._disk_of(node) as disk:
            for name in disk.names():
                if (
                    name.startswith(COMMIT_LOG_PREFIX)
                    and (offset := disk.read(name).find(text.encode())) >= 0
                ):
                    FaultyDisk(disk, None).corrupt(name, offset)

    def stall_commit_log(self, node):
        return self.disk(node, slow="10m")

    def delete_sstable(self, node):
        with self._disk_of(node) as disk:
            disk.delete(_newest_sstable(disk))

    def make_sstable_unreadable(self, node):
        with self._disk_of(node) as disk:
            FaultyDisk(disk, None).corrupt(_newest_sstable(disk), 0)

    def run_due_compactions(self):
        self.enable("autocompaction", "all")
        self.sleep(0.3)

    def sstable_count(self, node):
        return len(self.sstables("ks.t", node=node))

    def repair_statuses(self, node):
        return {each.repair for each in self.sstables("ks.t", node=node)}

    def sstable_levels(self, node):
        return sorted(each.level for each in self.sstables("ks.t", node=node))

    def matched(self, fault):
        number = int(fault.id)
        links = self.standing_faults[number].links()
        return sum(self.backend.match_counts(a).get(match_key(number, a, b), 0) for a, b in links)


def _newest_sstable(disk):
    return max((name for name in disk.names() if name.endswith(".db")), key=generation_of)


class Simulated(OnRinglab, Simulation):
    def __init__(self, setup):
        super().__init__(seed=1, **setup.keys)

    def cql(self, *arguments, **options):
        return self.begin(*arguments, **options).result()

    def begin(self, statement, level="ONE", *, via="n1", serial="SERIAL", **options):
        return self.submit(statement, consistency=level, node=via, serial_consistency=serial, **options)

    def connect(self, *nodes):
        """A simulation's statements need no connection."""

    disconnect = connect

    def _disk_of(self, node):
        return nullcontext(self.backend.machines[node].disk)


class OnProcesses(OnRinglab, ThroughDriver, Cluster):
    def __init__(self, setup):
        super().__init__(**setup.keys)

    def __exit__(self, *exception):
        self._close_driver()
        super().__exit__(*exception)

    def heal(self, *faults):
        """Ends the faults in the order given, as on Cassandra. Nodes hear of a change one by one."""
        for fault in faults:
            super().heal(fault)
        if not faults:
            super().heal()

    def perform(self, command):
        """A connection does not outlive its node."""
        down = [node for node in self.nodes if not self.is_running(node)]
        result = super().perform(command)
        self.disconnect(*(node for node in down if node in self.nodes and self.is_running(node)))
        return result

    def _disk_of(self, node):
        return closing(FileDisk(self.folder.node(node).data))

    def _place(self, node):
        return self.endpoints[node].address, self.endpoints[node].port
