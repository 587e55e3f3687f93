"""A cluster whose nodes run in containers or on several machines.

Each node has a *keeper*, which is its supervisor: the `ringlab node` process, which starts the node and
outlives it. Commands kill, pause and start a node through its keeper, so faults need no access to Docker or
to a shell. `main` runs a keeper, `keeper` answers its calls, and `join` brings its node into a cluster.
`backend` is the other side: it carries out commands by calling the keepers through `keeper_client`.

The ring lives in the nodes, as in any cluster, and a command reads it from the nodes that it can reach. The
faults live in the keepers. No keeper leads: each holds a copy of the manifest, and for each shared field the
latest change wins (see `state_merge`). A command locks the keepers that it can reach and tells them of its
change. The others hear of it from their peers.

Unlike Cassandra, a node cannot change its address, and new nodes wait for their turn to join.
"""
