name: A queue that drowns in tombstones
about: |
  Producers append jobs to a partition. Consumers ask for its first job, and delete it when it is done.
  The queue stays short and the load never changes. But each deleted job leaves a tombstone at the head
  of the partition, and every read passes all of them. Reads cost ever more, until the cores do little
  else.

  Cure: `--set workload.resume=true` makes consumers remember how far they have come, and start each
  read there.

cluster:
  nodes: 1   # Every replica of the partition would fare the same.
  capacity: {scale: 975}   # So the one queue stands for 975, each with a 975th of the load.
workload: {kind: queue, keys: 1, reads: 40%}
clients: {name: app, arrivals: open, rate: 83800}
duration: 12s

checks: [availability, latency]
expect:
  utilisation: [mean under 85% until 2s, mean over 90% from 10s]
  bottleneck: cpu from 10s
