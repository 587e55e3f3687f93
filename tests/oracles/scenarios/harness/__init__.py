"""Runs one script on a simulation, on ringlab's processes and on Cassandra, and compares what it saw."""
