"""Sizes a table's partitions: as they are in a sample of its rows, and after a day, a month and a year.

A sample stands for an endless stream of writes. What that stream does to a partition depends on the columns
of the primary key, each of which holds the time of the write, or ever new values, or values from a fixed set.
Writes to a fixed set overwrite one another. A time or a new value adds a row if it is in the clustering key,
and starts a partition if it is in the partition key.

`options` reads what the user asks for. `sample` reads the rows, or draws them with `generated`. `columns`
decides what each column holds, and `keys` what follows for a key. `row_sizes` counts the bytes of a row in an
SSTable. `measured` sizes the sample itself, `projection` works out the later sizes, and `nodes` adds them up
by replica. `sizing` puts these together as the `results`, and `buckets` looks for a key with smaller
partitions. `limits` checks the results, and `display` and `plots` show them.

The sizes are those of one fully compacted, uncompressed Data.db. Every write is taken to be an INSERT of a
whole row, at a steady rate, and nothing is deleted.
"""
