"""Coordinates reads. Start at `resolver.read_reconciled`, which is the quorum read.

A SELECT goes down through these files:

- `select` binds the statement's values, and chooses where the rows come from;
- `pager` reads one page, and `paging_state` encodes where the next one begins;
- `ranges` walks the query's keys or token ranges (its *spans*), several at a time;
- `short_reads` asks again until enough rows of a span have survived the merge;
- `resolver` compares the replicas' digests, and merges their data if they differ. Then `read_repair` updates
  the stale replicas or, for a filtered read, `filtering_protection` reads the doubtful rows again;
- `executor` sends one round of requests, and waits for the replies.

For an aggregate, `aggregate_scatter` sends each span to one of its replicas. There `row_scanner` reads the
rows through `resolver`, and `aggregate_partial` folds them. `tombstones` adds up the tombstones that replicas
meet, and `read_before_write` reads a partition for a write that depends on it. `vector_search` finds the rows
of `ORDER BY ... ANN OF`. `paging` keeps the later pages of two kinds of query cheap.

Unlike Cassandra, aggregates are computed on replicas, and their scans use digests too.
"""
