name: Hints run out
about: |
  A coordinator keeps a hint of each write that a replica misses, and delivers it when the replica
  returns. But it does so only for the first three hours of an outage: max_hint_window. n3 is away
  for four. It gets the early writes as hints, and never hears of the late ones, so it differs from
  the other replicas while the cluster looks healthy.

  Cure: `--set finally=repair`. After an outage longer than the hint window, run a repair.

workload: {kind: register, keys: sequential}
clients: {name: writer, node: n1, rate: 3, reads: 0%, consistency: QUORUM}
duration: 12s

faults:
  - {at: 2s, stop: n3, for: 7s}
  - {at: 6s, advance: 4h}

expect:
  convergence: violated
  lost_writes: none
  availability: at least 100%
