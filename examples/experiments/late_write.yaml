name: A late write blocks a time window's expiry
about: |
  Readings are kept for a day, in a table with time-window compaction. Each window ends as one SSTable,
  which is deleted whole once all of it has expired. Half a day on, a sensor that was offline sends its
  readings with their old timestamps. They are flushed with the current readings, so their SSTable reaches
  back in time. The first window then expires but stays on disk: for all that the node knows, its expired
  cells still hide something in that newer SSTable.

  Cure: `--set clients.3.skew=0s` stamps the late readings when they arrive. Keep the time of a
  reading in a column, and not in USING TIMESTAMP.

schema:
  cql:
    - >
      CREATE TABLE readings (sensor int, id uuid, value int, PRIMARY KEY (sensor, id))
      WITH default_time_to_live = 86400 AND gc_grace_seconds = 3600 AND compaction =
      {'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'HOURS'}
workload:
  statements:
    - name: reading
      cql: INSERT INTO readings (sensor, id, value) VALUES (?, ?, ?)
      values: [uniform(10), uuid, uniform(100)]
clients:
  - {name: morning, rate: 10, consistency: ALL, until: 2s}
  - {name: evening, rate: 10, consistency: ALL, from: 4s, until: 6s}
  - {name: late, rate: 2, consistency: ALL, from: 4s, until: 6s, skew: -13h}
duration: 9s

faults:
  - {at: 2500ms, flush: all}
  - {at: 3s, advance: 12h}
  - {at: 7s, flush: all}
  - {at: 8s, advance: 14h}

expect:
  blocked_sstables: exactly 3
