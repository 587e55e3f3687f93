"""Everything that a seed can draw. Importing a module declares its features."""

from tests.swarm.steps import ddl, faults, reads, roles, searches, settings, sstables, upkeep, views, writes

__all__ = ["ddl", "faults", "reads", "roles", "searches", "settings", "sstables", "upkeep", "views", "writes"]
