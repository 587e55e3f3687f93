"""Reads a real cassandra.yaml, of Cassandra 3.11 to 5.0.

Each key meets one of three fates. ringlab honours it, names it as having no effect, or refuses it because
ignoring it would change answers. `names` says which, and `translation` applies that to a file.
"""
