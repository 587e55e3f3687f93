"""Commands that show where data lives, and what a change would do."""

import shutil
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from ringlab.cli.common import PASS_OPTIONS, JsonOption, for_example, option, print_json, print_table
from ringlab.cluster.local import Cluster
from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.cluster.real.base import RealCluster
from ringlab.cluster.targets import typed_key
from ringlab.config.values import as_integer
from ringlab.placement import Layout, availability, draw_ring, movement, report, weigh
from ringlab.placement.failures import Available
from ringlab.placement.layout import Allocator, layout_of_table, spelled, where_in
from ringlab.util.terminal_table import prose
from ringlab.util.text import decoded
from ringlab.util.user_errors import UsageError

app = typer.Typer()
PANEL = "Where data lives"
_SOURCE, _CHANGES, _FAILURES, _KEYS = "Which ring", "Changes", "Failures", "Your own keys"
_PICTURE = "The picture"
_MOST_CANDIDATES = 4


LayoutKeyspaceOption = Annotated[
    str | None, typer.Argument(metavar="KEYSPACE", help="Of the running cluster: use its replication.")
]
LayoutFileOption = Annotated[
    Path | None, option("--file -f", "FILE", "A cluster.yaml. Nothing need run.", _SOURCE)
]
NodesOption = Annotated[
    int | None, option("--nodes -n", "N", "So many nodes in one datacenter. Nothing need run.", _SOURCE)
]
SvgOption = Annotated[Path | None, option("--svg", "FILE", "Also draw a picture to this file.", _PICTURE)]
HighlightOption = Annotated[
    list[str] | None, option("--highlight", "NODES", "Single out nodes, racks or datacenters.", _PICTURE)
]
Nodetool = Annotated[
    Path | None,
    option("--from-nodetool", "FILE", "From `nodetool ring` or `describering`; - is stdin.", _SOURCE),
]
ReplicationOption = Annotated[
    str | None, option("--replication", "FACTORS", "3 in each datacenter, dc1=3,dc2=2 or simple:3.", _SOURCE)
]


@app.command(rich_help_panel=PANEL, epilog=for_example("ring shop", "ring -f cluster.yaml --svg ring.svg"))
def ring(
    keyspace: LayoutKeyspaceOption = None,
    file: LayoutFileOption = None,
    nodes: NodesOption = None,
    nodetool: Nodetool = None,
    replication: ReplicationOption = None,
    ranges: Annotated[bool, typer.Option("--ranges", help="List every range with its replicas.")] = False,
    svg: SvgOption = None,
    highlight: HighlightOption = None,
    json: JsonOption = False,
) -> None:
    """Show how much of the ring each node, rack and datacenter holds."""
    layout = _layout(keyspace, file, nodes, nodetool, replication)
    _draw(svg, layout, None, highlight)
    if json:
        print_json(_described(layout) | {"ranges": layout.ownership.ranges})
    else:
        _print(_opening("", layout), (report.ranges if ranges else report.ring)(layout, _width()))


@app.command(
    rich_help_panel=PANEL,
    context_settings=PASS_OPTIONS,
    epilog=for_example("where shop.orders ada", "where -f cluster.yaml --types int 42"),
)
def where(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="KEYSPACE.TABLE KEY...",
            help="A value for each partition key column. With --types or a ring, name no table.",
        ),
    ],
    types: Annotated[str | None, option("--types", "TYPES", "Such as int,date. By default text.")] = None,
    file: LayoutFileOption = None,
    nodes: NodesOption = None,
    nodetool: Nodetool = None,
    replication: ReplicationOption = None,
    svg: SvgOption = None,
    json: JsonOption = False,
) -> None:
    """Explain a key: its bytes, its token, its range, and why each node holds it or does not."""
    cluster = None
    if all(each is None for each in (types, file, nodes, nodetool, replication)):
        cluster = Cluster.attach()
        found = where_in(cluster, words[0], *typed_key(words[1:]))
        if svg:
            layout = layout_of_table(cluster, words[0])
    else:
        layout = _layout(None, file, nodes, nodetool, replication)
        found = layout.where(*typed_key(words), types=types)
    if svg:
        svg.write_text(draw_ring(layout, key=found), encoding="utf-8")
    if json:
        print_json(vars(found) | {"key": found.key.hex()})
    elif cluster is None:
        columns = prose(f"key       ({types or ', '.join(['text'] * len(words))})", _width())
        _print(_opening("", layout), [*columns, *report.walk(found, _width())])
    else:
        _print(report.walk(found, _width()))
        print()
        print_table(["REPLICA", "STATE", "ADDRESS"], (_state(cluster, name) for name in found.replicas))


def _state(cluster: RealCluster, name: str) -> list[str]:
    endpoint = cluster.endpoints[name]
    state = "paused" if cluster.is_paused(name) else "up" if cluster.is_running(name) else "down"
    return [name, state, f"{endpoint.address}:{endpoint.port}"]


@app.command(
    rich_help_panel=PANEL,
    epilog=for_example(
        "plan -f cluster.yaml --add 2 --fail-any 2", "plan -f cluster.yaml --keys orders.csv --key customer"
    ),
)
def plan(
    keyspace: LayoutKeyspaceOption = None,
    file: LayoutFileOption = None,
    nodes: NodesOption = None,
    nodetool: Nodetool = None,
    replication: ReplicationOption = None,
    add: Annotated[
        list[str] | None, option("--add", "[PLACE=]N", "Add nodes: 2, dc2=3 or dc1/rack2=1.", _CHANGES)
    ] = None,
    remove: Annotated[
        list[str] | None, option("--remove", "NODES", "Remove nodes, racks or datacenters.", _CHANGES)
    ] = None,
    vnodes: Annotated[
        int | None,
        option("--vnodes", "N", "Tokens for each added node; with none added, for all.", _CHANGES),
    ] = None,
    allocator: Annotated[
        Allocator | None, option("--allocator", "NAME", "balanced or random, for those nodes.", _CHANGES)
    ] = None,
    seed: Annotated[int, option("--seed", "N", "For random tokens.", _CHANGES)] = 0,
    racks: Annotated[
        int | None, option("--racks", "N", "Deal each datacenter's nodes to so many racks.", _CHANGES)
    ] = None,
    new_replication: Annotated[
        str | None, option("--new-replication", "FACTORS", "Change the replication.", _CHANGES)
    ] = None,
    fail: Annotated[
        list[str] | None, option("--fail", "NODES", "These nodes, racks or datacenters together.", _FAILURES)
    ] = None,
    fail_any: Annotated[
        list[str] | None, option("--fail-any", "WHAT", "A number of nodes, rack or datacenter.", _FAILURES)
    ] = None,
    keys: Annotated[
        Path | None, option("--keys", "FILE", "Rows in CSV or .xlsx, with a header.", _KEYS)
    ] = None,
    key: Annotated[
        list[str] | None, option("--key", "COLUMNS", "Such as user:int,day(at). Repeat to compare.", _KEYS)
    ] = None,
    date_format: Annotated[str | None, option("--date-format", "FORMAT", "Such as %d/%m/%Y.", _KEYS)] = None,
    decimal_mark: Annotated[
        str | None, option("--decimal-mark", "MARK", "A point or a comma.", _KEYS)
    ] = None,
    encoding: Annotated[str | None, option("--encoding", "NAME", "By default it is detected.", _KEYS)] = None,
    sheet: Annotated[str | None, option("--sheet", "NAME", "Of a workbook with several.", _KEYS)] = None,
    svg: SvgOption = None,
    highlight: HighlightOption = None,
    json: JsonOption = False,
) -> None:
    """Try a change, a failure or a partition key on paper. The cluster is not touched."""
    if keys is None and (key or date_format or decimal_mark or encoding or sheet):
        raise UsageError("give the file of rows with --keys")
    if len(key or ()) > _MOST_CANDIDATES:
        raise UsageError(f"compare at most {_MOST_CANDIDATES} keys at a time")
    before = after = _layout(keyspace, file, nodes, nodetool, replication)
    if remove:
        after = after.remove(*remove)
    if racks is not None:
        after = after.with_racks(racks)
    for addition in add or ():
        place, _, count = addition.rpartition("=")
        number = as_integer(count, ("--add",), 1, 1000)
        after = after.add(number, place or None, vnodes=vnodes, allocator=allocator or "balanced", seed=seed)
    if not add and (vnodes is not None or allocator):
        after = after.reallocate(vnodes, allocator or "balanced", seed)
    if new_replication is not None:
        after = after.with_replication(new_replication)

    _draw(svg, before, None if after is before else after, highlight)

    width, layouts = _width(), [before] if after is before else [before, after]
    answer: dict[str, object] = {"before": _described(before)}
    sections: list[Iterable[str]]
    if after is before:
        sections = [_opening("", before)]
        if not (keys or fail or fail_any):
            sections.append(report.ring(before, width))
    else:
        moves = movement(before, after)
        answer |= {"after": _described(after), "movement": moves}
        opening = _opening("Before: ", before, known=after) + _opening("After:  ", after)
        sections = [opening, report.balance(before, after, width), report.moves(moves, width)]

    failures: dict[str, list[list[Available]]] = {}
    if fail:
        down = after.named(*fail)
        name = ", ".join(fail)
        failures[name] = [
            availability(each, [m.name for m in each.members if m.name in down]) for each in layouts
        ]
        sections.append(report.failure(name, failures[name], True, width))
    for what in fail_any or ():
        name = _failure_name(what)
        failures[name] = [availability(each, fail_any=what) for each in layouts]
        sections.append(report.failure(name, failures[name], False, width))
    if not (failures or keys):
        for what in _usual_failures(layouts):
            failures[_failure_name(what)] = [availability(each, fail_any=what) for each in layouts]
        sections.append(report.worst_cases(failures, width))
    answer["availability"] = {
        name: dict(zip(("before", "after"), answers, strict=False)) for name, answers in failures.items()
    }

    if keys:
        from rich.console import Console  # These are slow to import.
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as bar:
            task = bar.add_task("Reading", total=1)
            answer["keys"] = weighing = weigh(
                after,
                keys,
                *key or (),
                encoding=encoding,
                sheet=sheet,
                date_format=date_format,
                decimal_mark=decimal_mark,
                progress=lambda done: bar.update(task, completed=done),
            )
        sections.append(report.keys(weighing, width))
    if json:
        print_json(answer)
    else:
        _print(*sections)


def _draw(svg: Path | None, before: Layout, after: Layout | None, highlight: list[str] | None) -> None:
    if svg:
        svg.write_text(draw_ring(before, after, highlight=highlight or ()), encoding="utf-8")
    elif highlight:
        raise UsageError("--highlight is for the picture; give --svg too")


def _layout(
    keyspace: str | None, file: Path | None, nodes: int | None, nodetool: Path | None, replication: str | None
) -> Layout:
    is_described = bool(file) or nodes is not None
    if is_described and nodetool:
        raise UsageError(f"give either {'--file' if file else '--nodes'} or --from-nodetool")
    if keyspace is not None and (is_described or nodetool):
        raise UsageError("only a running cluster has keyspaces; give --replication instead")
    if nodetool:
        data = sys.stdin.buffer.read() if str(nodetool) == "-" else nodetool.read_bytes()
        return Layout.from_nodetool(decoded(data), replication)
    default = Path("cluster.yaml")
    if nodes is not None:  # As for `ringlab up`, it changes only the nodes of a cluster.yaml.
        file = file or (default if default.exists() else None)
        return Layout.from_file(file, replication, nodes) if file else Layout.build(replication, nodes=nodes)
    if file or (keyspace is None and default.exists() and not ClusterFolder.default().exists()):
        return Layout.from_file(file or default, replication)
    return Layout.of(Cluster.attach(), keyspace, replication)


def _usual_failures(layouts: list[Layout]) -> list[str]:
    ownership = layouts[-1].ownership
    fewest = min(len(layout.members) for layout in layouts)
    racks, datacenters = len(ownership.racks), len(ownership.datacenters)
    apt = {"1": True, "2": fewest > 1, "rack": racks > datacenters, "datacenter": datacenters > 1}
    return [what for what, fits in apt.items() if fits]


def _failure_name(what: str) -> str:
    if not what.isdecimal():
        return f"any {what}"
    return "any 1 node" if what == "1" else f"any {what} nodes"


def _described(layout: Layout) -> dict[str, object]:
    ownership = layout.ownership
    return {
        "replication": spelled(layout.strategy),
        "notes": report.caveats(layout),
        "nodes": ownership.nodes,
        "racks": ownership.racks,
        "datacenters": ownership.datacenters,
    }


def _opening(label: str, layout: Layout, known: Layout | None = None) -> list[str]:
    """Returns the layout's headline and caveats, without the caveats that are printed for `known`."""
    shared = report.caveats(known) if known else []
    caveats = [caveat for caveat in report.caveats(layout) if caveat not in shared]
    sentences = [f"{label}{layout.headline}.", *caveats]
    return [line for sentence in sentences for line in prose(sentence, _width())]


def _width() -> int:
    return shutil.get_terminal_size().columns


def _print(*sections: Iterable[str]) -> None:
    typer.echo("\n\n".join("\n".join(section) for section in sections))
