"""What can be switched on and off while a node runs, as values that nodes and commands share."""

from typing import Literal

from msgspec import Struct

SwitchName = Literal["handoff", "gossip", "binary", "autocompaction"]


class Switch(Struct, frozen=True):
    """The position of one switch."""

    what: SwitchName
    on: bool
    scope: str = ""  # For handoff, a datacenter if not all. For autocompaction, KEYSPACE.TABLE.


class Switched(Struct, frozen=True):
    """How a running node differs from one that has just started."""

    switches: tuple[Switch, ...] = ()  # Those that an operator or a failure policy has moved.
    failure: str = ""  # Why it needs a restart: it is drained, or a failure policy has acted.
