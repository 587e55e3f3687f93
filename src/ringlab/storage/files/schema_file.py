"""The file in which a node keeps its catalog: one record of entries for each change."""

from collections.abc import Iterator

from msgspec import msgpack

from ringlab.model.schema.definitions import Entry
from ringlab.storage.files.record_log import OnDamage, RecordLog


def logged_changes(log: RecordLog, on_damage: OnDamage) -> Iterator[list[Entry]]:
    return (msgpack.decode(record, type=list[Entry]) for record in log.replay(on_damage))
