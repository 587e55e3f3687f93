name: A slow replica
about: |
  n3's disk takes 200 ms to sync, but n3 is up, so nobody routes writes around it. A write goes to all
  three replicas and waits for as many as its level demands. At QUORUM that is the fastest two, and n3
  goes unnoticed. At ALL every write is as slow as the slowest replica.

  Cure: `--set clients.consistency=QUORUM`.

workload: {kind: register, reads: 0%}
clients:
  - {name: at-quorum, node: n1, rate: 10, consistency: QUORUM}
  - {name: at-all, node: n1, rate: 10, consistency: ALL}
duration: 15s

faults:
  - {at: 5s, disk: n3, slow: 200ms, for: 5s}

expect:
  latency: {at-quorum: p99 under 50ms, at-all: p99 over 200ms}
  availability: at least 100%
