# The cluster that `ringlab up` starts in this folder. docs/cluster-yaml.md lists every key.
name: demo
nodes: 3           # n1, n2 and n3, in datacenter1. For racks and datacenters, give `datacenters` instead.
num_tokens: 16     # tokens for each node
strict: false      # true refuses every query that Cassandra refuses
settings:          # cassandra.yaml's names and units
  hinted_handoff_enabled: true
