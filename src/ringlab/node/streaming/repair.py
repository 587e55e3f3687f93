"""Repair: replicas compare Merkle trees of a range, and each pair exchanges the leaves in which it differs.

A *full* repair compares all the data. An *incremental* one compares only what no earlier one has covered, and
then marks that as repaired; `repair_sessions` has its steps. So it is cheap, but it does not notice a replica
that has lost repaired data.
"""

import asyncio
from collections import defaultdict
from collections.abc import Coroutine, Sequence
from contextlib import suppress
from itertools import combinations, groupby
from operator import attrgetter
from typing import Any

from mmh3 import mmh3_x64_128_utupledigest

from ringlab.host.throttle import Throttle
from ringlab.model.errors import ServerError
from ringlab.model.schema.tables import Table
from ringlab.node.membership.token_metadata import WHOLE_RING
from ringlab.node.reads.ranges import together
from ringlab.node.services import Services
from ringlab.node.streaming.chunks import read_chunk, reply_with_chunk
from ringlab.node.streaming.repair_history import RepairHistory
from ringlab.node.streaming.repair_sessions import RepairSessions
from ringlab.node.streaming.streamer import Streamer, StreamProgress, from_message, to_message
from ringlab.ring.merkle import MerkleTree, leaf_of
from ringlab.ring.ranges import TokenRange
from ringlab.rpc.internode_pb2 import Envelope, Leaves, RepairStep, Scan
from ringlab.rpc.messenger import Request
from ringlab.storage.scan import ScanBatch

_Ranges = dict[TokenRange, Sequence[str]]  # The ranges of one repair, each with its replicas.
_FAILURE_TIMEOUT_S = 1.0  # How long a coordinator waits for the participants to learn that it has failed.


class Repair:
    """Coordinates the repair of this node's ranges, and builds Merkle trees for other coordinators."""

    def __init__(self, services: Services, streamer: Streamer) -> None:
        self._services = services
        self._streamer = streamer
        self._name = services.host.name
        self._validation = Throttle(services.host, work="repair")  # As in Cassandra, it has no rate.
        self.sessions = RepairSessions(services, streamer.jobs)
        self.history = RepairHistory(services)

    async def run(
        self, tables: list[Table], primary_only: bool, incremental: bool, progress: StreamProgress
    ) -> None:
        """Runs one session for each keyspace."""
        by_keyspace = [list(some) for _, some in groupby(tables, attrgetter("keyspace"))]
        sessions = [(some, ranges) for some in by_keyspace if (ranges := self._ranges(some[0], primary_only))]
        for _, ranges in sessions:
            if down := [name for name in _participants(ranges) if not self._services.gossiper.is_up(name)]:
                raise ServerError(
                    f"repair needs every replica, and {self._name} sees {', '.join(down)} as down"
                )
        progress.totals.total = sum(len(some) * len(ranges) for some, ranges in sessions)
        for some, ranges in sessions:
            options = {"incremental": incremental, "primaryRange": primary_only}
            async with self.history.recording(some, ranges, options) as finished:
                await self._run_session(some, ranges, incremental, progress, finished)

    def _ranges(self, table: Table, primary_only: bool) -> _Ranges:
        """A node's *primary* ranges are those of which it is the first replica."""
        return {
            span: replicas
            for span, replicas in self._services.replica_plans.placement(table).split(WHOLE_RING)
            if len(replicas) > 1 and self._name in (replicas[:1] if primary_only else replicas)
        }

    async def _run_session(
        self,
        tables: list[Table],
        ranges: _Ranges,
        incremental: bool,
        progress: StreamProgress,
        finished: list[Table],
    ) -> None:
        host, participants = self._services.host, _participants(ranges)
        session = host.random.randbytes(16)
        repaired_at = host.clock.now_us() if incremental else 0

        def message(step: RepairStep.Step, to: str = "") -> Envelope:
            return Envelope(
                repair_step=RepairStep(
                    session=session,
                    step=step,
                    table_ids=[table.id for table in tables],
                    ranges=to_message(
                        span for span in ranges if step == RepairStep.PREPARE and to in ranges[span]
                    ),
                    repaired_at=repaired_at,
                    participants=participants,
                )
            )

        async def everyone(step: RepairStep.Step) -> None:
            jobs = (self._streamer.jobs.run(name, message(step, name)) for name in participants)
            await together(host, jobs, width=len(participants))

        try:
            await everyone(RepairStep.PREPARE)
            for table in tables:
                await self._repair_table(table, ranges, session if incremental else b"", progress)
                finished.append(table)
            if incremental:
                await everyone(RepairStep.PROMISE)
        except (ServerError, asyncio.CancelledError):
            if incremental:  # This is sent only once. A node that misses it keeps its SSTables pending.
                await self._services.messenger.ask_running(
                    participants, message(RepairStep.FAIL), _FAILURE_TIMEOUT_S
                )
            raise
        if incremental:
            with suppress(ServerError):  # All have promised, so a node that misses this learns of it later.
                await everyone(RepairStep.FINALIZE)

    async def _repair_table(
        self, table: Table, ranges: _Ranges, session: bytes, progress: StreamProgress
    ) -> None:
        host, streamer = self._services.host, self._streamer
        truncated_at = self._services.store.truncated_at(table.id)
        # Validate: every replica hashes its data into a Merkle tree, and each pair of trees is compared.
        differing: dict[tuple[str, str], list[TokenRange]] = defaultdict(list)
        for span, replicas in ranges.items():
            now = host.clock.now()
            trees = await together(
                host, (self._validate(name, table, span, now, session) for name in replicas)
            )
            for (one, its_tree), (other, tree) in combinations(zip(replicas, trees, strict=True), 2):
                # A tree does not say which side is newer, so both send.
                if difference := its_tree.difference(tree):
                    differing[one, other] += difference
                    differing[other, one] += difference
            progress.step(done=1)
            if self._services.store.truncated_at(table.id) != truncated_at:
                raise ServerError(f"{table.keyspace}.{table.name} was truncated during the repair")
        # Sync: each source sends what it had before any of the streams arrived.
        preparing = (
            streamer.prepare(table, spans, source, session) for (source, _), spans in differing.items()
        )
        prepared = zip(differing, await together(host, preparing, width=len(differing) + 1), strict=True)
        streams = [(stream, target) for (_, target), some in prepared for stream in some]
        transfers = (streamer.transfer(stream, target, progress) for stream, target in streams)
        await together(host, transfers, width=len(streams) + 1)

    async def _validate(
        self, replica: str, table: Table, span: TokenRange, now: int, session: bytes
    ) -> MerkleTree:
        """Asks a replica for its tree, a chunk at a time. A leaf is the XOR of the hashes of its data.

        Tombstones past gc_grace are left out, so that replicas agree whether or not they have purged them.
        """
        digests: dict[int, int] = {}
        scan = Scan(table_id=table.id, ranges=to_message([span]), now=now, repair_session=session)
        while not scan.start.range:
            leaves = (await self._streamer.ask(replica, Envelope(validate=scan))).leaves
            for leaf, digest in leaves.digests.items():
                digests[leaf] = digests.get(leaf, 0) ^ digest
            scan.start.CopyFrom(leaves.next)
        return MerkleTree(span, digests)

    def on_validate(self, request: Request) -> Coroutine[Any, Any, None] | None:
        asked = request.envelope.validate
        (span,) = from_message(asked.ranges)

        def scan(span: TokenRange, resume: bytes) -> ScanBatch:
            return self._services.store.scan(asked.table_id, span, asked.now, resume, asked.repair_session)

        def validate() -> Envelope:
            chunk, bookmark = read_chunk(scan, asked.table_id, [span], asked.start)
            digests: dict[int, int] = {}
            for token, mutation in chunk:
                leaf = leaf_of(span, token)
                digests[leaf] = digests.get(leaf, 0) ^ mmh3_x64_128_utupledigest(mutation)[0]
            self._validation.spend(sum(len(mutation) for _, mutation in chunk), len(chunk))
            return Envelope(leaves=Leaves(digests=digests, next=bookmark))

        def put_off() -> Envelope:
            return Envelope(leaves=Leaves(next=asked.start))

        return reply_with_chunk(self._services, request, [self._validation], validate, put_off)


def _participants(ranges: _Ranges) -> list[str]:
    return list(dict.fromkeys(name for replicas in ranges.values() for name in replicas))
