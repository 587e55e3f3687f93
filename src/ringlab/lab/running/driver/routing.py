"""What a driver knows of the hosts, the ring and its statements, and the query plans that it makes of it."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from msgspec import Struct

from ringlab.cql.planner import plan
from ringlab.cql.write.bound_write import WritePlan
from ringlab.lab.running.driver.connection import HostConnection
from ringlab.lab.workload.clients import WorkloadClient
from ringlab.lab.workload.workloads import KEYSPACE
from ringlab.model.endpoint import Endpoint
from ringlab.model.errors import RequestError
from ringlab.model.schema.tables import Schema
from ringlab.model.topology.membership import Membership
from ringlab.model.types import CqlType
from ringlab.model.types.collections import ListOf
from ringlab.ring.replication import Placement, Strategy
from ringlab.ring.ring import Ring
from ringlab.ring.token import join_key, token_of
from ringlab.util.user_errors import ConnectionLost

_FRESH_VALUE = re.compile(r"\b(now|uuid|current_?\w+)\s*\(\s*\)", re.IGNORECASE)


class KnownHost:
    """One node, as a group of clients knows it."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.name = endpoint.name
        self.endpoint = endpoint
        self.is_up = False
        self.connection: HostConnection | None = None
        self.in_flight: dict[asyncio.Future[Any], None] = {}  # A dict, because it keeps its order.

    def settle(self, answer: asyncio.Future[Any], outcome: object) -> None:
        """Learns from the outcome of an attempt whether the connection still works."""
        if answer in self.in_flight:
            del self.in_flight[answer]
            if not self.connection:
                return
            if not isinstance(outcome, ConnectionError):  # A client's timeout is one of those too.
                self.connection.was_heard = True
            elif isinstance(outcome, ConnectionLost):
                self.connection.close()

    def fail_attempts(self) -> None:
        answers, self.in_flight = self.in_flight, {}
        for answer in answers:
            if not answer.done():
                answer.set_result(ConnectionLost(f"the connection to {self.name} was closed"))


class Prepared(Struct):
    """What a driver knows of a statement before it sends it."""

    is_idempotent: bool = False
    is_write: bool = False
    is_conditional: bool = False
    placement: Placement | None = None  # None unless the statement is routed by token.
    key: Sequence[tuple[int, CqlType]] = ()  # The position and the type of each marker of the partition key.

    def replicas(self, values: Sequence[object]) -> tuple[str, ...]:
        if self.placement is None:
            return ()
        try:
            key = join_key([kind.encode(values[position]) for position, kind in self.key])
        except Exception:  # A workload has given a wrong value. The coordinator will say what is wrong.
            return ()
        return self.placement.replicas(token_of(key))


class Router:
    """Orders the hosts that are up for each statement of one group of clients."""

    def __init__(self, client: WorkloadClient, local_datacenter: str) -> None:
        self._client = client
        is_anywhere = client.node or client.datacenter or client.routing == "round_robin"
        self._datacenter = None if is_anywhere else local_datacenter
        self.hosts: dict[str, KnownHost] = {}  # Every node of the ring that the clients may talk to.
        self.connect: Callable[[KnownHost], Awaitable[None]] | None = (
            None  # Tries a host that is down, at once.
        )
        self._ring = Ring(())
        self._schema = Schema({})
        self._prepared: dict[str, Prepared] = {}
        self._orders: dict[tuple[str, ...], tuple[list[KnownHost], list[KnownHost]]] = {}  # By the replicas.

    def learn(self, membership: Membership, schema: Schema) -> None:
        """Takes over a node's ring and schema. New hosts are down until they are marked up."""
        client, known = self._client, self.hosts
        self.hosts = {
            name: known.get(name) or KnownHost(endpoint)
            for name, endpoint in membership.serving().by_name.items()
            if client.node in (None, name) and client.datacenter in (None, endpoint.member.datacenter)
        }
        for name, host in self.hosts.items():
            host.endpoint = membership.by_name[name]
        self._ring, self._schema = membership.ring, schema
        self._prepared.clear()
        self._orders.clear()

    def mark(self, host: KnownHost, is_up: bool) -> None:
        host.is_up = is_up
        self._orders.clear()

    def prepare(self, cql: str) -> Prepared:
        return self._prepared.get(cql) or self._prepared.setdefault(cql, self._describe(cql))

    def query_plan(
        self, replicas: tuple[str, ...], first: str | None, pick: int, tries: int
    ) -> list[KnownHost]:
        """Returns the hosts to try in turn: the local replicas, and then the other local hosts.

        The plan begins with `first` if that is up, and else where `pick` says. It begins one host later for
        each of the application's `tries`. So `first` alone decides it, and a listed operation replays it.
        """
        near, far = self._orders.get(replicas) or self._order(replicas)
        if first and (host := self.hosts.get(first)) and host.is_up:
            if host not in near:
                others = [each for each in _rotated(near, max(0, tries - 1)) + far if each is not host]
                return [*others, host] if tries else [host, *others]
            pick = near.index(host)
        elif replicas and self._client.routing == "primary":
            pick = 0
        start = (pick + tries) % len(near) if near else 0
        return near[start:] + near[:start] + far

    def _order(self, replicas: tuple[str, ...]) -> tuple[list[KnownHost], list[KnownHost]]:
        local = [
            host
            for host in self.hosts.values()
            if host.is_up and self._datacenter in (None, host.endpoint.member.datacenter)
        ]
        near = [host for host in local if host.name in replicas]
        if self._client.routing == "primary":
            near.sort(key=lambda host: replicas.index(host.name))
        self._orders[replicas] = (near, [each for each in local if each not in near]) if near else (local, [])
        return self._orders[replicas]

    def _describe(self, cql: str) -> Prepared:
        try:
            planned = plan(cql, KEYSPACE, self._schema, False)
        except RequestError:
            return Prepared()  # The coordinator will refuse it, unless its schema is newer.
        prepared = Prepared(is_idempotent=True)
        if isinstance(planned, WritePlan):
            prepared.is_write, prepared.is_conditional = True, planned.is_conditional
            prepared.is_idempotent = _is_repeatable(planned, cql)
        if planned.partition_key_indexes and self._client.routing != "round_robin" and not self._client.node:
            strategy = self._schema.keyspaces[planned.tables[0].keyspace].strategy
            if strategy and (self._client.routing == "primary" or not _is_everywhere(strategy, self._ring)):
                prepared.placement = Placement(self._ring, strategy)
            prepared.key = [(at, planned.variables[at].type) for at in planned.partition_key_indexes]
        return prepared


def _is_everywhere(strategy: Strategy, ring: Ring) -> bool:
    """Whether every node is a replica of every key, so that no key needs to be hashed."""
    return strategy.replication_factor >= len(ring.members) and all(
        strategy.factor_in(datacenter) >= count for datacenter, count in ring.node_counts.items()
    )


def _is_repeatable(write: WritePlan, cql: str) -> bool:
    """Whether sending a write twice with one timestamp surely leaves what sending it once would."""
    types = [column.type for table in write.tables for column in table.columns.values()]
    return not (
        write.is_conditional
        or any(table.is_counter for table in write.tables)
        or any(isinstance(each, ListOf) and each.multi_cell for each in types)
        or _FRESH_VALUE.search(cql)
    )


def _rotated(hosts: list[KnownHost], by: int) -> list[KnownHost]:
    by = by % len(hosts) if hosts else 0
    return hosts[by:] + hosts[:by]
