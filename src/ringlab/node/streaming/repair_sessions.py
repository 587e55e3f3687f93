"""A replica's part in a repair session. An incremental one is a two-phase commit.

1. *Prepare.* The replica flushes, and *anticompacts*: it splits its unrepaired SSTables at the session's
   ranges, and marks those inside as *pending*. Only they are compared and streamed. A full repair just
   flushes.
2. *Promise.* After the streams, each replica promises that it still has the session.
3. *Finalize.* The pending SSTables become *repaired*. If the session *fails* instead, they become unrepaired.

A replica that hears of neither end keeps its SSTables pending, and refuses other incremental repairs of them.
After an hour it asks the other participants, and after a day it gives the session up.
"""

from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from ringlab.model.errors import ServerError
from ringlab.node.services import Services
from ringlab.node.streaming.jobs import RemoteJobs
from ringlab.node.streaming.streamer import from_message
from ringlab.rpc.internode_pb2 import Envelope, JobState, RepairStep
from ringlab.rpc.messenger import Request
from ringlab.storage.files.repair_sessions import LocalSession, SessionState

_REVIEW_SECONDS = 600
_ASK_AFTER_SECONDS = 3600
_GIVE_UP_AFTER_SECONDS = 86_400  # A session that has ended is forgotten after the same time.


class RepairSessions:
    """Carries out the steps that a repair's coordinator asks for, and ends the sessions that it abandons."""

    def __init__(self, services: Services, jobs: RemoteJobs) -> None:
        self._services = services
        self._host = services.host
        self._store = services.store
        self._jobs = jobs

    @property
    def _sessions(self) -> dict[bytes, LocalSession]:
        return self._store.repairs.sessions

    def start(self) -> None:
        """A restart fails each session in which this node has not promised."""
        for session_id, session in self._sessions.items():
            if session.state == "prepared":
                self._set_state(session_id, "failed")
        self._host.every(_REVIEW_SECONDS, self._begin_review)
        self._host.on_advance.append(self._begin_review)
        self._begin_review()

    async def cancel(self) -> int:
        """Fails every session that has not ended on this node, and returns how many there were."""
        unended = [session_id for session_id, session in self._sessions.items() if not session.has_ended]
        for session_id in unended:
            self._set_state(session_id, "failed")
        await self._save_and_release()
        return len(unended)

    async def on_step(self, request: Request) -> None:
        step = request.envelope.repair_step
        if step.step == RepairStep.STATUS:
            session = self._sessions.get(step.session)
            state = JobState(ended=True, session_state=session.state if session else "failed")
            self._services.messenger.reply(request, Envelope(job=state))
        else:
            await self._jobs.answer(request, (step.step, step.session), partial(self._take, step))

    async def _take(self, step: RepairStep, _: JobState) -> None:
        if (
            step.repaired_at
            and step.session not in self._sessions
            and step.step in (RepairStep.PREPARE, RepairStep.FAIL)
        ):
            participants = list(step.participants)
            self._sessions[step.session] = LocalSession(
                "prepared", step.repaired_at, participants, self._host.clock.now()
            )
        match step.step:
            case RepairStep.PREPARE:
                await self._store.flush_if_dirty(step.table_ids)
                if step.repaired_at:
                    await self._store.repairs.save()
                    for table_id in step.table_ids:
                        self._require_unended(step.session)
                        await self._store.upkeep.anticompact(
                            table_id, from_message(step.ranges), step.session
                        )
            case RepairStep.PROMISE:
                self._require_unended(step.session)
                self._set_state(step.session, "promised")
                await self._store.repairs.save()
            case _:
                self._set_state(step.session, "finalized" if step.step == RepairStep.FINALIZE else "failed")
                await self._save_and_release()

    def _require_unended(self, session_id: bytes) -> None:
        if self._store.repairs.outcome(session_id) is not None:
            raise ServerError(f"{self._host.name} has given up the repair session, as after a restart")

    def _set_state(self, session_id: bytes, state: SessionState) -> None:
        """A session that has ended stays as it ended."""
        if (session := self._sessions.get(session_id)) and not session.has_ended:
            self._sessions[session_id] = replace(session, state=state, updated_at=self._host.clock.now())

    async def _save_and_release(self) -> None:
        await self._store.repairs.save()
        await self._store.upkeep.release_ended_repairs()

    def _begin_review(self) -> None:
        if self._sessions:
            self._host.spawn(self._review())

    async def _review(self) -> None:
        for session_id, session in list(self._sessions.items()):
            idle = self._host.clock.now() - session.updated_at
            if session.has_ended:
                if idle > _GIVE_UP_AFTER_SECONDS and session_id not in self._store.upkeep.pending_repairs():
                    self._sessions.pop(session_id, None)
            elif idle > _GIVE_UP_AFTER_SECONDS:
                self._set_state(session_id, "failed")
            elif idle > _ASK_AFTER_SECONDS:
                await self._ask_participants(session_id, session)
        with suppress(OSError):  # The next review tries again.
            await self._save_and_release()

    async def _ask_participants(self, session_id: bytes, session: LocalSession) -> None:
        services = self._services
        peers = [name for name in services.gossiper.live() if name in session.participants]
        question = Envelope(repair_step=RepairStep(session=session_id, step=RepairStep.STATUS))
        replies = await services.messenger.ask_running(
            peers, question, services.config.settings.request_timeout
        )
        states = {reply.job.session_state for reply in replies.values()}
        if "finalized" in states or "failed" in states:
            self._set_state(session_id, "finalized" if "finalized" in states else "failed")
