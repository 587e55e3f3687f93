"""The file in which a node keeps its view of the ring, its own tokens and status included.

Each record is a view with the entries that changed, so the records merge into the whole.
"""

from functools import lru_cache, reduce

from ringlab.host.disk import Disk
from ringlab.model.topology.membership import Membership, decode_membership
from ringlab.storage.files.names import RING_FILE
from ringlab.storage.files.record_log import OnDamage, RecordLog, log_of, records_in


class RingFile:
    """Reads and extends one node's file."""

    def __init__(self, disk: Disk) -> None:
        self._disk = disk
        self._log = RecordLog(disk, RING_FILE)
        self.stored = Membership()

    def load(self, on_damage: OnDamage) -> Membership:
        self.stored = _merge(list(self._log.replay(on_damage)))
        return self.stored

    def write(self, view: Membership) -> None:
        """Raises OSError, and then the next call writes these changes too."""
        if self.stored.entries:
            self._log.append(view.newer_than(self.stored).encoded)
        else:
            self._log.create(_first_content(view))
        self.stored = view

    async def replace(self, view: Membership) -> None:
        """Forgets all that was stored, atomically. Raises OSError."""
        self.stored = view
        await self._log.rewrite([view.encoded] * 2)

    async def sync(self) -> None:
        await self._log.sync()


@lru_cache(maxsize=128)
def view_in(content: bytes) -> Membership:
    """Reads a copy of a node's file."""
    return _merge(records_in(content))


def _merge(records: list[bytes]) -> Membership:
    views = map(decode_membership, records)
    return reduce(lambda whole, view: whole.hearing("", view), views, Membership())


@lru_cache(maxsize=2)  # The disks of simulated nodes share these bytes.
def _first_content(view: Membership) -> bytes:
    # The record is written twice, so that damage to one copy does not cost the node its identity.
    return log_of([view.encoded] * 2)
