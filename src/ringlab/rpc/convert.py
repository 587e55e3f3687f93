"""The model's values as messages, and back."""

from collections.abc import Iterable

from ringlab.model.catalog import Entry
from ringlab.model.cells import Slice
from ringlab.model.reads import Cursor, Filter, ReadCommand
from ringlab.ring.ranges import TokenRange
from ringlab.rpc import internode_pb2 as pb


def read_message(command: ReadCommand, digest_only: bool = False) -> pb.Read:
    read = pb.Read(
        table_id=command.table_id,
        now=command.now,
        reversed=command.reversed,
        index=command.index,
        after=cursor_message(command.after) if command.after else None,
        limit=command.limit,
        partition_limit=command.partition_limit,
        digest_only=digest_only,
        static_rows=command.static_rows,
    )
    if isinstance(command.span, bytes):
        read.key = command.span
    else:
        read.tokens.left, read.tokens.right = command.span
    for part in command.slices:
        read.slices.add(start=part.start, end=part.end)
    for condition in command.filters:
        read.filters.add(column=condition.column, operator=condition.operator, values=condition.values)
    return read


def read_command(read: pb.Read) -> ReadCommand:
    return ReadCommand(
        read.table_id,
        read.key if read.HasField("key") else TokenRange(read.tokens.left, read.tokens.right),
        read.now,
        tuple(Slice(part.start, part.end) for part in read.slices),
        read.reversed,
        tuple(Filter(f.column, f.operator, tuple(f.values)) for f in read.filters),  # type: ignore[arg-type]
        read.index,
        cursor_of(read.after) if read.HasField("after") else None,
        read.limit,
        read.partition_limit,
        read.static_rows,
    )


def cursor_message(cursor: Cursor) -> pb.Cursor:
    return pb.Cursor(key=cursor.key, position=cursor.position, counted=cursor.counted)


def cursor_of(cursor: pb.Cursor) -> Cursor:
    return Cursor(cursor.key, cursor.position if cursor.HasField("position") else None, cursor.counted)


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
