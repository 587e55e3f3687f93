"""Commands that look after the data: what `nodetool` does, for one node or for all."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

from msgspec import json

from ringlab.cluster.asking import ask, require_awake
from ringlab.cluster.backend import Backend
from ringlab.cluster.commands.base import Command, R
from ringlab.cluster.commands.draws import Draw, any_node
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.parameters import TARGET, Syntax, argument, flag, joined_names, option
from ringlab.cluster.commands.schema_agreement import await_schema
from ringlab.cluster.targets import Targets, nodes_named, text_of
from ringlab.model.reports.storage import SSTableInfo
from ringlab.rpc import admin_calls as calls
from ringlab.rpc import admin_pb2 as admin
from ringlab.rpc.admin_calls import AdminCall, Request
from ringlab.util.text import counted
from ringlab.util.user_errors import ClusterError

# Is called with a node's name, how many of its ranges are done, and how many there are.
OnStreamProgress = Callable[[str, int, int], None]

TABLES = Syntax("KEYSPACE[.TABLE]", joined_names)


@dataclass
class Streamed:
    """How much a repair or a change of topology sent between nodes."""

    partitions: int = 0  # A wide partition is sent in chunks, and counts once for each.
    bytes: int = 0
    corrupt_blocks: int = 0  # The blocks that a repair dropped before it began.
    orphaned_ranges: int = 0  # The ranges of a dead node that no live replica could supply.
    failed_ranges: int = 0  # The ranges whose streams failed, which `remove` goes on without.
    skipped_ranges: int = 0  # The ranges that `rebuild` left out, since they were streamed before.

    @property
    def summary(self) -> str:
        return f"Partitions streamed: {self.partitions:,} ({self.bytes:,} bytes)."


class StreamingCommand(Command[R]):
    """A command that streams data between nodes, and reports its progress."""

    is_lengthy = True
    activity: ClassVar[str] = "streaming"  # The label of its progress bars.

    progress: OnStreamProgress | None = None


def awake_nodes(backend: Backend, node: Targets | None) -> list[str]:
    """Returns the named nodes, which must be awake, or by default all that are."""
    nodes = (backend.awake() or backend.nodes) if node is None else nodes_named(backend, node)
    require_awake(backend, nodes)
    return nodes


def list_sstables(backend: Backend, tables: str | None, node: Targets | None) -> list[SSTableInfo]:
    request = admin.Tables(name=text_of(tables or ""))
    replies = (ask(backend, name, calls.LIST_SSTABLES, request) for name in awake_nodes(backend, node))
    return [each for reply in replies for each in json.decode(reply.json, type=list[SSTableInfo])]


class TablesCommand(Command[R]):
    """A command on some tables or all, and on some nodes or all that are awake."""

    is_lengthy = True

    tables: str | None = argument(TABLES, "By default all.", None)
    node: Targets | None = option(TARGET, "Only on these nodes.")

    @classmethod
    def of_button(cls, backend: Backend, chosen: list[str], amount: str) -> Self:
        return cls(tables=amount or None, node=chosen or None)

    def _scope(self) -> admin.Tables:
        return admin.Tables(name=text_of(self.tables or ""))

    def _ask_each(self, backend: Backend, call: AdminCall[admin.Tables, admin.Nothing]) -> list[str]:
        nodes = awake_nodes(backend, self.node)
        for node in nodes:
            ask(backend, node, call, self._scope())
        return nodes


class FlushCommand(TablesCommand[list[str]]):
    """Write memtables to SSTables."""

    name = button = "flush"
    examples = ("flush shop.orders",)
    draws = {"flush": Draw(any_node)}

    def run(self, backend: Backend) -> list[str]:
        return self._ask_each(backend, calls.FLUSH)

    def describe(self, result: list[str]) -> str:
        return f"Flushed {', '.join(result)}."


class CompactCommand(TablesCommand[list[str]]):
    """Merge each table's SSTables, and purge the tombstones past gc_grace."""

    name = button = "compact"
    examples = ("compact shop --node n1",)
    draws = {"compact": Draw(any_node)}

    def run(self, backend: Backend) -> list[str]:
        return self._ask_each(backend, calls.COMPACT)

    def describe(self, result: list[str]) -> str:
        return f"Compacted {', '.join(result)}."


class RepairCommand(TablesCommand[Streamed], StreamingCommand[Streamed]):
    """Make the replicas agree, streaming only what differs."""

    name = button = "repair"
    examples = ("repair", "repair shop.orders --node n3", "repair --incremental")
    activity = "repairing"
    draws = {"repair": Draw(any_node)}

    incremental: bool = flag("Compare only the data that no earlier incremental repair has covered.")
    primary_range: bool = flag("With --node: only the ranges of which that node is the first replica.")

    def run(self, backend: Backend) -> Streamed:
        members = list(backend.membership.ring.members)
        nodes = members if self.node is None else nodes_named(backend, self.node)
        require_awake(backend, nodes, "repair needs it")
        await_schema(backend, nodes)
        # An incremental repair could not refill repaired data, so only a full one drops corrupt blocks.
        to_scrub = [] if self.incremental else backend.awake()
        dropped = {name: ask(backend, name, calls.SCRUB, self._scope()).blocks for name in to_scrub}
        scrubbed = [name for name, blocks in dropped.items() if blocks]
        # A corrupt block that was dropped may have held any of its node's ranges, so that node repairs too.
        nodes += [name for name in scrubbed if name not in nodes]
        primary_only = self.node is None or (self.primary_range and not scrubbed)
        request = admin.RepairRequest(
            tables=self._scope(), primary_only=primary_only, incremental=self.incremental
        )
        try:
            streamed = stream(backend, nodes, calls.REPAIR, request, self.progress)
        except ClusterError as error:
            if not scrubbed:
                raise
            raise ClusterError(
                f"{error}; corrupt blocks were dropped on {', '.join(scrubbed)}, so repair again"
            ) from None
        streamed.corrupt_blocks = sum(dropped.values())
        return streamed

    def describe(self, result: Streamed) -> str:
        dropped = f"Dropped corrupt blocks: {result.corrupt_blocks}.\n" if result.corrupt_blocks else ""
        return f"{dropped}Repaired. {result.summary}"


class CancelRepairCommand(Command[int]):
    """End the incremental repair sessions that were left unfinished, and release their SSTables."""

    name = "cancel_repair"
    examples = ("cancel-repair --node n3",)

    node: Targets | None = option(TARGET, "Only on these nodes.")

    def run(self, backend: Backend) -> int:
        nodes = awake_nodes(backend, self.node)
        return sum(ask(backend, name, calls.CANCEL_REPAIR, admin.Nothing()).sessions for name in nodes)

    def describe(self, result: int) -> str:
        return f"Cancelled {counted(result, 'session')}."


class CleanupCommand(TablesCommand[list[str]]):
    """Drop the data that nodes no longer replicate."""

    name = "cleanup"
    examples = ("cleanup shop",)
    effect = Effect.DROPS_MOVED_DATA

    def run(self, backend: Backend) -> list[str]:
        await_schema(backend, awake_nodes(backend, self.node))
        return self._ask_each(backend, calls.CLEANUP)

    def describe(self, result: list[str]) -> str:
        return f"Cleaned up {', '.join(result)}."


class RefreshSizeEstimatesCommand(Command[list[str]]):
    """Bring system.size_estimates and system.table_estimates up to date with the SSTables."""

    name = "refresh_size_estimates"
    examples = ("refresh-size-estimates --node n1",)

    node: Targets | None = option(TARGET, "Only on these nodes.")

    def run(self, backend: Backend) -> list[str]:
        for node in (nodes := awake_nodes(backend, self.node)):
            ask(backend, node, calls.REFRESH_SIZE_ESTIMATES, admin.Nothing())
        return nodes

    def describe(self, result: list[str]) -> str:
        return f"Refreshed the size estimates of {', '.join(result)}."


def stream(
    backend: Backend,
    nodes: Iterable[str],
    call: AdminCall[Request, admin.Progress],
    request: Request,
    progress: OnStreamProgress | None,
) -> Streamed:
    """Makes a streaming call to one node after another, and adds up what they moved."""

    def report(node: str, step: admin.Progress) -> None:
        if progress and step.total:
            progress(node, step.done, step.total)

    streamed = Streamed()
    for node in nodes:
        last = ask(backend, node, call, request, report=partial(report, node))
        streamed.partitions += last.partitions
        streamed.bytes += last.size
    return streamed
