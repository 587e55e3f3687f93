"""The ring: which nodes hold a key.

A partition key hashes to a token, a signed 64-bit number, and the tokens close into a ring. Each node claims
some tokens, and with each one the range that ends there. A key's replicas are found by walking clockwise from
its token, taking or skipping each node met as the keyspace's strategy says. Drivers repeat the same
calculation to route requests, so all of this agrees with Cassandra bit for bit. Nothing here does I/O.

`token` hashes keys, `ranges` and `ring` describe the ring, and `replication` finds the replicas. `allocation`
picks a new node's tokens, and `merkle` compares two replicas' data for repair.

Unlike Cassandra, Murmur3 is the only partitioner, and there are no transient replicas.
"""
