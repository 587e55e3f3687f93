name: Repair under load
about: |
  A repair reads and hashes every row on every replica, however little differs. That takes one core of
  each node. These small nodes have only two, and the peak of the day already needs more than one. So
  the cores saturate, and requests queue behind the repair.

  Cure: `--set faults.at=17s` repairs after the peak.

cluster:
  capacity: {hardware: small, scale: 340}
workload: {keys: sequential, reads: 0%}
clients:
  name: app
  arrivals: open
  rate: 12000
  spike: {at: 0s, for: 16s, to: 3.5x}
duration: 22s

faults:
  - {at: 11s, repair: all}

checks: [availability, latency]
expect:
  utilisation: [mean under 85% until 11s, mean over 92% from 11s until 15s]
  bottleneck: cpu from 11s
