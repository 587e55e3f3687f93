"""Network faults, applied by the node that sends a message, or by the node that a client talks to."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from functools import partial
from random import Random

from msgspec import Struct

from ringlab.host.faults.kinds import (
    LinkFault,
    MessageKind,
    NetworkPartition,
    NodeConditions,
    Subject,
)
from ringlab.host.faults.packets import Delivery, Packets
from ringlab.host.timers import Timer
from ringlab.util.quantities import distribution

Link = tuple[str, str]
NextHop = Callable[[], None]
CallLater = Callable[[float, NextHop], Timer]

# How much one fault may keep waiting. Further messages are lost, as a full queue would lose them.
MOST_WAITING = 100_000
MOST_WAITING_BYTES = 64 << 20
_LONGEST_OVERTAKING_S = 0.1  # The longest that a reordered message waits for another to pass it.


def match_key(number: int, source: str, target: str) -> str:
    return f"{number} {source} {target}"


class Links:
    """Decides what becomes of each message that one node sends, given the partitions and link faults."""

    def __init__(self, call_later: CallLater, random: Random) -> None:
        self._call_later = call_later
        self._random = random
        self._partitions: list[NetworkPartition] = []
        self._active: dict[int, _ActiveLinkFault] = {}  # By the fault's number.
        self.packets = Packets(call_later, random, self._update_faulty)
        self.faulty = False  # While this is false, senders skip `carry` to save time.
        self.aims_at_tables = False  # While this is false, senders need not work out a message's tables.
        self.is_slowed = False  # Whether a fault delays messages, rather than losing them.
        # How many messages have matched each fault with `skip` or `next` on each link, by `match_key`.
        # Whoever builds the host saves these counts, so that they outlive a restart of the node.
        self.match_counts: dict[str, int] = {}
        self.on_match: Callable[[], None] = lambda: None

    def apply(self, conditions: NodeConditions) -> None:
        """Replaces the network faults. A fault that has gone sends on the messages that it kept waiting."""
        self._partitions = conditions.partitions
        previous = self._active
        self._active = {
            number: previous.get(number) or _ActiveLinkFault(fault, self._call_later, self._random)
            for number, fault in conditions.link_faults.items()
        }
        self.packets.apply(conditions.packet_faults)
        self._update_faulty()
        self.is_slowed = any(fault.delay or fault.hold for fault in conditions.link_faults.values())
        self.aims_at_tables = any(fault.table for fault in conditions.link_faults.values())
        for number, active in previous.items():
            if number not in self._active:
                self._call_later(0, active.heal)

    def is_cut(self, source: str, target: str) -> bool:
        return any(partition.cuts(source, target) for partition in self._partitions)

    def select(self, source: str, target: str, kind: MessageKind | None, subject: Subject) -> list[int]:
        """Returns the numbers of the link faults that act on a message, oldest first.

        Call it once for each message, because the message counts towards `skip` and `next`.
        """
        if self.is_cut(source, target):
            return []
        return [
            number
            for number, active in self._active.items()
            if active.fault.matches(source, target, kind, subject)
            and self._count(number, active.fault, source, target)
        ]

    def carry(
        self,
        source: str,
        target: str,
        faults: Sequence[int],
        arrive: Callable[[Delivery], None],
        size: int = 0,
    ) -> None:
        """Passes a message through the faults from `select`. Calls `arrive` for each copy, now or later."""
        if self.is_cut(source, target):
            arrive("lost")
            return

        def onward() -> None:
            arrive("lost" if self.is_cut(source, target) else "delivered")

        step: NextHop = onward
        for number in reversed(faults):
            step = partial(self._active[number].carry, (source, target), step, arrive, size)
        step()

    async def cross(self, source: str, target: str, kind: MessageKind | None, subject: Subject) -> Delivery:
        """The awaitable form of `carry`. It is for a client's link, where no fault makes copies."""
        if not (faults := self.select(source, target, kind, subject)):
            return "lost" if self.is_cut(source, target) else "delivered"
        deliveries: asyncio.Queue[Delivery] = asyncio.Queue()
        self.carry(source, target, faults, deliveries.put_nowait)
        return await deliveries.get()

    def _update_faulty(self) -> None:
        self.faulty = bool(self._partitions or self._active or self.packets.is_active)

    def _count(self, number: int, fault: LinkFault, source: str, target: str) -> bool:
        """Counts a message that matches the fault, and returns whether the fault acts on it."""
        key = match_key(number, source, target)
        earlier = self.match_counts.get(key, 0)
        if earlier >= fault.skip + fault.next:
            return not fault.next
        self.match_counts[key] = earlier + 1
        self.on_match()
        return earlier >= fault.skip


class _Delayed(Struct):
    onward: NextHop
    due: bool = False


class _ActiveLinkFault:
    """A link fault at work on one node, with the messages that it is keeping waiting."""

    def __init__(self, fault: LinkFault, call_later: CallLater, random: Random) -> None:
        self.fault = fault
        self._draw_delay_s = distribution(fault.delay or "0")
        self._call_later = call_later
        self._random = random
        self._held: list[NextHop] = []
        self._delayed: dict[Link, deque[_Delayed]] = defaultdict(deque)
        self._overtaken: dict[Link, NextHop] = {}
        self._healed = False
        self._waiting_bytes = 0

    def carry(self, link: Link, onward: NextHop, arrive: Callable[[Delivery], None], size: int) -> None:
        """A message meets the effects in this order: loss, duplication, hold, delay, reordering.

        Each step is given the next as a callback, so the code below builds them from the last to the first.
        """
        fault, chance = self.fault, self._random.random
        if self._healed:  # This fault ended while an earlier one kept the message waiting.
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
        """Sends on every waiting message, oldest first."""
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
            self._call_later(self._draw_delay_s(self._random), fall_due)

    def _reorder(self, link: Link, onward: NextHop) -> None:
        def give_up() -> None:
            if self._overtaken.get(link) is waiting:
                self._overtaken.pop(link)()

        if earlier := self._overtaken.pop(link, None):
            onward()
            earlier()
        elif not self._healed and self._random.random() < self.fault.reorder:
            # Two copies share one `onward`, so a new object lets `give_up` tell them apart.
            self._overtaken[link] = waiting = partial(onward)
            self._call_later(_LONGEST_OVERTAKING_S, give_up)
        else:
            onward()
