"""Gathers the reports of `model.reports` from the parts of a node.

- `monitor` makes the reports.
- `gossip_states` words what gossip knows as Cassandra's application states.
- `stages` counts the node's work under the names of Cassandra's thread pools and verbs.
- `size_estimates` fills `system.size_estimates` and `system.table_estimates`.
"""
