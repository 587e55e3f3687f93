"""A coordinator's part in Paxos. `Proposer.run` shows a whole round.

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
from ringlab.node.services import Services
from ringlab.node.writes.mutations import EncodedUpdate
from ringlab.node.writes.response_handler import WriteResponseHandler, plan_write
from ringlab.ring.token import token_of
from ringlab.rpc.internode_pb2 import Envelope, Proposal, Vote
from ringlab.rpc.messenger import failed

# A read within a round of Paxos uses the quorum that matches the serial level.
# The keys are the two serial levels, which use Paxos. Each maps to the quorum that its rounds need.
QUORUM_OF_SERIAL = {
    Consistency.SERIAL: Consistency.QUORUM,
    Consistency.LOCAL_SERIAL: Consistency.LOCAL_QUORUM,
}

_LONGEST_BACKOFF = 0.1  # Seconds. Rival proposers wait a random time, so that one gets ahead.
_ballot, _is_granted = attrgetter("ballot"), attrgetter("granted")

Votes = dict[str, Vote]


class Proposer:
    """Runs Paxos on one partition, for one conditional write or one serial read."""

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
        self._deadline = started + settings.write_timeout_s
        self._contention_deadline = started + settings.cas_contention_timeout
        self._contentions = 0
        self._ballot = 0
        self._highest_refusal = 0  # The highest ballot that a refusing replica has promised.
        self._participants: list[str] = []  # The live replicas that are asked in this round.
        self._required = 0

    async def run(self, read_and_decide: Callable[[int], Awaitable[bytes]]) -> None:
        """Repeats the round until it succeeds, or until `cas_contention_timeout` has passed.

        `read_and_decide` reads the partition and checks the conditions. It is given the ballot, and returns
        an encoded update with that timestamp, or no bytes if nothing is to be written.

        An empty update is proposed too. It supersedes any older proposal that a minority accepted, which
        could otherwise take effect after the client was told that it had not.
        """
        while self._host.clock.monotonic() < self._contention_deadline:
            self._choose_participants()  # Raises Unavailable.
            promises = await self._prepare()
            if _granted(promises) < len(promises):  # Another coordinator has a higher ballot.
                await self._back_off()
                continue
            if in_progress := _in_progress(promises):
                await self._finish_in_progress(in_progress)
                continue
            await self._resend_last_commit(promises)

            proposal = self._proposal(await read_and_decide(self._ballot))
            accepts = await self._propose(proposal, hear_all=True)
            if accepts >= self._required:
                if proposal.mutation:
                    await self._commit(proposal, is_own=True)
                return
            if accepts:  # A later round may find this proposal, and finish it.
                raise self._unknown_result(accepts)
            await self._back_off()
        requirement = self._services.replica_plans.read_requirement(self._table, self._serial)
        raise self._timed_out(0, requirement.block_for)

    def _choose_participants(self) -> None:
        """Finds the live replicas, and the size of a majority.

        One pending replica takes part too, since a majority then overlaps those of the old ring and the new.
        """
        services, serial = self._services, self._serial
        placement, token = services.replica_plans.placement(self._table), token_of(self._key)
        counts = services.replica_plans.read_requirement(self._table, serial).counts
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

    async def _prepare(self) -> Votes:
        """Asks for promises under a new ballot. Returns at the first refusal, or once a quorum promises."""
        self._ballot = max(self._host.clock.unique_us(), self._ballot + 1, self._highest_refusal + 1)
        return await self._collect_votes(
            self._participants,
            Envelope(paxos_prepare=self._proposal(b"")),
            lambda votes: len(votes) >= self._required or _granted(votes) < len(votes),
            block_for=self._required,
        )

    async def _resend_last_commit(self, promises: Votes) -> None:
        """Sends the last commit to the replicas that missed it, so that a quorum read is sure to see it."""
        committed = _last_commit(promises)
        if behind := [name for name, vote in promises.items() if vote.committed.ballot < committed.ballot]:
            await self._collect_votes(
                behind,
                Envelope(paxos_commit=committed),
                lambda votes: len(votes) == len(behind),
                self._required,
            )

    async def _finish_in_progress(self, in_progress: Proposal) -> None:
        """Proposes and commits an earlier coordinator's update, because a quorum may have accepted it.

        The proposal takes this round's ballot, but its cells keep their timestamp.
        """
        proposal = self._proposal(in_progress.mutation)
        if await self._propose(proposal, hear_all=False) < self._required:
            await self._back_off()
            return
        self._host.emit(PaxosRepaired(self._trace, self._key.hex(), in_progress.ballot))
        await self._commit(proposal, is_own=False)

    async def _propose(self, proposal: Proposal, hear_all: bool) -> int:
        """Returns how many replicas accepted.

        With `hear_all`, a proposal that has lost still waits for every vote, to learn whether any accepted.
        """

        def is_settled(votes: Votes) -> bool:
            granted, unheard = _granted(votes), len(self._participants) - len(votes)
            is_lost = granted + unheard < self._required
            return granted >= self._required or (is_lost and not (hear_all and unheard))

        # As in Cassandra, a timeout counts the answers, refusals too, out of all who were asked.
        peers = self._participants
        return _granted(
            await self._collect_votes(peers, Envelope(paxos_propose=proposal), is_settled, len(peers))
        )

    async def _commit(self, proposal: Proposal, is_own: bool) -> None:
        """Sends the commit like an ordinary write, to the replicas in every datacenter.

        This may raise Unavailable even though the proposal has been accepted. A replica that is down gets a
        hint only from the proposal's own coordinator.
        """
        write_type = "SIMPLE" if is_own else "CAS"
        services, level = self._services, self._commit_level
        mutation = [EncodedUpdate(self._table, decode_update(proposal.mutation).partition, proposal.mutation)]
        plan = plan_write(services, mutation, level)
        handler = WriteResponseHandler(services, self._hints, plan, mutation, write_type, self._trace)
        handler.hints_on_failure = level is not Consistency.ANY  # At ANY, Cassandra asks for no answers.
        time_left = services.host.clock.time_until(self._deadline)
        for replica in handler.send(time_left, Envelope(paxos_commit=proposal)):
            if is_own or services.gossiper.is_up(replica):
                handler.hint(replica)
        if level is not Consistency.ANY:
            try:
                await handler.wait()
            except WriteTimeout as error:
                raise self._timed_out(error.received, error.block_for, level, write_type) from None

    async def _collect_votes(
        self, peers: list[str], envelope: Envelope, enough: Callable[[Votes], bool], block_for: int
    ) -> Votes:
        """Returns the votes as soon as there are enough. As in Cassandra, a failure counts as silence."""
        votes: Votes = {}
        finished = asyncio.Event()

        def on_reply(peer: str, reply: Envelope) -> None:
            if not (failed(reply) or finished.is_set()):
                votes[peer] = reply.vote
                if enough(votes):
                    finished.set()

        if self._host.clock.monotonic() < self._deadline:
            envelope.trace, time_left = self._trace, self._host.clock.time_until(self._deadline)
            self._services.messenger.request(peers, envelope, time_left, on_reply)
            timer = self._host.call_later(time_left, finished.set)
            await finished.wait()
            timer.cancel()
        if not enough(votes):
            raise self._timed_out(min(len(votes), block_for - 1), block_for)
        self._highest_refusal = max([self._highest_refusal, *(vote.promised for vote in votes.values())])
        return votes

    async def _back_off(self) -> None:
        self._contentions += 1
        self._host.emit(PaxosContended(self._trace, self._key.hex(), self._ballot))
        await self._host.sleep(self._host.random.uniform(0, _LONGEST_BACKOFF))

    def _proposal(self, mutation: bytes) -> Proposal:
        return Proposal(table_id=self._table.id, key=self._key, ballot=self._ballot, mutation=mutation)

    def _unknown_result(self, accepts: int) -> CasWriteUnknown:
        message = f"CAS operation result is unknown - proposal accepted by {accepts} but not a quorum."
        return CasWriteUnknown(message, self._serial, accepts, self._required)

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


def _in_progress(promises: Votes) -> Proposal | None:
    """Returns the newest accepted proposal, if it writes something and is newer than the last commit."""
    accepted = max((promise.accepted for promise in promises.values()), key=_ballot)
    return accepted if accepted.mutation and accepted.ballot > _last_commit(promises).ballot else None


def _last_commit(promises: Votes) -> Proposal:
    return max((promise.committed for promise in promises.values()), key=_ballot)


def _granted(votes: Votes) -> int:
    return sum(map(_is_granted, votes.values()))
