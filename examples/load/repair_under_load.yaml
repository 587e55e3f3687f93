name: Repair under load
about: |
  A repair reads and hashes every row on every replica, however little differs. That takes up to one
  core of each node. These small nodes have only two, and the peak of the day already keeps them 70%
  busy. So the cores saturate, and requests and the repair wait for each other. No request fails, but
  the nodes have no room left for anything else.

  Cure: `--set faults.at=37s` repairs after the peak.

cluster:
  capacity: {hardware: small, scale: 150}
  settings: {memtable_heap_space: 512MiB}   # As in Cassandra: a quarter of the heap.
workload: {keys: sequential, reads: 0%}
clients:
  name: app
  arrivals: open
  rate: 2420
  spike: {at: 0s, for: 36s, to: 3.5x}
duration: 42s

faults:
  - {at: 30s, repair: all}

checks: [availability, latency]
expect:
  utilisation: [mean under 82% until 30s, mean over 90% from 30s until 33s]
  bottleneck: cpu from 30s
