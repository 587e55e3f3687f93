name: Your own schema and statements
about: |
  A workload can be any CQL, with generated values. This shop takes orders from customers of whom a few
  are far busier than the rest, while a node crashes. A quorum of replicas is left, and the clients retry
  on another node, so the shop stays open. Hints bring the node up to date when it returns.

  ringlab cannot know what your reads ought to return, so it checks availability, latency and whether
  the replicas agree at the end.

schema:
  replication: 3
  cql:
    - CREATE TABLE orders (customer int, id uuid, item text, PRIMARY KEY (customer, id))
workload:
  statements:
    - name: order
      cql: INSERT INTO orders (customer, id, item) VALUES (?, ?, ?)
      values: [zipf(100), uuid, "choice(tea, rice, plums)"]
    - name: list orders
      cql: SELECT item FROM orders WHERE customer = ? LIMIT 10
      values: [zipf(100)]
      weight: 3
clients: {name: shop, count: 3, rate: 10, consistency: QUORUM, retries: 1}
duration: 15s

faults:
  - {at: 5s, kill: n2, for: 5s}

expect:
  availability: at least 99%
  convergence: holds
