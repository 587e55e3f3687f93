"""Commands that look after the data: what `nodetool` does, for one node or for all."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

from google.protobuf.message import Message
from msgspec import json

from ringlab.cluster.backend import QUICK, Targets, text_of
from ringlab.cluster.commands.schema_agreement import SchemaAgreement
from ringlab.model.membership import Membership
from ringlab.rpc import admin_pb2 as admin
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


class MaintenanceCommands(SchemaAgreement):
    """`tables` is a keyspace, KEYSPACE.TABLE, or nothing for all. `node` defaults to all that can answer."""

    def flush(self, tables: str | None = None, *, node: Targets | None = None) -> list[str]:
        """Write memtables to SSTables."""
        return self._on_nodes("flush", tables, self._targeted(node))

    def compact(self, tables: str | None = None, *, node: Targets | None = None) -> list[str]:
        """Flush, merge each table's SSTables into one, and purge the tombstones past gc_grace."""
        return self._on_nodes("compact", tables, self._targeted(node))

    def cleanup(self, tables: str | None = None, *, node: Targets | None = None) -> list[str]:
        """Drop the data that a node no longer replicates."""
        self._await_schema(nodes := self._targeted(node))
        return self._on_nodes("cleanup", tables, nodes)

    def repair(
        self,
        tables: str | None = None,
        *,
        node: Targets | None = None,
        progress: OnStreamProgress | None = None,
    ) -> Streamed:
        """Make replicas agree: on the whole ring, or on the ranges of `node`. Corrupt blocks are refilled."""
        self.settle_topology()
        nodes = self.nodes if node is None else self._named(node)
        self._require_awake(nodes, "repair needs it")
        self._await_schema(nodes)
        scope = admin.Tables(name=text_of(tables or ""))
        lost = {name: self._ask(name, "scrub", scope).blocks for name in self._awake()}
        scrubbed = [name for name, blocks in lost.items() if blocks]
        # A dropped block may have held any of its node's ranges.
        nodes += [name for name in scrubbed if name not in nodes]
        request = admin.RepairRequest(tables=scope, primary_only=node is None)
        try:
            streamed = self._stream(nodes, "repair", request, progress)
        except ClusterError as error:
            if not scrubbed:
                raise
            raise ClusterError(
                f"{error}; corrupt blocks were dropped on {', '.join(scrubbed)}, so repair again"
            ) from None
        streamed.corrupt_blocks = sum(lost.values())
        return streamed

    def settle_topology(self) -> None:
        """Finish or undo a change of topology whose command was killed."""
        if self.membership.is_changing:
            with self._sole_change():
                self._settled()

    def _targeted(self, targets: Targets | None) -> list[str]:
        nodes = (self._awake() or self.nodes) if targets is None else self._named(targets)
        self._require_awake(nodes)
        return nodes

    def _on_nodes(self, method: str, tables: str | None, nodes: list[str]) -> list[str]:
        for node in nodes:
            self._ask(node, method, admin.Tables(name=text_of(tables or "")))
        return nodes

    def _stream(
        self, nodes: Iterable[str], method: str, request: Message, progress: OnStreamProgress | None
    ) -> Streamed:
        def report(node: str, step: admin.Progress) -> None:
            if progress and step.total:
                progress(node, step.done, step.total)

        streamed = Streamed()
        for node in nodes:
            last = self._ask(node, method, request, report=partial(report, node))
            streamed.partitions += last.partitions
            streamed.bytes += last.size
            streamed.orphaned_ranges += last.orphaned
        return streamed

    def _settled(self) -> Membership:
        """Finish or undo a change of topology: this command's, or one whose command was killed."""
        change = self.membership
        if outsider := change.outsider:
            # Writes must stop waiting for it before it goes. It stays on record until it has gone,
            # so that `down` finds it even if this command is killed.
            self._tell(change.serving())
            if self.is_running(outsider):
                self._stop([outsider])
            self._discard(outsider)
        if change.is_changing:
            self._publish(change.serving())
        return self.membership

    def _publish(self, membership: Membership) -> None:
        self._store_membership(membership)
        self._tell(membership)

    def _tell(self, membership: Membership) -> None:
        """A node that is down or paused will read what is stored."""
        document = admin.Document(json=json.encode(membership))
        for node in (endpoint.name for endpoint in membership.endpoints):
            while self.is_running(node) and not self.is_paused(node):
                try:
                    self._call(node, "set_membership", document, QUICK, None)
                    break
                except ConnectionError:
                    self.sleep(0.1)
