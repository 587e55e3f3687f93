"""One node's data: a log-structured merge tree for each table, behind one commit log.

A write is logged, then applied to its table's memtable. Memtables are flushed to immutable SSTables, which
compaction merges. A read merges every version of a partition by last-write-wins, a bounded chunk at a time,
so that its cost follows what it returns. Only a table's manifest says which SSTables are used and which part
of the log they replace, and it changes atomically: a crash at any step leaves the old state or the new.

`store` is the interface. A write passes through `commitlog`, `table` and `memtable`, and a read through
`reader`, `merge` and `gathering`, with the help of `index` or `finding`. `scheduler` decides when
`compaction` and `sstable_writer` make an `sstable`. `scan` serves repair and streaming, and `files.snapshots`
keeps SSTables for a restore.

Unlike Cassandra's:
- A secondary index lives inside each memtable and SSTable, as SAI does, and not in a hidden table.
- Flushes and compactions take turns with requests on the event loop, and are not throttled.
- An SSTable also stores short values by column, so that filters and aggregates need not decode rows.
- There is no compression, and no cache of rows.
"""
