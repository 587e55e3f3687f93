"""The clients of an experiment: how each talks to the cluster."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from ringlab.config.section import Section, duration, duration_range, each, flag, fraction, integer, one_of
from ringlab.config.values import KeyPath, SpecError, as_name
from ringlab.lab.history import FINAL
from ringlab.lab.workload.rates import RateCurve, parse_rates
from ringlab.model.consistency import Consistency

MOST_CLIENTS = 1_000
CAUSES = ("unavailable", "timeout", "failure", "connection")
ROUTINGS = ("token", "primary", "round_robin")
RETRY_POLICIES = ("fallthrough", "default", "downgrading")

_MAX_IN_FLIGHT = 32_768  # A connection of the native protocol has this many streams.
_SHORTEST_PERIOD_S = 0.1  # Of heartbeats and reconnections.
_LONGEST_BACKOFF_S = 600.0
_KEYS = (
    *("count", "name", "rate", "consistency", "read", "write", "reads", "deletes", "datacenter", "node"),
    *("timestamps", "skew", "precision", "retries", "retry_on", "timeout", "from", "until"),
    *("arrivals", "max_in_flight", "ramp", "spike", "backoff", "jitter", "routing", "retry_policy"),
    *("idempotent", "speculate", "heartbeat", "heartbeat_timeout", "reconnect"),
)
level = one_of(list(Consistency.__members__))


@dataclass(frozen=True)
class WorkloadClient:
    """The settings of one client of an experiment."""

    name: str
    group: str = ""
    key: KeyPath = ()  # Where the experiment's file describes this client, for error messages.
    rates: RateCurve = RateCurve(20.0)  # noqa: RUF009 (It is frozen.)
    read: str = "QUORUM"
    write: str = "QUORUM"
    reads: float | None = None  # These two shares override the workload's.
    deletes: float | None = None
    datacenter: str | None = None
    node: str | None = None  # Its only coordinator. With None, `routing` chooses one in its datacenter.
    own_timestamps: bool = True
    skew: tuple[float, float] = (0.0, 0.0)  # Its clock is off by an amount drawn from this range.
    precision: float = 1e-6  # Its timestamps are multiples of this many seconds.
    retries: int = 0
    retry_on: tuple[str, ...] = CAUSES
    timeout: float = 12.0
    start: float = 0.0
    until: float | None = None
    is_open: bool = False  # Whether it begins each operation without waiting for the one before.
    scale: int = 1  # Each of its operations stands for this many.
    pool_size: int = _MAX_IN_FLIGHT  # How many attempts its whole group may have in flight on one node.
    backoff: tuple[float, float] = (0.0, 0.0)  # The wait before its first retry, and the longest.
    jitter: float = 1.0  # The share of each such wait that is left to chance.
    routing: str = "token"
    retry_policy: str = "fallthrough"
    idempotent: bool | None = None  # With None, each statement is judged by itself.
    speculate_after: float = 0.0
    speculations: int = 0
    heartbeat: float = 30.0
    heartbeat_timeout: float = 30.0
    reconnect: tuple[float, float] = (1.0, 600.0)  # The wait before the first attempt, and the longest.

    @property
    def rate(self) -> float:
        """The `rate` as the file gives it."""
        return self.rates.base

    @property
    def thinning(self) -> int:
        """One in so many of its operations is sent. In a closed loop, `scale` divides the clients instead."""
        return self.scale if self.is_open else 1

    def working_time(self, duration: float) -> tuple[float, float]:
        return self.start, duration if self.until is None else min(self.until, duration)

    @property
    def serial(self) -> str:
        """The serial consistency level of its transactions. It is local if the level of its reads is."""
        return "LOCAL_SERIAL" if self.read.startswith("LOCAL_") else "SERIAL"


def described_together(clients: list[WorkloadClient]) -> dict[str, list[WorkloadClient]]:
    """Groups the clients by their entry in the experiment's file, and names each group."""
    entries = defaultdict(list)
    for client in clients:
        entries[client.key].append(client)
    named: dict[str, list[WorkloadClient]] = defaultdict(list)
    for alike in entries.values():
        first, last = alike[0].group, alike[-1].group
        named[first if first == last else f"{first} to {last}"] += alike
    return named


def parse_clients(written: object, key: KeyPath, scale: int = 1) -> list[WorkloadClient]:
    clients: list[WorkloadClient] = []
    for section in each(lambda value, at: Section(value, at, _KEYS))(written, key):
        is_open = section.get("arrivals", one_of(["closed", "open"]), "closed") == "open"
        count = _count(section, 1 if is_open else scale)
        rates = parse_rates(section, WorkloadClient.rates.base)
        behaviour = _pool(section, is_open, count, scale) | _retrying(section) | _connections(section)
        group = section.get("name", as_name, "")
        if group == FINAL:
            raise section.error("name", f"`{FINAL}` is the client that reads every key at the end")
        if "node" in section and "datacenter" in section:
            raise section.error("node", "give either node or datacenter, not both")
        own_timestamps = section.get("timestamps", one_of(["client", "server"]), "client") == "client"
        for name in ("skew", "precision"):
            if name in section and not own_timestamps:
                raise section.error(name, "a client's clock matters only with `timestamps: client`")
        if not section.get("timeout", duration, WorkloadClient.timeout):
            raise section.error("timeout", "expected more than 0s")
        if section.get("until", duration, math.inf) <= section.get("from", duration, 0.0):
            raise section.error("until", "this must be later than `from`")
        if len(clients) + count > MOST_CLIENTS:
            raise section.error("count", f"the limit is {MOST_CLIENTS:,} clients in all")
        both = section.get("consistency", level, "QUORUM")
        read, write = section.get("read", level, both), section.get("write", level, both)
        if read == "ANY":
            problem = "ANY is only for writes; give `read` another level"
            raise section.error("read" if "read" in section else "consistency", problem)
        if write.endswith("SERIAL"):
            problem = f"{write} is only for reads; give `write` another level"
            raise section.error("write" if "write" in section else "consistency", problem)
        for number in range(1, count + 1):
            name = f"c{len(clients) + 1}" if not group else group if count == 1 else f"{group}{number}"
            if any(client.name == name for client in clients):
                raise section.error("name", f"two clients are named {name}")
            clients.append(
                WorkloadClient(
                    name,
                    group or name,
                    section.key,
                    rates,
                    read,
                    write,
                    section.get("reads", fraction, None),
                    section.get("deletes", fraction, None),
                    section.get("datacenter", as_name, None),
                    section.get("node", as_name, None),
                    own_timestamps,
                    section.get("skew", partial(duration_range, signed=True), WorkloadClient.skew),
                    max(WorkloadClient.precision, section.get("precision", duration, 0.0)),
                    section.get("retries", integer(0, 100), 0),
                    tuple(section.get("retry_on", each(one_of(CAUSES)), list(CAUSES))),
                    section.get("timeout", duration, WorkloadClient.timeout),
                    section.get("from", duration, 0.0),
                    section.get("until", duration, None),
                    is_open,
                    scale,
                    **behaviour,
                )
            )
    if not clients:
        raise SpecError("an experiment needs at least one client", key)
    return clients


def _count(section: Section, stands_for: int) -> int:
    """A closed loop slows down with the cluster, by how many clients wait. So `scale` must divide those."""
    count = section.get("count", integer(1, MOST_CLIENTS * stands_for), 1)
    if count % stands_for:
        raise section.error(
            "count",
            f"with `scale: {stands_for}`, one closed-loop client stands for {stands_for:,}; "
            f"give a `count` that is a multiple of that, or `arrivals: open`",
        )
    return count // stands_for


def _pool(section: Section, is_open: bool, count: int, scale: int) -> dict[str, Any]:
    if "max_in_flight" in section and not is_open:
        raise section.error("max_in_flight", "this matters only with `arrivals: open`")
    limit = section.get("max_in_flight", integer(1, 2**31), _MAX_IN_FLIGHT) * count
    return {"pool_size": math.ceil(limit / scale) if is_open else limit}


def _retrying(section: Section) -> dict[str, Any]:
    for name, needed in ("retry_on", "retries"), ("backoff", "retries"), ("jitter", "backoff"):
        if name in section and needed not in section:
            raise section.error(name, f"this matters only with `{needed}`")
    first, longest = backoff = section.get("backoff", duration_range, WorkloadClient.backoff)
    if longest > _LONGEST_BACKOFF_S or (longest and not first):
        raise section.error("backoff", "expected a wait of up to 10m, or a range such as 100ms..10s")
    after, times = section.get("speculate", _speculation, (0.0, 0))
    return {
        "backoff": backoff,
        "jitter": section.get("jitter", fraction, WorkloadClient.jitter),
        "retry_policy": section.get("retry_policy", one_of(RETRY_POLICIES), WorkloadClient.retry_policy),
        "idempotent": section.get("idempotent", flag, None),
        "speculate_after": after,
        "speculations": times,
    }


def _speculation(written: object, key: KeyPath) -> tuple[float, int]:
    if not isinstance(written, Mapping):
        return duration(written, key), 1
    section = Section(written, key, ("after", "times"))
    return section.need("after", duration), section.get("times", integer(0, 100), 1)


def _connections(section: Section) -> dict[str, Any]:
    if "routing" in section and "node" in section:
        raise section.error("routing", "give either node or routing, not both")
    heartbeat = section.get("heartbeat", duration, WorkloadClient.heartbeat)
    if 0 < heartbeat < _SHORTEST_PERIOD_S:
        raise section.error("heartbeat", "expected at least 100ms, or 0s for no heartbeats")
    if "heartbeat_timeout" in section and not heartbeat:
        raise section.error("heartbeat_timeout", "this matters only with heartbeats")
    if not section.get("heartbeat_timeout", duration, math.inf):
        raise section.error("heartbeat_timeout", "expected more than 0s")
    reconnect = section.get("reconnect", duration_range, WorkloadClient.reconnect)
    if reconnect[0] < _SHORTEST_PERIOD_S:
        raise section.error("reconnect", "expected at least 100ms")
    return {
        "routing": section.get("routing", one_of(ROUTINGS), WorkloadClient.routing),
        "heartbeat": heartbeat,
        "heartbeat_timeout": section.get("heartbeat_timeout", duration, heartbeat),
        "reconnect": reconnect,
    }
