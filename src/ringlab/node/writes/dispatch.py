"""Checks a bound write or batch, and passes it to the mechanism that carries it out."""

from collections.abc import Awaitable

from ringlab.cql.write.bound_write import BoundWrite
from ringlab.model.cells import Partition
from ringlab.model.consistency import Consistency
from ringlab.model.errors import InvalidRequest, ReadFailure, ReadTimeout, WriteFailure, WriteTimeout
from ringlab.model.results import Result, Rows
from ringlab.model.schema.tables import Table
from ringlab.node.hints.service import Hints
from ringlab.node.reads.read_before_write import read_current
from ringlab.node.replica_errors import timeout_message
from ringlab.node.routing.requirement import ReplicaRequirement
from ringlab.node.services import Services
from ringlab.node.statements import QueryOptions
from ringlab.node.writes.counters import Counters
from ringlab.node.writes.logged_batch import write_logged
from ringlab.node.writes.mutations import Mutation, mutations_of
from ringlab.node.writes.paxos_proposer import QUORUM_OF_SERIAL, Proposer
from ringlab.node.writes.response_handler import WriteResponseHandler, perform_write, plan_write
from ringlab.node.writes.storable import check_storable
from ringlab.ring.replication import NetworkTopologyStrategy


class WriteCoordinator:
    """Runs the INSERT, UPDATE, DELETE and BATCH statements that this node coordinates."""

    def __init__(self, services: Services, hints: Hints, counters: Counters) -> None:
        self._services = services
        self._hints = hints
        self._timeout = services.config.settings.write_timeout_s
        self._counters = counters

    def run(self, update: BoundWrite, options: QueryOptions) -> Awaitable[Result]:
        return self._transact(update, options) if update.conditional else self._write(update, options)

    async def _write(self, update: BoundWrite, options: QueryOptions) -> Result:
        services, level, trace = self._services, options.consistency, options.trace
        if level in QUORUM_OF_SERIAL and not update.is_batch:  # A batch treats a serial level as a quorum.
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
        mutations = mutations_of(services, update.mutations(current))
        several = len(mutations) > 1
        batch_type = "BATCH" if update.kind == "logged" else "UNLOGGED_BATCH"
        check_storable(services, mutations, level, batch_type if several else "SIMPLE")
        started = services.host.clock.monotonic()
        if update.kind == "counter":
            if mutations and level is Consistency.ANY:
                name = mutations[0][0].table.name
                raise InvalidRequest(f"Consistency level ANY is not yet supported for counter table {name}")
            await self._counters.write(mutations, level, trace)
        elif update.kind == "logged" and several:
            await write_logged(services, self._hints, mutations, level, trace)
        elif several:
            await self._write_unlogged(mutations, level, trace)
        elif mutations:
            await perform_write(services, self._hints, mutations[0], level, trace)
        elapsed = services.host.clock.monotonic() - started
        for mutation in mutations:
            services.write_latencies.record(table := mutation[0].table, elapsed)
            services.store.reports.activity(table.id).coordinator_writes.add(elapsed * 1e6)
        return Result(warnings=update.warnings)

    async def _write_unlogged(self, mutations: list[Mutation], level: Consistency, trace: int) -> None:
        """Sends every mutation before it waits for any. If one is Unavailable, the earlier ones stand."""
        handlers = []
        for mutation in mutations:
            plan = plan_write(self._services, mutation, level)
            handler = WriteResponseHandler(
                self._services, self._hints, plan, mutation, "UNLOGGED_BATCH", trace
            )
            handler.send_or_hint(self._timeout)
            handlers.append(handler)
        for handler in handlers:
            await handler.wait()

    async def finish_transactions(self, table: Table, key: bytes, serial: Consistency, trace: int) -> None:
        """Runs an empty round of Paxos, as a serial read must do first.

        Afterwards each earlier transaction on the key is either committed at a quorum, or never will be.
        """
        services = self._services

        async def nothing(ballot: int) -> bytes:
            return b""

        try:
            await Proposer(services, self._hints, table, key, serial, QUORUM_OF_SERIAL[serial], trace).run(
                nothing
            )
        except WriteTimeout:
            block_for = ReplicaRequirement(
                serial, services.replica_plans.placement(table).strategy, services.topology
            ).block_for
            raise ReadTimeout(timeout_message(0), serial, 0, block_for, data_present=False) from None
        except WriteFailure as error:
            counts = error.received, error.block_for, error.failures
            raise ReadFailure(error.message, serial, *counts, False, error.reasons) from None

    async def _transact(self, update: BoundWrite, options: QueryOptions) -> Rows:
        """Runs a conditional write, and returns the row that says whether it was applied."""
        services, serial, trace = self._services, options.serial_consistency, options.trace
        table, key, _ = update.reads[0]
        self._check_levels(table, serial, options.consistency)
        answers: list[Rows] = []

        async def decide(ballot: int) -> bytes:
            current = await self._read(update, QUORUM_OF_SERIAL[serial], trace, update.first_row_only)
            if update.needs_full_read(current):
                current = await self._read(update, QUORUM_OF_SERIAL[serial], trace)
            applies, answer = update.check(current)
            answers.append(answer)
            mutations = mutations_of(services, update.mutations(current, ballot)) if applies else []
            check_storable(services, mutations, options.consistency, "SIMPLE")
            return mutations[0][0].encoded if mutations else b""

        await Proposer(services, self._hints, table, key, serial, options.consistency, trace).run(decide)
        answers[-1].warnings += update.warnings
        return answers[-1]

    def _check_levels(self, table: Table, serial: Consistency, commit: Consistency) -> None:
        if serial not in QUORUM_OF_SERIAL:
            raise InvalidRequest(
                "Invalid consistency for conditional update. Must be one of SERIAL or LOCAL_SERIAL"
            )
        if commit in QUORUM_OF_SERIAL:
            raise InvalidRequest(
                f"{commit.name} is not supported as conditional update commit consistency. "
                "Use ANY if you mean \"make sure it is accepted but I don't care how many replicas commit it "
                'for non-SERIAL reads"'
            )
        strategy = self._services.replica_plans.placement(table).strategy
        if commit is Consistency.EACH_QUORUM and not isinstance(strategy, NetworkTopologyStrategy):
            raise InvalidRequest(
                "consistency level EACH_QUORUM not compatible with replication strategy "
                "(org.apache.cassandra.locator.SimpleStrategy)"
            )

    async def _read(
        self, update: BoundWrite, level: Consistency, trace: int, first_row_only: bool = False
    ) -> dict[tuple[bytes, bytes], Partition]:
        """Reads the partitions that the write depends on. They are returned by table id and key."""
        return {
            (table.id, key): await read_current(
                self._services,
                table,
                key,
                slices,
                level,
                trace,
                first_row_only=first_row_only,
                queried=update.queried(table),
            )
            for table, key, slices in update.reads
        }
