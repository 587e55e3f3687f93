about: >
  ringlab turned on itself. At QUORUM, with honest clocks and a ring that stays as it is, registers are
  linearizable under any of these faults, and a repair leaves the replicas alike. Any anomaly is a bug.
cluster:
  capacity: {hardware: {start_time: 0s}}   # So that most faults find their nodes running.
  nodes: 4
  num_tokens: 2
  settings:
    memtable_heap_space: 1KiB   # So that flushes and compactions happen.
    commitlog_segment_size: 1KiB
    max_hint_window: 2s         # Some missed writes get hints, and the rest are left to repair.
schema: {replication: 3}
workload: {kind: register, keys: 3, reads: 65%, deletes: 25%}
clients:
  - {count: 2, rate: 5, consistency: QUORUM, retries: 2, timeout: 2500ms}
  - {count: 3, rate: 6, consistency: QUORUM, timeout: 200ms}   # Impatient, so they work on through faults.
  # Before the faults begin, so that every seed has an acknowledged deletion to judge.
  - {rate: 1000, until: 20ms, reads: 0%, deletes: 50%, consistency: QUORUM}
duration: 10s
faults:
  - random: {every: 700ms, for: 100ms..3s, from: 20ms}
  - random: {kinds: [partition, one_way, loss], every: 2s, for: 500ms..2s, from: 20ms}
  # Writes linger on one replica, where some reads see them and others would not.
  - {at: 20ms, link: [all, all], kind: mutation, delay: 100ms..1s, for: 3s}
  # A blackout while syncs are slow: whatever was acknowledged too early is gone from every replica.
  - {at: 8s, disk: all, slow: 150ms, for: 600ms}
  - {at: 8.5s, kill: all, power_loss: true, for: 100ms}
finally: [heal, repair]
expect:
  lost_writes: none
  stale_reads: none
  monotonic_reads: none
  zombies: none
  phantom_reads: none
  linearizability: holds
  convergence: holds
