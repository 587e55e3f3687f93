"""Hinted handoff: keep the writes that a replica missed, and replay them once it is back.

Hints count toward no consistency level except ANY. Unlike Cassandra, replay is not throttled.
"""

import asyncio
from collections.abc import Iterator
from functools import partial
from itertools import islice

from msgspec import DecodeError

from ringlab.host.events import HintExpired, HintsDelivered, HintSkipped, HintStored
from ringlab.model.codec import decode_head, decode_update
from ringlab.model.errors import ServerError
from ringlab.model.membership import Membership
from ringlab.model.schema.tables import Schema, Table
from ringlab.node.hints.files import Backlog, HintFile, Newest
from ringlab.node.replica import acknowledge
from ringlab.node.services import Services
from ringlab.ring.token import token_of
from ringlab.rpc.internode_pb2 import Envelope, Hint
from ringlab.rpc.messenger import Request, failed

PERIOD = 10.0  # Between syncs, and between attempts to deliver.
_IN_FLIGHT = 128


class Hints:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._host = services.host
        self._backlogs: dict[str, Backlog] = {}
        self._heir: str | None = None  # Gets a copy of each new hint, while this node leaves.
        self._just_dropped: set[bytes] = set()  # The ids of tables.

    def open(self) -> None:
        """Reads the stored hints from the disk."""
        self._backlogs = Backlog.load_all(self._host)

    def start(self) -> None:
        self._host.every(PERIOD, self._tend)

    @property
    def count(self) -> int:
        return sum(file.count for backlog in self._backlogs.values() for file in backlog.files)

    def store(self, target: str, table: Table, mutation: bytes, trace: int) -> bool:
        """Whether a hint was stored."""
        if reason := self._why_not_hint(target):
            self._host.emit(HintSkipped(target, reason, trace))
            return False
        return self.insist(target, table, mutation, self._host.clock.now_us(), trace)

    def insist(self, target: str, table: Table, mutation: bytes, created_us: int, trace: int) -> bool:
        """Like `store`, whatever the settings say: the batch log has promised that the write will land."""
        if table.id in self._just_dropped:
            return True
        # Past gc_grace, a tombstone that covers this write may be gone, and the hint would revive the data.
        expires_at = created_us // 1_000_000 + table.options.gc_grace_seconds
        hint = Hint(mutation=mutation, created_us=created_us, expires_at=expires_at, trace=trace)
        return self._keep(target, hint) is None

    async def sync(self) -> None:
        for backlog in list(self._backlogs.values()):
            await backlog.sync()

    async def hand_over(self) -> None:
        """Before leaving the cluster: another node keeps this one's hints."""
        self._heir = heir = next(
            iter(self._services.snitch.sort_by_proximity(self._services.gossiper.peers)), None
        )
        for backlog in list(self._backlogs.values()):
            for file in list(backlog.files):
                if heir is None or await self._send(heir, backlog.read(file)) is None:
                    raise ServerError(f"{self._host.name} cannot hand over its hints for {backlog.target}")

    def on_membership_change(self, previous: Membership) -> None:
        if self._services.topology.membership.leaving != self._host.name:
            self._heir = None

    def _why_not_hint(self, target: str) -> str | None:
        settings = self._services.config.settings
        peer = self._services.gossiper.peers.get(target)
        if peer is None:
            return "it is not a peer"
        if not settings.hinted_handoff_enabled:
            return "hinted handoff is off"
        since = [] if peer.up else [peer.down_since_us]
        if target in self._backlogs:
            since += [file.oldest_us for file in self._backlogs[target].files[:1]]
        closed = any(self._host.clock.now_us() - moment >= settings.max_hint_window * 1e6 for moment in since)
        return "the hint window had passed" if closed else None

    def _keep(self, target: str, hint: Hint) -> OSError | None:
        hint.target = target
        try:
            self._backlogs.setdefault(target, Backlog(self._host, target)).append(hint)
        except OSError as error:
            self._host.log.warning("Cannot store a hint for %s: %s", target, error)
            return error
        self._host.emit(HintStored(target, hint.trace))
        if self._heir:
            self._services.messenger.send([self._heir], Envelope(hint=hint))
        return None

    def on_schema_change(self, before: Schema, after: Schema) -> None:
        """A dropped table's hints go at once, since a CREATE on a cut-off node can bring its id back."""
        if dropped := before.user_tables.keys() - after.user_tables.keys():
            # Writes that are under way may store further hints until they time out.
            self._just_dropped.update(dropped)
            timeout = self._services.config.settings.counter_write_request_timeout
            timeout = max(timeout, self._services.config.settings.write_request_timeout)
            self._host.call_later(timeout, partial(self._just_dropped.difference_update, dropped))
            self._tend(deliver=False)

    def _tend(self, deliver: bool = True) -> None:
        for backlog in self._backlogs.values():
            if backlog.files and not backlog.busy:
                backlog.busy = True
                self._host.spawn(self._work_through(backlog, deliver))

    async def _work_through(self, backlog: Backlog, deliver: bool) -> None:
        try:
            await backlog.sync()
            if deliver:
                await self._deliver(backlog)
            for file in list(backlog.files):
                for hint in await backlog.prune(file, self._is_wanted):
                    self._host.emit(HintExpired(backlog.target, hint.trace))
        except OSError as error:
            self._host.log.warning("The hints for %s must wait: %s", backlog.target, error)
        finally:
            backlog.busy = False

    async def _deliver(self, backlog: Backlog) -> None:
        """Hints are idempotent, so a file that fails half way is just sent again."""
        target = backlog.target
        for file in list(backlog.files):
            count = await self._send(target, self._due(backlog, file)) if self._is_ready(target) else None
            if count is None:
                return
            await self.sync()  # Some may have been passed on to other backlogs.
            backlog.discard(file)
            self._host.log.info("Delivered %d of %d hints to %s", count, file.count, target)
            self._host.emit(HintsDelivered(target, count, stored=file.count))

    def _is_wanted(self, table_id: bytes, newest: Newest) -> bool:
        """Hints are of no use once they have expired, or their table was dropped or truncated."""
        schema = self._services.schema.current
        return (
            table_id in schema.replicated_tables
            and table_id not in self._just_dropped
            and newest.expires_at > self._host.clock.now()
            and newest.truncation >= schema.truncations.get(table_id, 0)
        )

    def _is_ready(self, target: str) -> bool:
        """A node that lacks a table would throw its hints away. Those for one that left need no waiting."""
        gossiper = self._services.gossiper
        peer = gossiper.peers.get(target)
        return peer is None or (peer.up and peer.state.schema_version == gossiper.local.schema_version)

    def _due(self, backlog: Backlog, file: HintFile) -> Iterator[Hint]:
        """Those still worth sending. If the target is losing the key or has lost it, replicas inherit."""
        services = self._services
        for hint in backlog.read(file):
            try:
                mutation = decode_update(hint.mutation)
            except DecodeError as cause:
                self._host.log.error("Skipping a hint that no replica could apply: %s", cause)
                continue
            if not self._is_wanted(mutation.table_id, Newest(hint.expires_at, mutation.truncation)):
                self._host.emit(HintExpired(backlog.target, hint.trace))
                continue
            table = services.schema.current.replicated_tables[mutation.table_id]
            strategy, token = services.placement(table).strategy, token_of(mutation.partition.key)
            replicas = services.topology.final_replicas(strategy, token)
            if backlog.target not in replicas:
                for replica in replicas:
                    if error := self._keep(replica, hint):
                        raise error
            if backlog.target in services.topology.write_replicas(strategy, token):
                hint.target = backlog.target
                yield hint

    async def _send(self, peer: str, hints: Iterator[Hint]) -> int | None:
        """How many were sent, or None if any failed."""
        replies: asyncio.Queue[Envelope] = asyncio.Queue()
        request, timeout = (
            self._services.messenger.request,
            self._services.config.settings.write_request_timeout,
        )
        count = 0
        while page := list(islice(hints, _IN_FLIGHT)):
            for hint in page:
                request(
                    [peer],
                    Envelope(hint=hint, trace=hint.trace),
                    timeout,
                    lambda _, reply: replies.put_nowait(reply),
                )
            if any([failed(await replies.get()) for _ in page]):
                return None
            count += len(page)
        return count

    def on_hint(self, request: Request) -> None:
        services, hint = self._services, request.envelope.hint
        done = partial(acknowledge, services, request)
        head = decode_head(hint.mutation)
        is_known = head.table_id in services.schema.current.replicated_tables
        if hint.target != self._host.name:
            self._host.spawn(self._inherit(request, hint))
        elif not is_known or services.store.was_truncated(head, hint.created_us):
            done(None)
        else:
            services.store.write(hint.mutation, done)

    async def _inherit(self, request: Request, hint: Hint) -> None:
        error = self._keep(hint.target, hint)
        await self.sync()
        acknowledge(self._services, request, error)
