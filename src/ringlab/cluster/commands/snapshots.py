"""Snapshots: `nodetool snapshot`, `listsnapshots` and `clearsnapshot`, and a restore by `nodetool import`."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import ClassVar

from ringlab.cluster.asking import ask
from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.base import Command
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.maintenance import TABLES, awake_nodes
from ringlab.cluster.commands.parameters import TARGET, Syntax, argument, option
from ringlab.cluster.commands.schema_agreement import await_schema
from ringlab.cluster.targets import Targets, text_of
from ringlab.model.types.names import identifier
from ringlab.rpc import admin_calls as calls
from ringlab.rpc import admin_pb2 as admin
from ringlab.rpc.admin_calls import AdminCall
from ringlab.util.text import clipped, counted
from ringlab.util.user_errors import ClusterError, UsageError

_TAG = re.compile(r"(?!\.\.?$)[a-zA-Z0-9_.+-]{1,255}")  # The tags that Cassandra allows.


@dataclass(frozen=True)
class SnapshotInfo:
    """One table's part of a snapshot, on one node."""

    node: str
    tag: str
    table: str  # KEYSPACE.TABLE.
    sstables: int
    bytes: int  # Its files are shared with the table, until compaction replaces them there.
    created_us: int


def list_snapshots(backend: Backend, tables: str | None, node: Targets | None) -> list[SnapshotInfo]:
    return _ask_each(backend, awake_nodes(backend, node), calls.LIST_SNAPSHOTS, "", tables)


def _ask_each(
    backend: Backend,
    nodes: list[str],
    call: AdminCall[admin.SnapshotRequest, admin.Snapshots],
    tag: str,
    tables: str | None,
) -> list[SnapshotInfo]:
    request = admin.SnapshotRequest(tag=tag, tables=admin.Tables(name=text_of(tables or "")))
    return [
        SnapshotInfo(node, each.tag, each.table, each.sstables, each.size, each.created_us)
        for node in nodes
        for each in ask(backend, node, call, request).snapshots
    ]


class TaggedCommand(Command[list[SnapshotInfo]]):
    """A command on the snapshots with one tag. It returns those that it acted on."""

    is_lengthy = True
    did: ClassVar[str]

    tag: str = argument(Syntax("TAG"), "The snapshot's name: letters, digits and `_.+-`.")
    tables: str | None = argument(TABLES, "By default all.", None)
    node: Targets | None = option(TARGET, "Only on these nodes.")

    def check(self) -> None:
        super().check()
        if not _TAG.fullmatch(self.tag):
            raise UsageError(
                f"a snapshot's tag is up to 255 letters, digits and `_.+-`, not {clipped(self.tag)!r}"
            )

    def describe(self, result: list[SnapshotInfo]) -> str:
        tables, nodes = {each.table for each in result}, dict.fromkeys(each.node for each in result)
        where = f" on {', '.join(nodes)}" if nodes else ""
        return f"{self.did} the snapshot {self.tag} of {counted(len(tables), 'table')}{where}."

    def _ask_holders(
        self, backend: Backend, call: AdminCall[admin.SnapshotRequest, admin.Snapshots]
    ) -> list[SnapshotInfo]:
        nodes = awake_nodes(backend, self.node)
        if found := _ask_each(backend, nodes, call, self.tag, self.tables):
            return found
        of = f" of {self.tables}" if self.tables else ""
        raise UsageError(f"there is no snapshot {self.tag}{of} on {', '.join(nodes)}")


class SnapshotCommand(TaggedCommand):
    """Flush, and keep the SSTables as they are now under a tag."""

    name = "snapshot"
    examples = ("snapshot monday shop.orders",)
    did = "Took"

    def run(self, backend: Backend) -> list[SnapshotInfo]:
        """If one node fails, the others' parts are cleared, so that the command can be given again."""
        taken: list[SnapshotInfo] = []
        try:
            for node in awake_nodes(backend, self.node):
                taken += _ask_each(backend, [node], calls.SNAPSHOT, self.tag, self.tables)
        except ClusterError:
            for each in taken:
                table = ".".join(map(identifier, each.table.split(".")))
                with suppress(ClusterError):
                    _ask_each(backend, [each.node], calls.CLEAR_SNAPSHOT, self.tag, table)
            raise
        return taken


class RestoreCommand(TaggedCommand):
    """Add a snapshot's data to its tables again. Newer data and tombstones still win."""

    name = "restore"
    examples = ("restore monday shop.orders --node n2",)
    effect = Effect.RESTORES_OLD_DATA
    did = "Restored"

    def run(self, backend: Backend) -> list[SnapshotInfo]:
        await_schema(backend, awake_nodes(backend, self.node))
        return self._ask_holders(backend, calls.RESTORE)


class ClearSnapshotCommand(TaggedCommand):
    """Delete a snapshot."""

    name = "clear_snapshot"
    examples = ("clear-snapshot monday",)
    did = "Cleared"

    def run(self, backend: Backend) -> list[SnapshotInfo]:
        return self._ask_holders(backend, calls.CLEAR_SNAPSHOT)
