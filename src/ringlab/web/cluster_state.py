"""Answers the two questions that the page polls: the state of the cluster, and that of one partition."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import groupby, pairwise
from typing import Any

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.commands.replica_diff import ComparedItem
from ringlab.cluster.targets import typed_key
from ringlab.host.faults.kinds import Fault, LinkFault, NetworkPartition, NodeNames
from ringlab.model.schema.tables import Keyspace, Table
from ringlab.model.types.names import identifier
from ringlab.placement.ownership import OwnedRange, ownership_of
from ringlab.placement.walk import explain
from ringlab.ring.replication import Placement, SimpleStrategy
from ringlab.ring.ring import Member, Ring
from ringlab.ring.token import MIN_TOKEN
from ringlab.util.text import clipped
from ringlab.util.user_errors import ClusterError, UsageError

JsonObject = dict[str, Any]
TablesByName = dict[str, tuple[Keyspace, Table]]  # By KEYSPACE.TABLE, as CQL spells it.

MOST_ITEMS = 60


def state(cluster: ClusterCommands, table: str) -> JsonObject:
    """Returns the nodes, ranges, faults and tables.

    Ownership follows the replication of `table`'s keyspace. With no such table, it assumes one replica.
    The tables are None if no node could say what they are.
    """
    tables = _tables(cluster)
    keyspace = tables[table][0] if tables and table in tables else None
    strategy = (keyspace and keyspace.strategy) or SimpleStrategy(1)
    ownership = ownership_of(Placement(Ring(_members(cluster)), strategy))
    datacenter_of = {node.name: node.datacenter for node in ownership.nodes}
    shares = {node.name: node.effective for node in ownership.nodes}
    standing = {str(number): fault for number, fault in cluster.standing_faults.items()}
    return {
        "name": cluster.spec.name,
        "nodes": [
            {
                "name": node.name,
                "datacenter": node.datacenter,
                "rack": node.rack,
                "state": node.state,
                "owns": shares.get(node.name, 0.0),
                "load": node.load,
                "hints": node.hints,
            }
            for node in cluster.status()
        ],
        "ranges": [
            each
            for datacenter in ownership.datacenters
            for each in _ranges_in(datacenter.datacenter, ownership.ranges, datacenter_of)
        ],
        "faults": [asdict(fault) | {"nodes": _struck(standing.get(fault.id))} for fault in cluster.faults()],
        "tables": None if tables is None else [_table(name, each) for name, (_, each) in tables.items()],
        "keyspace": keyspace and {"name": keyspace.name, "replication": keyspace.replication},
    }


def partition(cluster: ClusterCommands, table: str, key: Sequence[str]) -> JsonObject:
    """Returns a partition's token, the walk that finds its replicas, and what each replica holds.

    The cells on which replicas differ come first, so that they are not among those left out.
    """
    key = typed_key(key)
    found = cluster.replicas(table, *key)
    keyspace, definition = (_tables(cluster) or {}).get(table, (None, None))
    if keyspace is None or keyspace.strategy is None or definition is None:
        raise UsageError(f"no table of yours is named {table}")
    walk = explain(_members(cluster), keyspace.strategy, definition.parse_key(key))
    items = sorted(found.items, key=lambda item: len(item.versions) == 1)
    return {
        "token": str(found.token),
        "turn": _turn(found.token),
        "walk": [asdict(step) | {"token": str(step.token), "turn": _turn(step.token)} for step in walk.steps],
        "replicas": found.replicas,
        "silent": found.silent,
        "items": [_item(item) for item in items[:MOST_ITEMS]],
        "agree": found.agree,
        "left_out": len(items[MOST_ITEMS:]),  # These were compared.
        "more": found.more,  # There are later rows, which were not.
    }


def _table(name: str, table: Table) -> JsonObject:
    return {"name": name, "key": [f"{column.name} {column.type.name}" for column in table.partition_key]}


def _ranges_in(
    datacenter: str, ranges: Sequence[OwnedRange], datacenter_of: Mapping[str, str]
) -> Iterator[JsonObject]:
    """Yields the ring that one datacenter's tokens make, by joining the ranges between each two of them.

    Under SimpleStrategy the replicas can change between two such tokens, and the range is then cut there.
    """
    ends = [at for at, each in enumerate(ranges) if datacenter_of[each.owner] == datacenter]

    def local_replicas(each: OwnedRange) -> list[str]:
        return [node for node in each.replicas if datacenter_of[node] == datacenter]

    for before, end in pairwise([ends[-1] - len(ranges), *ends]):
        for replicas, run in groupby((ranges[at] for at in range(before + 1, end + 1)), local_replicas):
            joined = list(run)
            yield {
                "datacenter": datacenter,
                "start": _turn(joined[0].left),
                "share": sum(each.share for each in joined),
                "owner": ranges[end].owner,
                "replicas": replicas,
            }


def _item(item: ComparedItem) -> JsonObject:
    versions = [
        {
            "nodes": version.nodes,
            "state": version.state,
            "value": version.value and clipped(version.value),
            "timestamp": None if version.timestamp is None else str(version.timestamp),
            "wins": version.wins,
        }
        for version in item.versions
    ]
    return {"row": clipped(item.row), "column": clipped(item.column), "rule": item.rule, "versions": versions}


def _struck(fault: Fault | None) -> NodeNames:
    """Returns the nodes to mark on the ring. For a partition or a link fault, they are its smaller side."""
    match fault:
        case NetworkPartition():
            return min(fault.sides, key=len)
        case LinkFault():
            return min(fault.sources, fault.targets, key=len)
    return fault.nodes if fault else ()


def _members(cluster: ClusterCommands) -> list[Member]:
    return [endpoint.member for endpoint in cluster.membership.serving().endpoints]


def _tables(cluster: ClusterCommands) -> TablesByName | None:
    """Returns the user's tables, as the nodes that answer know them, or None if no node answers."""
    if not cluster.backend.awake():
        return None
    keyspaces = None
    try:
        keyspaces = cluster.schema().user_keyspaces
    except ClusterError:  # A node is starting, or has just died.
        for node in cluster.nodes:
            with suppress(ClusterError):
                keyspaces = keyspaces or cluster.schema([node]).user_keyspaces
    if keyspaces is None:
        return None
    return {
        f"{identifier(keyspace.name)}.{identifier(table.name)}": (keyspace, table)
        for keyspace in keyspaces
        for table in keyspace.tables.values()
    }


def _turn(token: int) -> float:
    """Returns how far round the ring a token lies, from 0 to 1."""
    return (token - MIN_TOKEN) / 2**64
