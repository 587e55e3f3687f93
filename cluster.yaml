# The cluster that `ringlab up` starts in this folder. docs/cluster-yaml.md lists every key.
name: demo
datacenters:
  dc1: {rack1: 3}  # rack: number of nodes. Nodes are n1, n2, ... in this order.
num_tokens: 16     # tokens for each node
strict: false      # true refuses every query that Cassandra refuses
settings:          # cassandra.yaml's names and units
  hinted_handoff_enabled: true
