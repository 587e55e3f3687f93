"""Hinted handoff: a coordinator keeps the writes that a replica missed, and replays them when it is back.

`service` decides when a hint is stored, delivered or expired, and `files` keeps the hints on disk. A hint
counts toward no consistency level except ANY. Unlike Cassandra, replay is not throttled.
"""
