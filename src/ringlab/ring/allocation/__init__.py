"""Picks a new node's tokens as Cassandra does, so that the nodes own even shares of the ring."""
