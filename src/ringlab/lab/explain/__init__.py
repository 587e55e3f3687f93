"""Finds the cause of each anomaly in the events of its run."""
