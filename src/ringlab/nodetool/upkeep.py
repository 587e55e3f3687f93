"""The commands that look after one node's data."""

from collections.abc import Iterator
from typing import Final

from ringlab.cluster.commands.inspect import node_report
from ringlab.model.reports.node import RepairReport
from ringlab.model.schema.tables import DISTRIBUTED, Keyspace, Table
from ringlab.model.types.names import identifier
from ringlab.nodetool.formats import aligned, boolean, file_size, listed, moment
from ringlab.nodetool.invocation import Invocation, NodetoolCommands, in_cql
from ringlab.util.text import counted
from ringlab.util.user_errors import ClusterError, UsageError

COMMANDS: Final = NodetoolCommands()

SCOPE: Final = "[<keyspace>] [<tables>...]"


def _scopes(run: Invocation) -> Iterator[str]:
    return (in_cql(*each) for each in run.scopes(run.arguments))


def _most_at_once(run: Invocation, option: str) -> None:
    """Checks a limit on the jobs that run at once. ringlab runs one, which is within any limit."""
    if not (given := run.options.get(option, "1")).isdecimal():
        raise UsageError(f'{option}: can not convert "{given}" to a int')


@COMMANDS.command("flush", "Write memtables to SSTables", SCOPE)
def _flush(run: Invocation) -> None:
    for scope in _scopes(run):
        run.cluster.flush(scope, node=run.node)


@COMMANDS.command("compact", "Run a major compaction", SCOPE)
def _compact(run: Invocation) -> None:
    for scope in _scopes(run):
        run.cluster.compact(scope, node=run.node)


@COMMANDS.command("cleanup", "Drop the data that the node no longer replicates", SCOPE, "-j --jobs=")
def _cleanup(run: Invocation) -> None:
    _most_at_once(run, "jobs")
    for scope in _scopes(run):
        run.cluster.cleanup(scope, node=run.node)


@COMMANDS.command("drain", "Stop serving clients and peers until a restart, and flush")
def _drain(run: Invocation) -> None:
    run.cluster.drain(run.node)


@COMMANDS.command("refreshsizeestimates", "Bring the size estimates up to date")
def _refresh_size_estimates(run: Invocation) -> None:
    run.cluster.refresh_size_estimates(node=run.node)


@COMMANDS.command(
    "repair",
    "Repair the node's ranges: incrementally, unless --full is given",
    SCOPE,
    *("-full --full", "-pr --partitioner-range", "-local --in-local-dc", "-j --job-threads="),
)
def _repair(run: Invocation) -> None:
    _most_at_once(run, "job-threads")
    if "in-local-dc" in run.options and len(run.membership.ring.node_counts) > 1:
        raise UsageError("ringlab does not support the option -local in a cluster of several datacenters")
    for keyspace, table in run.scopes(run.arguments):
        if run.arguments or keyspace.name != DISTRIBUTED:
            _repair_one(run, keyspace, table)


def _repair_one(run: Invocation, keyspace: Keyspace, table: Table | None) -> None:
    cluster, incremental, primary = run.cluster, "full" not in run.options, "partitioner-range" in run.options
    earlier, began_us = node_report(cluster.backend, run.node).repairs, cluster.now_us()

    def say(time_us: int, message: str) -> None:
        run.print(f"[{moment(time_us):%F %T,%f}"[:-3] + f"] {message}")

    try:
        cluster.repair(in_cql(keyspace, table), node=run.node, incremental=incremental, primary_range=primary)
    except UsageError:
        raise
    except ClusterError as error:
        raise ClusterError(f"Repair job has failed with the error message: {error}") from None
    later, ended_us = node_report(cluster.backend, run.node).repairs, cluster.now_us()
    repair = next((each for each in later if each not in earlier and each.keyspace == keyspace.name), None)
    if repair is None and not keyspace.tables:
        say(ended_us, f"Empty keyspace, skipping repair: {keyspace.name}")
    elif repair is None:
        say(ended_us, f"Replication factor is 1. No repair is needed for keyspace '{keyspace.name}'")
    else:
        command, options = f"command #{repair.number}", _repair_options(run, repair, table)
        say(
            began_us,
            f"Starting repair {command} ({repair.id}), repairing keyspace {keyspace.name} with {options}",
        )
        for number, (session, spans) in enumerate(repair.sessions.items(), 1):
            ranges, share = (
                listed(f"({left},{right}]" for left, right in spans),
                number / len(repair.sessions),
            )
            say(ended_us, f"Repair session {session} for range {ranges} finished (progress: {share:.0%})")
        say(ended_us, "Repair completed successfully")
        say(ended_us, f"Repair {command} finished in {counted((ended_us - began_us) // 1_000_000, 'second')}")


def _repair_options(run: Invocation, repair: RepairReport, table: Table | None) -> str:
    options = {
        "parallelism": "parallel",
        "primary range": boolean("partitioner-range" in run.options),
        "incremental": boolean("full" not in run.options),
        "job threads": 1,
        "ColumnFamilies": listed([table.name] if table else []),
        "dataCenters": listed([run.local.member.datacenter] if "in-local-dc" in run.options else []),
        "hosts": "[]",
        "previewKind": "NONE",
        "# of ranges": sum(map(len, repair.sessions.values())),
        **dict.fromkeys(["pull repair", "force repair", "optimise streams"], "false"),
        **dict.fromkeys(["ignore unreplicated keyspaces", "repairPaxos", "paxosOnly"], "false"),
    }
    return f"repair options ({', '.join(f'{name}: {value}' for name, value in options.items())})"


@COMMANDS.command(
    "snapshot",
    "Flush, and keep the SSTables under a tag",
    "[<keyspaces>...]",
    *("-t --tag=", "-cf --column-family --table=", "-kt -kc --kc.list --kt-list="),
)
def _snapshot(run: Invocation) -> None:
    tag, table = run.options.get("tag") or str(run.cluster.now_us() // 1_000), run.options.get("table")
    pairs = list(filter(None, run.options.get("kt-list", "").replace(" ", "").split(",")))
    if whole := [pair for pair in pairs if "." not in pair]:
        raise ClusterError(f"write {whole[0]} as KEYSPACE.TABLE")
    if pairs and (run.arguments or table):
        raise ClusterError("a list of tables goes with neither keyspaces nor --table")
    if table and len(run.arguments) != 1:
        raise ClusterError(
            "When specifying the table for a snapshot, you must specify one and only one keyspace"
        )
    subject = ",".join(pairs) or ", ".join(run.arguments) or "all keyspaces"
    options = "and options {skipFlush=false}"
    run.print(f"Requested creating snapshot(s) for [{subject}] with snapshot name [{tag}] {options}")
    named = [each.split(".", 1) for each in pairs] or [
        [name, *filter(None, [table])] for name in run.arguments
    ]
    try:
        scopes = dict.fromkeys(
            in_cql(*scope) for arguments in named or [[]] for scope in run.scopes(arguments)
        )
    except UsageError as error:
        raise ClusterError(str(error)) from None
    if any(each.tag == tag for scope in scopes for each in run.cluster.snapshots(scope, node=run.node)):
        raise ClusterError(f"Snapshot {tag} already exists.")
    for scope in scopes:
        run.cluster.snapshot(tag, scope, node=run.node)
    run.print(f"Snapshot directory: {tag}")


@COMMANDS.command("listsnapshots", "Show the node's snapshots")
def _list_snapshots(run: Invocation) -> None:
    run.print("Snapshot Details: ")
    if not (snapshots := run.storage.snapshots):
        run.print("There are no snapshots")
        return
    rows = [["Snapshot name", "Keyspace name", "Column family name", "True size", "Size on disk"]]
    rows[0] += ["Creation time", "Expiration time"]
    for each in snapshots:
        created = f"{moment(each.created_us):%FT%T.%f}"[:-3] + "Z"
        rows.append(
            [each.tag, each.keyspace, each.table, file_size(each.true_size), file_size(each.size), created]
        )
    total = file_size(sum(each.true_size for each in snapshots))
    run.print(*aligned(rows), "", f"Total TrueDiskSpaceUsed: {total}", "")


@COMMANDS.command("clearsnapshot", "Delete a snapshot, or all", "[<keyspaces>...]", "-t --tag=", "--all")
def _clear_snapshot(run: Invocation) -> None:
    tag = run.options.get("tag")
    if bool(tag) == ("all" in run.options):
        raise UsageError(f"Specify {'only one of ' if tag else ''}snapshot name or --all")
    subject, which = ", ".join(run.arguments) or "all keyspaces", f"snapshot name [{tag}]"
    run.print(f"Requested clearing snapshot(s) for [{subject}] with {which if tag else '[all snapshots]'}")
    for held, keyspace in dict.fromkeys((each.tag, each.keyspace) for each in run.storage.snapshots):
        if held == (tag or held) and keyspace in (run.arguments or [keyspace]):
            run.cluster.clear_snapshot(held, identifier(keyspace), node=run.node)
