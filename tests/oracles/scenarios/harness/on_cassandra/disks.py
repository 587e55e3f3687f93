"""Faults of the disks. Each machine has two volumes: `data`, with the hints, and `commitlog`."""

from tests.oracles.scenarios.harness.on_cassandra.outages import Outages


class Disks(Outages):
    def disk(self, *targets, full=False, wipe=False):
        self._spoil()
        nodes = self._named(*targets)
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
