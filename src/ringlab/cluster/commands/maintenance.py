"""Commands that look after the data: what `nodetool` does, for one node or for all."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from msgspec import json

from ringlab.cluster.asking import ask, require_awake, tell_all
from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.schema_agreement import await_schema
from ringlab.cluster.targets import Targets, nodes_named, text_of
from ringlab.model.membership import Membership
from ringlab.rpc import admin_calls as calls
from ringlab.rpc import admin_pb2 as admin
from ringlab.rpc.admin_calls import AdminCall, Request
from ringlab.util.user_errors import ClusterError

# Told a node, how many of its ranges are done, and how many there are.
OnStreamProgress = Callable[[str, int, int], None]


@dataclass
class Streamed:
    """What a repair or a change of topology moved."""

    partitions: int = 0  # A wide one counts once for each piece.
    bytes: int = 0
    corrupt_blocks: int = 0  # Dropped before a repair.
    orphaned_ranges: int = 0  # Those of a dead node that no live replica could supply.


def flush(backend: Backend, tables: str | None = None, *, node: Targets | None = None) -> list[str]:
    return _on_nodes(backend, calls.FLUSH, tables, _targeted(backend, node))


def compact(backend: Backend, tables: str | None = None, *, node: Targets | None = None) -> list[str]:
    return _on_nodes(backend, calls.COMPACT, tables, _targeted(backend, node))


def cleanup(backend: Backend, tables: str | None = None, *, node: Targets | None = None) -> list[str]:
    await_schema(backend, nodes := _targeted(backend, node))
    return _on_nodes(backend, calls.CLEANUP, tables, nodes)


def repair(
    backend: Backend,
    tables: str | None = None,
    *,
    node: Targets | None = None,
    progress: OnStreamProgress | None = None,
) -> Streamed:
    settle_topology(backend)
    nodes = backend.nodes if node is None else nodes_named(backend, node)
    require_awake(backend, nodes, "repair needs it")
    await_schema(backend, nodes)
    scope = admin.Tables(name=text_of(tables or ""))
    lost = {name: ask(backend, name, calls.SCRUB, scope).blocks for name in backend.awake()}
    scrubbed = [name for name, blocks in lost.items() if blocks]
    # A dropped block may have held any of its node's ranges.
    nodes += [name for name in scrubbed if name not in nodes]
    request = admin.RepairRequest(tables=scope, primary_only=node is None)
    try:
        streamed = stream(backend, nodes, calls.REPAIR, request, progress)
    except ClusterError as error:
        if not scrubbed:
            raise
        raise ClusterError(
            f"{error}; corrupt blocks were dropped on {', '.join(scrubbed)}, so repair again"
        ) from None
    streamed.corrupt_blocks = sum(lost.values())
    return streamed


def settle_topology(backend: Backend) -> None:
    if backend.membership.is_changing:
        with backend.topology_lock():
            settled(backend)


def _targeted(backend: Backend, targets: Targets | None) -> list[str]:
    nodes = (backend.awake() or backend.nodes) if targets is None else nodes_named(backend, targets)
    require_awake(backend, nodes)
    return nodes


def _on_nodes(
    backend: Backend, call: AdminCall[admin.Tables, admin.Nothing], tables: str | None, nodes: list[str]
) -> list[str]:
    for node in nodes:
        ask(backend, node, call, admin.Tables(name=text_of(tables or "")))
    return nodes


def stream(
    backend: Backend,
    nodes: Iterable[str],
    call: AdminCall[Request, admin.Progress],
    request: Request,
    progress: OnStreamProgress | None,
) -> Streamed:
    def report(node: str, step: admin.Progress) -> None:
        if progress and step.total:
            progress(node, step.done, step.total)

    streamed = Streamed()
    for node in nodes:
        last = ask(backend, node, call, request, report=partial(report, node))
        streamed.partitions += last.partitions
        streamed.bytes += last.size
        streamed.orphaned_ranges += last.orphaned
    return streamed


def settled(backend: Backend) -> Membership:
    """Finish or undo a change of topology: this command's, or one whose command was killed."""
    change = backend.membership
    if outsider := change.outsider:
        # Writes must stop waiting for it before it goes. It stays on record until it has gone,
        # so that `down` finds it even if this command is killed.
        _announce(backend, change.serving())
        if backend.is_running(outsider):
            backend.stop([outsider])
        backend.discard(outsider)
    if change.is_changing:
        publish(backend, change.serving())
    return backend.membership


def publish(backend: Backend, membership: Membership) -> None:
    backend.store_membership(membership)
    _announce(backend, membership)


def _announce(backend: Backend, membership: Membership) -> None:
    nodes = [endpoint.name for endpoint in membership.endpoints]
    tell_all(backend, nodes, calls.SET_MEMBERSHIP, admin.Document(json=json.encode(membership)))
