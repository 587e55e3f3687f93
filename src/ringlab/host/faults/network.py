"""Network faults, applied by the node that sends a message, or by the node that a client talks to."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import Literal

from ringlab.host.faults.kinds import Faults, LinkFault, MessageKind, NetworkPartition
from ringlab.util.quantities import distribution

Delivery = Literal["delivered", "lost", "reset"]
Link = tuple[str, str]
NextHop = Callable[[], None]
CallLater = Callable[[float, NextHop], object]

# For each fault. Further messages are lost, as a full queue would lose them.
MOST_WAITING = 100_000
MOST_WAITING_BYTES = 64 << 20
_LONGEST_OVERTAKING = 0.1  # A reordered message waits no longer for one to pass it.


def tally_key(number: int, source: str, target: str) -> str:
    return f"{number} {source} {target}"


class Links:
    def __init__(self, call_later: CallLater, random: Random) -> None:
        self._call_later = call_later
        self._random = random
        self._partitions: list[NetworkPartition] = []
        self._stages: dict[int, _ActiveLinkFault] = {}
        self.faulty = False  # Hot paths look here first.
        # Messages touched by each `next` fault on each link. The owner of the host keeps it across restarts.
        self.tally: dict[str, int] = {}
        self.on_tally: NextHop = lambda: None

    def apply(self, faults: Faults) -> None:
        self._partitions = [fault for fault in faults.active.values() if isinstance(fault, NetworkPartition)]
        previous = self._stages
        self._stages = {
            number: previous.get(number) or _ActiveLinkFault(fault, self._call_later, self._random)
            for number, fault in faults.active.items()
            if isinstance(fault, LinkFault)
        }
        self.faulty = bool(self._partitions or self._stages)
        for number, stage in previous.items():
            if number not in self._stages:
                self._call_later(0, stage.heal)

    def is_cut(self, source: str, target: str) -> bool:
        return any(partition.cuts(source, target) for partition in self._partitions)

    def carry(
        self,
        source: str,
        target: str,
        kind: MessageKind | None,
        arrive: Callable[[Delivery], None],
        size: int = 0,
    ) -> None:
        """`arrive` hears the fate of each copy, now or later. Only a partition stops a message of no kind."""
        if self.is_cut(source, target):
            arrive("lost")
            return

        def onward() -> None:
            arrive("lost" if self.is_cut(source, target) else "delivered")

        step: NextHop = onward
        for number, stage in reversed(self._stages.items()):
            if kind and self._touches(number, stage.fault, source, target, kind):
                step = partial(stage.carry, (source, target), step, arrive, size)
        step()

    async def cross(self, source: str, target: str, kind: MessageKind | None) -> Delivery:
        """`carry`, for a client's link, which never makes copies."""
        fates: asyncio.Queue[Delivery] = asyncio.Queue()
        self.carry(source, target, kind, fates.put_nowait)
        return await fates.get()

    def _touches(self, number: int, fault: LinkFault, source: str, target: str, kind: MessageKind) -> bool:
        if not fault.joins(source, target) or (fault.kinds and kind not in fault.kinds):
            return False
        if fault.next:
            key = tally_key(number, source, target)
            if self.tally.get(key, 0) >= fault.next:
                return False
            self.tally[key] = self.tally.get(key, 0) + 1
            self.on_tally()
        return True


@dataclass(slots=True)
class _Delayed:
    onward: NextHop
    due: bool = False


class _ActiveLinkFault:
    """One fault, and the messages that it is keeping waiting."""

    def __init__(self, fault: LinkFault, call_later: CallLater, random: Random) -> None:
        self.fault = fault
        self._call_later = call_later
        self._random = random
        self._held: list[NextHop] = []
        self._delayed: dict[Link, deque[_Delayed]] = defaultdict(deque)
        self._overtaken: dict[Link, NextHop] = {}
        self._healed = False
        self._waiting_bytes = 0

    def carry(self, link: Link, onward: NextHop, arrive: Callable[[Delivery], None], size: int) -> None:
        fault, chance = self.fault, self._random.random
        if self._healed:  # While an earlier fault kept the message waiting.
            onward()
        elif fault.reset:
            arrive("reset")
        elif chance() < fault.loss or self._is_full(link):
            arrive("lost")
        else:
            onward = partial(self._leave, onward, size)
            if fault.reorder:
                onward = partial(self._reorder, link, onward)
            if fault.delay:
                onward = partial(self._delay, link, onward)
            for _ in range(2 if chance() < fault.duplicate else 1):
                self._waiting_bytes += size
                if fault.hold:
                    self._held.append(onward)
                else:
                    onward()

    def heal(self) -> None:
        """Send on all that waits, oldest first."""
        self._healed = True
        waiting = [*self._overtaken.values()]
        self._overtaken.clear()
        for queue in self._delayed.values():
            waiting += [message.onward for message in queue]
            queue.clear()
        for onward in waiting + self._held:
            onward()
        self._held.clear()

    def _is_full(self, link: Link) -> bool:
        return (
            len(self._held or self._delayed[link]) >= MOST_WAITING
            or self._waiting_bytes >= MOST_WAITING_BYTES
        )

    def _leave(self, onward: NextHop, size: int) -> None:
        self._waiting_bytes -= size
        onward()

    def _delay(self, link: Link, onward: NextHop) -> None:
        queue, message = self._delayed[link], _Delayed(onward)

        def fall_due() -> None:
            message.due = True
            while queue and queue[0].due:
                queue.popleft().onward()

        if self._healed:
            onward()
        else:
            queue.append(message)
            self._call_later(distribution(self.fault.delay)(self._random), fall_due)

    def _reorder(self, link: Link, onward: NextHop) -> None:
        def give_up() -> None:
            if self._overtaken.get(link) is waiting:
                self._overtaken.pop(link)()

        if earlier := self._overtaken.pop(link, None):
            onward()
            earlier()
        elif not self._healed and self._random.random() < self.fault.reorder:
            self._overtaken[link] = waiting = partial(onward)  # Its own object, even for a duplicate.
            self._call_later(_LONGEST_OVERTAKING, give_up)
        else:
            onward()
