"""Keeps the schema in step with the other nodes.

A change is pushed to every live node before its statement returns. A node that missed it sees another schema
version in gossip, and pulls. A node takes in a change only together with all that its author knew, so it
never sees a CREATE without the DROP that came before.
"""

import asyncio
from contextlib import suppress
from itertools import filterfalse

from msgspec.structs import asdict, replace

from ringlab.cql.ddl import SchemaPlan
from ringlab.host.host import Host
from ringlab.model.errors import ServerError
from ringlab.model.results import Result
from ringlab.model.schema.definitions import Entry
from ringlab.model.schema.tables import Schema
from ringlab.node.membership.gossiper import INTERVAL, Gossiper
from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.node.schema.field_agreement import FieldAgreement
from ringlab.node.schema.local import LocalSchema
from ringlab.rpc.internode_pb2 import Envelope, Failure, SchemaEntries
from ringlab.rpc.messenger import DONE, Messenger, Request, failed

_PUSH_TIMEOUT = 1.0  # A statement waits no longer for a silent node, which will pull the change later.
_PULL_TIMEOUT = 5.0


class SchemaSync:
    """Runs the statements that change the schema, and exchanges changes with the other nodes."""

    def __init__(
        self,
        host: Host,
        schema: LocalSchema,
        topology: TokenMetadata,
        messenger: Messenger,
        gossiper: Gossiper,
    ) -> None:
        self._host = host
        self._schema = schema
        self._topology = topology
        self._messenger = messenger
        self._gossiper = gossiper
        self._changing = asyncio.Lock()
        self._fields = FieldAgreement(host, schema.catalog, gossiper, self._exchange)

    async def start(self) -> None:
        """Pulls and then pushes, so that a peer that started earlier with an old schema catches up too."""
        await self._catch_up()
        await self._push(self._peers_to_sync(), self._schema.catalog.entries())
        self._host.every(INTERVAL, lambda: self._peers_to_sync() and self._host.spawn(self._catch_up()))

    async def change(self, plan: SchemaPlan) -> Result:
        """Applies a CREATE, ALTER or DROP on this node, and pushes it to the live peers."""
        async with self._changing:
            await self._catch_up(_PUSH_TIMEOUT)
            entries, result = self._plan(plan)
            while rival := await self._fields.rival_of(entries):
                await self._store(rival)
                entries, result = self._plan(plan)
            down = len(self._gossiper.peers) - len(self._gossiper.live())
            entries = _missed_by(down, entries)
            base = await self._store(entries)
        if entries:
            reached = await self._push(self._gossiper.live(), entries, base)
            missed = len(self._gossiper.peers) - len(reached)
            if missed > down and (corrected := self._schema.catalog.newer(_missed_by(missed, entries))):
                with suppress(ServerError):  # The change itself stands.
                    await self._push(reached, corrected, await self._store(corrected))
        return result

    def _plan(self, plan: SchemaPlan) -> tuple[list[Entry], Result]:
        return plan.apply(self._schema.catalog, self._host.clock.unique_us(), self._topology.ring)

    async def _store(self, entries: list[Entry]) -> bytes:
        """Makes a change on this node, and returns the schema version that it was added to."""
        base = self._schema.catalog.version.bytes
        try:
            await self._schema.merge(entries)
        except OSError as error:
            raise ServerError(f"Cannot store the schema change: {error.strerror}") from None
        return base

    async def _exchange(self, entries: list[Entry]) -> int:
        """Pushes entries to the live peers, and pulls theirs. Returns how many nodes took part."""
        reached = await self._push(self._gossiper.live(), entries, await self._store(entries))
        return 1 + await self._pull(reached, _PUSH_TIMEOUT)

    async def _push(self, peers: list[str], entries: list[Entry], base: bytes = b"") -> list[str]:
        """Returns the peers that stored the entries."""
        envelope = Envelope(schema_push=_entries_message(entries, base))
        replies = await self._messenger.ask_running(peers, envelope, _PUSH_TIMEOUT)
        return [name for name, reply in replies.items() if not failed(reply)]

    async def _pull(self, peers: list[str], timeout: float) -> int:
        """Takes in the whole schema of each peer, and returns the number of peers for which that worked."""
        replies = await self._messenger.ask_running(peers, Envelope(schema_pull=DONE), timeout)
        answers = [reply.schema_reply for reply in replies.values() if not failed(reply)]
        return sum([await self._accept(_entries_of(answer)) for answer in answers])

    def _peers_to_sync(self) -> list[str]:
        return list(filterfalse(self._host.is_refusing, self._gossiper.peers_with_other_schema()))

    async def _catch_up(self, timeout: float = _PULL_TIMEOUT) -> None:
        """Pulls from one peer for each schema version that differs from this node's."""
        holders = {self._gossiper.peers[name].state.schema_version: name for name in self._peers_to_sync()}
        await self._pull(list(holders.values()), timeout)

    async def _accept(self, entries: list[Entry]) -> bool:
        try:
            await self._schema.merge(entries)
        except OSError as error:
            self._host.log.error("Cannot store a schema change, and will pull it again: %s", error)
            return False
        return True

    async def on_push(self, request: Request) -> None:
        pushed = request.envelope.schema_push
        if pushed.base_version in (b"", self._schema.catalog.version.bytes):
            stored = await self._accept(_entries_of(pushed))
        else:
            stored = bool(await self._pull([request.sender], _PULL_TIMEOUT))
        self._messenger.reply(request, Envelope(done=DONE) if stored else Envelope(failure=Failure()))

    def on_pull(self, request: Request) -> None:
        self._messenger.reply(
            request, Envelope(schema_reply=_entries_message(self._schema.catalog.entries()))
        )

    def publish_version(self, before: Schema, after: Schema) -> None:
        self._gossiper.local.schema_version = self._schema.catalog.version.bytes
        self._gossiper.publish()


def _missed_by(nodes: int, entries: list[Entry]) -> list[Entry]:
    """Marks each CREATE with the number of nodes that lack it, which decides who keeps a contested name."""
    return [
        replace(each, missed_by=nodes) if each.generation and each.definition else each for each in entries
    ]


def _entries_message(entries: list[Entry], base_version: bytes = b"") -> SchemaEntries:
    return SchemaEntries(base_version=base_version, entries=[asdict(entry) for entry in entries])


def _entries_of(message: SchemaEntries) -> list[Entry]:
    return [
        Entry(
            entry.key,
            entry.timestamp,
            entry.definition if entry.HasField("definition") else None,
            entry.generation,
            entry.missed_by,
        )
        for entry in message.entries
    ]
