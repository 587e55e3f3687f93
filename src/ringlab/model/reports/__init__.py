"""What a node reports about itself, for `nodetool` and for the tables of `system_views`.

Reports only observe: no decision of a node depends on them. Counts run from the node's start.

- `histogram` has Cassandra's histogram, in which latencies and sizes are counted.
- `storage` has the reports on tables, compactions and snapshots.
- `node` has the reports on gossip, messages, streams, repairs and clients.
"""
