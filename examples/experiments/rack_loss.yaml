name: Losing a rack
about: |
  SimpleStrategy puts a key on three neighbours in the ring, whatever their racks. Some keys so have
  two replicas in rack1, and when it goes down they have no quorum, though four of six nodes are up.

  Cure: `--set schema.replication.dc1=3` switches to NetworkTopologyStrategy, which puts each replica
  in a different rack. Every key then loses one replica, and no request fails.

cluster:
  datacenters:
    dc1: {rack1: 2, rack2: 2, rack3: 2}
# With no `schema`, the keyspace has SimpleStrategy and three replicas.
workload: {kind: register, keys: 50}
clients: {name: app, count: 2, node: n6, consistency: QUORUM, retries: 1}
duration: 12s

faults:
  - {at: 4s, stop: [n1, n2], for: 5s}   # All of rack1.

expect:
  availability: under 99%
  lost_writes: none
  stale_reads: none
