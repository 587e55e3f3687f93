name: A retry storm
about: |
  The cluster runs at half of its capacity until a spike of two seconds builds a queue. Requests now wait
  for longer than the client's timeout, so it sends each of them four times. The nodes still work on the
  attempts that the client has given up. That is twice what they can do, so the queue grows for ever,
  long after the spike has passed.

  Cure: `--set clients.retries=0`. Some requests still fail, but the queue drains and the cluster recovers.

cluster:
  capacity: {scale: 265}
workload: {keys: 1000}
clients:
  name: app
  arrivals: open
  rate: 16100
  spike: {at: 4s, for: 2s, to: 3.5x}
  timeout: 500ms
  retries: 3
duration: 18s

checks: [availability, latency]
expect:
  served: [over 95% until 4s, under 10% from 15s]
  bottleneck: cpu from 15s
