name: Lost update
about: |
  Each client reads a list from one cell, appends to it and writes it back, all at QUORUM. When two
  read the same list, or the later writer's clock is behind, one write replaces the other, though both
  were acknowledged. Quorums make each read and each write safe, but not the pair. This is the set-up
  of Jepsen's 2013 test, and updates go missing before the partition as well as during it.

  Cure: `--set workload.kind=set` gives each element a cell of its own, so no write replaces another.

cluster: {nodes: 5}
schema: {replication: 3}
workload: {kind: read-modify-write, keys: 1, reads: 0%, set_size: 1000}
clients: {name: app, count: 5, rate: 5, consistency: QUORUM, skew: 0ms..99ms}
duration: 12s

faults:
  - {at: 4s, partition: [[n1, n2], [n3, n4, n5]], for: 4s}

checks: [lost_writes, convergence, availability, latency]
expect:
  lost_writes: some
