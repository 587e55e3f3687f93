"""Parses the output of `nodetool describering` into a ring's members and the keyspace's replication."""

import re
from collections import Counter
from typing import NamedTuple

from ringlab.ring.replication import NetworkTopologyStrategy, Placement, SimpleStrategy, Strategy
from ringlab.ring.ring import Member, Ring
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN
from ringlab.util.text import printable
from ringlab.util.user_errors import UsageError

OPENING = "TokenRange("
NOTE = "`describering` leaves out any datacenter in which the keyspace has no replica."

_TOKENS = re.compile(r"start_token:\s*(-?\d{1,40}),\s*end_token:\s*(-?\d{1,40}),")
_REPLICA = re.compile(
    r"EndpointDetails\(host:\s*([^,]{1,200}),\s*datacenter:([^,]{1,200}),\s*rack:([^)]{1,200})\)"
)


class _Range(NamedTuple):
    left: int
    right: int
    replicas: list[tuple[str, str, str]]  # Each has a host, a datacenter and a rack.


def parse_describering(output: str) -> tuple[tuple[Member, ...], Strategy]:
    """A range's last token belongs to its first replica. A terminal may have wrapped the long lines."""
    written = "".join(output.splitlines()).split(OPENING)[1:]
    ranges = [_range(number, text) for number, text in enumerate(written, start=1)]
    ends = {each.right for each in ranges}
    if len(ends) < len(ranges):
        raise UsageError("a range is listed twice; give the output for one keyspace")
    if missing := {each.left for each in ranges} - ends:
        raise UsageError(f"the output is cut short: no range ends at token {min(missing)}")
    tokens: dict[tuple[str, str, str], list[int]] = {node: [] for each in ranges for node in each.replicas}
    for each in ranges:
        tokens[each.replicas[0]].append(each.right)
    members = [Member(*node, tuple(sorted(held))) for node, held in tokens.items()]
    members.sort(key=lambda member: (member.datacenter, member.rack, len(member.name), member.name))
    if len({member.name for member in members}) < len(members):
        raise UsageError("an address stands in two racks; use `nodetool -pp describering`")
    return tuple(members), _strategy(members, ranges)


def _range(number: int, text: str) -> _Range:
    tokens, replicas = _TOKENS.match(text), _REPLICA.findall(text)
    if "endpoint_details:[])" in text:
        raise UsageError("this keyspace has no replicas; describe another, or use `nodetool ring`")
    if not (tokens and replicas and ")])" in text and len(replicas) == text.count("EndpointDetails(")):
        raise UsageError(f"range {number} of `nodetool describering` is cut: {printable(text[:80])}")
    left, right = map(int, tokens.groups())
    if not MIN_TOKEN <= right <= MAX_TOKEN:
        raise UsageError(f"{right} is no token of Murmur3Partitioner, the only one here")
    return _Range(
        left, right, [(host.strip(), place.strip(), rack.strip()) for host, place, rack in replicas]
    )


def _strategy(members: list[Member], ranges: list[_Range]) -> Strategy:
    """The output does not name the replication, so it is the one that gives every range its replicas."""
    ring, first = Ring(members), ranges[0].replicas
    factors = tuple(sorted(Counter(datacenter for _, datacenter, _ in first).items()))
    for strategy in NetworkTopologyStrategy(factors), SimpleStrategy(len(first)):
        placement = Placement(ring, strategy)
        if all(
            {*placement.replicas(each.right)} == {host for host, _, _ in each.replicas} for each in ranges
        ):
            return strategy
    raise UsageError("neither strategy of replication gives these replicas; use `nodetool ring`")
