about: >
  ringlab turned on itself while nodes join and leave. At QUORUM with honest clocks, every read shows every
  acknowledged change to a set, and a repair leaves the replicas alike. Any anomaly is a bug.
  Monotonic reads are not expected: as in Cassandra, a write that timed out can vanish when the ring changes.
seed: 1000001   # Other faults than the registers get.
cluster:
  capacity: {hardware: {start_time: 0s}}   # So that most faults find their nodes running.
  nodes: 4
  num_tokens: 2
  settings:
    memtable_heap_space: 1KiB
    commitlog_segment_size: 1KiB
    hinted_handoff_enabled: false   # Repair alone must mend what a replica missed.
    write_request_timeout: 500ms   # A change of topology waits at most this long for older writes.
schema: {replication: 3}
workload: {kind: set, keys: 6, deletes: 25%}
clients:
  - {count: 3, rate: 4, consistency: QUORUM, retries: 2, timeout: 2500ms}
  - {count: 2, rate: 4, consistency: QUORUM, timeout: 200ms}
duration: 10s
faults:
  - random: {every: 800ms, for: 100ms..3s}
  # Nodes join first: with only three left, a new one would stream from any replica, as in Cassandra.
  - random: {kinds: [add], every: 1500ms, until: 2s}
  - random: {kinds: [decommission], every: 2s, from: 2s, until: 7s}
  - {at: 8s, disk: all, slow: 150ms, for: 600ms}
  - {at: 8.5s, kill: all, power_loss: true, for: 100ms}
finally: [heal, repair]
expect:
  lost_writes: none
  stale_reads: none
  zombies: none
  phantom_reads: none
  convergence: holds
