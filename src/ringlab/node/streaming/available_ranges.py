"""Remembers the ranges that a bootstrap or a rebuild has fetched: Cassandra's `available_ranges`."""

from msgspec import msgpack

from ringlab.host.host import Host
from ringlab.node.streaming.bootstrap import KeyspaceRange
from ringlab.storage.files.names import AVAILABLE_RANGES_FILE
from ringlab.storage.files.record_log import RecordLog


class AvailableRanges:
    """A later rebuild skips these ranges. They are kept by the keyspace's name, and so outlast a DROP."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._log = RecordLog(host.disk, AVAILABLE_RANGES_FILE)
        self.ranges: set[KeyspaceRange] = set()

    def open(self) -> None:
        lost = "Some ranges that were streamed are forgotten: %s"
        for record in self._log.replay(lambda error: self._host.log.error(lost, error)):
            self.ranges.update(msgpack.decode(record, type=list[KeyspaceRange]))

    async def add(self, ranges: set[KeyspaceRange]) -> None:
        """Raises OSError."""
        if new := sorted(ranges - self.ranges):
            self._log.append(msgpack.encode(new))
            self.ranges.update(new)
            await self._log.sync()
