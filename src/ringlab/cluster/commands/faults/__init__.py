"""The commands that break a cluster, and heal it. docs/faults.md describes each.

An outage is done to a node's process. Any other fault that lasts is a value from `host/faults/kinds`: its
command resolves the targets to nodes, and `healing.inject` stores the value and sends it to them.
"""
