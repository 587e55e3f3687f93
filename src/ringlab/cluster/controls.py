"""What can be done to any cluster, real or simulated. Methods are named as the commands are."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from os import PathLike
from pathlib import Path
from typing import Any

from google.protobuf.message import Message

from ringlab.cluster.errors import ClusterError, UsageError
from ringlab.cluster.spec import ClusterSpec
from ringlab.model.endpoint import Endpoint
from ringlab.model.errors import InvalidRequest, RequestError
from ringlab.ring.replication import Placement, SimpleStrategy
from ringlab.ring.topology import Ring
from ringlab.rpc import admin_pb2 as admin

QUICK = 5.0  # Seconds to wait for a node to answer a mere question.


@dataclass(frozen=True)
class NodeStatus:
    name: str
    address: str
    port: int
    pid: int | None
    datacenter: str
    rack: str
    up: bool
    tokens: tuple[int, ...]
    owns: float


@dataclass(frozen=True)
class Location:
    token: int
    replicas: list[str]


def describe(file: str | PathLike[str] | None, keys: dict[str, Any]) -> ClusterSpec:
    """A cluster.yaml, its keys given as keywords, or both, in which case the keywords win."""
    if file is None:
        return ClusterSpec.build(**keys)
    from ringlab.cluster.spec_file import load  # PyYAML is slow to import.

    return load(Path(file), **keys)


class Controls(ABC):
    @property
    @abstractmethod
    def endpoints(self) -> dict[str, Endpoint]:
        """By node name."""

    @abstractmethod
    def is_running(self, node: str) -> bool: ...

    @abstractmethod
    def _start(self, nodes: list[str]) -> None: ...

    @abstractmethod
    def _stop(self, nodes: list[str]) -> None: ...

    @abstractmethod
    def _kill(self, nodes: list[str]) -> None: ...

    @abstractmethod
    def _log(self, node: str) -> list[str]: ...

    @abstractmethod
    def _call(self, node: str, method: str, request: Message, timeout: float | None) -> Any:
        """A call of the Admin service. Raises RequestError, or ConnectionError if there is no answer."""

    def _pid(self, node: str) -> int | None:
        return None

    @property
    def nodes(self) -> list[str]:
        return list(self.endpoints)

    def kill(self, *nodes: str) -> None:
        """As `kill -9` does. Peers are not told, and take some 20 seconds to convict."""
        self._kill(self._those(nodes, running=True))

    def stop(self, *nodes: str) -> None:
        """Gracefully. Peers mark the nodes down at once."""
        self._stop(self._those(nodes, running=True))

    def start(self, *nodes: str) -> None:
        """Returns once the nodes serve."""
        self._start(self._those(nodes, running=False))

    def logs(self, *nodes: str) -> list[str]:
        """The lines that the nodes have logged, all of them by default, in order of time."""
        entries: list[str] = []
        for node in self._named(nodes) if nodes else self.nodes:
            for line in self._log(node):
                if line[:1].isdigit() or not entries:
                    entries.append(line)
                else:
                    entries[-1] += f"\n{line}"  # A traceback stays with its entry.
        return "\n".join(sorted(entries, key=lambda entry: entry[:23])).splitlines()

    def status(self, keyspace: str | None = None) -> list[NodeStatus]:
        """`owns` is the share of the keyspace that a node holds a replica of.

        With none named, it is that of any keyspace if all replicate alike, and otherwise of one replica.
        """
        endpoints = self.endpoints
        if keyspace or any(map(self.is_running, endpoints)):
            reply = self._ask_any("status", admin.StatusRequest(keyspace=_text(keyspace or "")))
            owns = {node.name: node.owns for node in reply.nodes}
        else:
            owns = Placement(Ring(e.member for e in endpoints.values()), SimpleStrategy(1)).ownership()
        return [
            NodeStatus(
                name,
                endpoint.address,
                endpoint.port,
                self._pid(name),
                endpoint.member.datacenter,
                endpoint.member.rack,
                self.is_running(name),
                endpoint.member.tokens,
                owns[name],
            )
            for name, endpoint in endpoints.items()
        ]

    def where(self, table: str, *key: object) -> Location:
        """`table` is KEYSPACE.TABLE, and `key` has a value, or its text, for each partition key column."""
        reply = self._ask_any("locate", admin.LocateRequest(table=_text(table), key=map(_text, key)))
        return Location(reply.token, list(reply.replicas))

    def _named(self, targets: Sequence[str]) -> list[str]:
        if not targets:
            raise UsageError("name at least one node")
        nodes = self.nodes
        for target in targets:
            if target not in nodes:
                near = get_close_matches(target.lower(), nodes, n=1, cutoff=0.6)
                hint = f"did you mean {near[0]}?" if near else f"the nodes are {nodes[0]} to {nodes[-1]}"
                raise UsageError(f"there is no node {target}; {hint}")
        return list(dict.fromkeys(targets))

    def _those(self, targets: Sequence[str], running: bool) -> list[str]:
        nodes = self._named(targets)
        for node in nodes:
            if self.is_running(node) != running:
                raise ClusterError(f"{node} is {'not' if running else 'already'} running")
        return nodes

    def _ask_any(self, method: str, request: Message) -> Any:
        problem = "no node is running; start them with `ringlab up`"
        for node in filter(self.is_running, self.nodes):
            try:
                return self._call(node, method, request, QUICK)
            except ConnectionError:
                problem = "no node answers"
            except RequestError as error:
                raise (UsageError if isinstance(error, InvalidRequest) else ClusterError)(
                    error.message
                ) from None
        raise ClusterError(problem)


def _text(value: object) -> str:
    text = value.hex() if isinstance(value, bytes) else str(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UsageError(f"{text!r} is not valid UTF-8") from None
    return text
