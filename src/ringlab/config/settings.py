"""Reads `settings`, written as in cassandra.yaml, by the annotations of the fields of `Settings`."""

from typing import Any, Literal, get_args, get_origin, get_type_hints

from ringlab.config.cassandra_yaml.names import FIXED, TOP_LEVEL, WITHOUT_EFFECT
from ringlab.config.section import each
from ringlab.config.values import (
    BYTES,
    BYTES_A_SECOND,
    NANOSECONDS,
    KeyPath,
    SpecError,
    as_boolean,
    as_choice,
    as_integer,
    as_mapping,
    as_name,
    as_number,
    as_quantity,
)
from ringlab.model.settings import Between, Names, OnlyOff, Overrides, Settings
from ringlab.util.text import suggestion

SETTING_TYPES = get_type_hints(Settings, include_extras=True)

# cassandra.yaml's names for what cluster.yaml says at its top level.
TOP_LEVEL_NAMES = TOP_LEVEL | {
    "endpoint_snitch": "datacenters",
    "initial_token": "tokens",
    "listen_address": "addresses",
    "rpc_address": "addresses",
}


def parse_settings(written: object) -> Settings:
    return Settings().overridden(parse_overrides(written, ("settings",)))


def parse_overrides(written: object, key: KeyPath) -> Overrides:
    return {
        name: parse_setting(name, value, (*key, name)) for name, value in as_settings(written, key).items()
    }


def as_settings(written: object, key: KeyPath = ("settings",)) -> dict[str, object]:
    return as_mapping(written, key, "a mapping such as {hinted_handoff_enabled: false}")


def parse_setting(name: str, value: object, key: KeyPath) -> Any:
    if name not in SETTING_TYPES:
        raise SpecError(_why_unknown(name), key)
    kind = SETTING_TYPES[name]
    if kind is bool:
        return as_boolean(value, key)
    if kind == Names:
        return each(as_name)(value, key)
    if name in ("authenticator", "authorizer", "role_manager"):
        value = _short_class_name(value)
    if get_origin(kind) is Literal:
        return as_choice(value, key, get_args(kind))
    kind, *notes = get_args(kind)
    if isinstance(notes[0], OnlyOff):
        if as_boolean(value, key):
            raise SpecError(f"ringlab does not support {notes[0].feature}", key)
        return False
    least, most = [note for note in notes if isinstance(note, Between)][-1]
    if "duration" in notes:
        return as_quantity(value, key, NANOSECONDS, least, most) / 10**9
    if "throughput" in notes:
        return as_quantity(value, key, BYTES_A_SECOND, least, most)
    if "size" in notes:
        return as_quantity(value, key, BYTES, least, most)
    return as_integer(value, key, least, most) if kind is int else as_number(value, key, least, most)


def _short_class_name(value: object) -> object:
    """cassandra.yaml names a class with or without its package, and either alone or under `class_name`."""
    if isinstance(value, dict) and {key for key, given in value.items() if given} == {"class_name"}:
        value = value["class_name"]
    return value.removeprefix("org.apache.cassandra.auth.") if isinstance(value, str) else value


def _why_unknown(name: str) -> str:
    if name in TOP_LEVEL_NAMES:
        return f"not under settings; use {TOP_LEVEL_NAMES[name]} at the top level"
    if name in FIXED or name in WITHOUT_EFFECT:  # It is no typing slip, so no similar name is suggested.
        return "a Cassandra setting that ringlab does not support"
    return f"ringlab has no such setting; {suggestion(name, SETTING_TYPES)}"
