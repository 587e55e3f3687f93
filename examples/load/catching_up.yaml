name: Catching up after a long outage
about: |
  n3 is away for five minutes, and the others keep a hint of each write that it misses. When it returns
  it looks healthy, and the nodes are almost idle. But they deliver hints no faster than
  hinted_handoff_throttle allows, so minutes later n3 still lacks most of those writes.

  Cure: `--set cluster.settings.hinted_handoff_throttle=5MiB`, since the nodes have capacity to spare.

cluster:
  capacity: {scale: 900}
schema:
  cql: CREATE TABLE events (id uuid PRIMARY KEY, body text)
workload:
  statements:
    - {cql: "INSERT INTO events (id, body) VALUES (?, ?)", values: [uuid, text(500)]}
clients: {name: app, arrivals: open, rate: 3000}
duration: 8m

faults:
  - {at: 20s, stop: n3, for: 5m}

checks: [availability, latency]
expect:
  bottleneck: hint_throttle
  pending_hints: over 500000
  utilisation: peak under 70%
