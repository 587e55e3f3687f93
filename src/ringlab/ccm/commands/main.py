"""Finds the command that the arguments name, and turns its errors into ccm's exit status."""

import sys
from argparse import ArgumentParser
from collections.abc import Sequence

from ringlab.ccm import folders
from ringlab.ccm.commands import of_cluster, of_node
from ringlab.ccm.commands.declaration import CcmInvocation
from ringlab.ccm.errors import CCMError, NodeError, ToolError, WaitTimeout, refuse

# ccm has these too. They are listed so that none is taken for the name of a node.
_OTHER_CLUSTER_COMMANDS = """
    bulkload enableaoss invalidatecache jconsole scrub setdir setlog setworkload showlastlog showlogs stress
    updatedseconf updatelog4j verify
"""


def run(arguments: Sequence[str]) -> int:
    """Returns 1 if the command fails. A mistake in its flags exits with 2."""
    parser = ArgumentParser("ccm", add_help=False, allow_abbrev=False)
    parser.add_argument("--config-dir")
    common, words = parser.parse_known_args(arguments)
    if not words or words[0] == "-h":
        _print_usage()
        return 1
    first = words[0].lower()
    try:
        path = str(folders.checked_folder(common.config_dir or folders.get_default_path()))
        if first in of_cluster.COMMANDS:
            of_cluster.COMMANDS[first].run(f"ccm {first}", words[1:], CcmInvocation(path=path))
        elif first in _OTHER_CLUSTER_COMMANDS.split() or len(words) == 1:
            refuse(f"the command {words[0]!r}")
        elif (name := words[1].lower()) in of_node.COMMANDS:
            invocation = CcmInvocation(path=path, node_name=words[0])
            of_node.COMMANDS[name].run(f"ccm NODE {name}", words[2:], invocation)
        else:
            refuse(f"the command {' '.join(words[:2])!r}")
    except ToolError as error:
        sys.stdout.write(error.stdout)
        sys.stderr.write(error.stderr)
        return 1
    except (CCMError, NodeError, WaitTimeout) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


def _print_usage() -> None:
    for form, commands in ("COMMAND", of_cluster.COMMANDS), ("NODE COMMAND", of_node.COMMANDS):
        print(f"Usage: ccm {form} [--config-dir FOLDER] [--help]")
        for name, command in commands.items():
            print(f"  {name:14} {command.summary}")
        print()
