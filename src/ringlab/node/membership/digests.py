"""The digests that gossip compares. A node's digest is two numbers: its heartbeat and its state's version.

They are kept in arrays, just as a message carries them. Nodes nearly always list each other in the same
order, and then a message can be read without looking up any name.
"""

from array import array
from collections.abc import Iterable, Sequence
from itertools import compress
from operator import gt
from typing import NamedTuple

from ringlab.rpc.internode_pb2 import Gossip


class Digest(NamedTuple):
    """The heartbeats and versions that a peer sent, in sequences of equal length."""

    indexes: Sequence[int]  # Each node's index in this node's GossipDigests.
    heartbeats: Sequence[int]
    versions: Sequence[int]


class GossipDigests:
    """The highest heartbeat and version that this node has seen for every node, itself included."""

    def __init__(self) -> None:
        self.names: list[str] = []
        self.heartbeats = array("Q")
        self.versions = array("Q")
        self._reindex()

    def extend(self, names: list[str]) -> None:
        self.names += names
        self.heartbeats.extend([0] * len(names))
        self.versions.extend([0] * len(names))
        self._reindex()

    def remove(self, index: int) -> None:
        del self.names[index], self.heartbeats[index], self.versions[index]
        self._reindex()

    def write(self, states: Iterable[bytes] = ()) -> Gossip:
        heartbeats, versions = self.heartbeats.tobytes(), self.versions.tobytes()
        return Gossip(nodes=self._listed, heartbeats=heartbeats, versions=versions, states=states)

    def write_some(self, names: list[str], states: Iterable[bytes]) -> Gossip:
        heartbeats, versions = (
            array("Q", [column[self.indexes[name]] for name in names]).tobytes()
            for column in (self.heartbeats, self.versions)
        )
        return Gossip(nodes=" ".join(names), heartbeats=heartbeats, versions=versions, states=states)

    def read(self, gossip: Gossip) -> Digest:
        """Decodes the digests in a message, leaving out the nodes that this one does not know."""
        heartbeats, versions = array("Q", gossip.heartbeats), array("Q", gossip.versions)
        if gossip.nodes == self._listed:
            return Digest(range(len(self.names)), heartbeats, versions)
        names = gossip.nodes.split()
        known = [name in self.indexes for name in names]
        indexes = [self.indexes[name] for name in compress(names, known)]
        return Digest(indexes, list(compress(heartbeats, known)), list(compress(versions, known)))

    def advance(self, digest: Digest) -> list[int]:
        """Takes in the heartbeats that are higher, and returns the indexes of their nodes."""
        heartbeats, risen = self.heartbeats, []
        for index, heartbeat in zip(digest.indexes, digest.heartbeats, strict=True):
            if heartbeat > heartbeats[index]:
                heartbeats[index] = heartbeat
                risen.append(index)
        return risen

    def newer_than(self, digest: Digest) -> list[str]:
        """Returns the nodes for which this node has a newer state than the digest's sender has."""
        theirs = digest.versions
        if digest.indexes != (everyone := range(len(self.names))):
            by_index = dict(zip(digest.indexes, theirs, strict=True))
            theirs = [by_index.get(index, 0) for index in everyone]
        return [] if theirs == self.versions else list(compress(self.names, map(gt, self.versions, theirs)))

    def _reindex(self) -> None:
        self.indexes = {name: index for index, name in enumerate(self.names)}
        self._listed = " ".join(self.names)
