"""Turns what a user typed into node names, and into text that can be sent to a node."""

import re
import socket
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from typing import Annotated

from ringlab.cluster.backend import Backend
from ringlab.host.faults.kinds import CLIENT
from ringlab.ring.ring import Member
from ringlab.util.user_errors import ClusterError, UsageError

# A node, a rack, a datacenter or `all`; several of them, in a list or joined by commas.
Targets = str | Iterable[str]
_QUOTED = re.compile(r"'(?:[^']|'')*+'")


def nodes_named(backend: Backend, *targets: Targets, clients: bool = False) -> list[str]:
    """The nodes that the targets stand for. With `clients`, one of them may be `client`."""
    return members_named([each.member for each in backend.endpoints.values()], *targets, clients=clients)


def members_named(members: Sequence[Member], *targets: Targets, clients: bool = False) -> list[str]:
    """Like `nodes_named`, for a cluster that may be only a description so far."""
    groups = {"all": [member.name for member in members]} | ({CLIENT: [CLIENT]} if clients else {})
    locations: dict[str, list[str]] = {}
    for member in members:
        name, datacenter, rack = member.name, member.datacenter, member.rack
        groups[name] = [name]
        for location in dict.fromkeys([datacenter, rack, f"{datacenter}/{rack}"]):
            locations.setdefault(location, []).append(name)
    words = words_of(targets)
    if not words:
        raise UsageError("name at least one node, rack or datacenter")
    return list(dict.fromkeys(node for word in words for node in _group(members, word, locations | groups)))


def _group(members: Sequence[Member], word: str, groups: dict[str, list[str]]) -> list[str]:
    if word not in groups:
        near = get_close_matches(word.lower(), groups, n=1, cutoff=0.7)
        hint = (
            f"did you mean {near[0]}?"
            if near
            else f"the nodes are {_brief([member.name for member in members])}"
        )
        raise UsageError(f"there is no node, rack or datacenter named {word!r}; {hint}")
    datacenters = sorted({member.datacenter for member in members if member.name in groups[word]})
    if word != "all" and len(datacenters) > 1:
        raise UsageError(f"several datacenters have a {word}; name one, such as {datacenters[0]}/{word}")
    return groups[word]


def nodes_that_fit(
    backend: Backend, targets: Iterable[Targets], fits: Callable[[str], bool], otherwise: str
) -> list[str]:
    """Returns the targets' nodes that `fits` accepts. If there are none, says that they are `otherwise`."""
    nodes = nodes_named(backend, *targets)
    if fitting := list(filter(fits, nodes)):
        return fitting
    raise ClusterError(f"{_brief(nodes)} {'is' if len(nodes) == 1 else 'are'} {otherwise}")


def one_node(backend: Backend, target: str) -> str:
    nodes = nodes_named(backend, target)
    if len(nodes) > 1:
        raise UsageError(f"{target} is {len(nodes)} nodes; name one")
    return nodes[0]


def is_this_machine(host: str) -> bool:
    return host.lower() in ("localhost", "127.0.0.1", "::1", "::ffff:127.0.0.1", socket.gethostname().lower())


def node_at(backend: Backend, host: str, default: str) -> str | None:
    """Returns the node that a tool's host names: by its name, its address or its host name.

    This machine's own names mean `default`, unless a node has that address.
    """
    found = [
        name
        for name, each in backend.endpoints.items()
        if host in (name, each.address, each.broadcast_address, each.peer_host)
    ]
    if found and default not in found:
        return found[0]
    return default if found or is_this_machine(host) else None


def words_of(written: object) -> list[str]:
    """Splits names that are given in lists, joined by commas, or both."""
    if isinstance(written, Iterable) and not isinstance(written, str):
        return [word for each in written for word in words_of(each)]
    return [word.strip() for word in str(written).split(",")]


def _is_not_null(value: object) -> None:
    if value is None:
        raise ValueError("no part of a key can be None")


KeyPart = Annotated[object, _is_not_null]  # The value of a partition key column, or its text.


def text_of(value: object) -> str:
    """Converts a user's argument to the text that is sent to a node. Bytes become hexadecimal."""
    if type(value) is str and value.isascii():
        return value
    text = value.hex() if isinstance(value, bytes) else str(value)
    try:
        text.encode()
    except UnicodeEncodeError:
        raise UsageError(f"{text!r} is not valid UTF-8") from None
    return text


def typed_key(words: Sequence[str]) -> list[str]:
    """Reads the values of a partition key as a person types them: bare, or in single quotes as in CQL.

    A blank is more often forgotten than meant, and would name another partition, so it is refused.
    """
    for number, word in enumerate(words, 1):
        if not word.strip():
            raise UsageError(f"what is value {number} of the key? If it is blank, put it in quotes: '{word}'")
    return [word[1:-1].replace("''", "'") if _QUOTED.fullmatch(word) else word for word in words]


def _brief(names: list[str]) -> str:
    return ", ".join(names if len(names) <= 6 else [*names[:3], "...", names[-1]])
