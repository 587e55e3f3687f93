about: >
  ringlab turned on itself. Compare-and-set and serial reads are linearizable under any of these faults,
  whatever the clocks say. Any anomaly is a bug. The ring is steady, since Paxos state is not streamed.
cluster:
  capacity: {hardware: {start_time: 0s}}   # So that most faults find their nodes running.
  nodes: 4
  num_tokens: 1
  settings:
    memtable_heap_space: 16KiB      # So that Paxos state is flushed.
    write_request_timeout: 300ms
    read_request_timeout: 300ms
    cas_contention_timeout: 250ms
    hinted_handoff_enabled: false   # Paxos itself must bring every commit to a quorum.
schema:
  replication: 3
  options: {speculative_retry: 20ms}
workload: {kind: compare-and-set, keys: 1, reads: 25%}
clients:
  - {count: 2, rate: 5, read: SERIAL, write: ANY}
  - {rate: 5, read: SERIAL, write: QUORUM, retries: 1}
  - {rate: 5, read: SERIAL, write: ONE, timeout: 200ms}
  # Before the faults begin, so that every seed has a change and a read to judge.
  - {rate: 200, until: 30ms, read: SERIAL, write: QUORUM}
duration: 2s
faults:
  - random: {kinds: [partition, one_way], every: 700ms, for: 50ms..400ms, from: 30ms}
  - random: {kinds: [kill, power_loss], every: 700ms, for: 10ms..300ms, from: 30ms}
  - random:
      kinds: [pause, duplicate, reorder, hold, slow_disk, full_disk, skew]
      every: 700ms
      for: 50ms..400ms
      from: 30ms
  - random: {kinds: [repair], every: 300ms, from: 30ms}   # Streams run beside the rounds.
  # Rounds overlap, and break off with a proposal or a commit on a minority.
  - {at: 30ms, link: [all, all], kind: paxos, delay: exp(4ms), loss: 7%}
checks: [availability]
expect:
  linearizability: holds
  phantom_reads: none
