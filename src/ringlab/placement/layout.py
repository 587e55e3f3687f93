"""A ring with a replication strategy, and the changes that one may try on it."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any, Literal, Self, get_args

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.targets import KeyPart, text_of, words_of
from ringlab.config.arguments import Checked, FilePath
from ringlab.config.load import describe
from ringlab.config.spec import MAX_NODES, MAX_NUM_TOKENS, ClusterSpec
from ringlab.config.tokens import MAX_BALANCED_NODES, MAX_BALANCED_TOKENS, draw, with_tokens
from ringlab.config.values import as_choice, as_integer, as_name
from ringlab.cql.keys import MAX_KEY_BYTES
from ringlab.cql.parse.parser import parse_name
from ringlab.model.errors import InvalidRequest
from ringlab.model.types import SCALARS, Scalar
from ringlab.placement.describering import NOTE, OPENING, parse_describering
from ringlab.placement.nodetool_ring import parse_ring
from ringlab.placement.ownership import Ownership, ownership_of
from ringlab.placement.picture.slide import slide
from ringlab.placement.walk import ReplicaWalk, explain
from ringlab.ring.allocation.allocator import allocate
from ringlab.ring.replication import NetworkTopologyStrategy, Placement, SimpleStrategy, Strategy
from ringlab.ring.ring import Member, Ring
from ringlab.ring.token import join_key
from ringlab.util.text import clipped, counted, printable, suggestion
from ringlab.util.user_errors import ClusterError, UsageError

Allocator = Literal["balanced", "random"]
# Written as 3 (in each datacenter), "dc1=3,dc2=2" or "simple:3". None means up to 3 in each datacenter.
Replication = int | str | None

_DEFAULT_FACTOR = 3
_MAX_FACTOR = 32
_MAX_TOKENS = 256_000
# For each new node, the allocator examines every token of the datacenter. This limits the total for one
# `add`, to keep it quick.
_MAX_EXAMINED_TOKENS = 500_000
_KEY_TYPES = {name: type for name, type in SCALARS.items() if name not in ("counter", "duration")}


@dataclass(frozen=True)
class Layout(Checked):
    """A ring and a replication strategy to ask questions of.

    It is immutable: each change returns a new one.
    """

    members: tuple[Member, ...]
    strategy: Strategy
    num_tokens: int = 16  # The default for nodes that are added.
    allocation_factor: int = _DEFAULT_FACTOR  # The replication factor for which new tokens balance the load.
    notes: tuple[str, ...] = ()  # Caveats to show with any result.
    names_used: int = 0  # 5 if n5 is the last name given out. The next node is n6, even if n5 has left.

    @classmethod
    def build(cls, replication: Replication = None, **keys: Any) -> Self:
        """Builds a layout from keyword arguments that are the keys of a cluster.yaml."""
        return cls._of_spec(describe(None, keys), replication)

    @classmethod
    def from_file(cls, file: FilePath, replication: Replication = None, nodes: int | None = None) -> Self:
        """As for `ringlab up`, `nodes` takes the place of the file's nodes or datacenters."""
        from ringlab.config import cluster_file  # PyYAML is slow to import.

        return cls._of_spec(cluster_file.load(Path(file), nodes=nodes), replication)

    @classmethod
    def from_nodetool(cls, output: str, replication: Replication = None) -> Self:
        """Builds a layout from the output of `nodetool ring` or `nodetool describering`.

        Nodes are named by their addresses. Only the second shows a replication, which is then the default.
        """
        strategy = None
        notes: tuple[str, ...] = (NOTE,)
        if OPENING in output:
            members, strategy = parse_describering(output)
        else:
            members, notes = parse_ring(output)
        if strategy is None or replication is not None:
            strategy = strategy_for(replication, members)
        [(num_tokens, _)] = Counter(len(member.tokens) for member in members).most_common(1)
        return cls(members, strategy, num_tokens, notes=notes)

    @classmethod
    def of(
        cls, cluster: ClusterCommands, keyspace: str | None = None, replication: Replication = None
    ) -> Self:
        """Returns a cluster's layout.

        By default it has the replication that all the user's keyspaces share.
        """
        membership, spec = cluster.membership.serving(), cluster.spec
        members = tuple(endpoint.member for endpoint in membership.endpoints)
        if keyspace is not None and replication is not None:
            raise UsageError("a keyspace has its own replication: give one or the other")
        strategy = _strategy_in(cluster, keyspace) if replication is None else None
        strategy = strategy or strategy_for(replication, members)
        return cls(
            members,
            strategy,
            spec.num_tokens,
            spec.allocation_factor,
            (),
            cluster.backend.inventory.last_number,
        )

    @classmethod
    def _of_spec(cls, spec: ClusterSpec, replication: Replication) -> Self:
        strategy = strategy_for(replication, spec.members)
        return cls(
            spec.members, strategy, spec.num_tokens, spec.allocation_factor, _random_token_notes(spec.members)
        )

    @cached_property
    def placement(self) -> Placement:
        return Placement(Ring(self.members), self.strategy)

    @cached_property
    def ownership(self) -> Ownership:
        return ownership_of(self.placement)

    @property
    def datacenters(self) -> list[str]:
        return list(dict.fromkeys(member.datacenter for member in self.members))

    @property
    def headline(self) -> str:
        racks = {(member.datacenter, member.rack) for member in self.members}
        tokens = sum(len(member.tokens) for member in self.members)
        return (
            f"{counted(len(self.members), 'node')} in {counted(len(racks), 'rack')} and "
            f"{counted(len(self.datacenters), 'datacenter')}, {counted(tokens, 'token')}, "
            f"replication {spelled(self.strategy)}"
        )

    def __repr__(self) -> str:
        return f"<Layout: {clipped(printable(self.headline))}>"

    def _repr_html_(self) -> str:
        picture = slide("Who holds the ring", [self.headline], self.placement)
        return f'<div style="max-width: 1280px">{picture}</div>'

    def where(self, *key: KeyPart, types: str | Sequence[str] | None = None) -> ReplicaWalk:
        """Finds a partition key's replicas, and explains each step of the walk.

        `key` has a value, or its text, for each column of the key. `types` gives their types; the default is
        text.
        """
        columns = [key_type(name) for name in (["text"] * len(key) if types is None else words_of(types))]
        if len(columns) != len(key):
            wanted = ", ".join(type.name for type in columns)
            raise UsageError(f"the partition key is ({wanted}): give a value for each column")
        with _as_usage_error():
            parts = [type.parse(text_of(value)) for type, value in zip(columns, key, strict=True)]
        if not any(parts) and len(parts) < 2:
            raise UsageError("Key may not be empty")
        if sum(map(len, parts)) > MAX_KEY_BYTES:
            raise UsageError(f"a key is at most {MAX_KEY_BYTES} bytes")
        return explain(self.members, self.strategy, join_key(parts))

    def named(self, *targets: str) -> list[str]:
        """Returns the nodes in these targets: nodes, racks (`rack1` or `dc1/rack1`) or datacenters."""
        found: list[Member] = []
        for word in words_of(targets):
            group = [m for m in self.members if word in (m.name, m.datacenter, f"{m.datacenter}/{m.rack}")]
            group = group or [member for member in self.members if member.rack == word]
            if not group:
                raise UsageError(f"there is no node, rack or datacenter named {word!r:.80}")
            if len({member.datacenter for member in group}) > 1:
                example = f"{group[0].datacenter}/{word}"
                raise UsageError(f"several datacenters have a {word}; name one, such as {example}")
            found += group
        return list(dict.fromkeys(member.name for member in found))

    def add(
        self,
        count: int = 1,
        to: str | None = None,
        *,
        vnodes: int | None = None,
        allocator: Allocator = "balanced",
        seed: int = 0,
    ) -> Self:
        """Adds nodes one by one to DATACENTER/RACK or, if `to` is a datacenter, each to its smallest rack."""
        count = as_integer(count, ("nodes to add",), 1, MAX_NODES)
        num_tokens = self._checked_num_tokens(vnodes, allocator, count)
        datacenter, rack = self._location(to)
        members = list(self.members)
        local = sum(len(member.tokens) for member in members if member.datacenter == datacenter)
        if allocator == "balanced" and count * (local + count * num_tokens // 2) > _MAX_EXAMINED_TOKENS:
            raise UsageError(
                "too many nodes to balance on a ring this size: add fewer, or allocate at random"
            )
        claimed = {token for member in members for token in member.tokens}
        random, used = Random(seed), self._last_number()
        for number in range(used + 1, used + count + 1):
            sizes = Counter(member.rack for member in members if member.datacenter == datacenter)
            its_rack = rack or min(sizes, key=sizes.__getitem__, default="rack1")
            if allocator == "balanced":
                tokens = allocate(members, datacenter, its_rack, num_tokens, self.allocation_factor, random)
            else:
                tokens = draw(num_tokens, claimed, random)
            claimed.update(tokens)
            members.append(Member(f"n{number}", datacenter, its_rack, tokens))
        return replace(self, members=tuple(members))

    def remove(self, *targets: str) -> Self:
        leaving = set(self.named(*targets))
        members = tuple(member for member in self.members if member.name not in leaving)
        if not members:
            raise UsageError("that would remove every node")
        return replace(self, members=members, names_used=self._last_number())

    def reallocate(self, vnodes: int | None = None, allocator: Allocator = "balanced", seed: int = 0) -> Self:
        """Returns the same nodes with new tokens, as if they had all joined with these settings."""
        num_tokens = self._checked_num_tokens(vnodes, allocator, len(self.members))
        bare = [replace(member, tokens=()) for member in self.members]
        if allocator == "balanced":
            members = with_tokens(bare, num_tokens, self.allocation_factor)
            return replace(self, members=members, num_tokens=num_tokens, notes=_random_token_notes(members))
        random = Random(seed)
        claimed: set[int] = set()
        for index, member in enumerate(bare):
            bare[index] = replace(member, tokens=draw(num_tokens, claimed, random))
            claimed.update(bare[index].tokens)
        return replace(self, members=tuple(bare), num_tokens=num_tokens, notes=())

    def with_racks(self, racks: int) -> Self:
        """Assigns each datacenter's nodes in turn to rack1, rack2 and so on. They keep their tokens."""
        count = as_integer(racks, ("racks",), 1, MAX_NODES)
        dealt: Counter[str] = Counter()
        members = []
        for member in self.members:
            members.append(replace(member, rack=f"rack{dealt[member.datacenter] % count + 1}"))
            dealt[member.datacenter] += 1
        return replace(self, members=tuple(members))

    def with_replication(self, replication: Replication) -> Self:
        return replace(self, strategy=strategy_for(replication, self.members))

    def _last_number(self) -> int:
        numbers = [int(m.name[1:]) for m in self.members if re.fullmatch(r"n[0-9]{1,9}", m.name)]
        return max(self.names_used, len(self.members), *numbers)

    def _checked_num_tokens(self, num_tokens: int | None, allocator: Allocator, nodes: int) -> int:
        as_choice(allocator, ("allocator",), get_args(Allocator))
        each = as_integer(
            self.num_tokens if num_tokens is None else num_tokens, ("vnodes",), 1, MAX_NUM_TOKENS
        )
        if each * nodes > _MAX_TOKENS:
            raise UsageError(f"that makes {each * nodes:,} tokens, and the limit is {_MAX_TOKENS:,}")
        return each

    def _location(self, written: str | None) -> tuple[str, str | None]:
        if written is None:
            return self.members[-1].datacenter, None
        if written not in self.datacenters and any(member.rack == written for member in self.members):
            return self.placement.ring.members[self.named(written)[0]].datacenter, written
        datacenter, slash, rack = written.partition("/")
        return as_name(datacenter, ("datacenter",)), as_name(rack, ("rack",)) if slash else None


def strategy_for(replication: Replication, members: Sequence[Member]) -> Strategy:
    sizes = Counter(member.datacenter for member in members)
    written = str(replication).strip()
    if replication is None:
        factors = {datacenter: min(size, _DEFAULT_FACTOR) for datacenter, size in sizes.items()}
    elif written.startswith("simple:"):
        return SimpleStrategy(_factor(written.removeprefix("simple:"), least=1))
    elif "=" not in written:
        factors = dict.fromkeys(sizes, _factor(written, least=1))
    else:
        factors = {}
        for word in words_of(written):
            datacenter, _, factor = map(str.strip, word.partition("="))
            if datacenter not in sizes:
                raise UsageError(
                    f"there is no datacenter {datacenter!r:.80}; {suggestion(datacenter, sizes)}"
                )
            if datacenter in factors:
                raise UsageError(f"the replication names {datacenter} twice")
            factors[datacenter] = _factor(factor, least=0)
    if not any(factors.values()):
        raise UsageError("the replication keeps no replica anywhere")
    return NetworkTopologyStrategy(tuple(sorted(pair for pair in factors.items() if pair[1])))


def spelled(strategy: Strategy) -> str:
    """Writes a strategy in the form that `strategy_for` reads."""
    if isinstance(strategy, SimpleStrategy):
        return f"simple:{strategy.replication_factor}"
    return ",".join(f"{datacenter}={factor}" for datacenter, factor in strategy.factors)


def key_type(name: str) -> Scalar:
    if (type := _KEY_TYPES.get(name.strip().lower())) is None:
        raise UsageError(f"{name!r:.80} is not a type for a key here; {suggestion(name, _KEY_TYPES)}")
    return type


def where_in(cluster: ClusterCommands, table: str, *key: object) -> ReplicaWalk:
    """Explains a key of one of a cluster's tables, named as KEYSPACE.TABLE."""
    cluster.where(table, *key)  # A node checks first, so that errors match those of other commands.
    keyspace, name = parse_name(table)
    with _as_usage_error():
        serialised = cluster.schema().table(str(keyspace), name).parse_key([text_of(value) for value in key])
    layout = layout_of_table(cluster, table)
    return explain(layout.members, layout.strategy, serialised)


def layout_of_table(cluster: ClusterCommands, table: str) -> Layout:
    strategy = cluster.schema().keyspaces[str(parse_name(table)[0])].strategy
    assert strategy is not None
    return Layout(tuple(each.member for each in cluster.membership.serving().endpoints), strategy)


@contextmanager
def _as_usage_error() -> Iterator[None]:
    try:
        yield
    except InvalidRequest as error:
        raise UsageError(printable(str(error)[:200])) from None


def _factor(text: str, least: int) -> int:
    if re.fullmatch(r"[0-9]{1,2}", text) and least <= int(text) <= _MAX_FACTOR:
        return int(text)
    raise UsageError(
        f"{text!r:.80} is not a replication factor from {least} to {_MAX_FACTOR}; "
        "write 3, dc1=3,dc2=2 or simple:3"
    )


def _strategy_in(cluster: ClusterCommands, keyspace: str | None) -> Strategy | None:
    if keyspace is not None and not any(map(cluster.is_running, cluster.nodes)):
        raise ClusterError("no node is running to tell of its keyspaces; start one, or give the replication")
    strategies = {each.name: each.strategy for each in cluster.schema().user_keyspaces}
    if keyspace is not None:
        qualifier, name = parse_name(keyspace)
        if qualifier or name not in strategies:
            raise UsageError(f"no keyspace of yours is named {keyspace!r:.80}")
        return strategies[name]
    if len(set(strategies.values())) > 1:
        raise UsageError(f"the keyspaces replicate differently; name one of {', '.join(strategies)}")
    return next(iter(strategies.values()), None)


def _random_token_notes(members: Sequence[Member]) -> tuple[str, ...]:
    earlier = members[:-1]
    if len(earlier) < MAX_BALANCED_NODES and sum(len(each.tokens) for each in earlier) < MAX_BALANCED_TOKENS:
        return ()
    limits = f"{MAX_BALANCED_NODES} nodes or {MAX_BALANCED_TOKENS:,} tokens"
    return (f"A new ring is balanced up to {limits}. Later nodes draw their tokens at random.",)
