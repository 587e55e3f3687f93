"""Coordinating writes. `updates` picks one of four ways, and each ends in `replication`.

- A plain write, or an unlogged batch, goes to every live replica. Nothing is ever undone.
- A logged batch (`batches`) is first stored on two other nodes, which finish it if nobody else does
  (`batchlog`). It is atomic in the end, and never isolated.
- An increment goes to one replica, the leader, which adds it to its own shard and replicates that
  (`counters`). Sending a shard twice is harmless. Sending an increment twice counts it twice.
- A conditional write is agreed by Paxos, one partition at a time (`proposer`, `acceptor`, `paxos_state`).

Unlike Cassandra:
- The coordinator writes to each replica of another datacenter itself, with no relay.
- Paxos state is streamed with its range, so transactions stay linearizable while the topology changes.
- A ballot is a number of microseconds, and a replica promises each once. So no two commits share a timestamp.
"""
