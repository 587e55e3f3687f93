"""The events of one run, kept in little memory."""

from collections.abc import Iterator, Sequence
from functools import cache, reduce
from operator import or_
from typing import Any

from cramjam import zstd
from msgspec import msgpack

from ringlab.host.events import KINDS, Event

BLOCK = 512  # So many events are compressed together.
MOST_PLAIN = 256 * BLOCK
_MOST_OPEN_BLOCKS = 128


class EventLog(Sequence[Event]):
    """A list of events that compresses them whenever `MOST_PLAIN` have gathered. A short run never does.

    An operation has a dozen events or more, which take kilobytes as objects and a twentieth of that here.
    Reading a compressed event twice may give two objects, which are equal.
    """

    def __init__(self) -> None:
        self._blocks: list[bytes] = []
        self._plain: list[Event] = []  # These come after the blocks.
        self._open: dict[int, list[Event]] = {}  # The blocks that were read last, the latest at the end.

    def add(self, event: Event) -> None:
        plain = self._plain
        plain.append(event)
        if len(plain) >= MOST_PLAIN:
            for start in range(0, len(plain), BLOCK):
                self._blocks.append(bytes(zstd.compress(msgpack.encode(plain[start : start + BLOCK]), 1)))
            plain.clear()

    def __len__(self) -> int:
        return len(self._blocks) * BLOCK + len(self._plain)

    def __iter__(self) -> Iterator[Event]:
        for block in self._blocks:
            yield from _events_in(block)
        yield from self._plain

    def __getitem__(self, index: Any) -> Any:
        position = range(len(self))[index]
        if isinstance(position, range):
            return [self[each] for each in position]
        number, offset = divmod(position, BLOCK)
        if number >= len(self._blocks):
            return self._plain[position - len(self._blocks) * BLOCK]
        self._open[number] = events = self._open.pop(number, None) or _events_in(self._blocks[number])
        if len(self._open) > _MOST_OPEN_BLOCKS:
            del self._open[next(iter(self._open))]
        return events[offset]


def _events_in(block: bytes) -> list[Event]:
    return _decoder().decode(zstd.decompress(block))


@cache
def _decoder() -> msgpack.Decoder[list[Event]]:
    any_kind: Any = reduce(or_, KINDS.values())
    return msgpack.Decoder(list[any_kind])
