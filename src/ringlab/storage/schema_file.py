"""The file in which a node keeps its catalog: one record of entries for each change."""

from collections.abc import Iterator

from msgspec import msgpack

from ringlab.model.definitions import Entry
from ringlab.storage.log import OnDamage, RecordLog

SCHEMA_FILE = "schema"


def logged_changes(log: RecordLog, on_damage: OnDamage) -> Iterator[list[Entry]]:
    return (msgpack.decode(record, type=list[Entry]) for record in log.replay(on_damage))
