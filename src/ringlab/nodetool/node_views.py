"""The commands that show one node's work."""

from typing import Final

from ringlab.model.reports.histogram import Histogram
from ringlab.model.reports.node import StreamReport
from ringlab.model.topology.membership import OWNING, Status
from ringlab.nodetool.formats import aligned, boolean, decimal, document, file_size, ratio
from ringlab.nodetool.invocation import Invocation, NodetoolCommands

COMMANDS: Final = NodetoolCommands()

HUMAN_READABLE: Final = "-H --human-readable"
FORMAT: Final = "-F --format="
_NO_CACHE: Final = (
    "entries 0, size 0 bytes, capacity 0 bytes, 0 hits, 0 requests, NaN recent hit rate, "
    "0 save period in seconds"
)


@COMMANDS.command("version", "Show the version of Cassandra that the node reports")
def _version(run: Invocation) -> None:
    run.print(f"ReleaseVersion: {run.report.gossip[run.node].states['RELEASE_VERSION']}")


@COMMANDS.command("info", "Show the node's state", "", "-T --tokens")
def _info(run: Invocation) -> None:
    report, member, status = run.report, run.local.member, run.membership.status(run.node)
    tables = [each for each in run.storage.tables if not run.schema.keyspaces[each.keyspace].is_system]
    repaired = ratio(sum(each.repaired_bytes for each in tables), sum(each.disk_bytes for each in tables), 1)
    tokens: list[object] = [*member.tokens]
    if status is Status.GOSSIP_ONLY:
        tokens = ["(node is not joined to the cluster)"]
    elif len(tokens) > 1 and "tokens" not in run.options:
        tokens = [f"(invoke with -T/--tokens to see all {len(tokens)} tokens)"]
    bootstrap = {"STARTING": "NEEDS_BOOTSTRAP", "JOINING": "IN_PROGRESS", "DECOMMISSIONED": "DECOMMISSIONED"}
    is_waiting = status not in OWNING and report.binary_is_on  # Such as a node in write survey mode.
    lines = [
        ("ID", run.local.host_id),
        ("Gossip active", boolean(report.gossip_is_on)),
        ("Native Transport active", boolean(report.binary_is_on)),
        ("Load", file_size(report.load)),
        ("Uncompressed load", file_size(report.load)),
        ("Generation No", report.started_at if report.gossip_is_on else 0),
        ("Uptime (seconds)", int(report.uptime)),
        ("Heap Memory (MB)", "0.00 / 0.00"),
        ("Off Heap Memory (MB)", "0.00"),
        ("Data Center", member.datacenter),
        ("Rack", member.rack),
        ("Exceptions", report.replica_failures),
        *((f"{name} Cache", _NO_CACHE) for name in ("Key", "Row", "Counter")),
        ("Network Cache", "size 0 bytes, overflow size: 0 bytes, capacity 0 bytes"),
        ("Percent Repaired", f"{decimal(100 * repaired)}%"),
        *(("Token", token) for token in tokens),
        ("Bootstrap state", bootstrap.get(report.mode, "COMPLETED")),
        (
            "Bootstrap failed",
            boolean(report.mode == "JOINING" and not (report.is_changing_ring or is_waiting)),
        ),
        ("Decommissioning", boolean(report.mode == "LEAVING" and report.is_changing_ring)),
        ("Decommission failed", boolean(report.mode == "LEAVING" and not report.is_changing_ring)),
    ]
    run.print(*(f"{label:23}: {value}" for label, value in lines))


@COMMANDS.command("tpstats", "Show the work done, and the messages dropped", "", FORMAT)
def _tpstats(run: Invocation) -> None:
    """The queues have no bounds, so nothing is ever blocked."""
    pools = {
        name: [each.active, each.pending, each.completed, 0, 0] for name, each in run.report.stages.items()
    }
    dropped, none = run.report.dropped, Histogram()
    waits = {verb: run.report.waits.get(verb, none) for verb in dropped}
    if "format" in run.options:
        keys = "ActiveTasks", "PendingTasks", "CompletedTasks", "CurrentlyBlockedTasks", "TotalBlockedTasks"
        whole = {
            "ThreadPools": {name: dict(zip(keys, counts, strict=True)) for name, counts in pools.items()},
            "DroppedMessage": dropped,
            "WaitLatencies": {
                verb: [*_percentiles(each, 0.5, 0.75, 0.95, 0.98, 0.99), float(each.least), float(each.most)]
                for verb, each in waits.items()
            },
        }
        run.print(document(whole, run.options["format"]))
        return
    headings = ["Pool Name", "Active", "Pending", "Completed", "Blocked", "All time blocked"]
    run.print(*aligned([headings, *([name, *counts] for name, counts in pools.items())]))
    run.print("", "Latencies waiting in queue (micros) per dropped message types")
    headings = ["Message type", "Dropped    ", "50%     ", "95%     ", "99%     ", "Max"]
    rows = ([verb, count, *_percentiles(waits[verb], 0.5, 0.95, 0.99, 1)] for verb, count in dropped.items())
    run.print(*aligned([headings, *rows]))


def _percentiles(histogram: Histogram, *shares: float) -> list[float]:
    return [float(histogram.percentile(share)) for share in shares]


@COMMANDS.command("netstats", "Show the node's mode, its streams and its messages", "", HUMAN_READABLE)
def _netstats(run: Invocation) -> None:
    report = run.report
    run.print(f"Mode: {report.mode}")
    if not report.streams:
        run.print("Not sending any streams.")
    for stream in report.streams:
        run.print(
            f"{stream.operation} {stream.id}", f"    /{run.address(stream.peer)}", _progress(run, stream)
        )
    if report.mode != "STARTING":
        mismatches = f"Mismatch (Blocking): {report.digest_mismatches}", "Mismatch (Background): 0"
        run.print("Read Repair Statistics:", "Attempted: 0", *mismatches)
        line = "{:25}{:>10}{:>10}{:>15}{:>10}".format
        run.print(line("Pool Name", "Active", "Pending", "Completed", "Dropped"))
        large, gossip, streams = (report.sent.get(kind, 0) for kind in ("large", "gossip", "stream"))
        small = sum(report.sent.values()) - large - gossip - streams
        for name, count in {"Large": large, "Small": small, "Gossip": gossip}.items():
            run.print(line(f"{name} messages", "n/a", 0, count, 0))


def _progress(run: Invocation, stream: StreamReport) -> str:
    size = file_size if "human-readable" in run.options else "{} bytes".format
    doing, done = ("Sending", "sent") if stream.is_sending else ("Receiving", "received")
    files = ratio(stream.sstables_done, stream.sstables, 0)
    return (
        f"        {doing} {stream.sstables} files, {size(stream.size)} total. "
        f"Already {done} {stream.sstables_done} files ({files:.2%}), "
        f"{size(stream.bytes_done)} total ({ratio(stream.bytes_done, stream.size, 0):.2%})"
    )


@COMMANDS.command("compactionstats", "Show the compactions that are running", "", HUMAN_READABLE)
def _compaction_stats(run: Invocation) -> None:
    """ringlab chooses a compaction only when it can start, so the pending ones are those that run."""
    report, totals, jobs = run.report, run.report.totals, run.report.compactions
    size = file_size if "human-readable" in run.options else str
    rows: list[list[object]] = [
        ["concurrent compactors", 1],
        ["pending tasks", len(jobs)],
        *([job.keyspace, job.table, 1] for job in jobs),
        ["compactions completed", totals.compactions],
        ["data compacted", size(totals.compacted_bytes)],
        ["compressed data compacted", size(totals.compacted_bytes)],
        ["compactions aborted", totals.aborted_compactions],
        ["compactions reduced", 0],
        ["sstables dropped from compaction", 0],
        ["15 minute rate", f"{report.compactions_in_15_minutes / 15:.2f}/minute"],
        ["mean rate", f"{ratio(totals.compactions * 3600, report.uptime, 0):.2f}/hour"],
        ["compaction throughput (MiB/s)", "throttling disabled (0)"],
    ]
    if jobs:
        rows.append(["id", "compaction type", "keyspace", "table", "completed", "total", "unit", "progress"])
        for job in jobs:
            progress = (
                size(job.completed),
                size(job.total),
                "bytes",
                f"{ratio(job.completed, job.total, 0):.2%}",
            )
            rows.append([job.id, job.kind, job.keyspace, job.table, *progress])
        rows.append(["active compaction remaining time", "n/a"])
    run.print(*aligned(rows))
