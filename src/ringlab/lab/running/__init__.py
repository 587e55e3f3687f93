"""Runs an experiment on a simulation or on real processes, and records what happens."""
