"""Builds each new view from the rows that this node holds of its base."""

import asyncio
from collections.abc import Iterable, Iterator
from contextlib import suppress

from ringlab.model.cells import Cell, Deletion, Partition, PartitionUpdate, Row
from ringlab.model.consistency import Consistency
from ringlab.model.errors import RequestError
from ringlab.model.schema.system_keyspaces import SYSTEM_DISTRIBUTED
from ringlab.model.schema.tables import Schema, Table
from ringlab.node.hints.service import Hints
from ringlab.node.membership.token_metadata import WHOLE_RING
from ringlab.node.replica import STORAGE_ERRORS
from ringlab.node.services import Services
from ringlab.node.views.replication import ViewReplication
from ringlab.node.writes.mutations import mutations_of
from ringlab.node.writes.response_handler import perform_write
from ringlab.ring.ranges import TokenRange, TokenRanges
from ringlab.ring.token import join_key
from ringlab.storage.views.builds import ViewBuild
from ringlab.storage.views.updates import view_updates

_KEYS_BETWEEN_CHECKPOINTS = 1_000
_RETRY_S = 300.0
_AGREEMENT_WAIT_S = 10.0  # A build waits this long for the other nodes to hear of the view.
_AGREEMENT_POLL_S = 0.05


class ViewBuilder:
    """Runs one task for each view that is not yet built. A restart resumes it from its last checkpoint."""

    def __init__(self, services: Services, hints: Hints, replication: ViewReplication) -> None:
        self._services = services
        self._hints = hints
        self._replication = replication
        self._builds = services.store.view_builds
        self._tasks: dict[bytes, asyncio.Task[None]] = {}  # By the view's id.
        self._saving = asyncio.Lock()
        self._is_started = False

    def start(self) -> None:
        self._is_started = True
        schema = self._services.schema.current
        self._forget([id for id in self._builds if id not in schema.user_tables])
        self._begin(view for views in schema.views.values() for view in views)

    def on_schema_change(self, before: Schema, after: Schema) -> None:
        diff = after.diff_from(before)
        for table in diff.dropped:
            if table.view and self._is_started:
                self._services.host.spawn(self._delete_status(table))
        self._forget([table.id for table in diff.dropped if table.id in self._builds])
        if self._is_started:
            self._begin(table for table in diff.added if table.view)

    def _forget(self, dropped: list[bytes]) -> None:
        for id in dropped:
            del self._builds[id]
            if task := self._tasks.pop(id, None):
                task.cancel()
        if dropped:
            self._services.host.spawn(self._save_if_possible())

    def _begin(self, views: Iterable[Table]) -> None:
        for view in views:
            build = self._builds.setdefault(view.id, ViewBuild())
            if not build.is_announced and view.id not in self._tasks:
                self._tasks[view.id] = self._services.host.spawn(self._run(view.id, build))

    async def _run(self, view_id: bytes, build: ViewBuild) -> None:
        host = self._services.host
        while not build.is_announced:
            view = self._services.schema.current.user_tables[view_id]
            try:
                if not build.is_built:
                    await self._build(view, build)
                await self._write_status(view, "SUCCESS")
                build.is_announced = True
                await self._save()
            except (*STORAGE_ERRORS, RequestError) as error:
                host.log.warning("The build of the view %s goes on in 5 minutes: %s", view.cql_name, error)
                await host.sleep(_RETRY_S)
        del self._tasks[view_id]

    async def _build(self, view: Table, build: ViewBuild) -> None:
        assert view.view is not None
        services = self._services
        with suppress(RequestError):
            await self._write_status(view, "STARTED")
        await services.store.flush_if_dirty([view.view.base_id])
        deadline = services.host.clock.monotonic() + _AGREEMENT_WAIT_S
        while services.gossiper.peers_with_other_schema() and services.host.clock.monotonic() < deadline:
            await services.host.sleep(_AGREEMENT_POLL_S)
        # The node may gain ranges meanwhile, so it looks again until none is left.
        while spans := list(self._unbuilt(view, build)):
            for span in spans:
                await self._build_range(view.id, view.view.base_id, span, build)
        build.ranges, build.is_built = [], True
        await self._save()

    def _unbuilt(self, view: Table, build: ViewBuild) -> Iterator[TokenRange]:
        services = self._services
        spans = services.replica_plans.placement(view).split(WHOLE_RING)
        for left, right in TokenRanges(span for span, replicas in spans if services.host.name in replicas):
            for built in build.ranges:
                if left < built.right and built.left < right:
                    if left < built.left:
                        yield TokenRange(left, built.left)
                    left = built.right
            if left < right:
                yield TokenRange(left, right)

    async def _build_range(self, view_id: bytes, base_id: bytes, span: TokenRange, build: ViewBuild) -> None:
        services, resume, last_key = self._services, b"", None
        checkpoint = build.keys_built + _KEYS_BETWEEN_CHECKPOINTS
        while True:
            now = services.host.clock.now()
            chunks, resume = services.store.scan(base_id, span, now, resume)
            for token, chunk in chunks:
                tables = services.schema.current.user_tables
                if updates := view_updates(tables[base_id], [tables[view_id]], (), chunk, now):
                    await self._replication.deliver(tables[base_id], chunk.key, updates)
                build.keys_built += chunk.key != last_key
                last_key = chunk.key
                if build.keys_built >= checkpoint and span.left < token - 1:
                    checkpoint += _KEYS_BETWEEN_CHECKPOINTS
                    build.ranges = list(TokenRanges([*build.ranges, TokenRange(span.left, token - 1)]))
                    await self._save()
            if not resume:
                break
            await services.host.sleep(0)
        build.ranges = list(TokenRanges([*build.ranges, span]))

    async def _save(self) -> None:
        """The updates that this node holds go to the disk first, so that no crash leaves only the record."""
        async with self._saving:
            await self._replication.sync()
            await self._builds.save()

    async def _save_if_possible(self) -> None:
        with suppress(OSError):  # The next start forgets a dropped view again.
            await self._save()

    async def _write_status(self, view: Table, status: str) -> None:
        services, clock = self._services, self._services.host.clock
        host_id, timestamp = services.topology.local.host_id.bytes, clock.unique_us()
        position = SYSTEM_DISTRIBUTED.tables["view_build_status"].position([host_id])
        row = Row(position, (host_id,), {"status": Cell.written(status.encode(), timestamp, clock.now())})
        await self._write(Partition(_status_key(view), [row]))

    async def _delete_status(self, view: Table) -> None:
        clock = self._services.host.clock
        with suppress(RequestError):
            await self._write(Partition(_status_key(view), deletion=Deletion(clock.unique_us(), clock.now())))

    async def _write(self, status: Partition) -> None:
        update = PartitionUpdate(SYSTEM_DISTRIBUTED.tables["view_build_status"].id, status)
        (mutation,) = mutations_of(self._services, [update])
        await perform_write(self._services, self._hints, mutation, Consistency.ONE, trace=0)


def _status_key(view: Table) -> bytes:
    return join_key([view.keyspace.encode(), view.name.encode()])
