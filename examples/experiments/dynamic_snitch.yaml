name: A slow replica that the snitch routes round
about: |
  n3 answers reads 200 ms late. A QUORUM read needs the coordinator and one other replica. n1's dynamic
  snitch scores its peers by latency, and within a second or so it asks only n2. n2 has the snitch turned
  off, so it goes on asking n3 for the keys that have n3 first in the ring. The table never speculates,
  which would hide the slow replica too.

  Cure: `--set clients.node=n1`.

cluster:
  node_settings: {n2: {dynamic_snitch: false}}
schema:
  options: {speculative_retry: NEVER}
workload: {kind: register, keys: 50, reads: 100%}
clients:
  - {name: with-snitch, node: n1, count: 4, rate: 10, consistency: QUORUM}
  - {name: without-snitch, node: n2, count: 4, rate: 10, consistency: QUORUM}
duration: 30s

faults:
  - {at: 2s, link: [n3, "n1,n2"], kind: read_reply, delay: 200ms}

expect:
  latency: {with-snitch: p95 under 50ms, without-snitch: p95 over 200ms}
  availability: at least 100%
