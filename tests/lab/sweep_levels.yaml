about: Reads at ONE go stale behind a partition, and reads at QUORUM do not.
cluster: {nodes: 3, num_tokens: 1}
workload: {keys: 2}
clients: {count: 2, rate: 5, consistency: QUORUM}
duration: 4s
faults:
  - {at: 500ms, partition: n3}
  - {at: 1s, link: [n1, n2], loss: 1%}
expect: {stale_reads: none}
