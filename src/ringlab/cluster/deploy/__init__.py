"""A cluster whose nodes run in containers or on several machines.

Each node has a *keeper*: the `ringlab node` process, which starts it as `ringlab up` would and outlives it.
Commands kill, pause and start a node through its keeper, so faults need no access to Docker or to a shell.

No keeper leads. Each holds a copy of the manifest, and of each shared field the latest change wins. A command
locks the keepers that it can reach and tells them; the rest hear from their peers.

Unlike Cassandra, a node cannot change its address, and nodes join one at a time by taking turns.
"""
