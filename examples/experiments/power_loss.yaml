name: Power loss with periodic sync
about: |
  By default Cassandra acknowledges a write once it is in the commit log's buffer, and syncs the log
  to disk every ten seconds. One node losing power does no harm, as the others have the write. When all
  three lose power together, the writes since the last sync are gone, though they were acknowledged
  at ALL.

  Cure: `--set cluster.settings.commitlog_sync=batch` syncs before acknowledging.

cluster:
  settings: {commitlog_sync: periodic, commitlog_sync_period: 10s}
workload: {kind: set, keys: 1, reads: 0%}
clients: {name: writer, rate: 5, consistency: ALL}
duration: 20s

faults:
  - {at: 14s, kill: [n1, n2, n3], power_loss: true, for: 2s}

expect:
  lost_writes: some
