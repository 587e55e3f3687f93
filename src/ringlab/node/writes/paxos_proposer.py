"""A coordinator's part in Paxos: prepare, finish what others began, read, propose, commit.

A partition's transactions form a chain. None is proposed until a quorum has committed the one before, so a
quorum read in the middle of a round sees them all.
"""

import asyncio
from collections.abc import Awaitable, Callable
from operator import attrgetter

from ringlab.host.events import PaxosContended, PaxosRepaired
from ringlab.model.codec import decode_update
from ringlab.model.consistency import Consistency
from ringlab.model.errors import CasWriteUnknown, Unavailable, WriteTimeout
from ringlab.model.schema.tables import Table
from ringlab.node.hints.service import Hints
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.node.services import Services
from ringlab.node.writes.mutations import EncodedUpdate
from ringlab.node.writes.response_handler import WriteResponseHandler
from ringlab.ring.token import token_of
from ringlab.rpc.internode_pb2 import Envelope, Proposal, Vote
from ringlab.rpc.messenger import failed

# The level at which each serial level reads.
QUORUMS = {Consistency.SERIAL: Consistency.QUORUM, Consistency.LOCAL_SERIAL: Consistency.LOCAL_QUORUM}

_LONGEST_BACKOFF = 0.1
_ballot = attrgetter("ballot")

Votes = dict[str, Vote]


class Proposer:
    """One transaction, or one serial read."""

    def __init__(
        self,
        services: Services,
        hints: Hints,
        table: Table,
        key: bytes,
        serial: Consistency,
        commit_level: Consistency,
        trace: int,
    ) -> None:
        self._services = services
        self._host = services.host
        self._hints = hints
        self._table = table
        self._key = key
        self._serial = serial
        self._commit_level = commit_level
        self._trace = trace
        settings, started = services.config.settings, services.host.clock.monotonic()
        self._deadline = started + settings.write_request_timeout
        self._last_try = started + settings.cas_contention_timeout
        self._contentions = 0
        self._ballot = 0
        self._heard = 0  # The highest ballot in a refusal.
        self._participants: list[str] = []  # The live ones, for this round.
        self._required = 0

    async def agree(self, decide: Callable[[int], Awaitable[bytes]]) -> None:
        """`decide` is given a ballot, and returns a mutation stamped with it, or nothing. It may run again.

        Even nothing is proposed. That buries any older proposal which a minority accepted, and which could
        otherwise take effect after the client was told that it had not.
        """
        while self._host.clock.monotonic() < self._last_try:
            self._choose_participants()
            self._ballot = max(self._host.clock.unique_us(), self._ballot + 1, self._heard + 1)
            if not await self._prepare():
                continue
            proposal = self._proposal(await decide(self._ballot))
            accepts = await self._propose(proposal, hear_all=True)
            if accepts >= self._required:
                if proposal.mutation:
                    await self._commit(proposal, "SIMPLE")
                return
            if accepts:
                message = (
                    f"CAS operation result is unknown - proposal accepted by {accepts} but not a quorum."
                )
                raise CasWriteUnknown(message, self._serial, accepts, self._required)
            await self._back_off()
        strategy = self._services.placement(self._table).strategy
        raise self._timed_out(
            0, ReplicaRequirement(self._serial, strategy, self._services.topology).block_for
        )

    def _choose_participants(self) -> None:
        """With one pending replica, a majority overlaps the majorities of the old ring and of the new."""
        services, serial = self._services, self._serial
        placement, token = services.placement(self._table), token_of(self._key)
        counts = ReplicaRequirement(serial, placement.strategy, services.topology).counts
        pending = list(filter(counts, services.topology.pending(placement.strategy, token)))
        everyone = [*filter(counts, placement.replicas(token)), *pending]
        self._participants = alive = list(filter(services.gossiper.is_up, everyone))
        self._required = len(everyone) // 2 + 1
        if len(alive) < self._required:
            message = f"Cannot achieve consistency level {serial.name}"
            raise Unavailable(message, serial, self._required, len(alive))
        if len(pending) > 1:
            message = (
                f"Cannot perform LWT operation as there is more than one ({len(everyone)}) "
                "pending range movement"
            )
            raise Unavailable(message, serial, len(everyone) + 1, len(alive))

    async def _prepare(self) -> bool:
        """Whether a quorum has promised, and holds every earlier transaction."""
        promises = await self._poll(
            self._participants,
            Envelope(paxos_prepare=self._proposal(b"")),
            lambda votes: len(votes) >= self._required or _granted(votes) < len(votes),
        )
        if _granted(promises) < len(promises):
            await self._back_off()
            return False

        accepted = max((promise.accepted for promise in promises.values()), key=_ballot)
        committed = max((promise.committed for promise in promises.values()), key=_ballot)
        if accepted.mutation and accepted.ballot > committed.ballot:
            await self._finish(accepted)
            return False
        if behind := [name for name, vote in promises.items() if vote.committed.ballot < committed.ballot]:
            await self._poll(
                behind, Envelope(paxos_commit=committed), lambda votes: len(votes) == len(behind)
            )
        return True

    async def _finish(self, in_progress: Proposal) -> None:
        """A quorum may have accepted it, so it must not be lost. Its cells keep their timestamp."""
        proposal = self._proposal(in_progress.mutation)
        if await self._propose(proposal, hear_all=False) < self._required:
            await self._back_off()
            return
        self._host.emit(PaxosRepaired(self._trace, self._key.hex(), in_progress.ballot))
        await self._commit(proposal, "CAS")

    async def _propose(self, proposal: Proposal, hear_all: bool) -> int:
        """How many accepted. Only by hearing all can it tell that nobody did."""

        def is_settled(votes: Votes) -> bool:
            unheard = len(self._participants) - len(votes)
            is_lost = _granted(votes) + unheard < self._required
            return _granted(votes) >= self._required or (is_lost and not (hear_all and unheard))

        return _granted(await self._poll(self._participants, Envelope(paxos_propose=proposal), is_settled))

    async def _commit(self, proposal: Proposal, write_type: str) -> None:
        """An ordinary write, to every datacenter. It may be Unavailable though the proposal stands."""
        services, level = self._services, self._commit_level
        part = EncodedUpdate(self._table, decode_update(proposal.mutation).partition, proposal.mutation)
        write = WriteResponseHandler(services, self._hints, [part], level, write_type, self._trace)
        outcome = write.send(services.time_until(self._deadline), Envelope(paxos_commit=proposal))
        if level is not Consistency.ANY and (error := await outcome):
            if isinstance(error, WriteTimeout):
                raise self._timed_out(error.received, error.block_for, level, write_type)
            raise error

    async def _poll(self, peers: list[str], envelope: Envelope, enough: Callable[[Votes], bool]) -> Votes:
        """The votes, as soon as they are enough. As in Cassandra, a replica that fails is merely silent."""
        votes: Votes = {}
        finished = asyncio.Event()

        def on_reply(peer: str, reply: Envelope) -> None:
            if not (failed(reply) or finished.is_set()):
                votes[peer] = reply.vote
                if enough(votes):
                    finished.set()

        if self._host.clock.monotonic() < self._deadline:
            envelope.trace, time_left = self._trace, self._services.time_until(self._deadline)
            self._services.messenger.request(peers, envelope, time_left, on_reply)
            timer = self._host.call_later(time_left, finished.set)
            await finished.wait()
            timer.cancel()
        if not enough(votes):
            raise self._timed_out(min(_granted(votes), self._required - 1), self._required)
        self._heard = max([self._heard, *(vote.promised for vote in votes.values())])
        return votes

    async def _back_off(self) -> None:
        self._contentions += 1
        self._host.emit(PaxosContended(self._trace, self._key.hex(), self._ballot))
        await self._host.sleep(self._host.random.uniform(0, _LONGEST_BACKOFF))

    def _proposal(self, mutation: bytes) -> Proposal:
        return Proposal(table_id=self._table.id, key=self._key, ballot=self._ballot, mutation=mutation)

    def _timed_out(
        self, received: int, block_for: int, level: Consistency | None = None, write_type: str = "CAS"
    ) -> WriteTimeout:
        message = (
            f"CAS operation timed out: received {received} of {block_for} required responses "
            f"after {self._contentions} contention retries"
        )
        return WriteTimeout(
            message, level or self._serial, received, block_for, write_type, self._contentions
        )


def _granted(votes: Votes) -> int:
    return sum(vote.granted for vote in votes.values())
