"""What the clients of an experiment do.

`clients` says how each one talks to the cluster: its rate, consistency levels, clock and retries. `workloads`
says which statements they send, and `generators` draws the keys and values for those from the seed. `rates`
says when.
"""
