"""Stores hints, and delivers them.

A write calls `Hints.store` for each replica that missed it. `Hints._sync_and_deliver` shows the rest of the
hint's life, and the replica applies it in `Hints.on_hint`.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from functools import partial
from itertools import islice

from msgspec import DecodeError

from ringlab.host.events import HintExpired, HintsDelivered, HintSkipped, HintStored
from ringlab.host.throttle import Throttle
from ringlab.model.codec import decode_head, decode_update
from ringlab.model.errors import ServerError
from ringlab.model.reports.node import HintsReport
from ringlab.model.schema.tables import Schema, Table
from ringlab.model.topology.membership import GONE, Membership, Status
from ringlab.node.hints.files import Backlog, Newest
from ringlab.node.replica import acknowledge
from ringlab.node.services import Services
from ringlab.ring.token import token_of
from ringlab.rpc.internode_pb2 import Envelope, Hint
from ringlab.rpc.messenger import Request, failed

_DELIVERY_INTERVAL_S = 10.0  # Hints are also synced to the disk this often.
_BUSY_POLL_S = 0.01
_MOST_BUFFERED = 100_000  # So many hints for one node are written out without waiting for the flush period.
_IN_FLIGHT = 128  # This many hints are sent at once, and all must be acknowledged before the next ones go.
_LEAST_PAUSE_S = 0.01  # A throttled delivery sends in bursts, and does not wait after each hint.
_LONGEST_PAUSE_S = 1.0  # While it waits, it looks this often whether it should give up.


class _NotDelivered(Exception):
    """The peer failed to take a hint, or did not answer."""


class Hints:
    """The writes that this node keeps for other nodes, in one backlog for each of them."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._host = services.host
        settings = services.config.settings
        # These two start from the settings, and can be switched while the node runs.
        self.enabled = settings.hinted_handoff_enabled
        self.disabled_datacenters = set(settings.hinted_handoff_disabled_datacenters)
        self.are_buffered = settings.commitlog_sync == "periodic"  # If so, `kill -9` loses the newest.
        self._backlogs: dict[str, Backlog] = {}
        self._successor: str | None = None  # The node that takes over the hints when this one leaves.
        self._just_dropped: set[bytes] = set()  # The ids of tables that were dropped a moment ago.
        self._drops = 0  # How many changes of schema have dropped a table.
        self.throttled_s = 0.0  # How long deliveries have waited for their throttle, in all.
        self._sent: Counter[str] = Counter()  # By peer: the hints that have gone of the page under way.

    def open(self) -> None:
        """Reads the stored hints from the disk."""
        self._backlogs = Backlog.load_all(self._host)

    def start(self) -> None:
        if self.are_buffered:
            self._host.every(self._services.config.settings.hints_flush_period, self._flush_or_lose)
        self._host.every(_DELIVERY_INTERVAL_S, self._visit_backlogs)

    @property
    def count(self) -> int:
        return sum(
            len(backlog.buffer) + sum(file.count for file in backlog.files)
            for backlog in self._backlogs.values()
        )

    @property
    def undelivered(self) -> int:
        """Leaves out the hints that have been sent, which are kept until their whole file is delivered."""
        passed = sum(file.passed for backlog in self._backlogs.values() for file in backlog.files)
        return max(0, self.count - passed - self._sent.total())

    def reports(self) -> list[HintsReport]:
        """As in Cassandra, the hints that are still only in memory are left out."""
        return [
            HintsReport(
                target,
                len(files),
                min(file.oldest_us for file in files),
                max(newest.created_us for file in files for newest in file.tables.values()),
            )
            for target, backlog in self._backlogs.items()
            if (files := [file for file in backlog.files if file.tables])
        ]

    def store(self, target: str, table: Table, mutation: bytes, trace: int) -> bool:
        """Stores a hint unless the settings forbid it, and returns whether it did."""
        if reason := self._why_not_hint(target):
            self._host.emit(HintSkipped(target, reason, trace))
            return False
        return self.store_unconditionally(target, table, mutation, self._host.clock.now_us(), trace)

    def store_unconditionally(
        self, target: str, table: Table, mutation: bytes, created_us: int, trace: int
    ) -> bool:
        """Stores a hint whatever the settings say. The batchlog uses this, as its writes must all land."""
        if table.id in self._just_dropped:
            return True
        # Past gc_grace, a tombstone that covers this write may be gone, and the hint would revive the data.
        expires_at = created_us // 1_000_000 + table.options.gc_grace_seconds
        hint = Hint(mutation=mutation, created_us=created_us, expires_at=expires_at, trace=trace)
        try:
            self._append(target, hint)
        except OSError:
            return False
        return True

    async def _sync_and_deliver(self, backlog: Backlog, deliver: bool) -> None:
        """Makes one node's hints durable, replays them if that node is back, and deletes the expired ones."""
        target = backlog.target
        try:
            if self._services.topology.membership.status(target) in GONE:
                for file in list(backlog.files):
                    self._host.log.info(
                        "Deleting %d hints for %s, which has left the ring", file.count, target
                    )
                    backlog.discard(file)
            await backlog.sync()
            # Every other node may have hints for the target too, so each takes its share of the rate.
            others = max(len(self._services.topology.ring.members) - 1, 1)
            throttle = Throttle(self._host, self._services.config.settings.hinted_handoff_throttle / others)
            drops = self._drops

            def may_go_on() -> bool:
                """A DROP interrupts a slow delivery, so that its table's hints are deleted in time."""
                return self._is_ready(target) and self._drops == drops

            with suppress(_NotDelivered):  # Hints are idempotent, so the next attempt resends the whole page.
                for file in list(backlog.files):
                    if not (deliver and self._is_ready(target)):
                        break
                    for page in backlog.pages(file):
                        hints = self._deliverable(backlog, page)
                        file.delivered += await self._send(target, hints, throttle, may_go_on)
                        file.passed += len(page)
                    # Some hints may have moved to the backlogs of new replicas. Cassandra leaves those
                    # in its buffer.
                    for other in list(self._backlogs.values()):
                        await other.sync()
                    backlog.discard(file)
                    self._host.log.info("Delivered %d of %d hints to %s", file.delivered, file.count, target)
                    self._host.emit(HintsDelivered(target, file.delivered, stored=file.count))
            for file in list(backlog.files):
                for hint in await backlog.prune(file, self._is_wanted):
                    self._host.emit(HintExpired(target, hint.trace))
        except OSError as error:
            self._host.log.warning("The hints for %s must wait: %s", target, error)
        finally:
            backlog.busy = False

    async def sync(self) -> None:
        """Makes every hint durable, even those in memory. Raises OSError."""
        self._flush()
        for backlog in list(self._backlogs.values()):
            await backlog.sync()

    def _flush(self) -> None:
        for backlog in self._backlogs.values():
            with self._writing_for(backlog.target):
                backlog.flush()

    def _flush_or_lose(self) -> None:
        with suppress(OSError):
            self._flush()

    @contextmanager
    def _writing_for(self, target: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._host.log.warning("Cannot store a hint for %s: %s", target, error)
            self._services.store.failures.write_failed(error)
            raise

    async def hand_over(self) -> None:
        """Gives all the hints to the nearest live node, because this node is about to leave the cluster."""
        nearest = self._services.snitch.sort_by_proximity(self._services.gossiper.peers)
        self._successor = successor = nearest[0] if nearest else None
        self._flush_or_lose()
        for backlog in list(self._backlogs.values()):
            throttle = Throttle(self._host, self._services.config.settings.hinted_handoff_throttle)
            for file in list(backlog.files):
                try:
                    if successor is None:
                        raise _NotDelivered
                    await self._send(successor, backlog.read(file), throttle)
                except _NotDelivered:
                    message = f"{self._host.name} cannot hand over its hints for {backlog.target}"
                    raise ServerError(message) from None

    async def deliver_now(self) -> None:
        """Delivers the hints for the nodes that are up, without waiting for the next round."""
        self._flush_or_lose()
        ready = [each for each in self._backlogs.values() if each.files and self._is_ready(each.target)]
        for backlog in ready:
            while backlog.busy:
                await self._host.sleep(_BUSY_POLL_S)
            backlog.busy = True
            await self._sync_and_deliver(backlog, deliver=True)

    def on_membership_change(self, previous: Membership) -> None:
        if self._services.topology.membership.status(self._host.name) not in (Status.LEAVING, Status.LEFT):
            self._successor = None
        self._visit_backlogs(deliver=False)

    def _why_not_hint(self, target: str) -> str | None:
        settings = self._services.config.settings
        peer = self._services.gossiper.peers.get(target)
        if peer is None:
            return "it is not a peer"
        if not self.enabled:
            return "hinted handoff is off"
        if self._services.topology.endpoints[target].member.datacenter in self.disabled_datacenters:
            return "hinted handoff is off for its datacenter"
        # The window opens when the peer goes down or at its oldest undelivered hint, whichever is earlier.
        since = [] if peer.up else [peer.down_since_us]
        if target in self._backlogs:
            since += [file.oldest_us for file in self._backlogs[target].files[:1]]
        closed = any(self._host.clock.now_us() - moment >= settings.max_hint_window * 1e6 for moment in since)
        return "the hint window had passed" if closed else None

    def _append(self, target: str, hint: Hint) -> None:
        """Adds the hint to the target's backlog. Raises OSError."""
        hint.target = target
        backlog = self._backlogs.setdefault(target, Backlog(self._host, target))
        with self._writing_for(target):
            if not self.are_buffered:
                backlog.append(hint)
            else:
                backlog.buffer.append(copy(hint))  # The caller may give the hint another target next.
                if len(backlog.buffer) >= _MOST_BUFFERED:
                    backlog.flush()
        self._host.emit(HintStored(target, hint.trace))
        if self._successor:
            self._services.messenger.send([self._successor], Envelope(hint=hint))

    def on_schema_change(self, before: Schema, after: Schema) -> None:
        """Deletes a dropped table's hints at once, since a CREATE on a cut-off node can reuse its id."""
        if dropped := {table.id for table in after.diff_from(before).dropped}:
            # Writes that are under way may store further hints until they time out.
            self._just_dropped.update(dropped)
            self._drops += 1
            timeout = self._services.config.settings.counter_write_request_timeout
            timeout = max(timeout, self._services.config.settings.write_request_timeout)
            self._host.call_later(timeout, partial(self._just_dropped.difference_update, dropped))
            self._flush_or_lose()
            self._visit_backlogs(deliver=False)

    def _visit_backlogs(self, deliver: bool = True) -> None:
        for backlog in self._backlogs.values():
            if backlog.files and not backlog.busy:
                backlog.busy = True
                self._host.spawn(self._sync_and_deliver(backlog, deliver))

    def _is_wanted(self, table_id: bytes, newest: Newest) -> bool:
        """Hints are of no use once they have expired, or their table was dropped."""
        schema = self._services.schema.current
        return (
            table_id in schema.replicated_tables
            and table_id not in self._just_dropped
            and self._is_live(schema.replicated_tables[table_id], newest.expires_at, newest.created_us)
        )

    def _is_live(self, table: Table, expires_at: int, created_us: int) -> bool:
        """A hint lives for its table's gc_grace as it was then or as it is now, whichever is less."""
        return (
            min(expires_at, created_us // 1_000_000 + table.options.gc_grace_seconds) > self._host.clock.now()
        )

    def _is_ready(self, target: str) -> bool:
        """Whether the target is up and has this schema. If it lacked a table, it would drop the hints."""
        gossiper = self._services.gossiper
        peer = gossiper.peers.get(target)
        if self._services.messenger.is_shut_down:
            return False
        if peer is None:
            return target == self._host.name
        is_reachable = peer.up and not self._host.is_refusing(target)
        return is_reachable and peer.state.schema_version == gossiper.local.schema_version

    def _deliverable(self, backlog: Backlog, page: list[Hint]) -> Iterator[Hint]:
        """Yields the hints that are still worth sending to the backlog's target.

        If the target is losing a hint's key, or has lost it, the hint is stored for the key's new replicas.
        """
        services = self._services
        for hint in page:
            try:
                mutation = decode_update(hint.mutation)
            except DecodeError as cause:
                self._host.log.error("Skipping a hint that no replica could apply: %s", cause)
                continue
            if not self._is_wanted(mutation.table_id, Newest.of(hint)):
                self._host.emit(HintExpired(backlog.target, hint.trace))
                continue
            table = services.schema.current.replicated_tables[mutation.table_id]
            token = token_of(mutation.partition.key)
            replicas = services.topology.final_replicas(
                services.replica_plans.placement(table).strategy, token
            )
            if backlog.target not in replicas:
                for replica in replicas:
                    self._append(replica, hint)
            if backlog.target in services.replica_plans.write_replicas(table, token):
                hint.target = backlog.target
                yield hint

    async def _send(
        self,
        peer: str,
        hints: Iterator[Hint],
        throttle: Throttle,
        may_go_on: Callable[[], bool] = lambda: True,
    ) -> int:
        """Sends the hints a few at a time, and returns how many there were. Raises _NotDelivered."""
        replies: asyncio.Queue[Envelope] = asyncio.Queue()
        messenger, timeout = self._services.messenger, self._services.config.settings.write_request_timeout
        count = 0
        try:
            while some := list(islice(hints, _IN_FLIGHT)):
                for hint in some:
                    while (wait_s := throttle.wait_s()) > _LEAST_PAUSE_S:
                        await self._host.sleep(pause_s := min(wait_s, _LONGEST_PAUSE_S))
                        self.throttled_s += pause_s
                        if not may_go_on():
                            raise _NotDelivered
                    throttle.spend(len(hint.mutation))
                    envelope = Envelope(hint=hint, trace=hint.trace)
                    messenger.request([peer], envelope, timeout, lambda _, reply: replies.put_nowait(reply))
                    self._sent[peer] += 1
                if any([failed(await replies.get()) for _ in some]):
                    raise _NotDelivered
                count += len(some)
        finally:
            self._sent.pop(peer, None)
        return count

    def on_hint(self, request: Request) -> None:
        """Applies a hint that is meant for this node, or stores one that a leaving node hands over."""
        services, hint = self._services, request.envelope.hint
        done = partial(acknowledge, services, request)
        head = decode_head(hint.mutation)
        table = services.schema.current.replicated_tables.get(head.table_id)
        if hint.target != self._host.name:
            self._host.spawn(self._take_over(request, hint))
        elif (
            table is None
            or not self._is_live(table, hint.expires_at, hint.created_us)
            or services.store.was_truncated(head.table_id, hint.created_us)
        ):
            done(None)
        else:
            services.store.write(hint.mutation, done)

    async def _take_over(self, request: Request, hint: Hint) -> None:
        try:
            self._append(hint.target, hint)
            await self.sync()
        except OSError as error:
            acknowledge(self._services, request, error)
        else:
            acknowledge(self._services, request)
