"""Reads a mapping whose keys name nodes, racks or datacenters."""

from collections.abc import Sequence

from ringlab.config.section import Convert
from ringlab.config.values import KeyPath, SpecError, as_mapping
from ringlab.model.settings import Overrides
from ringlab.ring.ring import Member
from ringlab.util.text import suggestion


def by_target(
    written: object, key: KeyPath, members: Sequence[Member], convert: Convert[Overrides], example: str
) -> dict[str, Overrides]:
    """A key may list several targets, with commas between them. A rack is returned under its full name."""
    known = dict.fromkeys(target for member in members for target in member.targets)
    parsed: dict[str, Overrides] = {}
    for targets, value in as_mapping(written, key, f"a mapping such as {example}").items():
        at = (*key, targets)
        overrides = convert(value, at)
        for word in map(str.strip, targets.split(",")):
            meant = [word] if word in known else [each for each in known if each.partition("/")[2] == word]
            if not word or not meant:
                raise SpecError(f"no such node, rack or datacenter; {suggestion(word, known)}", at)
            if len(meant) > 1:
                raise SpecError(f"several datacenters have a {word}; name one, such as {meant[0]}", at)
            parsed[meant[0]] = parsed.get(meant[0], {}) | overrides
    return parsed
