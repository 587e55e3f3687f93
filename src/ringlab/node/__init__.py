"""One Cassandra node. The same code runs in a process and in a simulation.

Start with `node`, which builds every part and lists the requests that nodes send to each other.

Every node plays two roles. As a *replica* it stores the partitions that the ring gives it (`replica`). As a
*coordinator* it runs a client's statement (`coordinator`). A write goes to every replica, and succeeds once
enough of them have logged it (`writes`). A read asks enough replicas, and the last write wins (`reads`). Both
choose their replicas in `routing`.

In the background a node learns the ring and who is alive (`membership`), keeps its schema in step (`schema`)
and replays the writes that others missed (`hints`). On an operator's command (`admin`) it joins, leaves or
moves in the ring (`operations`), and repairs or moves ranges of data (`streaming`).
"""
