name: Compare-and-set
about: |
  Each client reads a cell at SERIAL, and replaces it only IF it is still the same. Paxos puts these
  transactions in one order, through a partition, a crash and a slow clock, so no update is lost and no
  read is stale. The price is four round trips, and timeouts for clients on the wrong side of the
  partition. The nodes and the partition are those of Jepsen's 2013 test.

cluster: {nodes: 5}
schema: {replication: 3}
workload: {kind: compare-and-set, keys: 1, reads: 30%}
clients: {name: app, count: 5, rate: 3, read: SERIAL, write: QUORUM}
duration: 12s

faults:
  - {at: 1s, clock: n4, skew: -1s}
  - {at: 3s, partition: [[n1, n2], [n3, n4, n5]], for: 4s}
  - {at: 8s, kill: n3, power_loss: true, for: 2s}

expect:
  linearizability: holds
  lost_writes: none
  stale_reads: none
