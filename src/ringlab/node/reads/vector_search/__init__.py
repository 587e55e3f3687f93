"""Coordinates `ORDER BY ... ANN OF`, which Cassandra calls a top-k query.

`rules` says which queries may run, and at which consistency level. `scatter` gives each token range to one of
its replicas, asks each replica for its best rows, and keeps the best of all those. `storage/vectors` is the
replica's side. No rows are compared, so a search repairs nothing.
"""
