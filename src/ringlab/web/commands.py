"""What the page's buttons do. A button belongs to the command that declares it as its `button`."""

from enum import Enum
from typing import Any

from msgspec import Struct

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.commands.base import Command
from ringlab.cluster.commands.effects import Effect
from ringlab.cluster.commands.faults.healing import ActiveFault
from ringlab.cluster.commands.maintenance import Streamed
from ringlab.cluster.commands.registry import COMMANDS
from ringlab.cluster.commands.topology import TopologyChange
from ringlab.util.text import counted

BUTTONS = {command.button: command for command in COMMANDS.values() if command.button}
ButtonName = Enum("ButtonName", {name: name for name in BUTTONS})  # type: ignore[misc]


class ButtonPress(Struct, forbid_unknown_fields=True):
    """The request that the page sends when one of its command buttons is pressed."""

    name: ButtonName
    targets: list[str] = []  # The chosen nodes, or for `heal` the ids of faults.
    by: str = ""  # The text in the box beside the button. A tour names its table here.


def run_command(cluster: ClusterCommands, press: ButtonPress) -> str:
    """Performs the button's command, and returns the line to show."""
    command = BUTTONS[press.name.value].of_button(cluster.backend, press.targets, press.by)
    return _said(command, cluster.perform(command))


def _said(command: Command[Any], result: Any) -> str:
    """The page has room for one short line, so it words some results differently from the command line."""
    match result:
        case ActiveFault():
            return f"In force: {result}."
        case TopologyChange(joined=str(node), streamed=streamed):
            return f"{node} joined, and was sent {counted(streamed.partitions, 'partition')}."
        case Streamed():
            return f"The repair streamed {counted(result.partitions, 'partition')}."
        case _ if command.effects & Effect.HEALS:
            return f"Healed {counted(len(result), 'fault')}." if result else "There was nothing to heal."
        case None if command.effects & Effect.SETS_CLOCK:
            return "The clock is right."
    return command.describe(result)
