"""Groups updates into mutations. A mutation is all the changes to one key in one keyspace."""

from collections.abc import Iterable

from msgspec import Struct

from ringlab.cql.write.write_size import partition_size
from ringlab.model.cells import Partition, PartitionUpdate
from ringlab.model.codec import decode_update, encode
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import Table
from ringlab.node.services import Services


class EncodedUpdate(Struct, frozen=True, gc=False):
    """One table's part of a mutation. It is encoded once, for every replica, commit log and hint."""

    table: Table
    partition: Partition
    encoded: bytes  # The bytes of a PartitionUpdate.


# A mutation is never empty. Its updates have the same replicas, and travel in one message.
Mutation = list[EncodedUpdate]


def mutations_of(services: Services, updates: Iterable[PartitionUpdate]) -> list[Mutation]:
    """Encodes and groups the updates. Raises InvalidRequest if a mutation is too big for the commit log."""
    mutations: dict[tuple[str, bytes], Mutation] = {}
    total = 0
    for update in updates:
        table, partition = _table_of(services, update), update.partition
        total += len(encoded := encode(update))
        mutations.setdefault((table.keyspace, partition.key), []).append(
            EncodedUpdate(table, partition, encoded)
        )

    limit = services.config.settings.commitlog_segment_size // 2
    for (keyspace, _), mutation in mutations.items() if total > limit else ():
        # The encoding holds a set's element or a map's key twice, so the size before encoding is used too.
        counted = sum(partition_size(part.table, part.partition) for part in mutation)
        if (size := min(counted, sum(len(part.encoded) for part in mutation))) > limit:
            raise InvalidRequest(f"Rejected an oversized mutation ({size}/{limit}) for keyspace: {keyspace}.")
    return [*mutations.values()]


def decoded_update(services: Services, encoded: bytes) -> EncodedUpdate:
    """Decodes an update that another node sent. Raises InvalidRequest if its table is gone."""
    update = decode_update(encoded)
    return EncodedUpdate(_table_of(services, update), update.partition, encoded)


def _table_of(services: Services, update: PartitionUpdate) -> Table:
    if (table := services.schema.current.replicated_tables.get(update.table_id)) is None:
        raise InvalidRequest("The table was dropped during the write")
    return table
