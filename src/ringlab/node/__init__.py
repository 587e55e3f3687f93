"""One Cassandra node, written once for processes and simulation.

Every node plays two parts. As a *replica* it stores the partitions that the ring gives it (`replica`). As a
*coordinator* it runs a client's statement (`statements`): a write goes to every replica and is acknowledged
once enough have logged it (`writes`, `quota`), and a read asks enough replicas and lets the last write win
(`reads`). Both find the replicas in `routes`. In the background it learns who is alive (`gossip`, `roster`,
`failure_detector`), keeps the schema in step (`schema_sync`) and replays what others missed (`hints`). `node`
puts the parts together.
"""
