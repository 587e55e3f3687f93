"""The hints that wait on disk for one node."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from msgspec import Struct

from ringlab.host.host import Host
from ringlab.model.codec import UpdateHead, decode_head
from ringlab.rpc.internode_pb2 import Hint
from ringlab.storage.errors import CorruptionError
from ringlab.storage.files.names import HINT_FILE
from ringlab.storage.files.record_log import RecordLog

_FILE_BYTES = 4 << 20  # A new file starts at this size.
_PAGE_BYTES = 512 << 10  # A delivery that fails starts its page again.


class Newest(NamedTuple):
    """The latest expiry and creation among some hints. If one is out of date, so are all."""

    expires_at: int = 0
    created_us: int = 0

    @classmethod
    def of(cls, hint: Hint) -> "Newest":
        return cls(hint.expires_at, hint.created_us)


# Whether hints for a table, given by its id, are still worth keeping.
IsWanted = Callable[[bytes, Newest], bool]


class HintFile(Struct):
    """One file of hints, with a summary of them, so that the file need not be read to be judged."""

    log: RecordLog
    number: int
    oldest_us: int = 1 << 63
    count: int = 0
    synced: int = 0  # How many of the hints are durable.
    passed: int = 0  # How many are in the pages that have been delivered. A restart forgets this.
    delivered: int = 0  # How many of those were still worth sending.
    room: int = 0  # The bytes that may still be added. This becomes zero when delivery begins.
    tables: dict[bytes, Newest] = {}

    def note(self, hint: Hint, head: UpdateHead) -> None:
        self.count += 1
        self.oldest_us = min(self.oldest_us, hint.created_us)
        newest = self.tables.get(head.table_id) or Newest()
        self.tables[head.table_id] = Newest(*map(max, newest, Newest.of(hint)))


class Backlog:
    """All the hint files for one target node."""

    def __init__(self, host: Host, target: str) -> None:
        self._host = host
        self.target = target
        self.files: list[HintFile] = []  # Oldest first.
        self.buffer: list[Hint] = []  # These are newer still, and only in memory.
        self.busy = False  # Its files are being delivered or pruned.

    def append(self, hint: Hint) -> None:
        """Adds a hint to the newest file, or starts a new file. Raises OSError."""
        if not self.files or self.files[-1].room <= 0:
            number = self.files[-1].number + 1 if self.files else 0
            self.files.append(HintFile(self._log(number), number, room=_FILE_BYTES))
        file, record = self.files[-1], hint.SerializeToString()
        file.log.append(record)
        file.room -= len(record)
        file.note(hint, decode_head(hint.mutation))

    def flush(self) -> None:
        """Writes the buffer to the files. If this raises OSError, the rest of the buffer is lost."""
        buffer, self.buffer = self.buffer, []
        for hint in buffer:
            self.append(hint)

    async def sync(self) -> None:
        for file in list(self.files):
            if file.synced < (count := file.count) and file in self.files:
                await file.log.sync()
                file.synced = count

    def read(self, file: HintFile) -> Iterator[Hint]:
        file.room = 0
        try:
            yield from map(Hint.FromString, file.log.replay())
        except FileNotFoundError:
            return  # The file was delivered and discarded meanwhile.
        except CorruptionError as error:
            self._host.log.error("Hints are lost, and only repair will make up for them: %s", error)

    def pages(self, file: HintFile) -> Iterator[list[Hint]]:
        """Yields the pages that have yet to be delivered."""
        page, size = [], 0
        for hint in islice(self.read(file), file.passed, None):
            page.append(hint)
            size += len(hint.mutation)
            if size >= _PAGE_BYTES:
                yield page
                page, size = [], 0
        yield page

    async def prune(self, file: HintFile, is_wanted: IsWanted) -> list[Hint]:
        """Removes the unwanted hints from a file, and returns them. Raises OSError.

        The file is read only if all its hints for some table are unwanted.
        """
        if file.tables and all(is_wanted(*each) for each in file.tables.items()):
            return []
        kept, removed, pruned = [], [], HintFile(file.log, file.number)
        for hint in self.read(file):
            head = decode_head(hint.mutation)
            if is_wanted(head.table_id, Newest.of(hint)):
                kept.append(hint.SerializeToString())
                pruned.note(hint, head)
            else:
                removed.append(hint)
        if kept:
            await file.log.rewrite(kept)
            pruned.synced = pruned.count
            self.files[self.files.index(file)] = pruned
        else:
            self.discard(file)
        return removed

    def discard(self, file: HintFile) -> None:
        self.files.remove(file)
        with suppress(OSError):  # At worst the file is delivered again after the next start.
            file.log.delete()

    def _log(self, number: int) -> RecordLog:
        return RecordLog(self._host.disk, f"hints-{self.target}-{number:012}")

    @classmethod
    def load_all(cls, host: Host) -> dict[str, "Backlog"]:
        backlogs: dict[str, Backlog] = {}
        for name in host.disk.names():
            if match := HINT_FILE.fullmatch(name):
                target, number = match.groups()
                backlog = backlogs.setdefault(target, cls(host, target))
                file = HintFile(backlog._log(int(number)), int(number))
                for hint in backlog.read(file):
                    file.note(hint, decode_head(hint.mutation))
                backlog.files.append(file)
        return backlogs
