"""Reads cluster.yaml, whose keys are the keywords of `ClusterSpec.build`, and `cassandra_yaml`."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from ringlab.config.cassandra_yaml.translation import read_cassandra_yaml
from ringlab.config.settings import SETTING_TYPES, TOP_LEVEL_NAMES, as_settings
from ringlab.config.spec import KEYS, ClusterSpec
from ringlab.config.values import KeyPath, SpecError, as_mapping, expected
from ringlab.config.yaml_file import YamlFile
from ringlab.util.text import suggestion

_LAYOUT_KEYS = ("nodes", "datacenters")
CASSANDRA_YAML = "cassandra_yaml"
FILE_KEYS = (*KEYS, CASSANDRA_YAML)


def load(path: Path, /, **overrides: Any) -> ClusterSpec:
    """Reads a file. An override that is not None wins over the file, and `settings` do so one by one."""
    _refuse_unknown(overrides)
    overrides = {name: value for name, value in overrides.items() if value is not None}
    if "settings" in overrides:
        overrides["settings"] = as_settings(overrides["settings"])
    file = YamlFile(path)
    try:
        return ClusterSpec.build(**with_cassandra_yaml(_merged(keys_in(file.value, path.parent), overrides)))
    except SpecError as error:
        if _is_overridden(error.key, overrides):
            raise
        raise file.locate(error) from None


def spec_of(document: object) -> ClusterSpec:
    """Builds the description of a cluster that is written inside another file, such as an experiment."""
    return ClusterSpec.build(**with_cassandra_yaml(_keywords(document)))


def keys_in(document: object, folder: Path) -> dict[str, Any]:
    """Returns the keys of a description. The paths in it start from the folder of its file."""
    keywords = dict(_keywords(document))
    for name in "tls", CASSANDRA_YAML:
        if isinstance(path := keywords.get(name), str):
            keywords[name] = str(folder / path)
    if isinstance(capacity := keywords.get("capacity"), dict) and isinstance(capacity.get("costs"), str):
        keywords["capacity"] = capacity | {"costs": str(folder / capacity["costs"])}
    return keywords


def with_cassandra_yaml(keywords: dict[str, Any]) -> dict[str, Any]:
    """Replaces the key `cassandra_yaml` by what its file says, wherever the other keys say nothing."""
    others = {name: value for name, value in keywords.items() if name != CASSANDRA_YAML}
    if (path := keywords.get(CASSANDRA_YAML)) is None:
        return others
    if not isinstance(path, str | PathLike) or not str(path).isprintable():
        raise expected("the path of a cassandra.yaml", path, (CASSANDRA_YAML,))
    return read_cassandra_yaml(Path(path)).under(others)


def _keywords(document: object) -> dict[str, object]:
    keywords = as_mapping(document, (), "keys and values such as `nodes: 3`")
    _refuse_unknown(keywords)
    for name in _LAYOUT_KEYS:
        # `build` would take None for the default layout, but in a file it means an unfinished line.
        if name in keywords and keywords[name] is None:
            raise expected("a value", None, (name,))
    return keywords


def _refuse_unknown(names: Iterable[str]) -> None:
    for name in names:
        if name in SETTING_TYPES:
            raise SpecError("belongs under settings", (name,))
        if name not in FILE_KEYS:
            advice = (
                f"use {TOP_LEVEL_NAMES[name]}" if name in TOP_LEVEL_NAMES else suggestion(name, FILE_KEYS)
            )
            raise SpecError(f"unknown key; {advice}", (name,))


def _merged(written: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    if any(name in overrides for name in _LAYOUT_KEYS):
        written = {name: value for name, value in written.items() if name not in _LAYOUT_KEYS}
    merged = written | overrides
    if written.get("settings") is not None and "settings" in overrides:
        merged["settings"] = as_settings(written["settings"]) | overrides["settings"]
    return merged


def _is_overridden(key: KeyPath, overrides: dict[str, Any]) -> bool:
    if key[:1] == ("settings",):
        return len(key) > 1 and key[1] in overrides.get("settings", ())
    return bool(key) and key[0] in overrides
