"""Repair: replicas compare Merkle trees of a range, and stream only the leaves that differ.

`Repair._repair_range` shows the algorithm. Every repair is what Cassandra calls a full one.
"""

from mmh3 import mmh3_x64_128_utupledigest

from ringlab.model.errors import ServerError
from ringlab.model.schema.tables import Table
from ringlab.node.membership.token_metadata import WHOLE_RING
from ringlab.node.reads.ranges import together
from ringlab.node.replica import STORAGE_ERRORS, failure
from ringlab.node.services import Services
from ringlab.node.streaming.streamer import Streamer, StreamProgress, read_chunk
from ringlab.ring.merkle import MerkleTree, leaf_of
from ringlab.ring.ranges import TokenRange
from ringlab.rpc.internode_pb2 import Envelope, Leaves
from ringlab.rpc.messenger import Request


class Repair:
    """Coordinates the repair of this node's ranges, and builds Merkle trees for other coordinators."""

    def __init__(self, services: Services, streamer: Streamer) -> None:
        self._services = services
        self._streamer = streamer
        self._name = services.host.name

    async def run(self, tables: list[Table], primary_only: bool, progress: StreamProgress) -> None:
        jobs = [
            (table, span, [name for name in replicas if name != self._name])
            for table in tables
            for span, replicas in self._services.replica_plans.placement(table).split(WHOLE_RING)
            if len(replicas) > 1 and self._name in (replicas[:1] if primary_only else replicas)
        ]
        for _, _, others in jobs:
            if down := [name for name in others if not self._services.gossiper.is_up(name)]:
                raise ServerError(
                    f"repair needs every replica, and {self._name} sees {', '.join(down)} as down"
                )
        progress.totals.total = len(jobs)
        for table, span, others in jobs:
            # A tree leaves out tombstones past gc_grace, so the first pass may spread data that such a
            # tombstone covers. The replica with the tombstone then differs, and a second pass spreads that.
            if await self._repair_range(table, span, others, progress):
                await self._repair_range(table, span, others, progress)
            progress.step(done=1)

    async def _repair_range(
        self, table: Table, span: TokenRange, others: list[str], progress: StreamProgress
    ) -> bool:
        """Brings the replicas of one range into agreement. Returns whether this node fetched anything."""
        host, stream = self._services.host, self._streamer.copy
        now = host.clock.now()
        # Validate: every replica hashes its data into a Merkle tree.
        ours, *theirs = await together(
            host, (self._validate(name, table, span, now) for name in (self._name, *others))
        )
        # Compare the trees, and fetch each version of a leaf that this node has not yet seen.
        seen, fetched = [ours], False
        for name, tree in zip(others, theirs, strict=True):
            if differing := tree.difference(*seen):
                await stream(table, differing, name, self._name, progress)
                fetched = True
            seen.append(tree)
        # Sync: this node now has everything, so it sends each replica the leaves in which that one differs.
        if fetched:
            ours = await self._validate(self._name, table, span, now)
        for name, tree in zip(others, theirs, strict=True):
            await stream(table, ours.difference(tree), self._name, name, progress)
        return fetched

    async def _validate(self, replica: str, table: Table, span: TokenRange, now: int) -> MerkleTree:
        """Asks a replica for its tree, a chunk at a time. A leaf is the XOR of the hashes of its data."""
        digests: dict[int, int] = {}
        (scan,) = self._streamer.scans(table, [span], now)
        while not scan.start.range:
            leaves = (await self._streamer.ask(replica, Envelope(validate=scan))).leaves
            for leaf, digest in leaves.digests.items():
                digests[leaf] = digests.get(leaf, 0) ^ digest
            scan.start.CopyFrom(leaves.next)
        return MerkleTree(span, digests)

    def on_validate(self, request: Request) -> None:
        scan = request.envelope.validate
        try:
            chunk, bookmark = read_chunk(self._services, scan)
        except STORAGE_ERRORS as error:
            reply = Envelope(failure=failure(self._services, error))
        else:
            span = TokenRange(scan.ranges[0].left, scan.ranges[0].right)
            digests: dict[int, int] = {}
            for token, mutation in chunk:
                leaf = leaf_of(span, token)
                digests[leaf] = digests.get(leaf, 0) ^ mmh3_x64_128_utupledigest(mutation)[0]
            reply = Envelope(leaves=Leaves(digests=digests, next=bookmark))
        self._services.messenger.reply(request, reply)
