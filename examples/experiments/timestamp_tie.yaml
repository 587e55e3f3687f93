name: A timestamp tie
about: |
  Two clients each write both columns of a row in one statement, with timestamps rounded to the second.
  Cassandra breaks a tie cell by cell, in favour of the greater value. So one column comes from one
  write and the other from another, and every replica agrees on a row that nobody wrote.

  Cure: `--set clients.precision=1us` makes ties rare. Only keeping both values in one cell rules
  them out.

workload: {kind: pair, keys: 1}
clients: {name: writer, count: 2, rate: 5, consistency: QUORUM, precision: 1s}
duration: 10s

expect:
  mixed_rows: some
  convergence: holds
