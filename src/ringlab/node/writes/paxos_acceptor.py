"""A replica's part in Paxos."""

from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from ringlab.host.events import (
    FIRST_TRACED,
    PaxosAccepted,
    PaxosCommitted,
    PaxosEvent,
    PaxosPromised,
    PaxosRefused,
)
from ringlab.node.replica import STORAGE_ERRORS, acknowledge, store_all
from ringlab.node.services import Services
from ringlab.node.writes.locks import Locks
from ringlab.node.writes.paxos_state import load, proposal_in, save
from ringlab.rpc.internode_pb2 import Envelope, Proposal, Vote
from ringlab.rpc.messenger import Request

_Phase = Callable[[Proposal], Awaitable[Vote]]


class Acceptor:
    """Votes on the prepares, proposals and commits that coordinators send.

    It sends a vote only once that vote is in the commit log, so that a restart cannot break a promise.
    """

    def __init__(self, services: Services) -> None:
        self._services = services
        self._locks = Locks()

    def on_prepare(self, request: Request) -> Coroutine[Any, Any, None]:
        return self._answer(request, self._prepare, PaxosPromised)

    def on_propose(self, request: Request) -> Coroutine[Any, Any, None]:
        return self._answer(request, self._propose, PaxosAccepted)

    def on_commit(self, request: Request) -> Coroutine[Any, Any, None]:
        return self._answer(request, self._commit, PaxosCommitted)

    async def _prepare(self, proposal: Proposal) -> Vote:
        state = load(self._services, proposal)
        if proposal.ballot <= state.promised:
            return Vote(promised=state.promised)
        await save(self._services, "promised", proposal)
        accepted, committed = proposal_in(state.accepted, proposal), proposal_in(state.committed, proposal)
        return Vote(granted=True, accepted=accepted, committed=committed)

    async def _propose(self, proposal: Proposal) -> Vote:
        if proposal.mutation:
            self._services.store.require_writable(proposal.mutation)
        state = load(self._services, proposal)
        if proposal.ballot < state.promised:
            return Vote(promised=state.promised)
        await save(self._services, "accepted", proposal)
        return Vote(granted=True)

    async def _commit(self, proposal: Proposal) -> Vote:
        """Applies the update, and only then records the commit.

        The order matters after a crash, because a replica that remembers a commit is never sent it again.
        """
        if not self._services.store.was_truncated(proposal.table_id, proposal.ballot):
            await store_all(self._services, [proposal.mutation])
        await save(self._services, "committed", proposal)
        return Vote(granted=True)

    async def _answer(self, request: Request, phase: _Phase, granted: type[PaxosEvent]) -> None:
        services = self._services
        proposal: Proposal = getattr(request.envelope, request.verb)
        try:
            async with self._locks.holding([(proposal.table_id, proposal.key)]):
                if capacity := services.host.capacity:
                    await capacity.spend(capacity.costs.paxos, "writes")
                vote = await phase(proposal)
        except STORAGE_ERRORS as error:
            acknowledge(services, request, error)
            return
        if request.trace >= FIRST_TRACED or services.host.listeners:
            kind = granted if vote.granted else PaxosRefused
            services.host.emit(kind(request.trace, proposal.key.hex(), proposal.ballot))
        services.messenger.reply(request, Envelope(vote=vote))
