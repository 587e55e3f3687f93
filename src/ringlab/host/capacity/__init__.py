"""The model of capacity, which makes a simulated node's work take virtual time. A process has none.

The node's own code does each piece of work at once, and says how much it did: rows, bytes, tombstones and
SSTables. `NodeCapacity` turns that into a turn on the cores, the disk or the network, each of which is a
`Queue`. The work's reply is held back until that turn has ended. Requests first wait for a thread in a
`Stage`, so an overloaded node shows long queues there, and drops what has waited too long.

- `queue`: servers that work first come, first served, and how they stand for a larger cluster.
- `resources`: the queues of one machine, and the paths between machines.
- `stage`: one of Cassandra's pools of threads.
- `background`: a thread that compacts, validates or streams.
- `node`: what each piece of a running node's work costs, and its collections of garbage.
"""
