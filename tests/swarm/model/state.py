"""The model as a whole. It follows the nodes' events and schemas, which say what really happened."""

from collections import Counter
from math import inf

from tests.swarm.model.copies import Copies
from tests.swarm.model.definitions import Definitions
from tests.swarm.model.history import Write
from tests.swarm.model.views import Views


class Model:
    def __init__(self, cluster):
        self._cluster = cluster
        self._start = cluster.now_us() / 1e6 - cluster.time
        self._timestamps = set()
        self._departures = {}
        self.last_disk_loss = -inf
        self.events = []
        self.views = Views(cluster)
        self.copies = Copies(cluster)
        self.definitions = Definitions(later_wins=not cluster.spec.settings.use_deterministic_table_id)
        self.truncations = []
        self.snapshots = []  # The tag, the node, the table, and when it was begun.
        self.increments = Counter()  # By key, row and column.
        self.skew = 0  # The most seconds by which any node's clock has been wrong.
        self.datacenters = {}  # Of the nodes that have left too.
        self.counts = Counter()  # Of the values judged, and of the excuses that they needed.

    @property
    def clock(self):
        """The right time on the wall clock, in seconds."""
        return self._start + self._cluster.time + self._cluster.advanced

    @property
    def margin(self):
        """How far two nodes can disagree on an age. They count in whole seconds."""
        return 2 * self.skew + 2

    def new_write(self, table, key, offset=0):
        timestamp = int((self.clock + offset) * 1e5) * 10
        while timestamp in self._timestamps:
            timestamp += 10
        self._timestamps.add(timestamp)
        return Write(len(self._timestamps), table, key, (timestamp, timestamp))

    def catch_up(self):
        cluster = self._cluster
        self.datacenters |= {name: each.member.datacenter for name, each in cluster.endpoints.items()}
        views = self.views.all()
        for event in self.events:
            now = event.time_us / 1e6 - self._start
            self.copies.hear(event, now, self.clock - (cluster.time - now) + self.margin)
        self.definitions.hear(self.events)
        self.events.clear()
        self.copies.see(views)
        rings = [cluster.backend.view(node) for node in cluster.nodes if cluster.is_running(node)]
        self.copies.see_rings([view for view in rings if view.entries])
        self.definitions.see_rivals(dict(zip(cluster.nodes, views, strict=True)))
        for node in list(self._departures):
            if node not in cluster.membership.serving().by_name:
                self.lose_disk(node, *self._departures.pop(node))
        if self.views.agree():
            self.definitions.agree(cluster.time)

    def calm(self):
        """No fault stands and no message is on its way, so a TRUNCATE that failed has done all it will."""
        for truncation in self.truncations:
            if truncation.answered:
                truncation.ended = min(truncation.ended, self._cluster.time)

    def restore(self, node, table, taken):
        """The node stores again what it had. Neither a later TRUNCATE nor a purged tombstone hides it."""
        for truncation in self.truncations:
            truncation.undone |= truncation.stem == table.stem and truncation.ended >= taken
        for write in self.copies.writes:
            if write.table.id == table.id and node in write.reached:
                write.reached[node] = self._cluster.time

    def lose_disk(self, node, cause, only=lambda write: True):
        self.copies.destroy(node, cause, only)
        others = [self.views.of(other).facts for other in self._cluster.nodes if other != node]
        facts = self.views.of(node).facts
        self.definitions.lose_disk(node, facts, set().union(*others), self._cluster.time)
        self.last_disk_loss = self._cluster.time

    def prolong_disk_loss(self, node, cause, began):
        """The disk that counted as lost at `began` may have been in use until now."""
        self.copies.destroy(node, cause)
        self.last_disk_loss = now = self._cluster.time
        forgotten = self.definitions.forgotten
        forgotten |= {fact: now for fact, moment in forgotten.items() if moment >= began}

    def expect_departure(self, node, cause, only=lambda write: True):
        """The node's disk counts as lost once reads no longer use it, and not if the command fails."""
        self.catch_up()
        self.copies.forget_strays()
        self._departures[node] = cause, only
