"""Copies token ranges between nodes.

`streamer` moves the data. `repair` uses it for the ranges in which replicas differ, and `bootstrap` for the
ranges that a node gains when the topology changes.
"""
