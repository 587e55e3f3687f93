name: Counter drift
about: |
  Clients add one to a counter at QUORUM, and try again when they get no answer. During the partition a
  leader counts an increment but cannot reach a quorum, so the client times out and sends it again. Nothing
  tells the two apart, and the counter ends higher than the number of increments that anyone attempted.
  This is the set-up of Jepsen's 2013 test.

  Cure: `--set clients.retries=0`. The count then stays within bounds, but nobody can tell whether an
  increment that timed out was counted.

cluster: {nodes: 5}
schema: {replication: 3}
workload: {kind: counter, keys: 1, reads: 10%}
clients: {name: app, count: 5, rate: 5, consistency: QUORUM, retries: 5, timeout: 1s}
duration: 12s

faults:
  - {at: 3s, partition: [[n1, n2], [n3, n4, n5]], for: 6s}

expect:
  miscounts: some
