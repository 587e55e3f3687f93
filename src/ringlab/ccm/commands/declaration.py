"""How a command is declared, and the flags that commands for a cluster and for a node share."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from ringlab.ccm import folders
from ringlab.ccm.cluster import CcmCluster
from ringlab.ccm.errors import ArgumentError, refuse
from ringlab.ccm.node import CcmNode
from ringlab.ccm.options import parse_settings

Flag: TypeAlias = tuple[list[str], dict[str, Any]]


class CcmInvocation(Namespace):
    """One command's arguments, and the cluster and node that it is about."""

    path: str
    node_name: str
    rest: list[str]  # What the command passes on to another program.

    def cluster(self) -> CcmCluster:
        return CcmCluster.load(self.path, self.current())

    def current(self) -> str:
        if (name := folders.current_cluster_name(self.path)) is None:
            raise ArgumentError("No currently active cluster; `ccm create` or `ccm switch` chooses one")
        return name

    def node(self) -> CcmNode:
        cluster = self.cluster()
        if self.node_name not in cluster.nodes:
            raise ArgumentError(f"Unknown node {self.node_name} in cluster {cluster.name}")
        return cluster.nodes[self.node_name]


Action: TypeAlias = Callable[[CcmInvocation], None]


@dataclass(frozen=True)
class CcmCommand:
    """A command, with the flags that it takes and those of ccm's that it refuses."""

    action: Action
    summary: str
    flags: Sequence[Flag] = ()
    refused: str = ""
    passes_on: bool = False

    def run(self, program: str, arguments: list[str], invocation: CcmInvocation) -> None:
        for argument in arguments:
            if (name := argument.partition("=")[0]) in self.refused.split():
                refuse(f"{name} of `{program}`")
        parser = ArgumentParser(
            program, description=self.summary, add_help=not self.passes_on, allow_abbrev=not self.passes_on
        )
        for names, details in self.flags:
            parser.add_argument(*names, **details)
        if self.passes_on:
            _, rest = parser.parse_known_args(arguments, invocation)
            invocation.rest = rest[1:] if rest[:1] == ["--"] else rest
        else:
            parser.parse_intermixed_args(_with_values_attached(arguments), invocation)
        self.action(invocation)


class CcmCommands(dict[str, CcmCommand]):
    """Commands by their names."""

    def add(
        self, name: str, *flags: Flag, refused: str = "", passes_on: bool = False
    ) -> Callable[[Action], Action]:
        def declare(action: Action) -> Action:
            self[name] = CcmCommand(action, action.__doc__ or "", flags, refused, passes_on)
            return action

        return declare


def switch(names: str, help: str, **details: Any) -> Flag:
    return names.split(), {"action": "store_true", "help": help, **details}


def value(names: str, help: str, **details: Any) -> Flag:
    return names.split(), {"help": help, **details}


def _with_values_attached(arguments: list[str]) -> list[str]:
    """A JVM's argument begins with a dash, so argparse would take it for a flag."""
    words = iter(arguments)
    return [f"{word}={next(words, '')}" if word == "--jvm_arg" else word for word in words]


JVM_ARG = value("--jvm_arg", "An argument for the JVM.", action="append", default=[])
START = (
    switch("--skip-wait-other-notice", "Do not wait until the other nodes have marked it up."),
    switch("--no-wait", "The same."),
    JVM_ARG,
    switch(
        "-v --verbose --wait-for-binary-proto --wait-other-notice --root --quiet-windows",
        "These change nothing: a node always serves when the command returns.",
    ),
    value("--jvm-version", "This changes nothing."),
)
STOP = (
    switch("--not-gently", "Kill, as `kill -9` does."),
    switch(
        "-g --gently --no-wait", "These change nothing: a node has always ended when the command returns."
    ),
)
UPDATECONF = (
    value("settings", "Such as 'num_tokens: 16'.", nargs="*"),
    switch("-y --yaml", "Each setting is YAML."),
    switch("--no-hh --no-hinted-handoff", "Store no hints."),
    switch("--batch-cl --batch-commit-log", "Sync each write before it is acknowledged."),
    switch("--periodic-cl --periodic-commit-log", "Sync the commit log periodically."),
    value("--rt --rpc-timeout", "The timeout of requests, in milliseconds.", type=int),
)


def settings_of(given: CcmInvocation) -> dict[str, Any]:
    """Returns the keys of cassandra.yaml that the flags of `updateconf` stand for."""
    settings = parse_settings(given.settings, given.yaml)
    if given.batch_cl and given.periodic_cl:
        raise ArgumentError("give either --batch-cl or --periodic-cl")
    if given.batch_cl or given.periodic_cl:
        settings["commitlog_sync"] = "batch" if given.batch_cl else "periodic"
    if given.no_hh:
        settings["hinted_handoff_enabled"] = False
    if given.rt is not None:
        kinds = "read_", "range_", "write_", "truncate_", ""
        settings |= {f"{kind}request_timeout_in_ms": given.rt for kind in kinds}
    return settings
