"""The two counters that gossip compares, for every node: its heartbeat, and the version of its state.

They are kept as the columns that a digest carries. Nodes nearly always list each other in the same order,
and then a digest is read without looking at a name.
"""

from array import array
from collections.abc import Iterable, Sequence
from itertools import compress
from operator import gt
from typing import NamedTuple

from ringlab.rpc.internode_pb2 import Gossip


class Digest(NamedTuple):
    """Another node's counters, in columns of equal length."""

    places: Sequence[int]  # In this node's roster.
    heartbeats: Sequence[int]
    versions: Sequence[int]


class GossipDigests:
    def __init__(self) -> None:
        self.names: list[str] = []
        self.heartbeats = array("Q")
        self.versions = array("Q")
        self._index()

    def extend(self, names: list[str]) -> None:
        self.names += names
        self.heartbeats.extend([0] * len(names))
        self.versions.extend([0] * len(names))
        self._index()

    def remove(self, place: int) -> None:
        del self.names[place], self.heartbeats[place], self.versions[place]
        self._index()

    def write(self, states: Iterable[bytes] = ()) -> Gossip:
        heartbeats, versions = self.heartbeats.tobytes(), self.versions.tobytes()
        return Gossip(nodes=self._listed, heartbeats=heartbeats, versions=versions, states=states)

    def write_some(self, names: list[str], states: Iterable[bytes]) -> Gossip:
        heartbeats, versions = (
            array("Q", [column[self.places[name]] for name in names]).tobytes()
            for column in (self.heartbeats, self.versions)
        )
        return Gossip(nodes=" ".join(names), heartbeats=heartbeats, versions=versions, states=states)

    def read(self, gossip: Gossip) -> Digest:
        """Without the nodes that this one does not know."""
        heartbeats, versions = array("Q", gossip.heartbeats), array("Q", gossip.versions)
        if gossip.nodes == self._listed:
            return Digest(range(len(self.names)), heartbeats, versions)
        names = gossip.nodes.split()
        known = [name in self.places for name in names]
        places = [self.places[name] for name in compress(names, known)]
        return Digest(places, list(compress(heartbeats, known)), list(compress(versions, known)))

    def advance(self, digest: Digest) -> list[int]:
        """Take the heartbeats that are higher, and return their places."""
        heartbeats, risen = self.heartbeats, []
        for place, heartbeat in zip(digest.places, digest.heartbeats, strict=True):
            if heartbeat > heartbeats[place]:
                heartbeats[place] = heartbeat
                risen.append(place)
        return risen

    def newer_than(self, digest: Digest) -> list[str]:
        """The nodes whose state the digest's sender lacks."""
        theirs = digest.versions
        if digest.places != (everyone := range(len(self.names))):
            by_place = dict(zip(digest.places, theirs, strict=True))
            theirs = [by_place.get(place, 0) for place in everyone]
        return [] if theirs == self.versions else list(compress(self.names, map(gt, self.versions, theirs)))

    def _index(self) -> None:
        self.places = {name: place for place, name in enumerate(self.names)}
        self._listed = " ".join(self.names)
