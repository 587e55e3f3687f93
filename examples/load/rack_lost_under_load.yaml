name: Losing a rack at 70% load
about: |
  Each of three racks has one replica of every key, so a quorum outlives any rack. But the two racks
  that are left must do the work of three. At 70% load that is 105% of what they can do, and their
  queues grow for as long as the rack is away.

  Cure: `--set cluster.capacity.hardware.cores=8`. To outlive one rack of three, stay well under two
  thirds of capacity.

cluster:
  datacenters:
    dc1: {rack1: 2, rack2: 2, rack3: 2}
  capacity: {scale: 300}
schema:
  replication: {dc1: 3}
workload: {keys: 1000, reads: 98%}
clients: {name: app, count: 10, arrivals: open, rate: 6350, retries: 1}
duration: 12s

faults:
  - {at: 5s, kill: dc1/rack1}

checks: [availability, latency]
expect:
  utilisation: [mean over 60% until 5s, mean under 90% until 5s, mean over 90% from 6s]
  bottleneck: cpu from 6s
