"""Shows where data lives and why, without running a cluster.

A `Layout` is a ring and a replication strategy, taken from a cluster, a cluster.yaml or `nodetool ring`.
Every answer about it comes from the code that the nodes run: their walk of the ring, their token allocator
and their rules for consistency levels. All tokens in a range have the same replicas, so shares of the ring
are exact sums over ranges. A share of the ring is a share of the data only if partitions are many and alike,
which `weigh` tests on a file of real rows.

`ownership`, `walk`, `moves`, `failures` and `key_load` each answer one question about a layout. `report` and
`svg` show the answers. `nodetool_ring`, `describering` and `rows` read the user's files, and
`key_parts` reads a candidate key.

Unlike Cassandra, a change goes from one ring to the next in one step. Real nodes join and leave one at a
time.
"""

from ringlab.placement.failures import availability
from ringlab.placement.key_load import weigh
from ringlab.placement.layout import Layout
from ringlab.placement.moves import movement
from ringlab.placement.svg import draw_ring

__all__ = ["Layout", "availability", "draw_ring", "movement", "weigh"]
