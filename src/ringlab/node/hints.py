"""Hinted handoff: keep the writes that a replica missed, and replay them once it is back.

Hints count toward no consistency level except ANY. Unlike Cassandra, replay is not throttled.
"""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from ringlab.model.schema import Table
from ringlab.node.services import Services
from ringlab.rpc.internode_pb2 import Envelope, Hint
from ringlab.rpc.messenger import failed
from ringlab.storage.errors import CorruptionError
from ringlab.storage.log import RecordLog

_PERIOD = 10.0  # Between syncs, and between attempts to deliver.
_FILE_BYTES = 4 << 20
_IN_FLIGHT = 128


@dataclass
class _File:
    log: RecordLog
    created_us: int
    room: int  # Bytes. None is left once its delivery has begun.
    unsynced: bool = False


@dataclass
class _Backlog:
    files: list[_File] = field(default_factory=list)  # Oldest first.
    delivering: bool = False


class Hints:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._host = host = services.host
        self._backlogs: dict[str, _Backlog] = {}
        self._last_created_us = 0
        for name in host.disk.names():
            if name.startswith("hints-"):
                _, created_us, target = name.split("-", 2)
                self._add_file(target, int(created_us), room=0)
        host.every(_PERIOD, self._tend)

    def store(self, target: str, table: Table, mutation: bytes) -> bool:
        """Whether a hint was stored."""
        if not self._should_hint(target):
            return False
        now_us = self._host.clock.now_us()
        # Past gc_grace, a tombstone that covers this write may be gone, and the hint would revive the data.
        expires_at = now_us // 1_000_000 + table.options.gc_grace_seconds
        record = Hint(mutation=mutation, created_us=now_us, expires_at=expires_at).SerializeToString()
        files = self._backlogs.setdefault(target, _Backlog()).files
        if not files or files[-1].room <= 0:
            self._add_file(target, max(now_us, self._last_created_us + 1), _FILE_BYTES)
        try:
            files[-1].log.append(record)
        except OSError as error:
            self._host.log.warning("Cannot store a hint for %s: %s", target, error)
            return False
        files[-1].room -= len(record)
        files[-1].unsynced = True
        self._host.emit("hint_stored", target=target)
        return True

    async def sync(self, target: str) -> None:
        files = self._backlogs[target].files
        for file in list(files):
            if file.unsynced and file in files:
                room = file.room
                await file.log.sync()
                file.unsynced = file.room != room

    async def close(self) -> None:
        for target in list(self._backlogs):
            await self.sync(target)

    def _should_hint(self, target: str) -> bool:
        settings = self._services.config.settings
        peer = self._services.gossiper.peers.get(target)
        if peer is None or not settings.hinted_handoff_enabled:
            return False
        since = [] if peer.up else [peer.down_since_us]
        if target in self._backlogs:
            since += [file.created_us for file in self._backlogs[target].files[:1]]
        return all(self._host.clock.now_us() - moment <= settings.max_hint_window * 1e6 for moment in since)

    def _add_file(self, target: str, created_us: int, room: int) -> None:
        self._last_created_us = max(created_us, self._last_created_us)
        log = RecordLog(self._host.disk, f"hints-{created_us:020}-{target}")
        self._backlogs.setdefault(target, _Backlog()).files.append(_File(log, created_us, room))

    def _tend(self) -> None:
        for target, backlog in self._backlogs.items():
            if backlog.files and not backlog.delivering:
                backlog.delivering = True
                self._host.spawn(self._deliver(target, backlog))

    async def _deliver(self, target: str, backlog: _Backlog) -> None:
        try:
            await self.sync(target)
            for file in list(backlog.files):
                if not self._is_ready(target) or not await self._replay(target, file):
                    break
                backlog.files.remove(file)
                file.log.delete()
        finally:
            backlog.delivering = False

    def _is_ready(self, target: str) -> bool:
        """A node that lacks a table would throw its hints away."""
        gossiper = self._services.gossiper
        peer = gossiper.peers[target]
        return peer.up and peer.state.schema_version == gossiper.local.schema_version

    async def _replay(self, target: str, file: _File) -> bool:
        """Whether the file is done with. Hints are idempotent, so a failed replay just starts again."""
        file.room = 0
        hints, count = self._unexpired(file), 0
        while page := list(islice(hints, _IN_FLIGHT)):
            if not await self._send(target, page):
                return False
            count += len(page)
        self._host.log.info("Delivered %d hints to %s", count, target)
        self._host.emit("hints_delivered", target=target, count=count)
        return True

    def _unexpired(self, file: _File) -> Iterator[Hint]:
        try:
            for hint in map(Hint.FromString, file.log.replay()):
                if hint.expires_at > self._host.clock.now():
                    yield hint
        except CorruptionError as error:
            self._host.log.error("Hints are lost, and only repair will make up for them: %s", error)

    async def _send(self, target: str, hints: list[Hint]) -> bool:
        replies: asyncio.Queue[Envelope] = asyncio.Queue()
        timeout = self._services.config.settings.write_request_timeout
        for hint in hints:
            self._services.messenger.request(
                [target], Envelope(hint=hint), timeout, lambda _, reply: replies.put_nowait(reply)
            )
        return not any([failed(await replies.get()) for _ in hints])
