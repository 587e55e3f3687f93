name: Repair under load
about: |
  A repair reads and hashes every row on every replica, however little differs. That takes up to one
  core of each node. These small nodes have only two, and the peak of the day already keeps them 80%
  busy. So the cores saturate, and requests queue behind the repair's work. None fails, but the slower
  ones take several times as long, and the repair itself drags on.

  Cure: `--set faults.at=13s` repairs after the peak.

cluster:
  capacity: {hardware: small, scale: 250}
  settings: {memtable_heap_space: 512MiB}   # As in Cassandra: a quarter of the heap.
workload: {keys: sequential, reads: 0%}
clients:
  name: app
  arrivals: open
  rate: 12000
  spike: {at: 0s, for: 12s, to: 4x}
duration: 15s

faults:
  - {at: 6s, repair: all}

checks: [availability, latency]
expect:
  utilisation: [mean under 92% until 6s, mean over 95% from 6s until 10s]
  bottleneck: cpu from 6s
  latency: p95 over 3ms
