"""Every command that changes a cluster. A new class in one of these modules is found without being listed."""

from typing import Any

from ringlab.cluster.commands import maintenance, snapshots, topology
from ringlab.cluster.commands.base import Command
from ringlab.cluster.commands.faults import clock, disk, healing, network, outages, switches

_MODULES = {
    "Faults": (outages, network, clock, disk, switches, healing),
    "Upkeep": (maintenance, snapshots, topology),
}

# The commands under each heading of the help page.
SECTIONS: dict[str, list[type[Command[Any]]]] = {
    heading: [
        each
        for module in modules
        for each in vars(module).values()
        if isinstance(each, type) and issubclass(each, Command)
        if each.__module__ == module.__name__ and "name" in vars(each)
    ]
    for heading, modules in _MODULES.items()
}
COMMANDS = {command.name: command for commands in SECTIONS.values() for command in commands}
