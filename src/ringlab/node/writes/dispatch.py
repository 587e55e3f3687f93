"""From a bound write or batch to the mechanism that carries it out."""

from collections.abc import Awaitable

from ringlab.cql.write.bound_write import BoundWrite
from ringlab.model.cells import Partition
from ringlab.model.consistency import Consistency
from ringlab.model.errors import InvalidRequest, ReadFailure, ReadTimeout, WriteFailure, WriteTimeout
from ringlab.model.results import Result, Rows
from ringlab.model.schema.tables import Table
from ringlab.node.hints.service import Hints
from ringlab.node.reads.read_before_write import read_current
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.node.services import Services, timeout_message
from ringlab.node.statements import QueryOptions
from ringlab.node.writes.counters import Counters
from ringlab.node.writes.logged_batch import write_logged
from ringlab.node.writes.mutations import mutations_of
from ringlab.node.writes.paxos_proposer import QUORUMS, Proposer
from ringlab.node.writes.response_handler import WriteResponseHandler, all_succeed, require_room
from ringlab.node.writes.vectors import check_vectors
from ringlab.ring.replication import NetworkTopologyStrategy


class WriteCoordinator:
    def __init__(self, services: Services, hints: Hints, counters: Counters) -> None:
        self._services = services
        self._hints = hints
        self._timeout = services.config.settings.write_request_timeout
        self._counters = counters

    def run(self, update: BoundWrite, options: QueryOptions) -> Awaitable[Result]:
        return self._transact(update, options) if update.conditional else self._write(update, options)

    async def _write(self, update: BoundWrite, options: QueryOptions) -> Result:
        services, level, trace = self._services, options.consistency, options.trace
        if level in QUORUMS and not update.is_batch:  # A batch takes a serial level for its quorum.
            raise InvalidRequest(
                "Counter operations are inherently non-serializable"
                if update.kind == "counter"
                else "You must use conditional updates for serializable writes"
            )
        if update.reads and level is Consistency.ANY:
            raise InvalidRequest(
                "Write operation require a read but consistency ANY is not supported on reads"
            )
        current = await self._read(update, level, trace) if update.reads else {}
        bundles = mutations_of(services, update.mutations(current))
        if services.messenger.backlogged:
            for bundle in bundles:
                require_room(services, bundle, level)
        several = len(bundles) > 1
        batch_type = "BATCH" if update.kind == "logged" else "UNLOGGED_BATCH"
        check_vectors(services, bundles, level, batch_type if several else "SIMPLE")
        if update.kind == "counter":
            if bundles and level is Consistency.ANY:
                name = bundles[0][0].table.name
                raise InvalidRequest(f"Consistency level ANY is not yet supported for counter table {name}")
            await self._counters.write(bundles, level, trace)
        elif update.kind == "logged" and several:
            await write_logged(services, self._hints, bundles, level, trace)
        elif several:
            writes = (
                WriteResponseHandler(services, self._hints, each, level, "UNLOGGED_BATCH", trace)
                for each in bundles
            )
            await all_succeed(write.send(self._timeout) for write in writes)
        elif bundles:
            write = WriteResponseHandler(services, self._hints, bundles[0], level, "SIMPLE", trace)
            if error := await write.send(self._timeout):
                raise error
        return Result(warnings=update.warnings)

    async def settle(self, table: Table, key: bytes, serial: Consistency, trace: int) -> None:
        """Before a serial read: each transaction so far is now committed at a quorum, or never will be."""
        services = self._services

        async def nothing(ballot: int) -> bytes:
            return b""

        try:
            await Proposer(services, self._hints, table, key, serial, QUORUMS[serial], trace).agree(nothing)
        except WriteTimeout:
            block_for = ReplicaRequirement(
                serial, services.placement(table).strategy, services.topology
            ).block_for
            raise ReadTimeout(timeout_message(0), serial, 0, block_for, data_present=False) from None
        except WriteFailure as error:
            counts = error.received, error.block_for, error.failures
            raise ReadFailure(error.message, serial, *counts, False, error.reasons) from None

    async def _transact(self, update: BoundWrite, options: QueryOptions) -> Rows:
        services, serial, trace = self._services, options.serial_consistency, options.trace
        table, key, _ = update.reads[0]
        self._check_levels(table, serial, options.consistency)
        answers: list[Rows] = []

        async def decide(ballot: int) -> bytes:
            current = await self._read(update, QUORUMS[serial], trace, update.first_row_only)
            if update.stopped_short(current):
                current = await self._read(update, QUORUMS[serial], trace)
            applies, answer = update.check(current)
            answers.append(answer)
            bundles = mutations_of(services, update.mutations(current, ballot)) if applies else []
            check_vectors(services, bundles, options.consistency, "SIMPLE")
            return bundles[0][0].encoded if bundles else b""

        await Proposer(services, self._hints, table, key, serial, options.consistency, trace).agree(decide)
        answers[-1].warnings += update.warnings
        return answers[-1]

    def _check_levels(self, table: Table, serial: Consistency, commit: Consistency) -> None:
        if serial not in QUORUMS:
            raise InvalidRequest(
                "Invalid consistency for conditional update. Must be one of SERIAL or LOCAL_SERIAL"
            )
        if commit in QUORUMS:
            raise InvalidRequest(
                f"{commit.name} is not supported as conditional update commit consistency. "
                "Use ANY if you mean \"make sure it is accepted but I don't care how many replicas commit it "
                'for non-SERIAL reads"'
            )
        strategy = self._services.placement(table).strategy
        if commit is Consistency.EACH_QUORUM and not isinstance(strategy, NetworkTopologyStrategy):
            raise InvalidRequest(
                "consistency level EACH_QUORUM not compatible with replication strategy "
                "(org.apache.cassandra.locator.SimpleStrategy)"
            )

    async def _read(
        self, update: BoundWrite, level: Consistency, trace: int, first_row_only: bool = False
    ) -> dict[tuple[bytes, bytes], Partition]:
        return {
            (table.id, key): await read_current(
                self._services, table, key, slices, level, trace, first_row_only=first_row_only
            )
            for table, key, slices in update.reads
        }
