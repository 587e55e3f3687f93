"""The keyspace that a calibration works in. Every statement that changes anything is sent from here."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing
from itertools import count
from typing import Final

from ringlab.calibration.connection import PATIENCE_S, Contact, NodeConnection, NodeRefusal, execution
from ringlab.calibration.load import keep_in_flight
from ringlab.calibration.workloads import CalibrationWorkload, LoadStatement
from ringlab.model.consistency import Consistency
from ringlab.util.user_errors import ClusterError

FRAMES: Final = 4096  # Of a workload. They are sent over and over.
_FILLS_IN_FLIGHT: Final = 16


def random_name() -> str:
    return f"ringlab_calibrate_{secrets.token_hex(8)}"


class Scratch:
    """Makes the tables of workloads in the keyspace, and the frames that address them."""

    def __init__(self, connection: NodeConnection, keyspace: str, level: Consistency) -> None:
        self.keyspace = keyspace
        self._connection = connection
        self._level = level
        self._numbers = count(1)

    async def set_up(self, workload: CalibrationWorkload) -> list[bytes]:
        """Creates and fills a table, and returns the workload's requests. Each has its own stream id."""
        table = await self.create(workload)
        for operation in workload.fill:
            await self.fill(table, operation, workload.partitions)
        return await self.encode(table, workload.requests(FRAMES))

    async def create(self, workload: CalibrationWorkload) -> str:
        table = f"t{next(self._numbers)}"
        await self._connection.query(workload.create(f"{self.keyspace}.{table}"))
        return table

    async def fill(self, table: str, operation: LoadStatement, partitions: int) -> None:
        frames = await self.encode(table, ((operation, key) for key in range(partitions)))
        unsent = iter(frames)
        await keep_in_flight([self._connection], unsent, _FILLS_IN_FLIGHT, PATIENCE_S)
        if next(unsent, None):
            raise ClusterError(f"the node took over {PATIENCE_S}s for {partitions:,} writes")

    async def encode(self, table: str, requests: Iterable[tuple[LoadStatement, int]]) -> list[bytes]:
        prepared: dict[str, bytes] = {}
        frames = []
        for stream, (operation, key) in enumerate(requests):
            if (cql := operation.cql) not in prepared:
                prepared[cql] = await self._connection.prepare(cql.format(table=f"{self.keyspace}.{table}"))
            frames.append(execution(prepared[cql], operation.values(key), self._level, stream))
        return frames


@asynccontextmanager
async def scratch_keyspace(contact: Contact, keyspace: str, replicas: int = 1) -> AsyncIterator[Scratch]:
    """Creates the keyspace, and drops it however the block ends. One that exists already is left alone."""
    replication = f"{{'class': 'NetworkTopologyStrategy', 'replication_factor': {replicas}}}"
    with closing(await NodeConnection.open(contact)) as connection:
        creation = asyncio.ensure_future(
            connection.query(f"CREATE KEYSPACE {keyspace} WITH replication = {replication}")
        )
        try:
            await asyncio.shield(creation)
            yield Scratch(connection, keyspace, Consistency.ALL if replicas > 1 else Consistency.LOCAL_ONE)
        finally:
            # After Ctrl-C the creation may still be under way, and the drop must not overtake it.
            await asyncio.wait([creation])
            if not isinstance(creation.exception(), NodeRefusal):
                connection.close()
                await _drop(contact, keyspace)


async def _drop(contact: Contact, keyspace: str) -> None:
    """Connects anew, since the connections that carried the load may have failed."""
    drop = f"DROP KEYSPACE IF EXISTS {keyspace}"
    try:
        with closing(await NodeConnection.open(contact)) as connection:
            await connection.query(drop)
    except (ClusterError, asyncio.CancelledError) as error:
        reason = str(error) or "interrupted"
        raise ClusterError(f"the keyspace may be left behind ({reason}); run: {drop}") from None
