"""Estimates each table's size in this node's primary ranges. Spark's connector splits its scans by them.

As in Cassandra, only SSTables count, and the estimates are those of the last refresh. A refresh only notes a
few figures of each SSTable. The rows are worked out from those when they are read.
"""

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple

from ringlab.model.reports.node import SizeEstimate
from ringlab.model.topology.membership import Membership
from ringlab.node.services import Services
from ringlab.ring.ranges import TokenRange
from ringlab.ring.replication import Placement
from ringlab.ring.ring import Ring
from ringlab.storage.sstable import SSTable

_FIRST_REFRESH_S: Final = 30.0
_REFRESH_INTERVAL_S: Final = 300.0


class _Extent(NamedTuple):
    """What one SSTable holds."""

    span: TokenRange
    partitions: int
    data_bytes: float

    @classmethod
    def of(cls, sstable: SSTable) -> "_Extent":
        data_bytes = sstable.statistics.partition_sizes.total or sstable.size  # Older files have no sizes.
        return cls(
            TokenRange(sstable.first_token - 1, sstable.last_token), sstable.partition_count, data_bytes
        )

    def tokens_in(self, span: TokenRange) -> int:
        return max(0, min(span.right, self.span.right) - max(span.left, self.span.left))


class SizeEstimates:
    """One node's estimates."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._membership = Membership()
        self._extents: dict[bytes, Sequence[_Extent]] = {}  # By table id.

    def start(self) -> None:
        def begin() -> None:
            self.refresh()
            self._services.host.every(_REFRESH_INTERVAL_S, self.refresh)

        self._services.host.call_later(_FIRST_REFRESH_S, begin)

    def refresh(self) -> None:
        services = self._services
        self._membership = services.topology.membership
        self._extents = {
            table_id: tuple(
                _Extent.of(each) for each in services.store.live_sstables(table_id) if each.partition_count
            )
            for table_id in services.schema.current.replicated_tables
        }

    def of_keyspace(self, name: str) -> Iterator[SizeEstimate]:
        keyspace, ring, node = (
            self._services.schema.current.keyspaces[name],
            self._membership.ring,
            self._name,
        )
        if keyspace.strategy is None or node not in ring.members:
            return
        placement, datacenter = Placement(ring, keyspace.strategy), ring.members[node].datacenter
        replicas = {span: placement.replicas(span.right) for span in ring.ranges()}
        replicated = [part for span, names in replicas.items() if node in names for part in span.unwrap()]
        local = Ring(member for member in ring.members.values() if member.datacenter == datacenter)
        ranges = {
            "primary": [span for span, names in replicas.items() if names[:1] == (node,)],
            "local_primary": [span for span in local.ranges() if span.right in ring.members[node].tokens],
        }
        for table in keyspace.tables.values():
            if (extents := self._extents.get(table.id)) is not None:
                # Tokens are spread evenly, but a node holds only the ranges that it replicates.
                held = [(each, max(sum(map(each.tokens_in, replicated)), 1)) for each in extents]
                for range_type, spans in ranges.items():
                    for part in (part for span in spans for part in span.unwrap()):
                        yield SizeEstimate(table.name, range_type, part, *_estimate(held, part))

    @property
    def _name(self) -> str:
        return self._services.host.name


def _estimate(held: list[tuple[_Extent, int]], span: TokenRange) -> tuple[int, int]:
    """Returns the partitions and their mean size. Each extent comes with its number of tokens."""
    meeting = [(each, min(each.tokens_in(span) / tokens, 1)) for each, tokens in held if each.tokens_in(span)]
    if not meeting:
        return 0, 0
    partitions = sum(max(round(each.partitions * share), 1) for each, share in meeting)
    mean = sum(each.data_bytes for each, _ in meeting) / sum(each.partitions for each, _ in meeting)
    return partitions, round(mean)
