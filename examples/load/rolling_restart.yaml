name: A rolling restart
about: |
  A script restarts one node every six seconds, without waiting for the last to come back. A start takes
  ten seconds, so two of the three replicas are down at once, and there is no quorum. Each node also
  comes back cold, and is busier than the others until it has warmed up.

  Cure: `--set faults.2.at=18s` and `--set faults.3.at=34s` leave each node the time to come back.

cluster:
  capacity: {scale: 115}
workload: {keys: 1000}
clients: {name: app, arrivals: open, rate: 4140, retries: 1}
duration: 50s

faults:
  - {at: 2s, stop: n1, for: 1s}
  - {at: 8s, stop: n2, for: 1s}
  - {at: 14s, stop: n3, for: 1s}

checks: [availability, latency]
expect:
  availability: under 90%
  served: [under 10% from 9s until 12s, over 95% from 35s]
