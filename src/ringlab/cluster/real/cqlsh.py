"""Reads where a command line of cqlsh would connect, so that it can be aimed at a cluster."""

import sys
from collections.abc import Sequence
from typing import Final, NamedTuple

CQLSH: Final = (sys.executable, "-P", "-m", "cqlshlib")
DEFAULT_PORT: Final = 9042

# The options of cqlsh that take a value. Any other word without a dash is the host or the port.
_WITH_VALUE: Final = (
    *("-p", "--password", "-k", "--keyspace", "-f", "--file", "-e", "--execute", "--browser", "--encoding"),
    *("--cqlshrc", "--credentials", "--cqlversion", "--protocol-version"),
    *("--connect-timeout", "--request-timeout", "-u", "--username"),
)
_SHORT_SWITCHES: Final = "Ct"


class CqlshArguments(NamedTuple):
    """What a command line of cqlsh says of where to connect, and as whom."""

    host: str | None
    port: str | None
    has_username: bool
    others: list[str]  # All of it but the host and the port.


def read_cqlsh_arguments(arguments: Sequence[str]) -> CqlshArguments:
    others: list[str] = []
    places: list[str] = []
    is_value = has_username = False
    for word in arguments:
        (others if is_value or word.startswith("-") or len(places) == 2 else places).append(word)
        option = "" if is_value else word
        has_username |= option.startswith(("-u", "--u"))
        is_value = _takes_value(option)
    host, port, *_ = (*places, None, None)
    return CqlshArguments(host, port, has_username, others)


def _takes_value(option: str) -> bool:
    """cqlsh takes any beginning of a long option, such as --exec, and short ones joined, such as -te."""
    if option.startswith("--"):
        return len(option) > 2 and any(each.startswith(option) for each in _WITH_VALUE)
    return option.startswith("-") and f"-{option[1:].lstrip(_SHORT_SWITCHES)}" in _WITH_VALUE
