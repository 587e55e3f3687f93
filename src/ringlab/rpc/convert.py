"""Converts schema entries to their protobuf messages, and back."""

from collections.abc import Iterable

from msgspec.structs import asdict

from ringlab.model.schema.definitions import Entry
from ringlab.rpc import internode_pb2 as pb


def entries_message(entries: Iterable[Entry], base_version: bytes = b"") -> pb.SchemaEntries:
    message = pb.SchemaEntries(base_version=base_version)
    for entry in entries:
        message.entries.add(**asdict(entry))
    return message


def entries_of(message: pb.SchemaEntries) -> list[Entry]:
    return [
        Entry(
            entry.key,
            entry.timestamp,
            entry.definition if entry.HasField("definition") else None,
            entry.generation,
            entry.missed_by,
        )
        for entry in message.entries
    ]
