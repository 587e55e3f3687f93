"""`ringlab calibrate`: fits the costs of the model of capacity to a real node.

`workloads` says what is sent, `connection` and `load` send it, and `scratch` keeps it in one keyspace.
`measure` times the node. `fit` runs the same workloads on `simulated` nodes, and solves for the costs, so
the model's formula is stated nowhere here.
"""
