"""Changes one value deep in an experiment, named by a path such as `clients.consistency`."""

from collections.abc import Mapping
from typing import Any

from ringlab.cluster.commands.registry import COMMANDS
from ringlab.config.values import SpecError
from ringlab.config.yaml_file import MAX_DEPTH

# Overriding a key removes these keys beside it, which would otherwise take precedence over it.
_SUPERSEDES = {"consistency": ("read", "write"), "nodes": ("datacenters",)}

# The keys that hold durations. Python may give them as bare numbers, but a file needs their unit.
_DURATIONS = {
    *("duration", "at", "for", "from", "until", "every", "timeout", "skew", "precision"),
    *("backoff", "speculate", "after", "heartbeat", "heartbeat_timeout", "reconnect"),
} | {
    command.name if parameter.positional else name
    for command in COMMANDS.values()
    for name, parameter in command.parameters.items()
    if parameter.syntax.is_duration
}


class _Fields(dict[str, Any]):
    """A mapping that remembers which of its keys came from overrides. Only the others can be superseded."""

    given: frozenset[str] = frozenset()


def overridden(document: Any, path: str, value: object) -> Any:
    """Returns a copy of the document, with this value at the path.

    In a list, a part of the path may be an item's number, from 1, or its `name`. Any other part applies to
    every item, except that among faults it applies only to those that have such a key, if any do.
    """
    if not all(path.split(".")) or path.count(".") >= MAX_DEPTH:
        raise SpecError(f"{path[:60]!r} is no path; write one such as clients.consistency")
    name, _, rest = path.partition(".")
    if isinstance(document, list | tuple):
        named = [
            at for at, item in enumerate(document) if isinstance(item, Mapping) and item.get("name") == name
        ]
        if named and rest:
            chosen, path = named, rest
        elif name.isdecimal() and len(name) < 10:
            if not 1 <= int(name) <= len(document):
                raise SpecError(f"there is no item {name}: they count from 1 to {len(document)}", (path,))
            chosen, path = [int(name) - 1], rest
        else:
            having = [at for at, item in enumerate(document) if isinstance(item, Mapping) and name in item]
            is_fault = any(
                isinstance(item, Mapping) and ("at" in item or "every" in item) for item in document
            )
            chosen = having if having and is_fault else list(range(len(document)))
            if not chosen:
                raise SpecError("the list is empty, so there is nothing to change", (path,))
        return [
            item if at not in chosen else overridden(item, path, value) if path else _given(value)
            for at, item in enumerate(document)
        ]
    fields = _Fields(
        document if isinstance(document, Mapping) else {} if document is None else {"kind": document}
    )
    fields.given = (document.given if isinstance(document, _Fields) else frozenset()) | {name}
    if name == "clients":
        fields.setdefault(name, {"count": 3})
    for redundant in _SUPERSEDES.get(name, ()):
        if redundant not in fields.given:
            fields.pop(redundant, None)
    fields[name] = overridden(fields.get(name), rest, value) if rest else _given(value)
    return fields


def with_units(value: Any, name: str = "") -> Any:
    """Returns a deep copy in which durations have their unit. YAML would write a shared part as an alias."""
    if isinstance(value, Mapping):
        return {key: with_units(item, key) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [with_units(item, name) for item in value]
    if name in _DURATIONS and isinstance(value, int | float):
        return f"{value:.9f}".rstrip("0").rstrip(".") + "s"
    return value


def _given(value: object) -> object:
    return list(map(_marked, value)) if isinstance(value, list | tuple) else _marked(value)


def _marked(value: object) -> object:
    if not isinstance(value, Mapping):
        return value
    fields = _Fields(value)
    fields.given = frozenset(value)
    return fields
