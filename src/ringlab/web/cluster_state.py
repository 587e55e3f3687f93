"""Answers the two questions that the page polls: the state of the cluster, and that of one partition."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from ringlab.cluster.api import ClusterCommands
from ringlab.cluster.commands.replica_diff import ComparedItem
from ringlab.host.faults.kinds import Fault, LinkFault, NetworkPartition, NodeNames
from ringlab.model.schema.tables import Keyspace, Table
from ringlab.model.types.names import identifier
from ringlab.placement.ownership import ownership_of
from ringlab.placement.walk import explain
from ringlab.ring.replication import Placement, SimpleStrategy
from ringlab.ring.ring import Member, Ring
from ringlab.ring.token import MIN_TOKEN, join_key
from ringlab.util.text import clipped
from ringlab.util.user_errors import ClusterError, UsageError

JsonObject = dict[str, Any]
TablesByName = dict[str, tuple[Keyspace, Table]]  # By KEYSPACE.TABLE, as CQL spells it.

MOST_ITEMS = 60


def state(cluster: ClusterCommands, table: str) -> JsonObject:
    """Returns the nodes, ranges, faults and tables.

    Ownership follows the replication of `table`'s keyspace. With no such table, it assumes one replica.
    """
    tables = _tables(cluster)
    keyspace = tables[table][0] if table in tables else None
    strategy = (keyspace and keyspace.strategy) or SimpleStrategy(1)
    ownership = ownership_of(Placement(Ring(_members(cluster)), strategy))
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
            {"start": _turn(each.left), "share": each.share, "owner": each.owner, "replicas": each.replicas}
            for each in ownership.ranges
        ],
        "faults": [asdict(fault) | {"nodes": _struck(standing.get(fault.id))} for fault in cluster.faults()],
        "tables": [
            {"name": name, "key": [f"{c.name} {c.type.name}" for c in each.partition_key]}
            for name, (_, each) in tables.items()
        ],
        "keyspace": keyspace and {"name": keyspace.name, "replication": keyspace.replication},
    }


def partition(cluster: ClusterCommands, table: str, key: Sequence[str]) -> JsonObject:
    """Returns a partition's token, the walk that finds its replicas, and what each replica holds."""
    found = cluster.replicas(table, *key)
    keyspace, definition = _tables(cluster).get(table, (None, None))
    if keyspace is None or keyspace.strategy is None or definition is None:
        raise UsageError(f"no table of yours is named {table}")
    parts = [column.type.parse(text) for column, text in zip(definition.partition_key, key, strict=True)]
    walk = explain(_members(cluster), keyspace.strategy, join_key(parts))
    return {
        "token": str(found.token),
        "turn": _turn(found.token),
        "walk": [asdict(step) | {"token": str(step.token), "turn": _turn(step.token)} for step in walk.steps],
        "replicas": found.replicas,
        "silent": found.silent,
        "items": [_item(item) for item in found.items[:MOST_ITEMS]],
        "agree": found.agree,
        "more": found.more or len(found.items) > MOST_ITEMS,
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


def _tables(cluster: ClusterCommands) -> TablesByName:
    """Returns the user's tables, as the nodes that answer know them."""
    try:
        keyspaces = cluster.schema().user_keyspaces
    except ClusterError:  # A node is starting, or has just died.
        keyspaces = ()
        for node in cluster.nodes:
            with suppress(ClusterError):
                keyspaces = keyspaces or cluster.schema([node]).user_keyspaces
    return {
        f"{identifier(keyspace.name)}.{identifier(table.name)}": (keyspace, table)
        for keyspace in keyspaces
        for table in keyspace.tables.values()
    }


def _turn(token: int) -> float:
    """Returns how far round the ring a token lies, from 0 to 1."""
    return (token - MIN_TOKEN) / 2**64
