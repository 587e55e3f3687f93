"""What can be done to any cluster, real or simulated. Methods are named as the commands are."""

from dataclasses import dataclass

from msgspec import msgpack

from ringlab.cluster.backend import QUICK, KeyPart, Targets, text_of
from ringlab.cluster.commands.column_families import FamilyCommands
from ringlab.cluster.commands.faults import FaultCommands
from ringlab.cluster.commands.metrics import NodeMetrics, node_metrics
from ringlab.cluster.commands.replica_diff import Replicas, compare
from ringlab.cluster.commands.topology import TopologyCommands
from ringlab.model.cells import Partition, Slice
from ringlab.model.reconcile import clip, merge
from ringlab.ring.replication import Placement, SimpleStrategy
from ringlab.ring.ring import Ring
from ringlab.rpc import admin_pb2 as admin
from ringlab.util.quantities import Duration, seconds
from ringlab.util.user_errors import ClusterError

_SETTLE_POLL = 0.5


@dataclass(frozen=True)
class NodeStatus:
    name: str
    address: str
    port: int
    pid: int | None
    datacenter: str
    rack: str
    up: bool
    state: str  # up, down, paused, joining or leaving.
    tokens: tuple[int, ...]
    owns: float
    # Known only of a node that answers.
    load: int | None = None  # Bytes in its SSTables and memtables.
    sstables: int | None = None
    hints: int | None = None  # That it keeps for others.


@dataclass(frozen=True)
class Location:
    token: int
    replicas: list[str]


class ClusterCommands(FaultCommands, TopologyCommands, FamilyCommands):
    """Adds the commands that look inside."""

    def logs(self, *targets: Targets) -> list[str]:
        """The lines that the nodes have logged, all of them by default, in order of time."""
        entries: list[str] = []
        for node in self._named(*targets or ["all"]):
            for line in self._log(node):
                if line[:1].isdigit() or not entries:
                    entries.append(line)
                else:
                    entries[-1] += f"\n{line}"  # A traceback stays with its entry.
        return "\n".join(sorted(entries, key=lambda entry: entry[:23])).splitlines()

    def status(self, keyspace: str | None = None, *, node: str | None = None) -> list[NodeStatus]:
        """Who is up: in truth, or in the opinion of `node`.

        `owns` is the share of the keyspace that a node holds a replica of. With none named, it is that of
        any keyspace if all replicate alike, and otherwise of one replica.
        """
        membership, awake = self.membership, self._awake()
        request = admin.StatusRequest(keyspace=text_of(keyspace or ""))
        if node or keyspace or awake:
            reply = (
                self._ask(self._one(node), "status", request, QUICK)
                if node
                else self._ask_any("status", request)
            )
            owns = {each.name: each.owns for each in reply.nodes}
        else:
            owns = Placement(
                Ring(e.member for e in membership.serving().endpoints), SimpleStrategy(1)
            ).ownership()
        up = {each.name for each in reply.nodes if each.up} if node else set(awake)
        moving = {membership.joining: "joining", membership.leaving: "leaving"}

        def state(name: str) -> str:
            if name in up:
                return moving.get(name, "up")
            return "paused" if not node and self.is_paused(name) else "down"

        return [
            NodeStatus(
                name,
                endpoint.address,
                endpoint.port,
                self._pid(name),
                endpoint.member.datacenter,
                endpoint.member.rack,
                name in up,
                state(name),
                endpoint.member.tokens,
                owns.get(name, 0.0),
                *self._load(name),
            )
            for name, endpoint in self.endpoints.items()
        ]

    def metrics(self, *targets: Targets, timeout: Duration = QUICK) -> dict[str, NodeMetrics | None]:
        """Each node's figures, of all nodes by default. None for one that is down, paused or too slow."""
        return {node: self._metrics(node, seconds(timeout)) for node in self._named(*targets or ["all"])}

    def where(self, table: str, *key: KeyPart) -> Location:
        """`table` is KEYSPACE.TABLE, and `key` has a value, or its text, for each partition key column."""
        reply = self._ask_any("locate", _partition(table, key))
        return Location(reply.token, list(reply.replicas))

    def replicas(self, table: str, *key: KeyPart) -> Replicas:
        """What each replica holds of a partition, which version wins and why. It repairs nothing."""
        location = self.where(table, *key)
        replies, silent = {}, {}
        for node in location.replicas:
            try:
                replies[node] = self._ask(node, "inspect", _partition(table, key), QUICK)
            except ClusterError as error:
                silent[node] = str(error)
        tables = self.schema(list(replies)).user_tables if replies else {}
        for node in [node for node, reply in replies.items() if reply.table_id not in tables]:
            silent[node] = f"{node} has not heard that the table was dropped"
            del replies[node]
        if not replies:
            return Replicas(location.token, location.replicas, silent)
        held = {node: msgpack.decode(reply.partition, type=Partition) for node, reply in replies.items()}
        if cuts := [held[node].rows[-1].position for node, reply in replies.items() if reply.more]:
            held = {node: clip(version, [Slice(b"", min(cuts))]) for node, version in held.items()}
        first = next(iter(replies.values()))
        items = list(compare(tables[first.table_id], held, first.now))
        merged = merge(list(held.values()))
        agree = all(version == merged for version in held.values())
        return Replicas(location.token, location.replicas, silent, items, agree, more=bool(cuts))

    def settle(self, timeout: Duration = 60) -> bool:
        """Wait until the nodes see each other as up, and have delivered their hints. False on timeout."""
        self.sleep(self.spec.settings.write_request_timeout)  # A write in flight may yet leave a hint.
        for _ in range(int(seconds(timeout) / _SETTLE_POLL) + 1):
            if all(map(self._is_settled, self._awake())):
                return True
            self.sleep(_SETTLE_POLL)
        return False

    def _is_settled(self, node: str) -> bool:
        if self._ask(node, "load", admin.Nothing(), QUICK).hints:
            return False
        return all(each.up for each in self._ask(node, "status", admin.StatusRequest(), QUICK).nodes)

    def _metrics(self, node: str, timeout: float) -> NodeMetrics | None:
        try:
            return node_metrics(self._ask(node, "metrics", admin.Nothing(), timeout), self._pid(node))
        except ClusterError:
            return None

    def _load(self, node: str) -> tuple[int, ...]:
        try:
            reply = self._ask(node, "load", admin.Nothing(), QUICK)
        except ClusterError:
            return ()
        return reply.size, reply.sstables, reply.hints


def _partition(table: str, key: tuple[object, ...]) -> admin.LocateRequest:
    return admin.LocateRequest(table=text_of(table), key=map(text_of, key))
