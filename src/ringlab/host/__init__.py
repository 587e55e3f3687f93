"""What a node needs from the world: a clock, a disk, a network and randomness.

A node is async code over a `Host`. In a process these are the wall clock, files and gRPC; in a simulation
they are virtual, and one seed replays a run exactly. The node cannot tell which.
"""
