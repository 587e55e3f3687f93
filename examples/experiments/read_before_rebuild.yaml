name: A new datacenter, read before rebuild
about: |
  The west is added without bootstrap, and is then given a replica of every key. From that moment it
  gets new writes, but it has none of the old ones. LOCAL_QUORUM asks only the west, so its readers are
  told that rows do not exist, until `rebuild` has streamed them from the east.

  Cure: `--set clients.reader.consistency=QUORUM`. In practice, keep clients out of a new datacenter until
  it is rebuilt.

cluster:
  datacenters:
    east: {rack1: 3}
schema:
  replication: {east: 3}
workload: {kind: register, keys: 40}
clients:
  - {name: writer, datacenter: east, reads: 0%, rate: 10, consistency: LOCAL_QUORUM}
  - {name: reader, datacenter: west, reads: 100%, rate: 10, consistency: LOCAL_QUORUM}
duration: 12s

faults:
  - {at: 4s, add: node, datacenter: west, bootstrap: false}
  - at: 4s
    cql: "ALTER KEYSPACE lab WITH replication = {'class': 'NetworkTopologyStrategy', 'east': 3, 'west': 1}"
  - {at: 9s, rebuild: n4, source: east}

expect:
  stale_reads: some
  lost_writes: none
  convergence: holds
