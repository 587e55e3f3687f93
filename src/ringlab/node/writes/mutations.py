"""What Cassandra calls a mutation: all the changes to one key in one keyspace, whatever their tables."""

from collections.abc import Iterable

from msgspec import Struct

from ringlab.cql.write.write_size import partition_size
from ringlab.model.cells import Partition, PartitionUpdate
from ringlab.model.codec import decode_update, encode
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import Table
from ringlab.node.services import Services


class EncodedUpdate(Struct, frozen=True, gc=False):
    table: Table
    partition: Partition
    encoded: bytes  # As a Mutation.


Mutation = list[EncodedUpdate]  # Never empty. Its parts have the same replicas, and travel in one message.


def mutations_of(services: Services, mutations: Iterable[PartitionUpdate]) -> list[Mutation]:
    bundles: dict[tuple[str, bytes], Mutation] = {}
    total = 0
    for mutation in mutations:
        table, partition = _table_of(services, mutation), mutation.partition
        # A new write follows every TRUNCATE that this node knows of. A counter's shard may not.
        store = services.store
        if truncation := store.truncation(table.id) if table.is_counter else store.truncated_at(table.id):
            mutation = PartitionUpdate(table.id, partition, truncation)
        total += len(encoded := encode(mutation))
        bundles.setdefault((table.keyspace, partition.key), []).append(
            EncodedUpdate(table, partition, encoded)
        )

    limit = services.config.settings.commitlog_segment_size // 2
    for (keyspace, _), bundle in bundles.items() if total > limit else ():
        # The encoding holds a set's element or a map's key twice, once as its sort key. That is not counted.
        counted = sum(partition_size(part.table, part.partition) for part in bundle)
        if (size := min(counted, sum(len(part.encoded) for part in bundle))) > limit:
            raise InvalidRequest(f"Rejected an oversized mutation ({size}/{limit}) for keyspace: {keyspace}.")
    return [*bundles.values()]


def received(services: Services, encoded: bytes) -> EncodedUpdate:
    """A part that another node has encoded."""
    mutation = decode_update(encoded)
    return EncodedUpdate(_table_of(services, mutation), mutation.partition, encoded)


def _table_of(services: Services, mutation: PartitionUpdate) -> Table:
    if (table := services.schema.current.replicated_tables.get(mutation.table_id)) is None:
        raise InvalidRequest("The table was dropped during the write")
    return table
