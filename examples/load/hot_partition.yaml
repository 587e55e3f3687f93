name: A hot partition
about: |
  Nine nodes could take this load with ease, but every write goes to one partition. Only its three
  replicas can do the work, so when the load rises they saturate, while the other six sit idle. More
  nodes would not help.

  Cure: `--set workload.keys=1000` spreads the same writes over many partitions, as a bucket in the
  partition key would.

cluster:
  nodes: 9
  capacity: {scale: 140}
workload: {keys: 1, reads: 0%}
clients:
  name: app
  count: 10
  arrivals: open
  rate: 1110
  spike: {at: 5s, for: 10s, to: 3x}
duration: 15s

checks: [availability, latency]
expect:
  bottleneck: [none until 5s, cpu from 5s]
  served: under 90% from 5s
  latency: p99 over 1s
