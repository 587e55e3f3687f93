"""How much of its capacity a simulated node has used."""

from typing import Final, Literal, get_args

from msgspec import Struct

# What can run out. `link` is the busiest of the links to other racks and datacenters that the node sends
# over. `gc` is the time for which collections of garbage stop the node.
Resource = Literal["cpu", "disk", "network", "link", "gc"]
# What a node's cores work on.
Work = Literal["coordination", "reads", "tombstones", "writes", "hints", "compaction", "repair", "streaming"]
# Cassandra's names for the pools of threads in which requests wait.
StageName = Literal["Native-Transport-Requests", "ReadStage", "MutationStage", "CounterMutationStage"]

RESOURCES: Final[tuple[Resource, ...]] = get_args(Resource)
WORK: Final[tuple[Work, ...]] = get_args(Work)
STAGES: Final[tuple[StageName, ...]] = get_args(StageName)


class NodeUsage(Struct, frozen=True):
    """One node at one moment, in full-size figures. The totals only grow, also across restarts.

    The growth of `busy` between two moments, over the time between them, is a utilisation from 0 to 1.
    """

    is_running: bool
    busy: dict[Resource, float]  # Total seconds in which the whole resource was in use.
    work: dict[Work, float]  # The parts of `busy["cpu"]`. Work is counted when it is given to the cores.
    pending: dict[StageName, int]  # The requests that wait now.
    dropped: int  # The total of requests to it as a replica that had expired, as `tpstats` counts them.
    shed: int  # The total of clients' requests that it refused, as they had waited too long for a thread.
    hints: int  # The hints that it has yet to deliver to other nodes.
    hints_throttled: float  # The total seconds that its deliveries of hints have waited for their throttle.
    # For each stage that the scale gives too many threads: like `busy`, but of the full-size pool. If that
    # grows faster than time, the full-size cluster would have run out of threads. It starts again at a
    # restart.
    hidden_use: dict[StageName, float] = {}
