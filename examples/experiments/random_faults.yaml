name: Random faults
about: |
  The seed draws crashes, pauses, partitions, bad links and bad disks, often several at once. Requests
  fail, and some end with their fate unknown. But with QUORUM reads and writes and honest clocks, no
  acknowledged write is lost, no read is stale, and a repair leaves the replicas alike.

  Try another `--seed`, or many with `ringlab sweep`. Then lower the consistency level to ONE and see
  which of these promises survive.

cluster: {nodes: 5}
workload: {kind: register, keys: 10, deletes: 10%}
clients: {name: app, count: 4, rate: 5, consistency: QUORUM, timeout: 1s}
duration: 25s

faults:
  - random: {every: 2s, for: 1s..6s}
finally: [heal, repair]

expect:
  lost_writes: none
  stale_reads: none
  zombies: none
  convergence: holds
