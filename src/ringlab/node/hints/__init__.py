"""Hinted handoff: keeps the writes that a replica missed, and replays them when it is back."""
