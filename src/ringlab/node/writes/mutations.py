"""What Cassandra calls a mutation: all the changes to one key in one keyspace, whatever their tables."""

from collections.abc import Iterable

from msgspec import Struct

from ringlab.cql.write.write_size import partition_size
from ringlab.model.cells import Mutation, Partition
from ringlab.model.codec import decode_mutation, encode
from ringlab.model.errors import InvalidRequest
from ringlab.model.schema.tables import Table
from ringlab.node.services import Services


class Part(Struct, frozen=True, gc=False):
    table: Table
    partition: Partition
    encoded: bytes  # As a Mutation.


Bundle = list[Part]  # Never empty. Its parts have the same replicas, and travel in one message.


def bundled(services: Services, mutations: Iterable[Mutation]) -> list[Bundle]:
    bundles: dict[tuple[str, bytes], Bundle] = {}
    total = 0
    for mutation in mutations:
        table, partition = _table_of(services, mutation), mutation.partition
        # A new write follows every TRUNCATE that this node knows of. A counter's shard may not.
        store = services.store
        if truncation := store.truncation(table.id) if table.is_counter else store.truncated_at(table.id):
            mutation = Mutation(table.id, partition, truncation)
        total += len(encoded := encode(mutation))
        bundles.setdefault((table.keyspace, partition.key), []).append(Part(table, partition, encoded))

    limit = services.config.settings.commitlog_segment_size // 2
    for (keyspace, _), bundle in bundles.items() if total > limit else ():
        # The encoding holds a set's element or a map's key twice, once as its sort key. That is not counted.
        counted = sum(partition_size(part.table, part.partition) for part in bundle)
        if (size := min(counted, sum(len(part.encoded) for part in bundle))) > limit:
            raise InvalidRequest(f"Rejected an oversized mutation ({size}/{limit}) for keyspace: {keyspace}.")
    return [*bundles.values()]


def received(services: Services, encoded: bytes) -> Part:
    """A part that another node has encoded."""
    mutation = decode_mutation(encoded)
    return Part(_table_of(services, mutation), mutation.partition, encoded)


def _table_of(services: Services, mutation: Mutation) -> Table:
    if (table := services.schema.current.replicated_tables.get(mutation.table_id)) is None:
        raise InvalidRequest("The table was dropped during the write")
    return table
