"""Cassandra's `nodetool`, as a front to a cluster's commands. It works on a simulation too.

Scripts parse nodetool, so the layouts, the flags and the exit codes are those of Cassandra 5.0. The figures
come from the reports of `model.reports`.

- `dispatch` finds the command and the node, and turns errors into exit codes.
- `invocation` is how a command is declared, and what it is given.
- `formats` spells sizes, numbers and tables as Java does.
- `ring_views`, `node_views` and `table_views` have the commands that only look.
- `upkeep`, `switches` and `topology` have the commands that change something.
"""

from ringlab.nodetool.dispatch import NodetoolResult, nodetool

__all__ = ["NodetoolResult", "nodetool"]
