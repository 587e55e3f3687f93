"""A file of checksummed records that only grows, or is replaced whole."""

import asyncio
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from zlib import crc32

from ringlab.host.disk import Disk, synced
from ringlab.storage.errors import CorruptionError
from ringlab.storage.files.header import HEADER_SIZE, header, is_sound

_MAGIC = b"RLOG"
_HEADER = header(_MAGIC)
_MARK = b"\xc1R"  # This starts every record, so that the next one can be found after damage.
_FRAME = struct.Struct(">2sIII")  # The mark, the length, the length's checksum and the record's.
_WINDOW = 1 << 20  # A replay reads the file this many bytes at a time.
_RUN = 16 << 10  # It checks and returns the records in runs of about this many bytes.
_REMEDY = "restore the file, or wipe this node's data and repair it from its replicas"

OnDamage = Callable[[CorruptionError], None]


class RecordLog:
    """Reads and appends to one such file. The commit log, hints, the schema and manifests all use it."""

    def __init__(self, disk: Disk, name: str) -> None:
        self._disk = disk
        self.name = name
        self._size: int | None = None  # Where the sound records end; None until the file has been read.
        self._torn = False  # After a failed append, the file may go on past `_size`.
        self._rewriting = asyncio.Lock()
        self._rewrites: dict[object, list[bytes]] = {}  # What each rewrite under way has yet to write.

    def replay(self, on_damage: OnDamage | None = None) -> Iterator[bytes]:
        """Yields every record, oldest first, and cuts off a last record that a crash left incomplete.

        Damage before a sound record cannot come from a crash. It raises CorruptionError or, given
        `on_damage`, is reported and skipped. `on_damage` is also told of a last record that is complete but
        garbled.
        """
        try:
            size = self._disk.size(self.name) if self._size is None else self._size
            file = _Reader(self._disk, self.name, size)
            start = file.read(0, HEADER_SIZE)
        except FileNotFoundError:
            self._size = self._size or 0
            return
        end = 0
        if is_sound(start, _MAGIC, self.name):
            end = HEADER_SIZE
        elif not _HEADER.startswith(start.rstrip(b"\0")):
            self._damaged(0, on_damage)
            end = min(HEADER_SIZE, file.size)
        for offset, following, records in file.runs():
            if offset != end:
                self._damaged(end, on_damage)
            end = following
            yield from records
        if self._size is None:
            if end < file.size:
                if on_damage and end and not file.is_cut_short(end):
                    self._damaged(end, on_damage)
                self._disk.truncate(self.name, end)
            self._size = end

    def append(self, *records: bytes) -> None:
        """Appends all of the records or, if it raises OSError, none of them."""
        if self._size is None:
            for _ in self.replay():
                pass
        assert self._size is not None
        framed = _frame(records)
        data = framed if self._size else _HEADER + framed
        try:
            if self._torn:
                self._cut_torn_tail(self._size)
            self._disk.append(self.name, data)
        except OSError:
            self._torn = True
            with suppress(OSError):
                self._cut_torn_tail(self._size)
            raise
        self._size += len(data)
        for pending in self._rewrites.values():
            pending.append(framed)

    def create(self, content: bytes) -> None:
        """Writes a log that `log_of` has made, in place of any file that is there. Raises OSError."""
        discard(self._disk, self.name)
        self._size, self._torn = None, False
        self._disk.append(self.name, content)
        self._size = len(content)

    async def sync(self) -> None:
        if self._size:
            await synced(self._disk, self.name)

    async def rewrite(self, records: Iterable[bytes]) -> None:
        """Replaces the log, atomically and durably. Records appended meanwhile follow these."""
        # `append` adds to `pending` while this runs, and `delete` cancels the rewrite by removing its ticket.
        ticket, pending = object(), [_HEADER, _frame(records)]
        self._rewrites[ticket] = pending
        temporary = f"{self.name}.tmp"
        try:
            async with self._rewriting:
                discard(self._disk, temporary)
                try:
                    size = await self._write(temporary, pending)
                    if ticket in self._rewrites:  # Otherwise the log was deleted meanwhile.
                        self._disk.rename(temporary, self.name)
                        self._size, self._torn = size, False
                finally:
                    with suppress(OSError):
                        discard(self._disk, temporary)
        finally:
            self._rewrites.pop(ticket, None)

    def delete(self) -> None:
        discard(self._disk, self.name)
        self._size, self._torn = 0, False
        self._rewrites.clear()

    async def _write(self, name: str, pending: list[bytes]) -> int:
        while pending:
            self._disk.append(name, b"".join(pending))
            pending.clear()
            await synced(self._disk, name)
        return self._disk.size(name)

    def _cut_torn_tail(self, size: int) -> None:
        with suppress(FileNotFoundError):
            self._disk.truncate(self.name, size)
        self._torn = False

    def _damaged(self, offset: int, on_damage: OnDamage | None) -> None:
        error = CorruptionError(self.name, offset, _REMEDY)
        if on_damage is None:
            raise error
        on_damage(error)


def discard(disk: Disk, name: str) -> None:
    with suppress(FileNotFoundError):
        disk.delete(name)


def log_of(records: Iterable[bytes]) -> bytes:
    """Returns the content of a file that holds these records."""
    return _HEADER + _frame(records)


def records_in(content: bytes) -> list[bytes]:
    """Returns the sound records in a copy of a file, even those that follow damage."""
    records: list[bytes] = []
    offset = HEADER_SIZE
    while 0 <= offset < len(content):
        run, size = _unframe(content[offset:])
        records += run
        offset = content.find(_MARK, offset + size + 1)
    return records


def _frame(records: Iterable[bytes]) -> bytes:
    parts: list[bytes] = []
    for record in records:
        length = len(record)
        parts += (_FRAME.pack(_MARK, length, crc32(length.to_bytes(4)), crc32(record)), record)
    return b"".join(parts)


def _unframe(data: bytes) -> tuple[list[bytes], int]:
    """Returns the sound records with which the data starts, and the bytes that they take."""
    records: list[bytes] = []
    offset, frame_size, size = 0, _FRAME.size, len(data)
    while (start := offset + frame_size) <= size:
        mark, length, length_checksum, checksum = _FRAME.unpack_from(data, offset)
        end = start + length
        record = data[start:end]
        if end > size or (mark, length_checksum, checksum) != (
            _MARK,
            crc32(length.to_bytes(4)),
            crc32(record),
        ):
            break
        records.append(record)
        offset = end
    return records, offset


def _length_in(frame: bytes) -> int | None:
    mark, length, checksum, _ = _FRAME.unpack(frame)
    return length if mark == _MARK and checksum == crc32(frame[2:6]) else None


class _Reader:
    """Finds a log's sound records, holding only a window of the file."""

    def __init__(self, disk: Disk, name: str, size: int) -> None:
        self._disk = disk
        self._name = name
        self.size = size
        self._start = 0
        self._window = b""

    def read(self, offset: int, size: int) -> bytes:
        size = min(size, self.size - offset)
        if size <= 0:
            return b""
        if offset < self._start or offset + size > self._start + len(self._window):
            self._start, self._window = offset, self._disk.read(self._name, offset, max(size, _WINDOW))
        return self._window[offset - self._start : offset - self._start + size]

    def is_cut_short(self, offset: int) -> bool:
        """Whether the file ends inside the record that begins here."""
        frame = self.read(offset, _FRAME.size)
        return len(frame) < _FRAME.size or (_length_in(frame) or 0) > self.size - offset - _FRAME.size

    def runs(self) -> Iterator[tuple[int, int, list[bytes]]]:
        """Yields lists of adjacent sound records, with the offsets at which they start and end."""
        offset = HEADER_SIZE
        while len(frame := self.read(offset, _FRAME.size)) == _FRAME.size:
            length = _length_in(frame)
            if length is None:  # The frame is damaged, so look ahead for the next byte that may start a mark.
                found = self.read(offset + 1, 4096).find(_MARK[0])
                offset += 1 + (4096 if found < 0 else found)
                continue
            records, size = _unframe(self.read(offset, max(_FRAME.size + length, _RUN)))
            if records:
                yield offset, offset + size, records
            # A sound length is trusted, so a user's value is never mistaken for records of its own.
            offset += size or _FRAME.size + length
