"""Uses cassio's vector table as LangChain's `Cassandra` vector store does. The argument is the port."""

import sys

import cassio
from cassandra.cluster import Cluster
from cassio.table import ClusteredMetadataVectorCassandraTable, MetadataVectorCassandraTable

FRUIT = {
    "plum": ([1.0, 0.1, 0.0], {"kind": "stone", "season": "autumn"}),
    "cherry": ([0.9, 0.4, 0.0], {"kind": "stone", "season": "summer"}),
    "apple": ([0.5, 0.5, 0.5], {"kind": "pome", "season": "autumn"}),
    "lemon": ([0.0, 0.1, 1.0], {"kind": "citrus", "season": "winter"}),
}
SOUGHT = [1.0, 0.0, 0.0]


def show(title, rows):
    print(title, *(row["body_blob"] for row in rows))


with Cluster(port=int(sys.argv[1])) as cluster:
    cassio.init(session=cluster.connect(), keyspace="shop")
    table = MetadataVectorCassandraTable(table="fruit", vector_dimension=3, primary_key_type="TEXT")
    writes = [
        table.put_async(row_id=name, body_blob=name, vector=vector, metadata=metadata, ttl_seconds=600)
        for name, (vector, metadata) in FRUIT.items()
    ]
    for write in writes:
        write.result()
    show("nearest", table.ann_search(SOUGHT, n=3))
    show("autumn", table.ann_search(SOUGHT, n=3, metadata={"season": "autumn"}))
    show("autumn pome", table.ann_search(SOUGHT, n=3, metadata={"season": "autumn", "kind": "pome"}))
    show("close", table.metric_ann_search(SOUGHT, n=4, metric="cos", metric_threshold=0.9))
    show("citrus", table.find_entries(n=5, metadata={"kind": "citrus"}))
    table.delete(row_id="plum")
    table.put(row_id="lemon", vector=SOUGHT)
    show("changed", table.ann_search(SOUGHT, n=2))
    print("deleted", table.find_and_delete_entries(metadata={"kind": "stone"}))
    table.clear()
    show("cleared", table.ann_search(SOUGHT, n=2))

    shelves = ClusteredMetadataVectorCassandraTable(
        table="shelves", vector_dimension=3, vector_similarity_function="EUCLIDEAN"
    )
    for name, (vector, metadata) in FRUIT.items():
        shelves.put(partition_id=metadata["season"], row_id=name, body_blob=name, vector=vector)
    show("shelf", shelves.ann_search([0.0, 0.0, 1.0], n=5, partition_id="autumn"))
