name: Zombie data
about: |
  A deletion is a write of a tombstone, which compaction discards after gc_grace_seconds: ten days.
  n3 is down while elements are removed, and stays down for eleven. By then its hints have expired and
  the others have discarded the tombstones. Its old elements now look like writes that the others missed,
  so reads return them and copy them back.

  Cure: `--set schema.options.gc_grace_seconds=1728000` keeps tombstones for twenty days. In practice,
  repair every node within gc_grace_seconds, and wipe one that has been away for longer.

workload: {kind: set, keys: 1}
clients:
  - {name: writer, node: n1, rate: 5, reads: 0%, consistency: ALL, until: 2s}
  - {name: deleter, node: n1, rate: 5, reads: 0%, deletes: 100%, from: 4s, until: 5s}
  - {name: reader, rate: 5, reads: 100%}
duration: 12s

faults:
  - {at: 3s, stop: n3, for: 6s}
  - {at: 6s, advance: 11d}
  - {at: 7s, flush: all}
  - {at: 8s, compact: all}

expect:
  zombies: some
  lost_writes: none
