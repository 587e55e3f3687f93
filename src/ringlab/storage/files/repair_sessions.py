"""The incremental repair sessions that a node has taken part in, and how each ended."""

from typing import Literal

from msgspec import Struct, msgpack

from ringlab.host.disk import Disk
from ringlab.storage.files.names import REPAIR_SESSIONS_FILE
from ringlab.storage.files.record_log import OnDamage, RecordLog

SessionState = Literal["prepared", "promised", "finalized", "failed"]


class LocalSession(Struct, frozen=True):
    """One session as this node knows it. The names of these fields are stored."""

    state: SessionState
    repaired_at: int  # What its SSTables are marked with if it is finalized, in microseconds.
    participants: list[str]
    updated_at: int  # Seconds.

    @property
    def has_ended(self) -> bool:
        return self.state in ("finalized", "failed")


class RepairSessionsFile:
    """The sessions by their ids. One that is not here counts as failed."""

    def __init__(self, disk: Disk) -> None:
        self._log = RecordLog(disk, REPAIR_SESSIONS_FILE)
        self.sessions: dict[bytes, LocalSession] = {}

    def load(self, on_damage: OnDamage) -> None:
        for record in self._log.replay(on_damage):
            self.sessions = msgpack.decode(record, type=dict[bytes, LocalSession])

    async def save(self) -> None:
        if self.sessions:
            await self._log.rewrite([msgpack.encode(self.sessions)])
        else:
            self._log.delete()

    def outcome(self, session_id: bytes) -> int | None:
        """Returns the `repaired_at` that a session's SSTables get, which is 0 if it failed, or else None."""
        session = self.sessions.get(session_id)
        if session and not session.has_ended:
            return None
        return session.repaired_at if session and session.state == "finalized" else 0
