"""Records the repairs that this node coordinates, in the two history tables of `system_distributed`.

As in Cassandra, a repair goes on whether or not its history can be written. No hints are kept for it.
"""

from collections import defaultdict, deque
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Final
from uuid import UUID

from ringlab.model.cells import Partition, PartitionUpdate
from ringlab.model.codec import encode
from ringlab.model.errors import ServerError
from ringlab.model.reports.node import RepairReport
from ringlab.model.schema.system_keyspaces import SYSTEM_DISTRIBUTED
from ringlab.model.schema.system_rows import expiring_row, timeuuid
from ringlab.model.schema.tables import Table
from ringlab.node.services import Services
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN, join_key, token_of
from ringlab.rpc.internode_pb2 import Envelope

_PARENTS: Final = SYSTEM_DISTRIBUTED.tables["parent_repair_history"]
_SESSIONS: Final = SYSTEM_DISTRIBUTED.tables["repair_history"]
_REMEMBERED: Final = 4

_Record = Mapping[str, object]


class RepairHistory:
    """Writes a row for each repair, and one for each of its sessions and tables."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._last_us = 0
        self.latest: deque[RepairReport] = deque(maxlen=_REMEMBERED)

    @asynccontextmanager
    async def recording(
        self, tables: Sequence[Table], ranges: Mapping[TokenRange, Sequence[str]], options: Mapping[str, bool]
    ) -> AsyncIterator[list[Table]]:
        """Records the repair that the block runs. The block adds each table that it finishes to the list."""
        ranges = _with_ends_joined(ranges, self._services.topology.ring.tokens)
        by_replicas = defaultdict(list)
        for span, replicas in ranges.items():
            by_replicas[tuple(sorted(replicas))].append(span)
        number, parent = self.latest[-1].number + 1 if self.latest else 1, self._new_id()
        sessions = {self._new_id(): each for each in by_replicas.items()}
        spans_of = {id: spans for id, (_, spans) in sessions.items()}
        self.latest.append(RepairReport(number, parent, tables[0].keyspace, spans_of))
        spelled, began = [f"({left},{right}]" for left, right in ranges], {"started_at": self._now_ms()}
        request = {
            "columnfamily_names": [table.name for table in tables],
            "keyspace_name": tables[0].keyspace,
            "options": {name: str(value).lower() for name, value in options.items()},
            "requested_ranges": spelled,
        }
        rows: dict[tuple[bytes, ...], _Record] = {
            (id.bytes,): began | self._session(parent, *each) for id, each in sessions.items()
        }
        await self._write(_PARENTS, parent.bytes, {(): began | request})
        for table in tables:
            await self._write(_SESSIONS, _key_of(table), rows)

        async def end(outcome: _Record, wait: bool) -> None:
            ended: dict[str, object] = {"finished_at": self._now_ms()}
            for table in tables:
                result = {"status": "SUCCESS"} if table in finished else {"status": "FAILED", **outcome}
                await self._write(_SESSIONS, _key_of(table), dict.fromkeys(rows, ended | result), wait)
            await self._write(_PARENTS, parent.bytes, {(): {**ended, **outcome}}, wait)

        finished: list[Table] = []
        try:
            yield finished
        except ServerError as error:
            await end({"exception_message": error.message}, wait=False)
            raise
        await end({"successful_ranges": spelled}, wait=True)

    def _session(self, parent: UUID, replicas: Sequence[str], spans: list[TokenRange]) -> dict[str, object]:
        """A session has one row for all its ranges, in which Cassandra too leaves the last of them."""
        topology = self._services.topology
        others = [topology.endpoint(name) for name in replicas if name != topology.local.name]
        return {
            "coordinator": topology.local.broadcast_address,
            "coordinator_port": topology.local.storage_port,
            "parent_id": parent,
            "participants": [each.broadcast_address for each in others],
            "participants_v2": [f"{each.broadcast_address}:{each.storage_port}" for each in others],
            "range_begin": str(spans[-1].left),
            "range_end": str(spans[-1].right),
            "status": "STARTED",
        }

    async def _write(
        self, table: Table, key: bytes, records: Mapping[tuple[bytes, ...], _Record], wait: bool = False
    ) -> None:
        """With `wait`, it returns when the nearest replica has answered or has timed out."""
        services, timestamp = self._services, self._services.host.clock.unique_us()
        ttl = table.options.default_time_to_live
        rows = [expiring_row(table, clustering, each, timestamp, ttl) for clustering, each in records.items()]
        rows.sort(key=lambda row: row.position)
        mutation = encode(PartitionUpdate(table.id, Partition(key, rows)))
        names = services.replica_plans.write_replicas(table, token_of(key))
        replicas = services.snitch.sort_by_proximity(list(filter(services.gossiper.is_up, names)))
        awaited, others = (replicas[:1], replicas[1:]) if wait else ([], replicas)
        services.messenger.send(others, Envelope(mutation=mutation))
        timeout = services.config.settings.write_request_timeout
        await services.messenger.ask_running(awaited, Envelope(mutation=mutation), timeout)

    def _new_id(self) -> UUID:
        self._last_us = max(self._services.host.clock.now_us(), self._last_us + 1)
        return timeuuid(self._last_us * 10, self._services.topology.local.host_id.int)

    def _now_ms(self) -> int:
        return self._services.host.clock.now_us() // 1_000


def _with_ends_joined(
    ranges: Mapping[TokenRange, Sequence[str]], tokens: Sequence[int]
) -> Mapping[TokenRange, Sequence[str]]:
    """A repair treats the range that wraps as two, and Cassandra shows it as one."""
    halves = TokenRange(tokens[-1], MAX_TOKEN), TokenRange(MIN_TOKEN, tokens[0])
    if not all(half in ranges for half in halves):
        return ranges
    others = {span: replicas for span, replicas in ranges.items() if span not in halves}
    return {TokenRange(tokens[-1], tokens[0]): ranges[halves[0]], **others}


def _key_of(table: Table) -> bytes:
    return join_key([table.keyspace.encode(), table.name.encode()])
