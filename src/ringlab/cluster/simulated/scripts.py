"""Runs a script of CQL statements on a simulation."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path

from ringlab.cluster.simulated.client import ResultSet
from ringlab.cql.parse.script import statements
from ringlab.model.errors import RequestError
from ringlab.util.user_errors import ClusterError, UsageError

_OF_CQLSH = (
    "CAPTURE",
    "CONSISTENCY",
    "COPY",
    "EXPAND",
    "LOGIN",
    "PAGING",
    "SERIAL",
    "SHOW",
    "SOURCE",
    "TRACING",
)


def run_script(script: str | PathLike[str], execute: Callable[[str], ResultSet]) -> ResultSet:
    """Returns the result of the last statement. Text that is one line and ends in `.cql` names a file."""
    if isinstance(script, str) and ("\n" in script or ";" in script or not script.lower().endswith(".cql")):
        origin, text = "", script
    else:
        try:
            origin, text = f"{script}, ", Path(script).read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise UsageError(f"{script} is not UTF-8") from None
        except OSError as error:
            raise UsageError(f"cannot read {script}: {error.strerror}") from None

    def place(start: int) -> str:
        line = text.count("\n", 0, start) + 1
        return f"{origin}line {line}"

    parts = list(statements(text))
    for start, statement in parts:
        if (word := statement.split(maxsplit=1)[0].upper()) in _OF_CQLSH:
            raise UsageError(f"{place(start)}: {word} is a command of cqlsh, and not CQL; nothing was run")
    result = ResultSet()
    for start, statement in parts:
        try:
            result = execute(statement)
        except (RequestError, ClusterError) as error:
            raise ClusterError(f"{place(start)}: {error}") from error
    return result
