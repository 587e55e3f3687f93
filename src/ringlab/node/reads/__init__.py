"""Coordinating a read, from the bottom up:

- `replicas` asks enough replicas of one span, and one more if they are slow;
- `resolver` compares their digests, and on a mismatch merges their data and repairs them;
- `rows` asks again until the limits are met by rows that survive the merge;
- `spans` walks the keys or token ranges of a query, several at a time;
- `sweep` reads all the rows of a span, `folding` turns them into partial aggregates, and `groups` has each
  span's replica do so;
- `page` makes one page of all that, for `select`, within the bounds of `memory`, and the next resumes from
  its `paging_state`;
- `tombstones` adds up what the replicas met on the way;
- `current` reads one partition for a write that depends on it.

Unlike Cassandra, range scans use digests too, and aggregates are folded on replicas.
"""
