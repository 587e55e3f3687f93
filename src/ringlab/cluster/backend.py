"""What processes and simulation must each provide. Every command is written once, on top of this."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from difflib import get_close_matches
from functools import lru_cache
from typing import Annotated, Any

from google.protobuf.message import Message
from msgspec import msgpack

from ringlab.config.arguments import Checked
from ringlab.config.spec import ClusterSpec
from ringlab.host.events import Event
from ringlab.host.faults.kinds import CLIENT, Faults
from ringlab.model.endpoint import Endpoint
from ringlab.model.errors import InvalidRequest, RequestError
from ringlab.model.membership import Membership
from ringlab.model.schema.catalog import Catalog
from ringlab.model.schema.definitions import Entry
from ringlab.model.schema.tables import Schema
from ringlab.ring.ring import Member
from ringlab.rpc import admin_pb2 as admin
from ringlab.util.quantities import Duration
from ringlab.util.text import printable
from ringlab.util.user_errors import ClusterError, UsageError

QUICK = 5.0  # Seconds to wait for a node to answer a mere question.

# A node, a rack, a datacenter or `all`; several of them, in a list or joined by commas.
Targets = str | Iterable[str]
OnProgress = Callable[[admin.Progress], None]


class Backend(Checked, ABC):
    @property
    @abstractmethod
    def spec(self) -> ClusterSpec:
        """The cluster as it was described. Its nodes may have changed since."""

    @property
    @abstractmethod
    def membership(self) -> Membership: ...

    @abstractmethod
    def is_running(self, node: str) -> bool:
        """A paused node is running."""

    @abstractmethod
    def is_paused(self, node: str) -> bool: ...

    @abstractmethod
    def sleep(self, duration: Duration) -> None: ...

    @abstractmethod
    def now_us(self) -> int:
        """The true time."""

    @abstractmethod
    def events(self, gossip: bool = True) -> AbstractContextManager[list[Event]]:
        """Collects what the nodes report during the block. The list is complete when the block ends."""

    @abstractmethod
    def _start(self, nodes: list[str]) -> None: ...

    @abstractmethod
    def _stop(self, nodes: list[str]) -> None: ...

    @abstractmethod
    def _kill(self, nodes: list[str], power_loss: bool = False) -> None: ...

    @abstractmethod
    def _pause(self, nodes: list[str]) -> None: ...

    @abstractmethod
    def _resume(self, nodes: list[str]) -> None: ...

    @abstractmethod
    def _wipe(self, node: str) -> None:
        """Empty the disk of a node that is not running."""

    @abstractmethod
    def _discard(self, node: str) -> None:
        """Delete all that is left of a node that is no longer a member, and is not running."""

    @abstractmethod
    def _log(self, node: str) -> list[str]: ...

    @abstractmethod
    def _faults(self) -> Faults: ...

    @abstractmethod
    def _change_faults(self, change: Callable[[Faults], Faults]) -> Faults:
        """Store the changed faults for nodes that start later, and apply them to those that run."""

    @abstractmethod
    def _tally(self, node: str) -> dict[str, int]:
        """The node's `Links.tally`."""

    @abstractmethod
    def _store_membership(self, membership: Membership) -> None:
        """For the nodes that start from now on."""

    @abstractmethod
    def _new_endpoint(self, member: Member) -> Endpoint: ...

    @abstractmethod
    def _sole_change(self) -> AbstractContextManager[None]:
        """Held throughout a change of topology. Raises ClusterError if another is under way."""

    @abstractmethod
    def _call(
        self, node: str, method: str, request: Message, timeout: float | None, report: OnProgress | None
    ) -> Any:
        """A call of the Admin service. Raises RequestError, or ConnectionError if there is no answer."""

    def _schema_file(self, node: str) -> bytes | None:
        """The schema file of a node that is not awake: empty if it has none, and None if out of reach."""
        return None

    def _pid(self, node: str) -> int | None:
        return None

    @property
    def endpoints(self) -> dict[str, Endpoint]:
        """By node name."""
        return {endpoint.name: endpoint for endpoint in self.membership.endpoints}

    @property
    def nodes(self) -> list[str]:
        return list(self.endpoints)

    def _awake(self) -> list[str]:
        return [node for node in self.nodes if self.is_running(node) and not self.is_paused(node)]

    def _named(self, *targets: Targets, clients: bool = False) -> list[str]:
        """The nodes that the targets stand for. With `clients`, one of them may be `client`."""
        groups: dict[str, list[str]] = {"all": self.nodes} | ({CLIENT: [CLIENT]} if clients else {})
        places: dict[str, list[str]] = {}
        for name, endpoint in self.endpoints.items():
            datacenter, rack = endpoint.member.datacenter, endpoint.member.rack
            groups[name] = [name]
            for place in dict.fromkeys([datacenter, rack, f"{datacenter}/{rack}"]):
                places.setdefault(place, []).append(name)
        words = words_of(targets)
        if not words:
            raise UsageError("name at least one node, rack or datacenter")
        return list(dict.fromkeys(node for word in words for node in self._group(word, places | groups)))

    def _group(self, word: str, groups: dict[str, list[str]]) -> list[str]:
        if word not in groups:
            near = get_close_matches(word.lower(), groups, n=1, cutoff=0.7)
            hint = f"did you mean {near[0]}?" if near else f"the nodes are {_brief(self.nodes)}"
            raise UsageError(f"there is no node, rack or datacenter named {word!r}; {hint}")
        endpoints = self.endpoints
        datacenters = sorted(
            {endpoints[name].member.datacenter for name in groups[word] if name in endpoints}
        )
        if word != "all" and len(datacenters) > 1:
            raise UsageError(f"several datacenters have a {word}; name one, such as {datacenters[0]}/{word}")
        return groups[word]

    def _those(self, targets: Iterable[Targets], fits: Callable[[str], bool], otherwise: str) -> list[str]:
        """Those of the targets' nodes that a command can act on. There must be one."""
        nodes = self._named(*targets)
        if fitting := list(filter(fits, nodes)):
            return fitting
        raise ClusterError(f"{_brief(nodes)} {'is' if len(nodes) == 1 else 'are'} {otherwise}")

    def _one(self, target: str) -> str:
        nodes = self._named(target)
        if len(nodes) > 1:
            raise UsageError(f"{target} is {len(nodes)} nodes; name one")
        return nodes[0]

    def _require_awake(self, nodes: Iterable[str], purpose: str = "") -> None:
        for node in nodes:
            if not self.is_running(node) or self.is_paused(node):
                state = "paused" if self.is_running(node) else "not running"
                raise ClusterError(f"{node} is {state}" + (f", and {purpose}" if purpose else ""))

    def _ask(
        self,
        node: str,
        method: str,
        request: Message,
        timeout: float | None = None,
        report: OnProgress | None = None,
    ) -> Any:
        self._require_awake([node])
        try:
            with _as_cluster_error():
                return self._call(node, method, request, timeout, report)
        except ConnectionError as error:
            cause = "; it is paused" if self.is_paused(node) else ""
            raise ClusterError(f"{error}{cause}") from None

    def _ask_any(self, method: str, request: Message) -> Any:
        refusal: UsageError | None = None
        for node in self._awake():
            try:
                with _as_cluster_error():
                    return self._call(node, method, request, QUICK, None)
            except ConnectionError:
                continue
            except UsageError as error:  # This node may only have missed a schema change.
                refusal = refusal or error
        if refusal:
            raise refusal
        if any(map(self.is_running, self.nodes)):
            raise ClusterError("no node answers; see `ringlab faults`")
        raise ClusterError("no node is running; start them with `ringlab up`")

    def schema(self, nodes: Sequence[str] = ()) -> Schema:
        """All that these nodes know; by default, all that are awake."""
        replies = [self._ask(node, "schema", admin.Nothing(), QUICK) for node in nodes or self._awake()]
        return _merged_schema(*dict.fromkeys(reply.entries for reply in replies))


@lru_cache(maxsize=1)  # It seldom changes between two commands.
def _merged_schema(*catalogs: bytes) -> Schema:
    merged = Catalog()
    for entries in catalogs:
        merged.merge(msgpack.decode(entries, type=list[Entry]))
    return merged.schema


def words_of(written: object) -> list[str]:
    """Names given in lists, joined by commas, or both."""
    if isinstance(written, Iterable) and not isinstance(written, str):
        return [word for each in written for word in words_of(each)]
    return [word.strip() for word in str(written).split(",")]


def _is_not_null(value: object) -> None:
    if value is None:
        raise ValueError("no part of a key can be None")


KeyPart = Annotated[object, _is_not_null]  # The value of a partition key column, or its text.


def text_of(value: object) -> str:
    """A user's argument, as a node is sent it."""
    text = value.hex() if isinstance(value, bytes) else str(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UsageError(f"{text!r} is not valid UTF-8") from None
    return text


@contextmanager
def _as_cluster_error() -> Iterator[None]:
    try:
        yield
    except RequestError as error:
        kind = UsageError if isinstance(error, InvalidRequest) else ClusterError
        raise kind(printable(error.message)) from None  # It may quote what the user typed.


def _brief(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 6 else [*names[:3], "...", names[-1]])
