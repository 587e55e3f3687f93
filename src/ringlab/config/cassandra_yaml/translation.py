"""Turns the keys of cassandra.yaml into those of cluster.yaml."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ringlab.config.cassandra_yaml.names import FIXED, NESTED, TOP_LEVEL, WITHOUT_EFFECT, modern
from ringlab.config.settings import SETTING_TYPES, parse_setting
from ringlab.config.spec import ClusterSpec
from ringlab.config.values import KeyPath, SpecError, as_boolean, as_mapping
from ringlab.config.yaml_file import YamlFile
from ringlab.util.text import suggestion

log = logging.getLogger(__name__)

_KNOWN = {*SETTING_TYPES, *TOP_LEVEL, *FIXED, *WITHOUT_EFFECT}
# Group commit also syncs a write before it acknowledges it.
_EQUIVALENTS = {("commitlog_sync", "group"): "batch"}
# With these values Cassandra has no limit. ringlab always has one, and so keeps its own.
_UNLIMITED = {
    ("native_transport_max_concurrent_connections", "-1"),
    ("native_transport_max_request_data_in_flight", "-1B"),
}


@dataclass
class Translation:
    """What a cassandra.yaml means to ringlab."""

    keys: dict[str, Any] = field(default_factory=dict)  # For the top level of cluster.yaml.
    settings: dict[str, object] = field(default_factory=dict)
    without_effect: list[str] = field(default_factory=list)  # As the user spelt them.

    def under(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Returns keys of cluster.yaml. Those that are `given` win, and so do their settings, one by one."""
        settings = as_mapping(given.get("settings") or {}, ("settings",), "a mapping")
        return self.keys | dict(given) | {"settings": self.settings | settings}


def read_cassandra_yaml(path: Path) -> Translation:
    """Reads a file, and logs the keys that have no effect. Raises SpecError, with the line of the mistake."""
    file = YamlFile(path)
    try:
        translation = translate(as_mapping(file.value, (), "keys and values such as `num_tokens: 16`"))
    except SpecError as error:
        raise file.locate(error) from None
    if translation.without_effect:
        _warn_once(f"In {path}, these have no effect on ringlab: {', '.join(translation.without_effect)}.")
    return translation


@cache
def _warn_once(message: str) -> None:
    log.warning("%s", message)


def translate(written: Mapping[str, object]) -> Translation:
    """Takes values as text or as Python values. Raises SpecError for a key that ringlab cannot honour."""
    translation, spellings = Translation(), dict[str, str]()
    for key, name, value in _entries(written):
        if (earlier := spellings.setdefault(name, str(key[0]))) != key[0]:
            raise SpecError(f"is another name for {earlier}; keep one", key)
        if name not in _KNOWN:
            advice = suggestion(name, _KNOWN, otherwise="leave it out")  # There are too many to list.
            raise SpecError(f"Cassandra 3.11 to 5.0 has no such setting; {advice}", key)
        if value in (None, "", [], {}):
            continue  # Cassandra then takes its default.
        if name in SETTING_TYPES and (name, str(value)) not in _UNLIMITED:
            translation.settings[name] = value = _EQUIVALENTS.get((name, str(value)), value)
            parse_setting(name, value, key)
        elif name in TOP_LEVEL:
            translation.keys[TOP_LEVEL[name]] = value
            _check_top_level(TOP_LEVEL[name], value, key)
        elif name in FIXED:
            _require_fixed(name, value, key)
        else:
            translation.without_effect.append(str(key[0]))
    return translation


def _entries(written: Mapping[str, object]) -> Iterator[tuple[KeyPath, str, object]]:
    """Yields where each value stands, its name in 5.0, and the value as 5.0 would write it."""
    for spelling, value in written.items():
        name, unit = modern(spelling := str(spelling))  # YAML's keys may be numbers.
        if name == "replica_filtering_protection":
            value = as_mapping(value or {}, (spelling,), "a mapping")
        for inner, each in value.items() if isinstance(value, dict) else ():
            if (nested := f"{name}.{inner}") in FIXED or name == "replica_filtering_protection":
                yield (spelling, inner), NESTED.get(nested, nested), each
        if isinstance(value, dict) and "class_name" in value:  # Since 5.0 a class may have parameters.
            value = value["class_name"]
        if name != "replica_filtering_protection":
            yield (spelling,), name, f"{value}{unit}" if unit and value not in (None, "") else value


def _check_top_level(name: str, value: object, key: KeyPath) -> None:
    """Checks the value now, so that a mistake is shown under the name that the user wrote."""
    keywords: dict[str, Any] = {"nodes": 1, "tokens": {"n1": [0]}, name: value}
    try:
        ClusterSpec.build(**keywords)
    except SpecError as error:
        raise SpecError(error.problem, key) from None


def _require_fixed(name: str, value: object, key: KeyPath) -> None:
    allowed = FIXED[name]
    if allowed in (("true",), ("false",)):
        value = str(as_boolean(value, key)).lower()
    if str(value).rpartition(".")[2] not in allowed:  # A class may be written with its package.
        remedy = f"set it to {' or '.join(allowed)}" if allowed else "leave it out"
        if "encryption_options" in name and "transparent" not in name:
            remedy += ", and give `tls` in cluster.yaml"
        elif name == "initial_token":
            remedy += ", and give `tokens` in cluster.yaml"
        raise SpecError(f"ringlab cannot honour this, and would answer differently without it; {remedy}", key)
