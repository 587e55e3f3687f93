"""A cluster as its user describes it (see docs/cluster-yaml.md), checked and with every token chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from inspect import signature
from os import PathLike
from pathlib import Path
from typing import Literal, Self, get_args

from ringlab.config.values import SpecError, as_boolean, as_choice, as_integer, as_mapping, as_name, expected
from ringlab.host.tls import Tls
from ringlab.model.capacity.description import Capacity
from ringlab.model.settings import Overrides, Settings
from ringlab.ring.ring import Member
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN

__all__ = ["Addresses", "ClusterSpec", "SpecError"]

Addresses = Literal["auto", "loopbacks", "ports"]

DEFAULT_DATACENTER, DEFAULT_RACK = "datacenter1", "rack1"  # As in Cassandra.
MAX_NODES = 1000
MAX_NUM_TOKENS = 1536  # As in Cassandra.
_MAX_ALLOCATION_FACTOR = 9
_MAX_PORT = 65535


@dataclass(frozen=True)
class ClusterSpec:
    """The checked description of a cluster. Make one with `build`, or with `config.load.describe`."""

    name: str
    members: tuple[Member, ...]  # n1, n2, ... in that order.
    num_tokens: int
    allocation_factor: int
    strict: bool
    settings: Settings
    port: int | None  # None leaves the choice to whoever starts the cluster; 0 asks for a free port.
    addresses: Addresses
    authentication: bool = False  # Ask clients for a password, even on loopback.
    tls: str | None = None  # A folder of certificates.
    node_settings: dict[str, Overrides] = field(default_factory=dict, hash=False)  # By target.
    names_datacenters: bool = field(default=True, compare=False)
    capacity: Capacity | None = None  # None is `unlimited`. Only a simulation has a model of capacity.

    def settings_of(self, member: Member) -> Settings:
        """One node's settings. Where several targets include the node, the narrowest wins."""
        settings = self.settings
        for target in member.targets:
            if target in self.node_settings:
                settings = settings.overridden(self.node_settings[target])
        return settings

    def for_processes(self) -> Self:
        """Returns the description without the default model of capacity. Raises SpecError for any other."""
        if self.capacity not in (None, Capacity()):
            problem = "this describes a simulation; processes have the capacity of the machine that runs them"
            raise SpecError(problem, ("capacity",))
        return replace(self, capacity=None)

    def applied_to(self, existing: Sequence[Member]) -> Self:
        """A description that names no datacenter takes that of the first node of a cluster that exists."""
        if self.names_datacenters:
            return self
        name = existing[0].datacenter
        return replace(
            self,
            members=tuple(replace(member, datacenter=name) for member in self.members),
            node_settings={
                target.replace(DEFAULT_DATACENTER, name): each for target, each in self.node_settings.items()
            },
        )

    @classmethod
    def build(
        cls,
        *,
        nodes: int | None = None,
        datacenters: Mapping[str, Mapping[str, int]] | None = None,
        name: str = "ringlab",
        num_tokens: int = 16,
        allocate_tokens_for_local_replication_factor: int = 3,
        tokens: Mapping[str, Sequence[int]] | None = None,
        strict: bool = False,
        settings: Mapping[str, object] | None = None,
        node_settings: Mapping[str, Mapping[str, object]] | None = None,
        port: int | None = None,
        addresses: Addresses = "auto",
        authentication: bool = False,
        tls: str | PathLike[str] | None = None,
        capacity: str | Mapping[str, object] | None = None,
    ) -> Self:
        """Builds a description from cluster.yaml's keys, given as keywords. A mistake raises SpecError."""
        # These are imported here so that a node, which only reads a finished spec, starts without them.
        from ringlab.config.settings import parse_settings
        from ringlab.config.tokens import with_tokens

        locations = _locations(nodes, datacenters)
        given = _given_tokens({} if tokens is None else tokens, list(locations))
        members = [Member(node, *location, given.get(node, ())) for node, location in locations.items()]
        num_tokens = as_integer(num_tokens, ("num_tokens",), 1, MAX_NUM_TOKENS)
        factor = as_integer(
            allocate_tokens_for_local_replication_factor,
            ("allocate_tokens_for_local_replication_factor",),
            1,
            _MAX_ALLOCATION_FACTOR,
        )
        addresses = as_choice(addresses, ("addresses",), get_args(Addresses))
        last_port = _MAX_PORT - (len(members) - 1 if addresses == "ports" else 0)
        spec = cls(
            name=as_name(name, ("name",)),
            num_tokens=num_tokens,
            allocation_factor=factor,
            strict=as_boolean(strict, ("strict",)),
            settings=parse_settings({} if settings is None else settings),
            node_settings={} if node_settings is None else _node_settings(node_settings, members),
            port=None if port is None else as_integer(port, ("port",), 0, last_port),
            addresses=addresses,
            authentication=as_boolean(authentication, ("authentication",)),
            names_datacenters=datacenters is not None,
            tls=None if tls is None else _certificates(tls),
            capacity=Capacity() if capacity is None else _capacity(capacity, members),
            members=with_tokens(members, num_tokens, factor),  # This is slow, so it comes after every check.
        )
        for member in spec.members if spec.node_settings else spec.members[:1]:
            if contradiction := spec.settings_of(member).contradiction:
                raise SpecError(contradiction, ("settings",))
        return spec


KEYS = tuple(signature(ClusterSpec.build).parameters)


def _node_settings(written: object, members: list[Member]) -> dict[str, Overrides]:
    from ringlab.config.settings import parse_overrides
    from ringlab.config.targets import by_target

    return by_target(
        written, ("node_settings",), members, parse_overrides, "{n1: {hinted_handoff_enabled: false}}"
    )


def _capacity(written: object, members: list[Member]) -> Capacity | None:
    from ringlab.config.capacity import parse_capacity

    return parse_capacity(written, members)


def _locations(nodes: object, datacenters: object) -> dict[str, tuple[str, str]]:
    """Returns the datacenter and rack of each node, by the node's name."""
    if datacenters is None:
        count = 3 if nodes is None else as_integer(nodes, ("nodes",), 1, MAX_NODES)
        datacenters = {DEFAULT_DATACENTER: {DEFAULT_RACK: count}}
    elif nodes is not None:
        raise SpecError("give either nodes or datacenters, not both", ("nodes",))

    locations: list[tuple[str, str]] = []
    for datacenter, racks in _filled(datacenters, ("datacenters",), "{dc1: {rack1: 3}}").items():
        for rack, size in _filled(racks, ("datacenters", datacenter), "{rack1: 3}").items():
            key = ("datacenters", datacenter, rack)
            locations += [(datacenter, rack)] * as_integer(size, key, 1, MAX_NODES)
            if len(locations) > MAX_NODES:
                raise SpecError(f"this makes {len(locations)} nodes, and the limit is {MAX_NODES}", key)
    return {f"n{number}": location for number, location in enumerate(locations, start=1)}


def _certificates(folder: object) -> str:
    if not isinstance(folder, str | PathLike) or not str(folder).isprintable():
        raise expected("a folder of certificates, such as `ringlab certs` writes", folder, ("tls",))
    tls = Tls(Path(folder).absolute())
    try:
        tls.server_context()
    except OSError as error:
        raise SpecError(str(error), ("tls",)) from None
    return str(tls.folder)


def _filled(value: object, key: tuple[str, ...], example: str) -> dict[str, object]:
    what = f"a mapping such as {example}"
    if mapping := as_mapping(value, key, what):
        return mapping
    raise expected(what, value, key)


def _given_tokens(written: object, nodes: list[str]) -> dict[str, tuple[int, ...]]:
    given = {}
    owners: dict[int, str] = {}
    for node, values in as_mapping(written, ("tokens",), "a mapping such as {n1: [0]}").items():
        if node not in nodes:
            known = f"the nodes are n1 to {nodes[-1]}" if len(nodes) > 1 else "the only node is n1"
            raise SpecError(f"no such node; {known}", ("tokens", node))
        if not isinstance(values, list | tuple | range) or not 1 <= len(values) <= MAX_NUM_TOKENS:
            raise expected(f"a list of 1 to {MAX_NUM_TOKENS} tokens", values, ("tokens", node))
        tokens = []
        for position, value in enumerate(values):
            key = ("tokens", node, position)
            token = as_integer(value, key, MIN_TOKEN, MAX_TOKEN)
            if token in owners:
                raise SpecError(f"token {token} is already given to {owners[token]}", key)
            owners[token] = node
            tokens.append(token)
        given[node] = tuple(sorted(tokens))
    return given
