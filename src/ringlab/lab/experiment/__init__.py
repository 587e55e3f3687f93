"""Reads and checks an experiment, and lays out its faults in time."""
