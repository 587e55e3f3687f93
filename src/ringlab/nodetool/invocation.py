"""How a command of nodetool is declared, and what it is given when it runs."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from ipaddress import IPv4Address
from typing import Final, NamedTuple

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.commands.inspect import node_report, storage_report
from ringlab.model.endpoint import Endpoint
from ringlab.model.reports.node import NodeReport
from ringlab.model.reports.storage import StorageReport
from ringlab.model.schema.tables import Keyspace, Schema, Table
from ringlab.model.topology.membership import Membership, decode_membership
from ringlab.model.types.names import identifier
from ringlab.util.text import clipped
from ringlab.util.user_errors import ClusterError, UsageError

# An option is declared by its spellings, the last of which is its name. `=` ends one that takes a value.
GLOBAL_OPTIONS: Final = (
    *("-h --host=", "-p --port=", "-pp --print-port"),
    *("-u --username=", "-pw --password=", "-pwf --password-file="),
)
_OPTION = re.compile(r"-[^0-9]")  # A negative number is an argument.


class NodetoolExit(Exception):
    """Ends a command, which has printed why, with the status 1."""


@dataclass
class Invocation:
    """One command line, the node that it is aimed at, and the output so far."""

    cluster: ClusterCommands
    node: str
    arguments: list[str]
    options: Mapping[str, str]  # By name, without the dashes. A flag's value is empty.
    output: list[str] = field(default_factory=list)

    def print(self, *lines: str) -> None:
        self.output += lines

    @cached_property
    def report(self) -> NodeReport:
        return node_report(self.cluster.backend, self.node)

    @cached_property
    def storage(self) -> StorageReport:
        return storage_report(self.cluster.backend, self.node)

    @cached_property
    def schema(self) -> Schema:
        return self.cluster.schema([self.node])

    @property
    def membership(self) -> Membership:
        """The ring in this node's opinion."""
        return decode_membership(self.report.ring)

    @property
    def local(self) -> Endpoint:
        return self.report.gossip[self.node].endpoint

    def address(self, node: str, with_port: bool = False) -> str:
        membership = self.membership
        endpoint = membership.entries[node].endpoint
        port = f":{endpoint.storage_port}" if with_port or "print-port" in self.options else ""
        return shown_address(endpoint, membership.endpoints) + port

    def keyspace(self, name: str) -> Keyspace:
        keyspace = self.schema.keyspaces.get(name)
        if keyspace is None or keyspace.virtual:
            raise UsageError(f"Keyspace [{name}] does not exist.")
        return keyspace

    def table(self, keyspace: str, name: str) -> Table:
        if table := self.keyspace(keyspace).tables.get(name):
            return table
        raise ClusterError(f"Unknown keyspace/cf pair ({keyspace}.{name})")

    def scopes(self, arguments: Sequence[str]) -> list[tuple[Keyspace, Table | None]]:
        """Reads `[KEYSPACE [TABLE...]]`. The local system keyspaces store nothing, and are left out."""
        keyspaces = [self.keyspace(arguments[0])] if arguments else self.schema.keyspaces.values()
        tables: list[Table | None] = [self.table(arguments[0], name) for name in arguments[1:]]
        return [(each, table) for each in keyspaces if not each.is_local for table in tables or [None]]


def shown_address(endpoint: Endpoint, ring: Sequence[Endpoint]) -> str:
    """A deployed node's broadcast address is made up, but health checks look for the machine's own."""
    host = endpoint.peer_host
    if endpoint.keeper_port and all(each.peer_host != host for each in ring if each.name != endpoint.name):
        with suppress(ValueError):  # Other nodes may reach it by a name.
            return str(IPv4Address(host))
    return endpoint.broadcast_address


def in_cql(keyspace: Keyspace, table: Table | None) -> str:
    """Spells a scope as ringlab's commands take it. nodetool's names are case-sensitive without quotes."""
    return table.cql_name if table else identifier(keyspace.name)


Runner = Callable[[Invocation], None]


class NodetoolCommand(NamedTuple):
    """A command's function, with its help and its syntax."""

    run: Runner
    summary: str
    usage: str  # Its arguments. It takes as many as there are words, or any number after `...`.
    options: Sequence[str]

    def check(self, arguments: list[str]) -> None:
        words = self.usage.split()
        if "..." not in self.usage and (extra := arguments[len(words) :]):
            raise UsageError(f"Found unexpected parameters: [{', '.join(extra)}]")
        if missing := [word for word in words if word.startswith("<")][len(arguments) :]:
            raise UsageError(f"Required parameters are missing: {' '.join(missing)}")


class NodetoolCommands(dict[str, NodetoolCommand]):
    """The commands of one module, by name."""

    def command(self, name: str, summary: str, usage: str = "", *options: str) -> Callable[[Runner], Runner]:
        def declare(run: Runner) -> Runner:
            self[name] = NodetoolCommand(run, summary, usage, options)
            return run

        return declare


def read_arguments(words: Iterator[str], declared: Sequence[str], options: dict[str, str]) -> Iterator[str]:
    """Yields the words that are not options, and adds the options that it passes to `options`."""
    known = {spelling: each for each in declared for spelling in each.rstrip("=").split()}
    for word in words:
        spelling, equals, value = word.partition("=")
        if word == "--":
            yield from words
        elif not _OPTION.match(word):
            yield word
        elif (option := known.get(spelling)) is None or (equals and not option.endswith("=")):
            raise UsageError(f"ringlab does not support the option {clipped(spelling)} here")
        else:
            given = next(words, None) if option.endswith("=") and not equals else value
            if given is None:
                raise UsageError(f"Required values for option '{spelling}' not provided")
            options[option.split()[-1].strip("-=")] = given
