"""Parses the output of `nodetool ring` into a ring's members."""

import re

from ringlab.ring.ring import Member
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN
from ringlab.util.text import printable
from ringlab.util.user_errors import UsageError

_LONGEST_LINE = 500
_TOKEN = r"-?[0-9]{1,40}"
# nodetool prints no space between the status and a rack name of twelve characters or more.
_ROW = re.compile(
    rf"(?P<address>\S+) (?P<rack>.+?) ?(?:Up|Down|\?) (?P<state>Normal|Joining|Leaving|Moving)"
    rf" .*[%?] (?P<token>{_TOKEN})"
)
_LIKE_A_ROW = re.compile(r"(Up|Down|\?) (Normal|Joining|Leaving|Moving)|^[0-9]{1,3}(\.[0-9]{1,3}){3}[ :]")
_STATUS_ROW = re.compile(r"[UD?][NLJM] \S+ ")


def parse_ring(output: str) -> tuple[tuple[Member, ...], tuple[str, ...]]:
    """Returns the members, and caveats for the user. Prompts and warnings around the tables are ignored."""
    locations: dict[str, tuple[str, str]] = {}
    tokens: dict[str, list[int]] = {}
    seen: set[int] = set()
    last_tokens: dict[str, int] = {}  # Each datacenter's table opens with the token of its last row.
    joining: set[str] = set()
    datacenter = None
    for number, written in enumerate(output.splitlines(), start=1):
        line = printable(" ".join(written.split())[:_LONGEST_LINE])
        if line.startswith("Datacenter:"):
            datacenter = line.removeprefix("Datacenter:").strip()
        elif datacenter and re.fullmatch(_TOKEN, line):
            last_tokens[datacenter] = int(line)
        elif row := _ROW.fullmatch(line):
            address, token = row["address"], int(row["token"])
            if not datacenter:
                raise UsageError(f"line {number}: no `Datacenter:` line comes before this node")
            if not MIN_TOKEN <= token <= MAX_TOKEN:
                raise UsageError(
                    f"line {number}: {token} is no token of Murmur3Partitioner, the only one here"
                )
            if token in seen:
                raise UsageError(f"line {number}: token {token} is listed twice")
            if locations.setdefault(address, (datacenter, row["rack"])) != (datacenter, row["rack"]):
                raise UsageError(f"line {number}: {address} stands in two racks; use `nodetool -pp ring`")
            seen.add(token)
            if row["state"] == "Joining":
                joining.add(address)
            else:
                tokens.setdefault(address, []).append(token)
        elif _STATUS_ROW.match(line):
            raise UsageError(f"line {number}: this is `nodetool status`, without tokens; use `nodetool ring`")
        elif _LIKE_A_ROW.search(line):
            raise UsageError(f"line {number}: this row of `nodetool ring` is cut or wrapped: {line:.80}")
    if not tokens:
        raise UsageError(
            "found no node with a token; expected the output of `nodetool ring` or `describering`"
        )
    for datacenter, token in last_tokens.items():
        if token not in seen:
            raise UsageError(f"the output is cut short: {datacenter} should end with token {token}")
    members = [Member(name, *locations[name], tuple(sorted(held))) for name, held in tokens.items()]
    members.sort(key=lambda member: (member.datacenter, member.rack, len(member.name), member.name))
    return tuple(members), tuple(
        f"{address} is still joining, and is left out." for address in sorted(joining)
    )
