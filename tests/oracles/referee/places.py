"""Lock files that let at most two Cassandra clusters run on this machine, whichever processes start them."""

import fcntl
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from time import monotonic, sleep

PLACES = 2
ROOT = Path(tempfile.gettempdir(), "ringlab-referee")


@dataclass(frozen=True)
class Place:
    """The right to run one cluster. Its number sets the cluster's addresses apart from the other's."""

    number: int
    folder: Path

    def clear(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def locked(*names: str) -> Iterator[int]:
    """Waits for any one of the locks, and yields its index. The kernel frees it if this process dies."""
    ROOT.mkdir(exist_ok=True)
    while True:
        for index, name in enumerate(names):
            with (ROOT / f"{name}.lock").open("w") as file:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except BlockingIOError:
                    continue
                yield index
                return
        sleep(0.2)


@contextmanager
def take_place() -> Iterator[Place]:
    """Waits for a place. Only the holder of the queue's lock looks for one, so none is taken out of turn."""
    ROOT.mkdir(exist_ok=True)
    began = monotonic()
    with (ROOT / "queue.lock").open("w") as queue:
        fcntl.flock(queue, fcntl.LOCK_EX)
        with locked(*(f"place{number}" for number in range(PLACES))) as number:
            fcntl.flock(queue, fcntl.LOCK_UN)
            if (waited := monotonic() - began) > 1:
                print(f"waited {waited:.0f} s for another Cassandra cluster to end", file=sys.stderr)
            place = Place(number, ROOT / f"place{number}")
            place.clear()  # Its last holder may have been killed.
            try:
                yield place
            finally:
                place.clear()
