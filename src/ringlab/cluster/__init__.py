"""Clusters, as users hold them.

A `ClusterSpec` says what is wanted. `Cluster` runs it as processes and `Simulation` in virtual time; what the
two have in common, named as the commands are, is in `controls`.
"""
