"""The public methods that every kind of cluster has. Each hands its back end to a function of commands/."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from ringlab.cluster.asking import QUICK, schema_known_to
from ringlab.cluster.backend import Backend
from ringlab.cluster.commands import inspect, machines, maintenance, snapshots, topology
from ringlab.cluster.commands.base import Command, R
from ringlab.cluster.commands.column_families import open_family
from ringlab.cluster.commands.faults import clock, disk, healing, network, outages, switches
from ringlab.cluster.commands.faults.healing import ActiveFault
from ringlab.cluster.commands.faults.network import Delay, MessageCount
from ringlab.cluster.commands.inspect import ClusterStatus, Location
from ringlab.cluster.commands.maintenance import OnStreamProgress, Streamed
from ringlab.cluster.commands.metrics import NodeMetrics
from ringlab.cluster.commands.replica_diff import Replicas
from ringlab.cluster.commands.snapshots import SnapshotInfo
from ringlab.cluster.commands.topology import TopologyChange
from ringlab.cluster.targets import KeyPart, Targets
from ringlab.cluster.view_drift import ViewDrift, view_drift
from ringlab.columns.families import ColumnFamily, SuperColumnFamily
from ringlab.config.arguments import Checked
from ringlab.config.levels import Level
from ringlab.config.spec import ClusterSpec
from ringlab.host.events import Event
from ringlab.host.faults.kinds import Fault
from ringlab.model.endpoint import Endpoint
from ringlab.model.reports.storage import SSTableInfo
from ringlab.model.schema.tables import Schema
from ringlab.model.switches import SwitchName
from ringlab.model.topology.membership import Membership
from ringlab.util.quantities import Duration, Share, SignedDuration, SignedShare, seconds
from ringlab.util.user_errors import ClusterError

_CALM_TIMEOUT = 120


class ClusterCommands(Checked, ABC):
    """What can be done to any cluster, real or simulated. The methods are named as the commands are.

    `Checked` tests the arguments of each public method against its annotations before the method runs.
    """

    backend: Backend
    _is_calm = True  # Whether no command has been given since the last `calm`.

    def up(self, *nodes: str) -> None:
        """Returns once these nodes serve, or by default all. Data left by an earlier run is kept.

        The nodes that start first found the cluster. The others join it when they are started.
        """
        self.backend.up(list(nodes))
        machines.start_newcomers(self.backend, nodes)

    def down(self, wipe: bool = False) -> None:
        """Stop every node. The data stays, unless it is temporary or `wipe` is set."""
        self.backend.down(wipe)

    @property
    def spec(self) -> ClusterSpec:
        """The cluster as it was described. Nodes may have joined or left since."""
        return self.backend.spec

    @property
    def membership(self) -> Membership:
        """The ring as the nodes will see it once they have all heard from each other."""
        return self.backend.membership

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        """Each node's addresses and ports, by its name."""
        return self.backend.endpoints

    @property
    def nodes(self) -> list[str]:
        return self.backend.nodes

    def is_running(self, node: str) -> bool:
        """A paused node counts as running."""
        return self.backend.is_running(node)

    def is_paused(self, node: str) -> bool:
        return self.backend.is_paused(node)

    def sleep(self, duration: Duration) -> None:
        """Let time pass. In a simulation, that is virtual time."""
        self.backend.sleep(seconds(duration))

    def now_us(self) -> int:
        """The true time, which clock faults do not change."""
        return self.backend.now_us()

    def events(self, gossip: bool = True) -> AbstractContextManager[list[Event]]:
        """Collects what the nodes report during the block. The list is complete when the block ends."""
        return self.backend.events(gossip)

    def schema(self, nodes: Sequence[str] = ()) -> Schema:
        """The schema that these nodes know between them; by default, all that are running and not paused."""
        return schema_known_to(self.backend, nodes)

    def perform(self, command: Command[R]) -> R:
        """Checks and runs a command that is given as a value. Every method that builds one ends here."""
        command.check()
        self._is_calm = False
        return command.run(self.backend)

    # Faults. Each method's parameters are the fields of its command, and a test holds them to that.

    def kill(self, *targets: Targets, power_loss: bool = False) -> list[str]:
        """End nodes as `kill -9` does. `power_loss` also loses unsynced writes, and sockets hang."""
        return self.perform(outages.KillCommand(targets=targets, power_loss=power_loss))

    def stop(self, *targets: Targets) -> list[str]:
        """Stop nodes gracefully. Their peers mark them down at once."""
        return self.perform(outages.StopCommand(targets=targets))

    def start(self, *targets: Targets) -> list[str]:
        """Start nodes again, with the data that they had. Returns once they serve."""
        return self.perform(outages.StartCommand(targets=targets))

    def pause(self, *targets: Targets) -> list[str]:
        """Freeze nodes, as a long garbage collection does: connections stay open, and nothing answers."""
        return self.perform(outages.PauseCommand(targets=targets))

    def resume(self, *targets: Targets) -> list[str]:
        """Let paused nodes go on."""
        return self.perform(outages.ResumeCommand(targets=targets))

    def partition(self, *sides: Targets, one_way: bool = False, black_hole: bool = False) -> ActiveFault:
        """Cut the network between the sides, or between one side and all other nodes."""
        return self.perform(network.PartitionCommand(sides=sides, one_way=one_way, black_hole=black_hole))

    def link(
        self,
        source: Targets,
        target: Targets,
        *,
        kind: str | Iterable[str] = (),
        table: str | None = None,
        statement: str | None = None,
        delay: Delay | None = None,
        loss: Share = 0,
        duplicate: Share = 0,
        reorder: Share = 0,
        hold: bool = False,
        reset: bool = False,
        packet_loss: Share = 0,
        black_hole: bool = False,
        skip: network.SkippedCount = 0,
        next: MessageCount | None = None,
        both_ways: bool = False,
    ) -> ActiveFault:
        """Tamper with the messages from `source` to `target`. Either may be `client`."""
        return self.perform(
            network.LinkCommand(
                source=source,
                target=target,
                kind=kind,
                table=table,
                statement=statement,
                delay=delay,
                loss=loss,
                duplicate=duplicate,
                reorder=reorder,
                hold=hold,
                reset=reset,
                packet_loss=packet_loss,
                black_hole=black_hole,
                skip=skip,
                next=next,
                both_ways=both_ways,
            )
        )

    def release(self, source: Targets = "all,client", target: Targets = "all,client") -> list[ActiveFault]:
        """End the faults that hold messages between these ends, and deliver what they held."""
        return self.perform(network.ReleaseCommand(source=source, target=target))

    def clock(
        self, *targets: Targets, skew: SignedDuration = 0, drift: SignedShare = 0
    ) -> ActiveFault | None:
        """Set wall clocks ahead or behind, and have them gain or lose. With neither, set them right."""
        return self.perform(clock.ClockCommand(targets=targets, skew=skew, drift=drift))

    def disk(
        self,
        *targets: Targets,
        slow: Duration = 0,
        full: bool = False,
        corrupt: bool | str = False,
        wipe: bool = False,
        lose: bool = False,
    ) -> ActiveFault | None:
        """Slow, fill, corrupt or wipe disks. `slow` and `full` last until healed; the others happen once.

        `corrupt` flips a byte in a block of data: of any table, or of the keyspace or table that it names.
        `wipe` deletes the data, restarting the node if it runs. `lose` kills the node and deletes its
        identity too, so that it must be replaced.
        """
        return self.perform(
            disk.DiskCommand(targets=targets, slow=slow, full=full, corrupt=corrupt, wipe=wipe, lose=lose)
        )

    def disable(
        self, what: SwitchName, *targets: Targets, datacenter: str | None = None, tables: str | None = None
    ) -> list[ActiveFault]:
        """Switch off a service of some nodes, or of all, until they are healed or restart."""
        return self.perform(
            switches.DisableCommand(what=what, targets=targets, datacenter=datacenter, tables=tables)
        )

    def enable(
        self, what: SwitchName, *targets: Targets, datacenter: str | None = None, tables: str | None = None
    ) -> list[ActiveFault]:
        """Switch on a service that `disable`, a setting or a table's option has switched off."""
        return self.perform(
            switches.EnableCommand(what=what, targets=targets, datacenter=datacenter, tables=tables)
        )

    def drain(self, *targets: Targets) -> list[ActiveFault]:
        """Have nodes stop serving clients and peers, and flush. Only a restart brings them back."""
        return self.perform(switches.DrainCommand(targets=targets))

    def advance(self, duration: Duration) -> None:
        """Move every node's wall clock on, for good: TTLs, the hint window and gc_grace pass at once."""
        self.perform(clock.AdvanceCommand(duration=duration))

    @property
    def advanced(self) -> float:
        """Seconds by which `advance` has moved the clocks."""
        return self.backend.faults.advanced_us / 1e6

    @property
    def standing_faults(self) -> dict[int, Fault]:
        """The standing faults as the nodes are sent them, by number. A link's `next` may be used up."""
        return self.backend.faults.active

    def faults(self) -> list[ActiveFault]:
        """The nodes that are down or paused, the moved switches, and the standing faults not used up."""
        return healing.active_faults(self.backend)

    def heal(self, *faults: ActiveFault | str | int) -> list[ActiveFault]:
        """End the given faults, or all: waiting messages go on, paused nodes resume and dead ones start."""
        return self.perform(healing.HealCommand(faults=faults))

    # Maintenance. `tables` is a keyspace, KEYSPACE.TABLE, or None for all. `node` defaults to all awake.

    def flush(self, tables: str | None = None, *, node: Targets | None = None) -> list[str]:
        """Write memtables to SSTables."""
        return self.perform(maintenance.FlushCommand(tables=tables, node=node))

    def compact(self, tables: str | None = None, *, node: Targets | None = None) -> list[str]:
        """Flush, merge each table's SSTables, and purge the tombstones past gc_grace."""
        return self.perform(maintenance.CompactCommand(tables=tables, node=node))

    def cleanup(self, tables: str | None = None, *, node: Targets | None = None) -> list[str]:
        """Drop the data that a node no longer replicates."""
        return self.perform(maintenance.CleanupCommand(tables=tables, node=node))

    def repair(
        self,
        tables: str | None = None,
        *,
        node: Targets | None = None,
        incremental: bool = False,
        primary_range: bool = False,
        progress: OnStreamProgress | None = None,
    ) -> Streamed:
        """Make replicas agree: on the whole ring, or on the ranges of `node`. Corrupt blocks are refilled."""
        return self.perform(
            maintenance.RepairCommand(
                tables=tables,
                node=node,
                incremental=incremental,
                primary_range=primary_range,
                progress=progress,
            )
        )

    def cancel_repair(self, *, node: Targets | None = None) -> int:
        """End unfinished incremental repairs. Returns the number of sessions, counted on each node."""
        return self.perform(maintenance.CancelRepairCommand(node=node))

    def refresh_size_estimates(self, *, node: Targets | None = None) -> list[str]:
        """Bring system.size_estimates and system.table_estimates up to date with the SSTables."""
        return self.perform(maintenance.RefreshSizeEstimatesCommand(node=node))

    def snapshot(
        self, tag: str, tables: str | None = None, *, node: Targets | None = None
    ) -> list[SnapshotInfo]:
        """Flush, and keep the SSTables as they are now under a tag."""
        return self.perform(snapshots.SnapshotCommand(tag=tag, tables=tables, node=node))

    def restore(
        self, tag: str, tables: str | None = None, *, node: Targets | None = None
    ) -> list[SnapshotInfo]:
        """Add a snapshot's data to its tables again. Newer data and tombstones still win."""
        return self.perform(snapshots.RestoreCommand(tag=tag, tables=tables, node=node))

    def clear_snapshot(
        self, tag: str, tables: str | None = None, *, node: Targets | None = None
    ) -> list[SnapshotInfo]:
        """Delete a snapshot."""
        return self.perform(snapshots.ClearSnapshotCommand(tag=tag, tables=tables, node=node))

    def snapshots(self, tables: str | None = None, *, node: Targets | None = None) -> list[SnapshotInfo]:
        """The snapshots that the nodes hold, one entry for each node and table."""
        return snapshots.list_snapshots(self.backend, tables, node)

    def sstables(self, tables: str | None = None, *, node: Targets | None = None) -> list[SSTableInfo]:
        """Each SSTable, with its window or level, its repair status, and what blocks it if it has expired."""
        return maintenance.list_sstables(self.backend, tables, node)

    # Topology.

    def add(
        self,
        *,
        datacenter: str | None = None,
        rack: str | None = None,
        tokens: Sequence[int] = (),
        settings: Mapping[str, object] | None = None,
        join: bool = True,
        bootstrap: bool = True,
        write_survey: bool = False,
        progress: OnStreamProgress | None = None,
    ) -> TopologyChange:
        """Bootstrap a node: by default in the last node's rack, on the tokens that Cassandra would pick."""
        return self.perform(
            topology.AddCommand(
                datacenter=datacenter,
                rack=rack,
                tokens=tokens,
                settings=settings,
                join=join,
                bootstrap=bootstrap,
                write_survey=write_survey,
                progress=progress,
            )
        )

    def join(self, node: str, *, progress: OnStreamProgress | None = None) -> TopologyChange:
        """Make a replica of a node that was added with `join=False` or `write_survey=True`."""
        return self.perform(topology.JoinCommand(node=node, progress=progress))

    def resume_bootstrap(self, node: str, *, progress: OnStreamProgress | None = None) -> TopologyChange:
        """Stream the ranges that a node whose bootstrap has failed still lacks, and have it join."""
        return self.perform(topology.ResumeBootstrapCommand(node=node, progress=progress))

    def rebuild(
        self, node: str, *, source: str | None = None, progress: OnStreamProgress | None = None
    ) -> TopologyChange:
        """Stream each of a node's ranges from one other replica: in the datacenter `source`, if given."""
        return self.perform(topology.RebuildCommand(node=node, source=source, progress=progress))

    def move(self, node: str, token: int, *, progress: OnStreamProgress | None = None) -> TopologyChange:
        """Give a node that has a single token another one."""
        return self.perform(topology.MoveCommand(node=node, token=token, progress=progress))

    def decommission(
        self, node: str, *, force: bool = False, progress: OnStreamProgress | None = None
    ) -> TopologyChange:
        """Stream a live node's ranges to their new replicas, then stop it and delete its data."""
        return self.perform(topology.DecommissionCommand(node=node, force=force, progress=progress))

    def remove(
        self, node: str, *, keep: bool = False, progress: OnStreamProgress | None = None
    ) -> TopologyChange:
        """Take a dead node off the ring. The new replicas of its ranges each stream from one that is up.

        With `keep`, its machine and its data stay, and it rejoins if it is started.
        """
        return self.perform(topology.RemoveCommand(node=node, keep=keep, progress=progress))

    def replace(
        self, node: str, *, same_address: bool = False, progress: OnStreamProgress | None = None
    ) -> TopologyChange:
        """Give a dead node's tokens to a new node, which streams each range from one surviving replica."""
        return self.perform(topology.ReplaceCommand(node=node, same_address=same_address, progress=progress))

    # Looking inside.

    def logs(self, *targets: Targets) -> list[str]:
        """The lines that the nodes have logged, all of them by default, in order of time."""
        return inspect.logs(self.backend, *targets)

    def status(self, keyspace: str | None = None, *, node: str | None = None) -> ClusterStatus:
        """Who is up: in truth, or in the opinion of `node`.

        `owns` is the share of the keyspace that a node holds a replica of. With none named, it is that of
        any keyspace if all replicate alike, and otherwise of one replica.
        """
        return inspect.status(self.backend, keyspace, node)

    def metrics(self, *targets: Targets, timeout: Duration = QUICK) -> dict[str, NodeMetrics | None]:
        """Each node's figures, of all nodes by default. None for one that is down, paused or too slow."""
        return inspect.metrics(self.backend, *targets, timeout=timeout)

    def where(self, table: str, *key: KeyPart) -> Location:
        """`table` is KEYSPACE.TABLE, and `key` has a value, or its text, for each partition key column."""
        return inspect.where(self.backend, table, *key)

    def replicas(self, table: str, *key: KeyPart) -> Replicas:
        """What each replica holds of a partition, which version wins and why. It repairs nothing."""
        return inspect.replicas(self.backend, table, *key)

    def view_drift(self, view: str) -> ViewDrift:
        """Compare a materialized view, KEYSPACE.VIEW, with its base. It reads both whole, at `ALL`."""
        return view_drift(self.schema(), view, self._run, self.settle)

    def settle(self, timeout: Duration = 60) -> bool:
        """Wait until all nodes are up, with no hint, batch or stalled connection. False on timeout."""
        return inspect.settle(self.backend, timeout)

    @contextmanager
    def calm(self) -> Iterator[None]:
        """Heal every fault, settle, and wait for drivers to reconnect. Exploration then spares the block."""
        if self.faults():
            self.heal()
        # Settling begins with a wait for writes that may time out. An undisturbed cluster has none.
        settle = inspect.finish_deliveries if self._is_calm else inspect.settle
        if not settle(self.backend, _CALM_TIMEOUT):
            raise ClusterError(f"the nodes have not settled within {_CALM_TIMEOUT} s of healing")
        if not inspect.wait_until(self.backend, self._drivers_are_connected, _CALM_TIMEOUT):
            raise ClusterError(f"a driver has not reconnected within {_CALM_TIMEOUT} s of healing")
        self._is_calm = True
        yield

    @abstractmethod
    def _drivers_are_connected(self) -> bool:
        """Whether each open driver that this object knows of has reached all its nodes."""

    # Column families. `name` is KEYSPACE.TABLE. `create` makes what is missing, with up to 3 replicas.

    def column_family(self, name: str, *, create: bool = True, consistency: Level = "QUORUM") -> ColumnFamily:
        return open_family(self.backend, self._run, [ColumnFamily], name, create, consistency)

    def super_column_family(
        self, name: str, *, create: bool = True, consistency: Level = "QUORUM"
    ) -> SuperColumnFamily:
        return open_family(self.backend, self._run, [SuperColumnFamily], name, create, consistency)

    def family(self, name: str, *, consistency: Level = "QUORUM") -> ColumnFamily | SuperColumnFamily:
        """One that exists, of either kind."""
        kinds: list[Any] = [ColumnFamily, SuperColumnFamily]
        found: ColumnFamily | SuperColumnFamily = open_family(
            self.backend, self._run, kinds, name, False, consistency
        )
        return found

    @abstractmethod
    def _run(self, cql: str, values: Sequence[object], consistency: str) -> Sequence[Any]:
        """Runs a statement as a client would, and returns its rows. Raises the errors of `ringlab.errors`."""
