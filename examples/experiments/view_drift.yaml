name: A materialized view drifts
about: |
  Each replica of a table sends its own updates to one replica of the view. n1 and n2 are cut off, and
  take writes at ONE. Then n1 loses its disk. It had the only copy of some rows of the table, which are
  still in the view on n2. It also had the only copy of some rows of the view, which n2 had sent it.

  No repair mends this. Repair compares a table's replicas with each other, and never a view with its
  base, so it only copies the stray rows to the other replicas. Drop the view and create it again.

cluster:
  nodes: 5
  settings: {materialized_views_enabled: true}
schema:
  cql:
    - CREATE MATERIALIZED VIEW by_value AS SELECT * FROM data
      WHERE value IS NOT NULL AND key IS NOT NULL PRIMARY KEY (value, key)
workload: {kind: register, keys: 1000, reads: 0%}
clients: {name: writer, node: n1, count: 30, rate: 2, consistency: ONE, until: 2s}
duration: 4s

faults:
  - {at: 200ms, partition: ["n1,n2", "n3,n4,n5"]}
  - {at: 3s, disk: n1, wipe: yes}
finally: [heal, repair]

checks: [convergence, view_drift]
expect:
  convergence: holds
  view_drift: some
