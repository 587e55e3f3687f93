"""What cassandra.yaml's keys and the JVM's arguments mean to a node."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import yaml

from ringlab.ccm.errors import ArgumentError, refuse
from ringlab.config.cassandra_yaml.translation import Translation, translate
from ringlab.config.spec import DEFAULT_DATACENTER, DEFAULT_RACK, MAX_NUM_TOKENS
from ringlab.config.values import SpecError, as_boolean, as_integer
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN

log = logging.getLogger(__name__)

MAX_PORT = 65535
# Where each snitch puts a node that was given no datacenter, with the files that ccm writes.
_LOCATIONS = {
    "SimpleSnitch": (DEFAULT_DATACENTER, DEFAULT_RACK),
    "PropertyFileSnitch": ("dc1", "r1"),
    "GossipingPropertyFileSnitch": ("dc1", "rack1"),
}
# A real cassandra.yaml describes one node for all, but ccm's describe each node. So these are honoured here.
_OWN_KEYS = ("auto_bootstrap", "endpoint_snitch", "initial_token", "storage_port")
# These properties only shorten waits that ringlab has not got, or concern the JVM.
_HARMLESS_PROPERTIES = """
    boot_without_jna libjemalloc migration_task_wait_in_seconds skip_wait_for_gossip_to_settle
    superuser_setup_delay_ms
"""


@dataclass
class YamlOptions:
    """A node's cassandra.yaml, understood."""

    translation: Translation
    auto_bootstrap: bool | None
    snitch: str
    initial_tokens: tuple[int, ...]
    storage_port: int | None

    @classmethod
    def of(cls, written: Mapping[str, Any]) -> "YamlOptions":
        """Raises ArgumentError for a key that ringlab cannot honour."""
        bootstrap, snitch, tokens, port = map(written.get, _OWN_KEYS)
        snitch = str(snitch or "SimpleSnitch").rpartition(".")[2]
        if snitch not in _LOCATIONS:
            refuse(f"endpoint_snitch: {snitch}")
        try:
            return cls(
                translate({key: value for key, value in written.items() if key not in _OWN_KEYS}),
                None if bootstrap is None else as_boolean(bootstrap, ("auto_bootstrap",)),
                snitch,
                parse_tokens(tokens),
                None if port is None else as_integer(port, ("storage_port",), 1, MAX_PORT),
            )
        except SpecError as error:
            raise ArgumentError(str(error)) from None

    def location(self, datacenter: str | None, rack: str | None) -> tuple[str, str]:
        """As in Cassandra, SimpleSnitch puts all nodes in one place, whatever they were given."""
        usual = _LOCATIONS[self.snitch]
        return usual if self.snitch == "SimpleSnitch" else (datacenter or usual[0], rack or usual[1])

    def number(self, key: str) -> int | None:
        """Returns one of the numbers at the top level of cluster.yaml, if it was given."""
        return int(self.translation.keys[key]) if key in self.translation.keys else None


@dataclass
class StartOptions:
    """What the arguments of one start ask for."""

    settings: dict[str, object]
    join_ring: bool = True
    auto_bootstrap: bool | None = None
    write_survey: bool = False
    override_decommission: bool = False
    replace_address: str | None = None
    replaces_on_first_boot_only: bool = False

    @classmethod
    def of(cls, jvm_args: Iterable[str]) -> "StartOptions":
        """Arguments for the JVM itself, such as its heap, change no answer. Others may, and are refused."""
        options = cls({})
        for argument in " ".join(jvm_args).split():
            name, _, value = argument.removeprefix("-Dcassandra.").partition("=")
            if not argument.startswith("-Dcassandra."):
                if not argument.startswith(("-X", "-D", "-ea", "-da", "-server")):
                    refuse(f"the JVM argument {argument}")
            elif name in ("join_ring", "auto_bootstrap", "write_survey", "override_decommission"):
                setattr(options, name, value.lower() == "true")
            elif name in ("replace_address", "replace_address_first_boot"):
                options.replace_address = value.partition(":")[0]
                options.replaces_on_first_boot_only = name != "replace_address"
            elif name == "ring_delay_ms":
                options.settings["ring_delay"] = f"{value}ms"
            elif name == "consistent.rangemovement":
                options.settings["consistent_range_movement"] = value.lower() == "true"
            elif name not in _HARMLESS_PROPERTIES.split():
                refuse(f"the JVM argument {argument}")
        return options


def parse_tokens(written: object) -> tuple[int, ...]:
    words = [] if written is None else str(written).replace(",", " ").split()
    if len(words) > MAX_NUM_TOKENS:
        raise ArgumentError(f"a node has at most {MAX_NUM_TOKENS} tokens")
    try:
        return tuple(sorted({as_integer(word, ("initial_token",), MIN_TOKEN, MAX_TOKEN) for word in words}))
    except SpecError as error:
        raise ArgumentError(str(error)) from None


def changed_options(options: Mapping[str, Any], changes: Mapping[str, Any] | None) -> dict[str, Any]:
    """Merges and checks the changes, and names those that have no effect."""
    merged = merge_configuration(options, changes or {})
    if idle := [key for key in YamlOptions.of(merged).translation.without_effect if key not in options]:
        log.warning("These have no effect on ringlab: %s.", ", ".join(idle))
    return merged


def merge_configuration(
    original: Mapping[str, Any], changes: Mapping[str, Any], delete_empty: bool = True
) -> dict[str, Any]:
    """Merges nested mappings. With `delete_empty`, None or an empty text deletes its key."""
    merged = dict(original)
    for key, value in changes.items():
        if delete_empty and value in (None, ""):
            merged.pop(key, None)
        elif isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            merged[key] = merge_configuration(merged[key], value, delete_empty)
        else:
            merged[key] = value
    return merged


def parse_settings(args: Sequence[str], literal_yaml: bool = False) -> dict[str, Any]:
    """Reads the arguments of `updateconf`: `key: value`, where dots in the key nest it, or whole YAML."""
    settings: dict[str, Any] = {}
    for argument in args:
        key, colon, text = map(str.strip, argument.partition(":"))
        try:
            value = yaml.safe_load(argument) if literal_yaml else _scalar(text)
        except yaml.YAMLError as error:
            raise ArgumentError(f"{argument!r} is not YAML: {error}") from None
        if not literal_yaml:
            for part in reversed(key.split(".")):
                value = {part: value}
        if not (key and colon and isinstance(value, dict)):
            raise ArgumentError(f"expected a setting such as 'num_tokens: 16', not {argument!r}")
        settings = merge_configuration(settings, value, delete_empty=False)
    return settings


def _scalar(text: str) -> object:
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        return int(text)
    except ValueError:
        return text


def parse_interface(itf: str, default_port: int) -> tuple[str, int]:
    host, colon, port = map(str.strip, itf.partition(":"))
    if colon and not port.isdecimal():
        raise ArgumentError(f"expected HOST or HOST:PORT, not {itf!r}")
    return host, int(port) if colon else default_port
