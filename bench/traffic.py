"""Bytes between nodes, from the kernel's counters for each socket. Needs Linux's `ss`."""

import re
import subprocess
import time
from collections.abc import Sequence

IDLE_SECONDS = 2


def received(listing: str) -> dict[tuple[str, str], int]:
    """By each socket's own end and its peer's. Both ends are listed, so every byte is received once."""
    sockets = {}
    for line in listing.splitlines():
        _, _, own, peer, *_ = line.split()
        count = re.search(r"\bbytes_received:(\d+)", line)
        sockets[own, peer] = int(count[1]) if count else 0
    return sockets


class Meter:
    """Made while the cluster is idle, to learn what its gossip takes."""

    def __init__(self, places: Sequence[str]) -> None:
        self._filter = " or ".join(f"{end} {place}" for place in places for end in ("src", "dst"))
        self._idle_rate = 0.0
        self.reset()
        time.sleep(IDLE_SECONDS)
        self._idle_rate = self.bytes() / IDLE_SECONDS

    def reset(self) -> None:
        self._before, self._since = self._read(), time.monotonic()

    def bytes(self) -> float:
        """Since `reset`, less the gossip of that long."""
        total = sum(count - self._before.get(ends, 0) for ends, count in self._read().items())
        return max(0.0, total - self._idle_rate * (time.monotonic() - self._since))

    def _read(self) -> dict[tuple[str, str], int]:
        command = ["ss", "--tcp", "--info", "--numeric", "--oneline", "--no-header", "state", "established"]
        return received(subprocess.check_output([*command, self._filter], text=True))
