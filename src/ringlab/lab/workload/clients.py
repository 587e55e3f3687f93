"""The clients of an experiment: how each talks to the cluster."""

import math
from dataclasses import dataclass
from functools import partial

from ringlab.config.section import Section, duration, duration_range, each, fraction, integer, one_of, rate
from ringlab.config.values import KeyPath, SpecError, as_name
from ringlab.lab.history import FINAL
from ringlab.model.consistency import Consistency

MOST_CLIENTS = 1_000
CAUSES = ("unavailable", "timeout", "failure", "connection")

_KEYS = (
    *("count", "name", "rate", "consistency", "read", "write", "reads", "deletes", "datacenter", "node"),
    *("timestamps", "skew", "precision", "retries", "retry_on", "timeout", "from", "until"),
)
level = one_of(list(Consistency.__members__))


@dataclass(frozen=True)
class WorkloadClient:
    """The settings of one client of an experiment. A client has one operation in flight at a time."""

    name: str
    group: str = ""
    key: KeyPath = ()  # Where the experiment's file describes this client, for error messages.
    rate: float = 20.0
    read: str = "QUORUM"
    write: str = "QUORUM"
    reads: float | None = None  # These two shares override the workload's.
    deletes: float | None = None
    datacenter: str | None = None
    node: str | None = None  # Its only coordinator. With None, it uses any running node of its datacenter.
    own_timestamps: bool = True
    skew: tuple[float, float] = (0.0, 0.0)  # Its clock is off by an amount drawn from this range.
    precision: float = 1e-6  # Its timestamps are multiples of this many seconds.
    retries: int = 0
    retry_on: tuple[str, ...] = CAUSES
    timeout: float = 12.0
    start: float = 0.0
    until: float | None = None

    @property
    def serial(self) -> str:
        """The serial consistency level of its transactions. It is local if the level of its reads is."""
        return "LOCAL_SERIAL" if self.read.startswith("LOCAL_") else "SERIAL"


def parse_clients(written: object, key: KeyPath) -> list[WorkloadClient]:
    clients: list[WorkloadClient] = []
    for section in each(lambda value, at: Section(value, at, _KEYS))(written, key):
        count = section.get("count", integer(1, MOST_CLIENTS), 1)
        group = section.get("name", as_name, "")
        if group == FINAL:
            raise section.error("name", f"`{FINAL}` is the client that reads every key at the end")
        if "node" in section and "datacenter" in section:
            raise section.error("node", "give either node or datacenter, not both")
        own_timestamps = section.get("timestamps", one_of(["client", "server"]), "client") == "client"
        for name in ("skew", "precision"):
            if name in section and not own_timestamps:
                raise section.error(name, "a client's clock matters only with `timestamps: client`")
        if "retry_on" in section and "retries" not in section:
            raise section.error("retry_on", "this matters only with `retries`")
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
                    section.get("rate", rate, WorkloadClient.rate),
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
                )
            )
    if not clients:
        raise SpecError("an experiment needs at least one client", key)
    return clients
