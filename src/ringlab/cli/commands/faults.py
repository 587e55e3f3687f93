"""Commands that break the cluster, and heal it."""

from typing import Annotated

import typer

from ringlab.cli.common import (
    PASS_OPTIONS,
    JsonOption,
    for_example,
    print_json,
    print_table,
    target_names,
)
from ringlab.cluster.commands.faults import ActiveFault
from ringlab.cluster.local import Cluster
from ringlab.host.faults.kinds import KINDS
from ringlab.util.quantities import spell
from ringlab.util.user_errors import UsageError

app = typer.Typer()
PANEL = "Faults"


def _end_names() -> list[str]:
    return [*target_names(), "client"]


TargetsArgument = Annotated[
    list[str],
    typer.Argument(
        metavar="TARGET",
        help="Nodes, racks, datacenters or `all`.",
        show_default=False,
        autocompletion=target_names,
    ),
]
_END = "Nodes, racks or datacenters joined by commas; `all`; or `client`."
SenderArgument = Annotated[
    str, typer.Argument(metavar="FROM", help=_END, show_default=False, autocompletion=_end_names)
]
Destination = Annotated[
    str, typer.Argument(metavar="TO", help="Likewise.", show_default=False, autocompletion=_end_names)
]


def _flag(name: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(f"--{name}", help=help)
    return option


def _value(metavar: str, help: str) -> typer.models.OptionInfo:
    option: typer.models.OptionInfo = typer.Option(metavar=metavar, help=help, show_default=False)
    return option


def _announce(fault: ActiveFault) -> None:
    print(f"Fault {fault.id}: {fault}")


@app.command(rich_help_panel=PANEL, epilog=for_example("kill n2 east/rack1", "kill all --power-loss"))
def kill(
    targets: TargetsArgument,
    power_loss: Annotated[bool, _flag("power-loss", "Also lose the writes that were not synced.")] = False,
) -> None:
    """End nodes as `kill -9` does. Their peers take 20 seconds or more to convict them."""
    nodes = Cluster.attach().kill(*targets, power_loss=power_loss)
    print(f"{'Cut the power of' if power_loss else 'Killed'} {', '.join(nodes)}.")


@app.command(rich_help_panel=PANEL, epilog=for_example("stop n2"))
def stop(targets: TargetsArgument) -> None:
    """Stop nodes gracefully. Their peers know at once."""
    print(f"Stopped {', '.join(Cluster.attach().stop(*targets))}.")


@app.command(rich_help_panel=PANEL, epilog=for_example("start n2"))
def start(targets: TargetsArgument) -> None:
    """Start nodes again, with the data that they had."""
    print(f"Started {', '.join(Cluster.attach().start(*targets))}.")


@app.command(rich_help_panel=PANEL, epilog=for_example("pause n3"))
def pause(targets: TargetsArgument) -> None:
    """Freeze nodes, as a long garbage collection does."""
    print(f"Paused {', '.join(Cluster.attach().pause(*targets))}.")


@app.command(rich_help_panel=PANEL, epilog=for_example("resume n3"))
def resume(targets: TargetsArgument) -> None:
    """Let paused nodes go on."""
    print(f"Resumed {', '.join(Cluster.attach().resume(*targets))}.")


@app.command(rich_help_panel=PANEL, epilog=for_example("partition n1 n2,n3", "partition n3"))
def partition(
    sides: Annotated[
        list[str], typer.Argument(metavar="SIDE", help=_END, show_default=False, autocompletion=_end_names)
    ],
    one_way: Annotated[
        bool, _flag("one-way", "Lose only what an earlier side sends to a later one.")
    ] = False,
) -> None:
    """Cut the network between sides, or between one side and the rest."""
    _announce(Cluster.attach().partition(*sides, one_way=one_way))


@app.command(
    rich_help_panel=PANEL,
    epilog=for_example(
        "link n1 all --delay 10ms..50ms --both-ways", "link n2 n1 --kind ack --loss 1 --next 1"
    ),
)
def link(
    source: SenderArgument,
    target: Destination,
    kind: Annotated[list[str] | None, _value("KIND", f"Only these: {', '.join(KINDS)}.")] = None,
    delay: Annotated[
        str | None,
        _value(
            "DELAY",
            "20ms, 10ms..50ms, exp(20ms), normal(20ms,5ms), pareto(1ms,1.5), "
            "or a mixture: '90% 1ms + 10% 1s'.",
        ),
    ] = None,
    loss: Annotated[str, _value("SHARE", "Lose this share: 0.3, 30%, or 1 for all.")] = "0",
    duplicate: Annotated[str, _value("SHARE", "Deliver this share twice.")] = "0",
    reorder: Annotated[str, _value("SHARE", "Let the next message overtake this share.")] = "0",
    hold: Annotated[bool, _flag("hold", "Keep the messages until they are released.")] = False,
    release: Annotated[bool, _flag("release", "End a hold, and deliver what it kept.")] = False,
    reset: Annotated[bool, _flag("reset", "Reset the client's connection in place of a message.")] = False,
    next: Annotated[int | None, _value("N", "Touch only the next N messages on each link.")] = None,
    both_ways: Annotated[bool, _flag("both-ways", "In the other direction too.")] = False,
) -> None:
    """Delay, lose, repeat, reorder or hold the messages from one end to another."""
    cluster = Cluster.attach()
    if not release:
        fault = cluster.link(
            source,
            target,
            kind=kind or (),
            delay=delay,
            loss=loss,
            duplicate=duplicate,
            reorder=reorder,
            hold=hold,
            reset=reset,
            next=next,
            both_ways=both_ways,
        )
        _announce(fault)
    elif kind or hold or reset or both_ways or {delay, next} != {None} or {loss, duplicate, reorder} != {"0"}:
        raise UsageError("--release takes no other option")
    else:
        _report_healed(cluster.release(source, target))


@app.command(rich_help_panel=PANEL, epilog=for_example("clock n2 --skew=-5s"))
def clock(
    targets: TargetsArgument,
    skew: Annotated[str, _value("DURATION", "Ahead by this much, or behind if negative.")] = "0",
    drift: Annotated[str, _value("SHARE", "Gaining this share of each second, or losing if negative.")] = "0",
) -> None:
    """Set wall clocks wrong; or, with no option, right again."""
    if fault := Cluster.attach().clock(*targets, skew=skew, drift=drift):
        _announce(fault)
    else:
        print("The clocks are right.")


@app.command(
    rich_help_panel=PANEL, epilog=for_example("disk n3 --slow 200ms", "disk n3 --corrupt --table shop.orders")
)
def disk(
    targets: TargetsArgument,
    slow: Annotated[str, _value("DURATION", "Add this to every sync.")] = "0",
    full: Annotated[bool, _flag("full", "Fail every write to the disk.")] = False,
    corrupt: Annotated[bool, _flag("corrupt", "Flush, then flip a byte in one block of data.")] = False,
    table: Annotated[str | None, _value("KEYSPACE[.TABLE]", "Whose block to corrupt.")] = None,
    wipe: Annotated[bool, _flag("wipe", "Empty the disk, restarting the node if it runs.")] = False,
) -> None:
    """Slow, fill, corrupt or wipe disks."""
    if table == "":
        raise UsageError("--table needs a keyspace or a table")
    if table and not corrupt:
        raise UsageError("--table goes with --corrupt")
    fault = Cluster.attach().disk(*targets, slow=slow, full=full, corrupt=table or corrupt, wipe=wipe)
    if corrupt or wipe:
        print(
            f"{'Wiped' if wipe else 'Corrupted a block'}. `ringlab repair` restores what other replicas hold."
        )
    if fault:
        _announce(fault)


@app.command(rich_help_panel=PANEL, context_settings=PASS_OPTIONS, epilog=for_example("advance 11d"))
def advance(
    duration: Annotated[
        str, typer.Argument(metavar="DURATION", help="Such as 90s, 3h or 11d.", show_default=False)
    ],
) -> None:
    """Move every wall clock on, so that TTLs, the hint window and gc_grace pass at once."""
    cluster = Cluster.attach()
    cluster.advance(duration)
    print(f"The clocks are {spell(cluster.advanced)} ahead.")


@app.command(rich_help_panel=PANEL, epilog=for_example("faults --json"))
def faults(json: JsonOption = False) -> None:
    """List the faults that are active."""
    cluster = Cluster.attach()
    active = cluster.faults()
    if json:
        print_json({"faults": active, "advanced": cluster.advanced})
        return
    if active:
        print_table(["ID", "FAULT"], ([fault.id, fault] for fault in active))
    else:
        print("No fault is active.")
    if cluster.advanced:
        print(f"The clocks are {spell(cluster.advanced)} ahead, for good.")


@app.command(rich_help_panel=PANEL, epilog=for_example("heal", "heal 2"))
def heal(
    ids: Annotated[
        list[str] | None,
        typer.Argument(metavar="ID", help="From `ringlab faults`; by default all.", show_default=False),
    ] = None,
) -> None:
    """End some faults, or all. Paused nodes resume, and dead ones start."""
    _report_healed(Cluster.attach().heal(*ids or ()))


def _report_healed(healed: list[ActiveFault]) -> None:
    print("\n".join(f"Healed: {fault}" for fault in healed) or "No fault was active.")
