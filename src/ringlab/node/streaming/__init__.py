"""Copies token ranges between nodes.

`streamer` moves the data. `repair` uses it for the ranges in which replicas differ, and `bootstrap` for the
ranges that a node gains when the topology changes. `repair_sessions` is a replica's part in an incremental
repair, and `jobs` carries the lengthy steps of both. `snapshots` takes data aside, and brings it back.
"""
