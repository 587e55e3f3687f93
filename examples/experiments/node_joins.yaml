name: A node joins under load
about: |
  A joining node streams the ranges that it will own, here over a slow link. Meanwhile it is a pending
  replica: it is sent every new write to those ranges, and each such write waits for one more
  acknowledgement, but no read goes to it. So when it takes over it has everything, and clients have
  seen neither an error nor a stale value.

cluster: {nodes: 4}
workload: {kind: register, keys: 40}
clients: {name: app, count: 3, rate: 10, consistency: QUORUM}
duration: 15s

faults:
  - {at: 2s, add: node, join: false}
  - {at: 3s, link: [all, n5], kind: stream, delay: 100ms}
  - {at: 4s, join: n5}

expect:
  lost_writes: none
  stale_reads: none
  availability: at least 100%
  convergence: holds
