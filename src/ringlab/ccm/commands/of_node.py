"""The commands of the form `ccm NODE COMMAND`."""

import os
import shlex
import sys
from functools import partial
from pathlib import Path

from ringlab.ccm.commands.declaration import (
    START,
    STOP,
    UPDATECONF,
    CcmCommand,
    CcmCommands,
    CcmInvocation,
    settings_of,
    switch,
    value,
)
from ringlab.ccm.errors import NodeError

COMMANDS = CcmCommands()
_SHORTCUTS = "cleanup", "compact", "decommission", "drain", "flush", "repair", "ring", "status", "version"


@COMMANDS.add(
    "start",
    *START,
    switch("-j --dont-join-ring", "Keep a new node outside the ring."),
    value("--replace-address", "Take the place of the dead node that has this address."),
)
def _start(given: CcmInvocation) -> None:
    """Start the node. A new one joins the ring."""
    given.node().start(
        join_ring=not given.dont_join_ring,
        wait_other_notice=not (given.skip_wait_other_notice or given.no_wait),
        replace_address=given.replace_address,
        jvm_args=given.jvm_arg,
    )


@COMMANDS.add("stop", *STOP, refused="--hang-up")
def _stop(given: CcmInvocation) -> None:
    """Stop the node."""
    if not given.node().stop(gently=not given.not_gently):
        raise NodeError(f"{given.node_name} is not running")


@COMMANDS.add("pause")
def _pause(given: CcmInvocation) -> None:
    """Freeze the node."""
    given.node().pause()


@COMMANDS.add("resume")
def _resume(given: CcmInvocation) -> None:
    """Let the frozen node go on."""
    given.node().resume()


@COMMANDS.add("show")
def _show(given: CcmInvocation) -> None:
    """Show the node's state and description."""
    given.node().show()


@COMMANDS.add("updateconf", *UPDATECONF)
def _updateconf(given: CcmInvocation) -> None:
    """Change the node's cassandra.yaml, from its next start."""
    given.node().set_configuration_options(settings_of(given))


@COMMANDS.add("clear", switch("-a --all", "Delete its log too."))
def _clear(given: CcmInvocation) -> None:
    """Stop the node, and delete its data."""
    node = given.node()
    node.stop()
    node.clear(given.all)


@COMMANDS.add("remove")
def _remove(given: CcmInvocation) -> None:
    """Kill the node and delete it. The other nodes keep it in their rings."""
    given.cluster().remove(given.node())


@COMMANDS.add("showlog")
def _showlog(given: CcmInvocation) -> None:
    """Show the node's system.log: on a terminal, in $PAGER."""
    if not (log := Path(given.node().logfilename())).exists():
        raise NodeError(f"{given.node_name} has logged nothing yet")
    if sys.stdout.isatty():
        pager = shlex.split(os.environ.get("PAGER") or "less")
        os.execvp(pager[0], [*pager, str(log)])
    sys.stdout.write(log.read_text(errors="replace"))


@COMMANDS.add(
    "cqlsh", value("-x --exec", "Run these statements."), switch("-v --verbose", ""), passes_on=True
)
def _cqlsh(given: CcmInvocation) -> None:
    """Open cqlsh on the node. Other arguments are its own."""
    output = given.node().run_cqlsh(given.exec, given.rest)
    sys.stdout.write(output.stdout)
    sys.stderr.write(output.stderr)


@COMMANDS.add("nodetool", passes_on=True)
def _nodetool(given: CcmInvocation) -> None:
    """Run a command of nodetool on the node."""
    _run_nodetool("", given)


def _run_nodetool(command: str, given: CcmInvocation) -> None:
    output = given.node().nodetool(" ".join([command, *given.rest]))
    print(output.stderr, output.stdout, sep="\n")  # ccm prints both on standard output, in this order.


COMMANDS.update(
    (name, CcmCommand(partial(_run_nodetool, name), f"Run `nodetool {name}`.", passes_on=True))
    for name in _SHORTCUTS
)
