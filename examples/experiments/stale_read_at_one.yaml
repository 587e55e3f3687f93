name: Stale read at ONE
about: |
  A write at ONE is acknowledged by the first replica to store it. While n3 is cut off it misses the
  writes, yet it still answers reads at ONE from what it has. No request fails and nothing is lost:
  the reader is simply told about the past.

  Cure: `--set clients.consistency=QUORUM`. Any two of three replicas include one that has the write.
  The price is that the reader gets no answer while n3 is alone.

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
