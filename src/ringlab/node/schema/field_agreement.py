"""Agrees which field takes the next position of a user-defined type.

A stored value names its fields by position alone. If two nodes gave one position to different fields, no
merge could tell their values apart. So `ALTER TYPE ... ADD`, unlike every other schema change, needs a
majority of the nodes. Cassandra does not ask for one.

The agreement is Paxos, with the catalog as its shared memory. A node writes only its own vote, spreads it to
a majority, and reads back the votes that the majority holds.
"""

from collections.abc import Awaitable, Callable

from ringlab.host.host import Host
from ringlab.model.consistency import Consistency
from ringlab.model.errors import RequestError, Unavailable, WriteTimeout
from ringlab.model.schema.build import field_key
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.definitions import AddedField, Entry, FieldVote, decode
from ringlab.node.membership.gossiper import Gossiper

_ROUNDS = 10  # After this many rounds of Paxos without agreement, the ALTER TYPE gives up.
_LONGEST_BACKOFF = 0.1  # Seconds. Rivals wait a random time between rounds, so that one gets ahead.


class FieldAgreement:
    """Runs the agreement for this node's `ALTER TYPE ... ADD` statements.

    `exchange` pushes entries to the peers, pulls theirs, and returns how many nodes took part.
    """

    def __init__(
        self,
        host: Host,
        catalog: Catalog,
        gossiper: Gossiper,
        exchange: Callable[[list[Entry]], Awaitable[int]],
    ) -> None:
        self._host = host
        self._catalog = catalog
        self._gossiper = gossiper
        self._exchange = exchange

    async def rival_of(self, change: list[Entry]) -> list[Entry]:
        """If the change adds a field but another field wins its position, returns the winner's entries."""
        for entry in change:
            if entry.definition and isinstance(wanted := decode(entry.definition), AddedField):
                slot, _ = entry.parse_key()
                if (chosen := await self._agree(slot.parent, wanted)) != wanted:
                    label = field_key(chosen.position, chosen.name)
                    return self._catalog.entries_to_create(slot.parent, label, chosen, entry.timestamp)
        return []

    async def _agree(self, type_id: bytes, wanted: AddedField) -> AddedField:
        position, author = wanted.position, self._catalog.author
        if (alive := 1 + len(self._gossiper.live())) < self._majority:
            raise self._refusal(alive, None)
        for _ in range(_ROUNDS):
            votes = self._votes(type_id, position)
            ballot = 1 + max((vote.promised[0] for vote in votes), default=0), author
            own = next((vote.accepted for vote in votes if vote.promised[1] == author), None)
            if await self._cast(type_id, FieldVote(position, ballot, own)):
                # A field that anybody has proposed may have been chosen already, so the latest goes first.
                proposed = [vote.accepted for vote in self._votes(type_id, position) if vote.accepted]
                field = max(proposed, key=lambda each: each[0])[1] if proposed else wanted
                if await self._cast(type_id, FieldVote(position, ballot, (ballot, field))):
                    return field
            await self._host.sleep(self._host.random.uniform(0, _LONGEST_BACKOFF))
        message = "Other nodes keep adding fields to this type. This one may yet be added."
        raise WriteTimeout(message, Consistency.QUORUM, 0, self._majority, "SIMPLE")

    async def _cast(self, type_id: bytes, vote: FieldVote) -> bool:
        """Gives a vote to a majority, and returns whether its ballot is still the highest."""
        name = f"{vote.position} {vote.promised[1]}"
        entries = self._catalog.entries_to_replace(type_id, name, vote, self._host.clock.unique_us())
        if (reached := await self._exchange(entries)) < self._majority:
            raise self._refusal(reached, vote)
        return all(other.promised <= vote.promised for other in self._votes(type_id, vote.position))

    def _votes(self, type_id: bytes, position: int) -> list[FieldVote]:
        children = self._catalog.children(type_id)
        return [each for each in children if isinstance(each, FieldVote) and each.position == position]

    @property
    def _majority(self) -> int:
        return (len(self._gossiper.peers) + 1) // 2 + 1

    def _refusal(self, reached: int, vote: FieldVote | None) -> RequestError:
        message = f"Adding a field to a type needs a majority of the nodes: {self._majority}, not {reached}."
        if vote and vote.accepted:
            message += " The field may yet be added."
            return WriteTimeout(message, Consistency.QUORUM, reached, self._majority, "SIMPLE")
        return Unavailable(message, Consistency.QUORUM, self._majority, reached)
