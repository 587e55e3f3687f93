"""Commands that look inside a cluster, and change nothing."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from msgspec import json, msgpack

from ringlab.cluster.asking import QUICK, ask, ask_any, schema_known_to
from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.metrics import NodeMetrics, node_metrics
from ringlab.cluster.commands.replica_diff import Replicas, compare
from ringlab.cluster.targets import KeyPart, Targets, nodes_named, one_node, text_of
from ringlab.model.cells import Partition, Slice
from ringlab.model.reconcile import clip, merge
from ringlab.model.reports.node import NodeReport
from ringlab.model.reports.storage import StorageReport
from ringlab.model.topology.membership import Status, decode_membership
from ringlab.ring.replication import Placement, SimpleStrategy
from ringlab.rpc import admin_calls as calls
from ringlab.rpc import admin_pb2 as admin
from ringlab.util.display import html_table, short_list
from ringlab.util.quantities import Duration, seconds
from ringlab.util.text import counted
from ringlab.util.user_errors import ClusterError

_SETTLE_POLL_S = 0.5


@dataclass(frozen=True)
class NodeStatus:
    """One line of `ringlab status`: where a node is, whether it is up, and what it holds."""

    name: str
    address: str
    port: int
    pid: int | None
    datacenter: str
    rack: str
    up: bool
    state: str  # down, paused, up, or the `status` of a node that is up and not normal.
    tokens: tuple[int, ...] = field(repr=False)
    owns: float
    # The rest are None for a node that does not answer.
    load: int | None = None  # Bytes in its SSTables and memtables.
    sstables: int | None = None
    hints: int | None = None  # How many hints it keeps for other nodes.
    status: str = field(default="normal", kw_only=True)  # Its place in the ring, such as joining or leaving.


class ClusterStatus(list[NodeStatus]):
    """The nodes, as `ringlab status` lists them."""

    HEADINGS = ("NODE", "STATE", "ADDRESS", "DATACENTER", "RACK", "TOKENS", "OWNS", "LOAD", "HINTS", "PID")

    def rows(self) -> Iterator[list[object]]:
        for each in self:
            yield [
                each.name,
                each.state if each.up or each.status == "normal" else f"{each.state}, {each.status}",
                f"{each.address}:{each.port}",
                each.datacenter,
                each.rack,
                len(each.tokens),
                f"{each.owns:.1%}",
                "-" if each.load is None else f"{each.load / 1024:,.1f} KiB",
                "-" if each.hints is None else each.hints,
                each.pid or "-",
            ]

    def __repr__(self) -> str:
        return short_list([f"{each.name} {each.state}" for each in self])

    def __str__(self) -> str:
        return list.__repr__(self)

    def _repr_html_(self) -> str:
        caption = f"{sum(each.up for each in self):,} of {counted(len(self), 'node')} up."
        return html_table(caption, self.HEADINGS, self.rows(), len(self))


@dataclass(frozen=True)
class Location:
    """Where a partition lives: its token, and the nodes that are its replicas."""

    token: int
    replicas: list[str]

    def _repr_html_(self) -> str:
        return html_table(
            f"Token {self.token} is held by:",
            ["Replica", "Node"],
            enumerate(self.replicas, 1),
            len(self.replicas),
        )


def logs(backend: Backend, *targets: Targets) -> list[str]:
    entries: list[str] = []
    for node in nodes_named(backend, *targets or ["all"]):
        for line in backend.log(node):
            if line[:1].isdigit() or not entries:
                entries.append(line)
            else:
                entries[-1] += f"\n{line}"  # A traceback stays with its entry.
    return "\n".join(sorted(entries, key=lambda entry: entry[:23])).splitlines()


def status(backend: Backend, keyspace: str | None, node: str | None) -> ClusterStatus:
    awake, ring = backend.awake(), backend.membership
    request = admin.StatusRequest(keyspace=text_of(keyspace or ""))
    if node or keyspace or awake:
        reply = (
            ask(backend, one_node(backend, node), calls.STATUS, request, QUICK)
            if node
            else ask_any(backend, calls.STATUS, request)
        )
        owns = {each.name: each.owns for each in reply.nodes}
    else:
        owns = Placement(ring.ring, SimpleStrategy(1)).ownership()
    if node:
        ring = decode_membership(reply.ring)
        up, listed = {each.name for each in reply.nodes if each.up}, [ring.by_name[name] for name in owns]
    else:
        up, listed = set(awake), list((ring.by_name | backend.inventory.by_name).values())

    def state(name: str) -> str:
        status = ring.status(name)
        if name in up:
            return "up" if status in (Status.NORMAL, None) else str(status)
        return "paused" if not node and backend.is_paused(name) else "down"

    return ClusterStatus(
        NodeStatus(
            name := endpoint.name,
            endpoint.address,
            endpoint.port,
            backend.pid(name),
            endpoint.member.datacenter,
            endpoint.member.rack,
            name in up,
            state(name),
            ring.by_name[name].member.tokens if name in ring.by_name else (),
            owns.get(name, 0.0),
            *_load(backend, name),
            status=str(ring.status(name) or "not started"),
        )
        for endpoint in listed
    )


def metrics(backend: Backend, *targets: Targets, timeout: Duration) -> dict[str, NodeMetrics | None]:
    return {
        node: _metrics(backend, node, seconds(timeout)) for node in nodes_named(backend, *targets or ["all"])
    }


def node_report(backend: Backend, node: str) -> NodeReport:
    return json.decode(ask(backend, node, calls.REPORT_NODE, admin.Nothing(), QUICK).json, type=NodeReport)


def storage_report(backend: Backend, node: str) -> StorageReport:
    return json.decode(ask(backend, node, calls.REPORT_STORAGE, admin.Nothing()).json, type=StorageReport)


def where(backend: Backend, table: str, *key: KeyPart) -> Location:
    reply = ask_any(backend, calls.LOCATE, _partition(table, key))
    return Location(reply.token, list(reply.replicas))


def replicas(backend: Backend, table: str, *key: KeyPart) -> Replicas:
    location = where(backend, table, *key)
    replies, silent = {}, {}
    for node in location.replicas:
        try:
            replies[node] = ask(backend, node, calls.INSPECT, _partition(table, key), QUICK)
        except ClusterError as error:
            silent[node] = str(error)
    tables = schema_known_to(backend, list(replies)).replicated_tables if replies else {}
    for node in [node for node, reply in replies.items() if reply.table_id not in tables]:
        silent[node] = f"{node} has not heard that the table was dropped"
        del replies[node]
    if not replies:
        return Replicas(location.token, location.replicas, silent)
    held = {node: msgpack.decode(reply.partition, type=Partition) for node, reply in replies.items()}
    if cuts := [held[node].rows[-1].position for node, reply in replies.items() if reply.more]:
        held = {node: clip(version, [Slice(b"", min(cuts))]) for node, version in held.items()}
    first = next(iter(replies.values()))
    items = list(compare(tables[first.table_id], held, first.now, unread=bool(silent)))
    merged = merge(list(held.values()))
    agree = all(version == merged for version in held.values())
    return Replicas(location.token, location.replicas, silent, items, agree, more=bool(cuts))


def settle(backend: Backend, timeout: Duration) -> bool:
    backend.sleep(backend.longest_write_timeout)  # A write in flight may yet leave a hint.
    return finish_deliveries(backend, timeout)


def finish_deliveries(backend: Backend, timeout: Duration) -> bool:
    """Waits until every awake node sees all others up, and has nothing left to deliver."""
    return wait_until(
        backend, lambda: all(_has_delivered(backend, node) for node in backend.awake()), timeout
    )


def wait_until(backend: Backend, condition: Callable[[], bool], timeout: Duration) -> bool:
    for _ in range(int(seconds(timeout) / _SETTLE_POLL_S) + 1):
        if condition():
            return True
        backend.sleep(_SETTLE_POLL_S)
    return False


def _has_delivered(backend: Backend, node: str) -> bool:
    """Also has the node replay its batches, since its own timer may be half a minute away."""
    if not sees_all_up(backend, node):
        return False
    load = ask(backend, node, calls.LOAD, admin.Nothing(), QUICK)
    if load.batches:
        ask(backend, node, calls.REPLAY_BATCHLOG, admin.Nothing(), QUICK)
    return not (load.hints or load.batches or load.recovering_connections)


def has_stalled_connections(backend: Backend, node: str) -> bool:
    return ask(backend, node, calls.LOAD, admin.Nothing(), QUICK).recovering_connections > 0


def sees_all_up(backend: Backend, node: str) -> bool:
    return all(each.up for each in ask(backend, node, calls.STATUS, admin.StatusRequest(), QUICK).nodes)


def _metrics(backend: Backend, node: str, timeout: float) -> NodeMetrics | None:
    try:
        return node_metrics(ask(backend, node, calls.METRICS, admin.Nothing(), timeout), backend.pid(node))
    except ClusterError:
        return None


def _load(backend: Backend, node: str) -> tuple[int, ...]:
    try:
        reply = ask(backend, node, calls.LOAD, admin.Nothing(), QUICK)
    except ClusterError:
        return ()
    return reply.size, reply.sstables, reply.hints


def _partition(table: str, key: tuple[object, ...]) -> admin.LocateRequest:
    return admin.LocateRequest(table=text_of(table), key=map(text_of, key))
