"""Reads `capacity`, by the annotations of the fields of `Hardware`, `Link` and `Costs`."""

import re
from collections.abc import Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import Any, Final, get_args, get_type_hints

from ringlab.config.section import Section, duration, each, fraction, integer, one_of
from ringlab.config.targets import by_target
from ringlab.config.values import BYTES, KeyPath, SpecError, as_integer, as_name, as_quantity, expected
from ringlab.model.capacity.costs import Costs
from ringlab.model.capacity.description import Capacity
from ringlab.model.capacity.hardware import PRESETS, Hardware, Link
from ringlab.model.settings import Overrides
from ringlab.ring.ring import Member

UNLIMITED: Final = "unlimited"
MOST_SCALE: Final = 10_000

_KEY: Final = ("capacity",)
_KEYS: Final = ("hardware", "node_hardware", "between_racks", "between_datacenters", "scale", "costs")
_LONGEST_S: Final = 3_600
_BANDWIDTH: Final = re.compile(r"([0-9]{1,12}(?:\.[0-9]{1,12})?) *([KMG])(iB|B|bit)/s")


def parse_capacity(written: object, members: Sequence[Member]) -> Capacity | None:
    """Returns None for `unlimited`. A preset's name alone gives that hardware to every node."""
    if isinstance(written, str):
        name = one_of([UNLIMITED, *PRESETS])(written, _KEY)
        return None if name == UNLIMITED else Capacity(PRESETS[name])
    section = Section(written, _KEY, _KEYS)
    general, pairs = section.get(
        "between_datacenters", lambda value, key: _datacenter_links(value, key, members), (Link(), {})
    )
    return Capacity(
        hardware=Hardware(**section.get("hardware", _hardware, {})),
        node_hardware=section.get(
            "node_hardware",
            lambda value, key: by_target(value, key, members, _hardware, "{n1: small}"),
            {},
        ),
        between_racks=section.get("between_racks", _link, Link()),
        between_datacenters=general,
        datacenter_links=pairs,
        scale=section.get("scale", integer(1, MOST_SCALE), 1),
        costs=section.get("costs", _costs, Costs()),
    )


def _hardware(written: object, key: KeyPath) -> Overrides:
    values = _fields(Hardware, {"preset": written} if isinstance(written, str) else written, key, "preset")
    if values.get("gc_interval") == 0:
        raise SpecError("expected more than 0s; for no pauses, give `gc_pause: 0s`", (*key, "gc_interval"))
    if "preset" not in values:
        return values
    at = key if isinstance(written, str) else (*key, "preset")
    return asdict(PRESETS[one_of(PRESETS)(values.pop("preset"), at)]) | values


def _link(written: object, key: KeyPath) -> Link:
    return Link(**_fields(Link, written, key))


def _datacenter_links(
    written: object, key: KeyPath, members: Sequence[Member]
) -> tuple[Link, dict[str, dict[str, Link]]]:
    """An entry with a `pair` changes, for those two datacenters, what the entry without one says."""
    datacenter = one_of(list(dict.fromkeys(member.datacenter for member in members)))
    general: Overrides | None = None
    pairs: dict[frozenset[str], Overrides] = {}
    for values, at in each(lambda value, at: (_fields(Link, value, at, "pair"), at))(written, key):
        if "pair" not in values:
            if general is not None:
                raise SpecError("only one entry may lack a `pair`", at)
            general = values
            continue
        names = each(datacenter)(given := values.pop("pair"), (*at, "pair"))
        if len(names) != 2 or names[0] == names[1]:
            raise expected("two datacenters, such as [east, west]", given, (*at, "pair"))
        if frozenset(names) in pairs:
            raise SpecError("this pair is given twice", (*at, "pair"))
        pairs[frozenset(names)] = values
    default = Link(**general or {})
    links: dict[str, dict[str, Link]] = {}
    for pair, values in pairs.items():
        for one, other in sorted(pair), sorted(pair, reverse=True):
            links.setdefault(one, {})[other] = replace(default, **values)
    return default, links


def _costs(written: object, key: KeyPath) -> Costs:
    if not isinstance(written, str | PathLike):
        values = _fields(Costs, written, key)
        return replace(Costs(source="as given"), **values) if values else Costs()
    from ringlab.config.yaml_file import YamlFile  # PyYAML is slow to import.

    if not str(written).isprintable():
        raise expected("a file of costs, such as `ringlab calibrate` writes", written, key)
    file = YamlFile(Path(written))
    try:
        return replace(Costs(source=f"from {Path(written).name}"), **_fields(Costs, file.value, ()))
    except SpecError as error:
        raise file.locate(error) from None


def _fields(holder: type, written: object, key: KeyPath, *others: str) -> Overrides:
    """Reads the values that are given for a class's fields. Those under `others` are returned unread."""
    kinds = get_type_hints(holder, include_extras=True)
    section = Section(written, key, [*kinds, *others])
    given = {
        name: section.need(name, lambda value, _: value) for name in [*kinds, *others] if name in section
    }
    return {
        name: _value(kinds[name], value, (*key, name)) if name in kinds else value
        for name, value in given.items()
    }


def _value(kind: Any, value: object, key: KeyPath) -> object:
    match get_args(kind)[1:]:
        case ("time",):
            if (seconds := duration(value, key)) > _LONGEST_S:
                raise expected("at most 1h", value, key)
            return seconds
        case ("share",):
            return fraction(value, key)
        case ("bandwidth",):
            return _bandwidth(value, key)
        case ("size", limits):
            return as_quantity(value, key, BYTES, *limits)
        case (limits,):
            return as_integer(value, key, *limits)
    return as_name(value, key)


def _bandwidth(value: object, key: KeyPath) -> float:
    match = _BANDWIDTH.fullmatch(value) if isinstance(value, str) else None
    if not match or not float(match[1]):
        raise expected("a bandwidth such as 500MiB/s, 200MB/s or 10Gbit/s", value, key)
    multiple: int = (1024 if match[3] == "iB" else 1000) ** ("KMG".index(match[2]) + 1)
    return float(match[1]) * multiple / (8 if match[3] == "bit" else 1)
