"""Coordinates writes. Start with `perform_write` in `response_handler`.

`dispatch` picks one of four ways for each statement. All four end by sending a mutation to its replicas.

- A plain write, or an unlogged batch, goes to every live replica. A write that fails is never undone.
- A logged batch (`logged_batch`) is first stored on two other nodes, which finish it if the coordinator does
  not (`batchlog`). All of it is applied in the end, but a reader may see a part of it meanwhile.
- An increment goes to one replica, the leader, which adds it to its own shard and replicates that shard
  (`counters`). Sending a shard twice is harmless. Sending an increment twice counts it twice.
- A conditional write is agreed by Paxos, one partition at a time (`paxos_proposer`, `paxos_acceptor`,
  `paxos_state`).

Unlike Cassandra:
- Paxos state is streamed with its range, so transactions stay linearizable while the topology changes.
- A ballot is a number of microseconds, and a replica promises each once. So no two commits share a timestamp.
"""
