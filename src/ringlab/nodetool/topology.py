"""The commands that change the ring."""

from typing import Final
from uuid import UUID

from ringlab.cluster.commands.inspect import node_report
from ringlab.model.topology.membership import Status
from ringlab.nodetool.invocation import Invocation, NodetoolCommands
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN
from ringlab.util.text import clipped
from ringlab.util.user_errors import ClusterError, UsageError

COMMANDS: Final = NodetoolCommands()


@COMMANDS.command("decommission", "Hand the node's ranges over, and leave", "", "-f --force")
def _decommission(run: Invocation) -> None:
    if run.report.mode == "LEAVING" and run.report.is_changing_ring:
        run.print("This node is still decommissioning.")
        return
    try:
        run.cluster.decommission(run.node, force="force" in run.options)
    except ClusterError as error:
        backend = run.cluster.backend
        if run.node in backend.awake() and node_report(backend, run.node).mode != "LEAVING":
            raise UsageError(f"Unsupported operation: {error}") from None
        raise


@COMMANDS.command("removenode", "Take a dead node off the ring, by its host id", "<status|ID>")
def _remove_node(run: Invocation) -> None:
    (written,) = run.arguments
    if written == "status":
        run.print(f"RemovalStatus: {_removal_status(run)}")
        return
    if written == "force":
        raise UsageError("ringlab does not support removenode force; give the host id again")
    try:
        host_id = UUID(written)
    except ValueError:
        raise UsageError(f"Invalid UUID string: {clipped(written)}") from None
    dead = next((each.name for each in run.membership.endpoints if each.host_id == host_id), None)
    if dead is None:
        raise ClusterError("Host ID not found.")
    if dead == run.node:
        raise ClusterError("Cannot remove self")
    if run.report.gossip[dead].up:
        raise ClusterError(
            f"Node /{run.address(dead, with_port=True)} is alive and owns this ID. "
            "Use decommission command to remove it from the ring"
        )
    run.cluster.remove(dead)


def _removal_status(run: Invocation) -> str:
    for entry in run.membership.changes:
        if entry.status is Status.REMOVING:
            return f"Removing token ({entry.endpoint.member.tokens[0]})."
    return "No token removals in process."


@COMMANDS.command("move", "Give a node that has a single token another one", "<token>")
def _move(run: Invocation) -> None:
    written = run.arguments[0].removeprefix("\\")  # Older scripts put a backslash before a minus sign.
    is_number = written.removeprefix("-").isdecimal() and len(written) <= len(str(MIN_TOKEN))
    if not (is_number and MIN_TOKEN <= int(written) <= MAX_TOKEN):
        raise ClusterError(f'For input string: "{clipped(written)}"')
    run.cluster.move(run.node, int(written))


@COMMANDS.command("rebuild", "Stream the node's ranges from other replicas", "[<src-dc-name>]")
def _rebuild(run: Invocation) -> None:
    source = next(iter(run.arguments), None)
    if source and source not in (known := run.membership.ring.node_counts):
        raise UsageError(
            f"Provided datacenter '{source}' is not a valid datacenter, available datacenters are: "
            + ",".join(known)
        )
    run.cluster.rebuild(run.node, source=source)
