name: Stale read at ONE
about: >
  A write at ONE is acknowledged by the first replica to store it. While n3 is cut off it misses the
  writes, yet it still answers reads at ONE from what it has.

clients:
  - {name: writer, node: n1, reads: 0%, consistency: ONE}
  - {name: reader, node: n3, reads: 100%, consistency: ONE}
duration: 15s

faults:
  - {at: 5s, partition: n3, for: 5s}

expect:
  stale_reads: some
  lost_writes: none
  availability: at least 100%
  convergence: holds
