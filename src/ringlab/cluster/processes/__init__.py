"""Starts, finds, signals and stops the node processes on this machine."""
