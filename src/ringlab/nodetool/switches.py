"""The commands that switch one node's services off and on, and say how they stand."""

from functools import partial
from typing import Final

from ringlab.model.switches import SwitchName
from ringlab.nodetool.formats import aligned
from ringlab.nodetool.invocation import Invocation, NodetoolCommands, in_cql
from ringlab.nodetool.upkeep import SCOPE
from ringlab.util.user_errors import ClusterError, UsageError

COMMANDS: Final = NodetoolCommands()


def _running(is_on: bool) -> str:
    return "running" if is_on else "not running"


def _switch(on: bool, what: SwitchName, run: Invocation) -> None:
    switch = partial(run.cluster.enable if on else run.cluster.disable, what, run.node)
    try:
        if what == "autocompaction":
            for scope in run.scopes(run.arguments):
                switch(tables=in_cql(*scope))
        else:
            switch(datacenter=next(iter(run.arguments), None))
    except ClusterError as error:
        if run.report.mode == "NORMAL":
            raise
        raise UsageError(str(error)) from None  # Cassandra's status for a node in the wrong state is 1.


def _declare_switches() -> None:
    switches: list[tuple[str, SwitchName, str, str]] = [
        ("binary", "binary", "the port for clients", ""),
        ("gossip", "gossip", "gossip", ""),
        ("handoff", "handoff", "the storing of hints", ""),
        ("hintsfordc", "handoff", "the storing of hints for a datacenter", "<datacenter>"),
        ("autocompaction", "autocompaction", "compaction in the background", SCOPE),
    ]
    for name, what, subject, usage in switches:
        COMMANDS.command(f"enable{name}", f"Switch on {subject}", usage)(partial(_switch, True, what))
        COMMANDS.command(f"disable{name}", f"Switch off {subject}", usage)(partial(_switch, False, what))


_declare_switches()


@COMMANDS.command("statusbinary", "Show whether the node takes clients")
def _status_binary(run: Invocation) -> None:
    run.print(_running(run.report.binary_is_on))


@COMMANDS.command("statusgossip", "Show whether the node gossips")
def _status_gossip(run: Invocation) -> None:
    run.print(_running(run.report.gossip_is_on))


@COMMANDS.command("statushandoff", "Show whether the node stores hints")
def _status_handoff(run: Invocation) -> None:
    run.print(f"Hinted handoff is {_running(run.report.handoff_is_on)}")
    run.print(*(f"Data center {name} is disabled" for name in run.report.handoff_disabled_datacenters))


@COMMANDS.command("statusautocompaction", "Show whether tables compact in the background", SCOPE, "-a --all")
def _status_autocompaction(run: Invocation) -> None:
    scopes = {(keyspace.name, table and table.name) for keyspace, table in run.scopes(run.arguments)}
    rows = [
        [each.keyspace, each.name, _running(each.compacts_automatically and run.report.mode != "DRAINED")]
        for each in run.storage.tables
        if scopes & {(each.keyspace, None), (each.keyspace, each.name)}
    ]
    if "all" in run.options:
        run.print(*aligned([["Keyspace", "Table", "Status"], *rows]))
    else:
        states = {state for _, _, state in rows} or {"running"}
        run.print(states.pop() if len(states) == 1 else "partially running")
