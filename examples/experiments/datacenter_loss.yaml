name: Losing a datacenter
about: |
  Each of two datacenters has three replicas. QUORUM needs four of the six, so it waits for the far
  datacenter on every request, and fails when that is gone. LOCAL_QUORUM needs two of the three nearby,
  so it is quick and carries on. Hints bring the west up to date when it returns.

  Cure: `--set clients.consistency=LOCAL_QUORUM`. The price is that a reader in one datacenter may not
  yet see a write acknowledged in the other.

cluster:
  datacenters:
    east: {rack1: 3}
    west: {rack1: 3}
schema:
  replication: {east: 3, west: 3}
clients:
  - {name: local, datacenter: east, rate: 8, consistency: LOCAL_QUORUM}
  - {name: global, datacenter: east, rate: 8, consistency: QUORUM, timeout: 500ms}
duration: 15s

faults:
  - {at: 0s, link: [east, west], delay: 30ms..40ms, both_ways: true}
  - {at: 5s, stop: west, for: 5s}

expect:
  availability: {local: at least 100%, global: under 95%}
  latency: {local: p50 under 20ms, global: p50 over 60ms}
  lost_writes: none
  convergence: holds
