"""Compaction: which SSTables are merged, and when tombstones and expired data leave the disk.

A tombstone can go only in a compaction, after `gc_grace_seconds`, and only if no data that it may shadow is
left outside that compaction. So a strategy, by choosing which SSTables meet, decides when tombstones go.

Start with `strategy`, and then read `size_tiered`, `time_window`, `leveled` and `unified`, one for each of
Cassandra's strategies. `expiry` has the rules for purging, and for dropping a whole SSTable. `manager` keeps
repaired and unrepaired SSTables apart, and gives each set a strategy of its own. `jobs` carries the
choices out, through `merging` and `output`. `listing` shows the result to users.
"""
