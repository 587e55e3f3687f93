"""The nodes of a cluster. `membership` is a node's view of the ring, and `inventory` lists machines."""
