"""What the page's buttons do. Each calls the cluster's method, and says what happened."""

from typing import Literal

from msgspec import Struct

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.commands.topology import TopologyChange
from ringlab.util.text import counted
from ringlab.util.user_errors import UsageError


class Command(Struct, forbid_unknown_fields=True):
    name: Literal["kill", "start", "pause", "resume", "partition", "delay", "skew", "heal", "add", "repair"]
    targets: list[str] = []  # Nodes. For `heal`, faults; for `add`, a node whose rack the new one joins.
    by: str = ""  # The duration of a delay or a skew.


def run_command(cluster: ClusterCommands, command: Command) -> str:
    targets = command.targets
    match command.name:
        case "kill":
            return f"Killed {', '.join(cluster.kill(targets))}."
        case "start":
            return f"Started {', '.join(cluster.start(targets))}."
        case "pause":
            return f"Paused {', '.join(cluster.pause(targets))}."
        case "resume":
            return f"Resumed {', '.join(cluster.resume(targets))}."
        case "partition":
            return f"In force: {cluster.partition(targets)}."
        case "delay":
            return f"In force: {cluster.link(targets, 'all', delay=command.by, both_ways=True)}."
        case "skew":
            fault = cluster.clock(targets, skew=command.by)
            return f"In force: {fault}." if fault else "The clock is right."
        case "heal":
            healed = cluster.heal(*targets)
            return f"Healed {counted(len(healed), 'fault')}." if healed else "There was nothing to heal."
        case "add":
            change = _add(cluster, targets[0]) if targets else cluster.add()
            return f"{change.joined} joined, and was sent {counted(change.streamed.partitions, 'partition')}."
        case "repair":
            streamed = cluster.repair(node=targets or None)
            return f"The repair streamed {counted(streamed.partitions, 'partition')}."


def _add(cluster: ClusterCommands, beside: str) -> TopologyChange:
    if beside not in cluster.endpoints:
        raise UsageError(f"there is no node named {beside!r}")
    member = cluster.endpoints[beside].member
    return cluster.add(datacenter=member.datacenter, rack=member.rack)
