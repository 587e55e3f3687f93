"""A schema on a ring: everything that a verdict or a size depends on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ringlab.config.load import describe
from ringlab.config.spec import DEFAULT_DATACENTER, DEFAULT_RACK, ClusterSpec
from ringlab.cql.parse.parser import parse_name
from ringlab.model.schema.tables import Keyspace, Schema, Table
from ringlab.model.settings import Settings
from ringlab.modelling.schema_reader import SchemaReader
from ringlab.modelling.scripts import read_scripts, read_text
from ringlab.placement.layout import Layout, Replication, spelled, strategy_for
from ringlab.ring.replication import NetworkTopologyStrategy, SimpleStrategy
from ringlab.ring.ring import Member
from ringlab.util.text import printable, suggestion
from ringlab.util.user_errors import UsageError

_FEWEST_CHOSEN = 6


@dataclass(frozen=True)
class DataModel:
    """A user's schema, and the layout of each of its keyspaces."""

    reader: SchemaReader
    members: tuple[Member, ...]
    layouts: Mapping[str, Layout]  # By keyspace.
    settings: Settings
    notes: list[str]

    @property
    def schema(self) -> Schema:
        return self.reader.schema

    @property
    def tables(self) -> list[Table]:
        return [table for keyspace in self.schema.user_keyspaces for table in keyspace.tables.values()]

    def layout(self, table: Table) -> Layout:
        return self.layouts[table.keyspace]

    def table(self, written: str) -> Table:
        """Finds a table that is named as TABLE or KEYSPACE.TABLE."""
        keyspace, name = parse_name(written)
        found = [each for each in self.tables if each.name == name and keyspace in (None, each.keyspace)]
        if not found:
            advice = suggestion(name, [each.name for each in self.tables])
            raise UsageError(printable(f"the schema has no table {written!r:.80}; {advice}"))
        if len(found) > 1:
            raise UsageError(f"several keyspaces have a table {name}; name one, such as {found[0].cql_name}")
        return found[0]


def read_model(
    paths: Sequence[Path],
    keyspace: str | None = None,
    file: Path | None = None,
    nodes: int | None = None,
    from_nodetool: Path | None = None,
    replication: Replication = None,
) -> DataModel:
    """Reads the schema, and puts it on the ring that is given, or else on one that fits its replication."""
    if from_nodetool and (file or nodes):
        raise UsageError("--from-nodetool gives the whole ring; leave out --file and --nodes")
    spec = describe(file, {"nodes": nodes}) if file else None
    ring = Layout.from_nodetool(read_text(from_nodetool)) if from_nodetool else None
    known = ring.members if ring else spec.members if spec and spec.names_datacenters else ()

    reader = SchemaReader(keyspace, (member.datacenter for member in known))
    left_out: list[str] = []
    for path in paths:
        for statement in read_scripts(path, left_out):
            reader.read(statement)
    if not reader.schema.user_tables:
        raise UsageError(f"{', '.join(map(str, paths))}: no table is created here")

    notes = [*left_out, *reader.notes]
    declared = [each for each in reader.schema.user_keyspaces if each.name not in reader.assumed]
    if ring is None:
        factors = _factors(declared, replication)
        if spec is None:
            spec = _fitting(factors, nodes, notes)
        elif len(factors) == 1:
            spec = spec.applied_to([Member("", next(iter(factors)), DEFAULT_RACK, ())])
        ring = Layout(spec.members, SimpleStrategy(1), spec.num_tokens, spec.allocation_factor)

    layouts = {}
    for each in reader.schema.keyspaces.values():
        strategy = each.strategy
        if not each.is_system and (replication is not None or each.name in reader.assumed):
            strategy = strategy_for(replication, ring.members)
            if replication is None:
                notes.append(
                    f"No statement creates the keyspace {each.name}, so its replication is taken to be "
                    f"{spelled(strategy)}. --replication sets it."
                )
        if strategy:
            layouts[each.name] = _checked(each, replace(ring, strategy=strategy), notes)
    return DataModel(
        reader, ring.members, layouts, spec.settings if spec else Settings(), [*notes, *ring.notes]
    )


def _factors(keyspaces: Sequence[Keyspace], replication: Replication) -> dict[str, int]:
    """Returns the most replicas that any keyspace has in each datacenter."""
    strategies = [each.strategy for each in keyspaces]
    if replication is not None:
        written = [word.partition("=")[0].strip() for word in str(replication).split(",") if "=" in word]
        names = written or list(_factors(keyspaces, None))
        strategies = [strategy_for(replication, [Member(name, name, DEFAULT_RACK, ()) for name in names])]
    named = [
        name for each in strategies if isinstance(each, NetworkTopologyStrategy) for name, _ in each.factors
    ]
    return {
        name: max((each.factor_in(name) for each in strategies if each), default=0)
        for name in named or [DEFAULT_DATACENTER]
    }


def _fitting(factors: Mapping[str, int], nodes: int | None, notes: list[str]) -> ClusterSpec:
    if nodes is None:
        notes.append(
            "No ring was given, so this one was chosen to fit the replication, with room for a scan to touch "
            "more nodes than a partition does. -n or -f gives yours."
        )
    elif len(factors) > 1:
        notes.append("The schema names several datacenters, so each has that many nodes.")
    sizes = {name: nodes or max(2 * factor, _FEWEST_CHOSEN) for name, factor in factors.items()}
    return ClusterSpec.build(datacenters={name: {DEFAULT_RACK: size} for name, size in sizes.items()})


def _checked(keyspace: Keyspace, layout: Layout, notes: list[str]) -> Layout:
    strategy = layout.strategy
    for datacenter, _ in strategy.factors if isinstance(strategy, NetworkTopologyStrategy) else ():
        if datacenter not in layout.datacenters:
            raise UsageError(
                f"the keyspace {keyspace.name} has replicas in {datacenter!r:.80}, but the ring has only "
                f"{', '.join(layout.datacenters)}; give a ring with that datacenter, or --replication"
            )
    wanted, found = strategy.replication_factor, len(layout.placement.replicas(0))
    if found < wanted:
        notes.append(f"The ring has nodes for only {found} of the {wanted} replicas of {keyspace.name}.")
    return layout
