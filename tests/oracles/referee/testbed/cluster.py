"""The machines of one cluster, and the switch between them."""

from collections.abc import Mapping
from contextlib import ExitStack

from ringlab.ring.ring import Member
from tests.oracles.referee.places import Place
from tests.oracles.referee.testbed.builds import CLASS_ARCHIVE, archive_classes
from tests.oracles.referee.testbed.machine import Machine
from tests.oracles.referee.testbed.network import Switch


class Testbed:
    """It starts with no machine. The first one added is the seed."""

    __test__ = False

    def __init__(self, place: Place) -> None:
        self._place = place
        self._stack = ExitStack()
        self._stack.callback(place.clear)
        self.switch = Switch(place.number)
        self._stack.callback(self.switch.close)
        self.machines: dict[str, Machine] = {}
        self.clock_offset_s = 0.0  # How far every clock is ahead. Cassandra's time cannot be taken back.
        self.made = 0

    def add(
        self,
        member: Member,
        settings: Mapping[str, object],
        properties: Mapping[str, object],
        address: str | None = None,
    ) -> Machine:
        """A machine with empty disks, whose node has yet to be launched."""
        self.made += 1
        address = address or self.switch.address(self.made)
        folder = self._place.folder / f"{self.made}-{member.name}"
        machine = self.machines[member.name] = Machine(member, address, folder, self.switch.address(1))
        self._stack.callback(machine.close)
        machine.install(self.switch)
        machine.settings, machine.properties = dict(settings), dict(properties)
        machine.set_clock(self.clock_offset_s)
        return machine

    def remove(self, name: str) -> None:
        """Kills the node and takes its machine away, which frees its address."""
        machine = self.machines.pop(name)
        machine.namespace.run("ip", "link", "delete", "eth0")
        machine.close()

    def close(self) -> None:
        with self._stack:
            ready = [machine for machine in self.machines.values() if machine.is_awake()]
            if ready and not CLASS_ARCHIVE.exists() and ready[0].is_ready():
                archive_classes(ready[0].class_list)
