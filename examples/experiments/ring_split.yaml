name: The ring splits during a bootstrap
about: |
  No gossip reaches n3 while n4 joins. n4 waits for the ring delay, streams its ranges, and takes them
  over. n3 still has the old ring, so it goes on sending writes to the nodes that used to own them, and
  they are acknowledged. When the views meet again, reads go to n4, which never got those writes.

  The ring delay is 2 s here. Cassandra's default, and ringlab's, is 30 s.

  Cure: `--set cluster.settings.ring_delay=30s`. The split then ends before n4 begins to stream.

cluster:
  settings: {ring_delay: 2s}
schema:
  replication: 1
workload: {kind: set, keys: 40}
clients: {name: app, node: n3, reads: 0%, rate: 20, consistency: QUORUM}
duration: 14s

faults:
  - {at: 1s, add: node, join: false}
  - {at: 2s, link: [[n1, n2, n4], n3], kind: gossip, loss: 100%, for: 8s}
  - {at: 3s, join: n4}

expect:
  lost_writes: some
  availability: at least 100%
