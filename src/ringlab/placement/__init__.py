"""Where data lives, and why.

A `Layout` is a ring and a replication strategy, taken from a cluster, a cluster.yaml or `nodetool ring`.
Every answer about it comes from the code that the nodes run: their walk, their allocator, their rules for
consistency levels. Replicas are the same throughout a range, so shares of the ring are sums over ranges, and
nothing is sampled. A share of the ring is a share of the data only if partitions are many and alike: `weigh`
tests that on a file of real rows.

Unlike Cassandra, a change is one step from ring to ring, though real nodes join and leave one at a time.
"""

from ringlab.placement.failures import availability
from ringlab.placement.key_load import weigh
from ringlab.placement.layout import Layout
from ringlab.placement.moves import movement
from ringlab.placement.svg import draw_ring

__all__ = ["Layout", "availability", "draw_ring", "movement", "weigh"]
