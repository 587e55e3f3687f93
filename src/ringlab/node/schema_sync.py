"""The schema, kept on disk and in step with the other nodes.

A change is pushed to every live node before its statement returns. A node that missed it sees another schema
version in gossip, and pulls. Entries merge by last-write-wins, so the order of delivery does not matter.
"""

import asyncio
from collections.abc import Callable

from msgspec import msgpack

from ringlab.cql.ddl import SchemaPlan
from ringlab.host.host import Host
from ringlab.model.catalog import Catalog, Entry
from ringlab.model.errors import ServerError
from ringlab.model.results import Result
from ringlab.model.schema import Schema
from ringlab.node.gossip import INTERVAL, Gossiper
from ringlab.node.topology import Topology
from ringlab.rpc.convert import entries_message, entries_of
from ringlab.rpc.internode_pb2 import Envelope
from ringlab.rpc.messenger import DONE, Messenger, Request, failed
from ringlab.storage.log import RecordLog

_PUSH_TIMEOUT = 1.0  # A statement waits no longer for a silent node, which will pull the change later.
_PULL_TIMEOUT = 5.0


class LocalSchema:
    """This node's copy."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._log = RecordLog(host.disk, "schema")
        self.catalog = Catalog()
        for record in self._log.replay(lambda damage: host.log.error("%s", damage)):
            self.catalog.merge(msgpack.decode(record, type=list[Entry]))
        self.current = self.catalog.schema
        self.observers: list[Callable[[Schema, Schema], None]] = []  # Told the schema before and after.

    async def merge(self, entries: list[Entry]) -> None:
        """Durable first: the commit log must never name a table that a restart would forget."""
        if news := self.catalog.newer(entries):
            record = msgpack.encode(news)
            self._log.append(record, record)  # A table whose only record was damaged would lose its data.
            await self._log.sync()
            self.catalog.merge(news)
            before, self.current = self.current, self.catalog.schema
            for table_id in sorted(before.user_tables.keys() - self.current.user_tables.keys()):
                table = before.user_tables[table_id]
                self._host.log.info("Deleting %s.%s: dropped, or in conflict", table.keyspace, table.name)
            for observer in self.observers:
                observer(before, self.current)


class SchemaSync:
    def __init__(
        self, host: Host, schema: LocalSchema, topology: Topology, messenger: Messenger, gossiper: Gossiper
    ) -> None:
        self._host = host
        self._schema = schema
        self._topology = topology
        self._messenger = messenger
        self._gossiper = gossiper
        self._changing = asyncio.Lock()
        schema.observers.append(self._publish)
        messenger.serve("schema_push", lambda request: host.spawn(self._on_push(request)))
        messenger.serve("schema_pull", self._on_pull)

    async def start(self) -> None:
        """Both ways: a peer that started first, with an old schema, is up to date when this returns."""
        await self._catch_up()
        await self._push(self._strangers(), self._schema.catalog.entries())
        self._host.every(INTERVAL, lambda: self._strangers() and self._host.spawn(self._catch_up()))

    async def change(self, plan: SchemaPlan) -> Result:
        async with self._changing:
            await self._catch_up(_PUSH_TIMEOUT)
            timestamp = self._host.clock.unique_us()
            entries, result = plan.apply(self._schema.catalog, timestamp, self._topology.ring)
            try:
                await self._schema.merge(entries)
            except OSError as error:
                raise ServerError(f"Cannot store the schema change: {error.strerror}") from None
        if entries:
            await self._push(self._gossiper.live(), entries)
        return result

    async def _push(self, peers: list[str], entries: list[Entry]) -> None:
        await self._messenger.ask_running(
            peers, Envelope(schema_push=entries_message(entries)), _PUSH_TIMEOUT
        )

    def _strangers(self) -> list[str]:
        return [name for name in self._gossiper.strangers() if not self._host.transport.is_refusing(name)]

    async def _catch_up(self, timeout: float = _PULL_TIMEOUT) -> None:
        """Pull from one holder of each other version."""
        holders = {self._gossiper.peers[name].state.schema_version: name for name in self._strangers()}
        replies = await self._messenger.ask_running(
            list(holders.values()), Envelope(schema_pull=DONE), timeout
        )
        for reply in replies.values():
            if not failed(reply):
                await self._accept(entries_of(reply.schema_reply))

    async def _accept(self, entries: list[Entry]) -> None:
        try:
            await self._schema.merge(entries)
        except OSError as error:
            self._host.log.error("Cannot store a schema change, and will pull it again: %s", error)

    async def _on_push(self, request: Request) -> None:
        await self._accept(entries_of(request.envelope.schema_push))
        self._messenger.reply(request, Envelope(done=DONE))

    def _on_pull(self, request: Request) -> None:
        self._messenger.reply(request, Envelope(schema_reply=entries_message(self._schema.catalog.entries())))

    def _publish(self, before: Schema, after: Schema) -> None:
        self._gossiper.local.schema_version = self._schema.catalog.version.bytes
        self._gossiper.publish()
