"""Which nodes hold each write, and which faults took copies away. Most excuses are computed from this."""

from collections import Counter, defaultdict
from math import inf

from ringlab.node.streaming.bootstrap import has_more_nodes_than_replicas
from ringlab.ring.replication import Placement
from ringlab.ring.token import token_of
from ringlab.storage.commitlog import MARKER_INTERVAL_S

_LONGEST_SYNC = 3  # Seconds, on the slowest disk that is drawn.


class Copies:
    def __init__(self, cluster):
        self._cluster = cluster
        self.writes = []
        self.strategies = {}  # By keyspace id: those that some node believes in.
        self.not_durable = set()  # The ids of the keyspaces that have ever skipped the commit log.
        self.grace = defaultdict(lambda: inf)  # By table id: the least gc_grace_seconds that it has had.
        self._names = defaultdict(set)  # By table id: every name that it has had.
        self._by_timestamp = {}
        self.transactions = {}  # By trace.
        self._read_repairs = Counter()  # Those on their way, by replica and key.
        self._placements = {}
        self._ring, self._views = cluster.membership.ring, []
        self.is_strict = True  # No node has joined without bootstrapping.

    def add(self, write, transaction=False):
        self.writes.append(write)
        if transaction:
            self.transactions[write.number] = write
        else:
            self._stamp(write, write.timestamps[0])

    def hear(self, event, now, latest_clock):
        details, node = event.details, event.node
        if event.kind == "stored":
            self._stored(node, details["key"], details["timestamps"], now)
        elif event.kind == "streamed":
            for write in self.writes:
                if details["source"] in write.parts - write.copies:
                    write.parts_coming.add(details["target"])
        elif event.kind == "counter_unconfirmed":
            for write in self.writes:
                if write.table.is_counter and write.ended >= now:
                    write.unconfirmed |= write.table.key_bytes(write.key).hex() == details["key"]
        elif event.kind == "read_repaired":
            self._read_repairs[details["replica"], details["key"]] += 1
        elif event.kind == "paxos_promised" and (write := self.transactions.get(details["trace"])):
            ballot, (least, greatest) = details["ballot"], write.timestamps
            write.timestamps = min(least or ballot, ballot), max(greatest, ballot)
            self._stamp(write, ballot)
        elif event.kind == "failure_policy" and details["policy"] == "die":
            self.crash(node, -inf)
        elif event.kind == "compacted":
            for write in self.writes:
                is_there = node in write.reached and details["table"] in self._names[write.table.id]
                if is_there and write.purged == inf and self.is_past_grace(write, latest_clock):
                    write.purged, write.copies_when_purged = now, frozenset(write.copies)

    def see(self, views):
        """Takes in the nodes' schemas. A change of replication moves no data, so it can strand a write."""
        believed = defaultdict(set)
        for view in views:
            for keyspace in view.keyspaces.values():
                believed[keyspace.id].add(keyspace.strategy)
                if not keyspace.durable_writes:
                    self.not_durable.add(keyspace.id)
            for table in view.tables.values():
                self._names[table.id].add(table.name)
                self.grace[table.id] = min(self.grace[table.id], table.options.gc_grace_seconds)
        for keyspace_id, strategies in believed.items():
            self.strategies[keyspace_id] = strategies | self.strategies.get(keyspace_id, set())
            if len(self.strategies[keyspace_id]) > 1:
                for write in self.writes:
                    if write.table.keyspace_id == keyspace_id:
                        self._weaken(write, "replication changed")
            self.strategies[keyspace_id] = strategies

    def destroy(self, node, cause, only=lambda write: True):
        destroyed = [write for write in self.writes if node in write.reached and only(write)]
        for write in destroyed:
            write.copies.discard(node)
        # A stream leaves out what is overwritten, so a write can be lost with the one that overwrote it.
        for write in self.writes:
            if any(each.may_hide(write) for each in destroyed):
                self._weaken(write, cause)

    def crash(self, node, last_saving, power_loss=False):
        """The node ends with no clean stop. Until `last_saving`, its commit log was working."""
        self.destroy(node, "durable_writes off", lambda write: write.table.keyspace_id in self.not_durable)
        endpoint = self._cluster.endpoints.get(node)
        settings = endpoint and self._cluster.backend.settings_of(endpoint.member)
        if settings and settings.commitlog_sync == "periodic":
            delay = settings.commitlog_sync_period if power_loss else MARKER_INTERVAL_S
            saved = last_saving - delay - _LONGEST_SYNC
            self.destroy(node, "periodic sync", lambda write: write.reached[node] >= saved)

    def forget_strays(self):
        """A node that is no longer a replica may have been cleaned up by the time it is one again."""
        for write in self.writes:
            write.copies &= self.replicas(write.table, write.key)

    def repaired(self, began, only=lambda write: True):
        for write in self.writes:
            if write.ended < began and write.weakened < began and only(write):
                write.repaired = began, self._cluster.time

    def is_past_grace(self, write, clock):
        return write.clock_began + self.grace[write.table.id] <= clock

    def see_rings(self, views):
        """Takes in the running nodes' views of the ring."""
        before, self._ring = self._ring, self._cluster.membership.ring
        self._views = list(dict.fromkeys(views))
        if len(self._views) > 1:
            for write in self.writes:
                self._weaken(write, "views of the ring differed")
        elif self._ring.owners != before.owners or self._ring.tokens != before.tokens:
            for write in self.writes:
                strategies = self.strategies[write.table.keyspace_id]
                if not (
                    self.is_strict and all(has_more_nodes_than_replicas(before, each) for each in strategies)
                ):
                    self._weaken(write, "no strict source")

    def replicas(self, table, key, rings=None, strategies=None):
        """The nodes that replicate a key in every ring and by every strategy that is in force."""
        if rings is None:
            views = [self._cluster.membership, *self._views]
            rings = dict.fromkeys(
                ring for view in views for ring in (view.ring, view.ring_after(view.changes))
            )
        token = token_of(table.key_bytes(key))
        choices = [
            set(self._placement(ring, strategy).replicas(token))
            for ring in rings
            for strategy in strategies or self.strategies[table.keyspace_id]
        ]
        return set.intersection(*choices)

    def _placement(self, ring, strategy):
        key = tuple(ring.members.values()), strategy
        if key not in self._placements:
            self._placements[key] = Placement(ring, strategy)
        return self._placements[key]

    def _stamp(self, write, timestamp):
        key = write.table.key_bytes(write.key).hex()
        self._by_timestamp[key, timestamp] = self._by_timestamp[key, timestamp - 1] = write

    def _stored(self, node, key, timestamps, now):
        # A read repair carries only the rows and the columns that were read.
        if is_partial := self._read_repairs[node, key] > 0:
            self._read_repairs[node, key] -= 1
        for write in filter(None, (self._by_timestamp.get((key, each)) for each in timestamps)):
            is_first = not write.reached
            write.reached[node] = now
            if is_partial or node in write.parts_coming:
                write.parts.add(node)
                write.parts_coming.discard(node)
            else:
                write.copies.add(node)
                if is_first and write.lost and node in self.replicas(write.table, write.key):
                    write.lost = None

    def _weaken(self, write, cause):
        write.weakened = self._cluster.time
        write.copies &= self.replicas(write.table, write.key)
        if not write.copies:
            write.lost = write.lost or cause
