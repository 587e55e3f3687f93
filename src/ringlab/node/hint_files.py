"""The hints that wait on disk for one node."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from ringlab.host.host import Host
from ringlab.rpc.internode_pb2 import Hint
from ringlab.storage.errors import CorruptionError
from ringlab.storage.log import RecordLog

_FILE_BYTES = 4 << 20
_NAME = re.compile(r"hints-(\w+)-([0-9]{12})")


@dataclass
class HintFile:
    log: RecordLog
    number: int
    oldest_us: int
    count: int = 0
    synced: int = 0  # How many of them.
    room: int = 0  # Bytes. None is left once its delivery has begun.


class Backlog:
    def __init__(self, host: Host, target: str) -> None:
        self._host = host
        self.target = target
        self.files: list[HintFile] = []  # Oldest first.
        self.delivering = False

    def append(self, hint: Hint) -> None:
        """Raises OSError."""
        if not self.files or self.files[-1].room <= 0:
            number = self.files[-1].number + 1 if self.files else 0
            self.files.append(HintFile(self._log(number), number, hint.created_us, room=_FILE_BYTES))
        file, record = self.files[-1], hint.SerializeToString()
        file.log.append(record)
        file.room -= len(record)
        file.count += 1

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
            return  # Delivered and discarded meanwhile.
        except CorruptionError as error:
            self._host.log.error("Hints are lost, and only repair will make up for them: %s", error)

    def discard(self, file: HintFile) -> None:
        self.files.remove(file)
        with suppress(OSError):  # It would only be replayed after the next start.
            file.log.delete()

    def _log(self, number: int) -> RecordLog:
        return RecordLog(self._host.disk, f"hints-{self.target}-{number:012}")

    @classmethod
    def load_all(cls, host: Host) -> dict[str, "Backlog"]:
        backlogs: dict[str, Backlog] = {}
        for name in host.disk.names():
            if match := _NAME.fullmatch(name):
                target, number = match.groups()
                backlog = backlogs.setdefault(target, cls(host, target))
                file = HintFile(backlog._log(int(number)), int(number), host.clock.now_us())
                for hint in backlog.read(file):
                    file.oldest_us = min(file.oldest_us, hint.created_us)
                    file.count += 1
                backlog.files.append(file)
        return backlogs
