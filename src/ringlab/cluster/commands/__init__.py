"""The commands that a cluster takes, written once for processes and for simulation."""
