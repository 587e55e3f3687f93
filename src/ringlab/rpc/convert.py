"""The model's values as messages, and back."""

from collections.abc import Iterable

from ringlab.model.catalog import Entry
from ringlab.rpc import internode_pb2 as pb


def entries_message(entries: Iterable[Entry]) -> pb.SchemaEntries:
    message = pb.SchemaEntries()
    for entry in entries:
        message.entries.add(
            key=entry.key, timestamp=entry.timestamp, definition=entry.definition, generation=entry.generation
        )
    return message


def entries_of(message: pb.SchemaEntries) -> list[Entry]:
    return [
        Entry(
            entry.key,
            entry.timestamp,
            entry.definition if entry.HasField("definition") else None,
            entry.generation,
        )
        for entry in message.entries
    ]
