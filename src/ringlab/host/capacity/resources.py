"""The queues that outlive a node's process: those of its machine, and the links between machines."""

from collections.abc import Sequence
from typing import Final

from ringlab.host.capacity.queue import Queue
from ringlab.model.capacity.description import Capacity
from ringlab.model.capacity.usage import WORK, Resource
from ringlab.ring.ring import Member

_LEAST_BOOKING_S: Final = 20e-6


class Path:
    """The queues that bytes pass on their way, each with its bandwidth.

    Booking every small message would slow the simulation, so bytes are saved up until they are worth it.
    """

    __slots__ = ("_least", "_queues", "room")

    def __init__(self, queues: Sequence[tuple[Queue, float]], scale: int) -> None:
        self._queues = queues
        self._least = int(_LEAST_BOOKING_S * min(bandwidth for _, bandwidth in queues) / scale)
        self.room = self._least  # Senders take their bytes off this, and call `book` once it is negative.

    def book(self, now: float) -> float:
        """Returns how long the bytes take. The slowest queue decides."""
        size, self.room = self._least - self.room, self._least
        return max(queue.serve(now, size / bandwidth) for queue, bandwidth in self._queues)


class _Busiest:
    """Several queues, of which the busiest counts. Which one that is may change from one look to the next."""

    def __init__(self, *queues: Queue) -> None:
        self.seen = dict.fromkeys(queues, 0.0)  # How long each had been busy at the last look.
        self._total = 0.0

    def busy(self, now: float) -> float:
        before, self.seen = self.seen, {queue: queue.busy(now) for queue in self.seen}
        self._total += max([0.0, *(self.seen[queue] - busy for queue, busy in before.items())])
        return self._total


class MachineResources:
    """One machine's cores, disk and link, and the totals of their use."""

    def __init__(self, model: Capacity, member: Member) -> None:
        self.member = member
        self.hardware = hardware = model.hardware_of(member)
        self.cores = Queue(hardware.cores, model.scale, is_shared=True)
        self.disk, self.inbound, self.outbound = (Queue(1, model.scale) for _ in range(3))
        self._network, self.links = _Busiest(self.inbound, self.outbound), _Busiest()
        self.work = dict.fromkeys(WORK, 0.0)  # The seconds of one core, before they are scaled.
        self._paused = 0.0
        self.paused_until = 0.0

    def pause(self, now: float, seconds: float) -> None:
        """Notes a collection of garbage."""
        self._paused += seconds
        self.paused_until = now + seconds

    def busy(self, now: float) -> dict[Resource, float]:
        return {
            "cpu": self.cores.busy(now),
            "disk": self.disk.busy(now),
            "network": self._network.busy(now),
            "link": self.links.busy(now),
            "gc": self._paused - max(0.0, self.paused_until - now),
        }

    def clear(self, now: float) -> None:
        """Forgets the work of a process that has ended."""
        self._paused -= max(0.0, self.paused_until - now)
        self.paused_until = 0.0
        self.cores.clear(now)
        self.disk.clear(now)


class ClusterResources:
    """The resources of all the machines, and the links between racks and between datacenters."""

    def __init__(self, model: Capacity) -> None:
        self.model = model
        self.machines: dict[str, MachineResources] = {}
        self._links: dict[tuple[str, ...], Queue] = {}  # By the place that a link leaves, and that it enters.

    def of(self, member: Member) -> MachineResources:
        if member.name not in self.machines:
            self.machines[member.name] = MachineResources(self.model, member)
        return self.machines[member.name]

    def path(self, source: MachineResources, target: MachineResources) -> Path:
        queues = [
            (source.outbound, source.hardware.network_bandwidth),
            (target.inbound, target.hardware.network_bandwidth),
        ]
        one, other = source.member, target.member
        link = self.model.link(one, other)
        if link and link.bandwidth:
            racks = (one.rack, other.rack) if one.datacenter == other.datacenter else ()
            ends = (one.datacenter, other.datacenter, *racks)
            shared = self._links.setdefault(ends, Queue(1, self.model.scale))
            source.links.seen.setdefault(shared, shared.booked)
            queues.append((shared, link.bandwidth))
        return Path(queues, self.model.scale)

    def latency(self, source: Member, target: Member) -> float:
        link = self.model.link(source, target)
        return link.latency if link else 0.0
