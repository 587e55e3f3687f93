name: A write lost to clock skew
about: |
  Of two writes to a cell, the one with the higher timestamp wins, and drivers take timestamps from
  the client's clock. Here one client's clock is three seconds fast. For three seconds after its last
  write, whatever the other client writes is acknowledged by every replica, and thrown away.
  Nothing is broken, and the consistency level is ALL: no level protects against a wrong clock.

  Cure: `--set clients.skew=0s`, which is to say, keep clocks closer together than your writes are.

workload: {kind: register, keys: 1}
clients:
  - {name: fast-clock, rate: 5, reads: 0%, consistency: ALL, skew: 3s, until: 4s}
  - {name: true-clock, rate: 5, reads: 0%, consistency: ALL, from: 4500ms}
  - {name: reader, rate: 5, reads: 100%, consistency: ALL}
duration: 6s

expect:
  lost_writes: some
  stale_reads: some
  availability: at least 100%
  convergence: holds
