"""The changes of topology, which a node carries out itself. Cassandra has them in StorageService.

Each has the same three steps. The node announces its new status, so that writes also go to the replicas to
come. It streams what was written before. Then it announces that the change is complete, and reads follow.

`joining` enters the ring, `leaving` leaves it or moves in it, and `removal` takes a dead node off. `runner`
runs one of them at a time, and lets commands follow it. `steps` has what they share.
"""
