"""Keeps the ids of a node's counter shards from one clean stop to the next start.

A node adds an increment to its own shard, and the result replaces that shard everywhere. If the node has lost
the shard and keeps the id, the earlier increments are overwritten for good. A new id is always safe, and
costs each counter one more shard. So a table keeps its id only while the node is sure that it holds every
shard that it wrote.
"""

from collections.abc import Mapping
from contextlib import suppress

from msgspec import msgpack

from ringlab.host.disk import Disk
from ringlab.storage.files.names import COUNTER_IDS_FILE
from ringlab.storage.files.record_log import RecordLog


def take_counter_ids(disk: Disk) -> dict[bytes, bytes]:
    """Returns the ids by table. The file is deleted, so that a start after a crash finds none."""
    log = RecordLog(disk, COUNTER_IDS_FILE)
    with suppress(OSError):
        records = list(log.replay(lambda damage: None))
        log.delete()
        if records:
            return msgpack.decode(records[0], type=dict[bytes, bytes])
    return {}


async def leave_counter_ids(disk: Disk, ids: Mapping[bytes, bytes]) -> None:
    """Stores the ids for the next start. Call this only once every write is on disk."""
    if ids:
        with suppress(OSError):
            await RecordLog(disk, COUNTER_IDS_FILE).rewrite([msgpack.encode(ids)])
