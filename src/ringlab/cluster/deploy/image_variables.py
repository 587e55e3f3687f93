"""Reads the CASSANDRA_* variables by which the official Cassandra image is configured."""

import logging
import socket
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ringlab.config.cassandra_yaml.translation import translate
from ringlab.config.cluster_file import CASSANDRA_YAML
from ringlab.config.spec import DEFAULT_RACK
from ringlab.config.values import SpecError
from ringlab.util.user_errors import UsageError

log = logging.getLogger(__name__)

_PREFIX = "CASSANDRA_"
# Each of these sets the key of cassandra.yaml with its name.
_KEYS = ("cluster_name", "num_tokens", "start_rpc", "authenticator", "authorizer")
_SIMPLE, _GOSSIPING = "SimpleSnitch", "GossipingPropertyFileSnitch"
_SHIPPED_DATACENTER = "dc1"  # The cassandra-rackdc.properties of a release names this one.
_EVERY_ADDRESS = "0.0.0.0"


@dataclass(frozen=True)
class ImageVariables:
    """What the variables say, in the terms of `ringlab node`. None means that they say nothing."""

    keys: dict[str, Any]  # Of cluster.yaml.
    seeds: str | None
    datacenter: str | None
    rack: str | None
    address: str | None
    listen: str | None
    internal_host: str | None
    allows_all: bool  # The user has asked for no password.


def read_image_variables(environment: Mapping[str, str], with_addresses: bool) -> ImageVariables:
    """The image sets the addresses by default, so they are left out for a user who gives one by a flag."""
    given = {
        name.removeprefix(_PREFIX).lower(): value
        for name, value in environment.items()
        if name.startswith(_PREFIX) and value and (with_addresses or not name.endswith("_ADDRESS"))
    }
    try:
        translation = translate({name: given[name] for name in _KEYS if name in given})
    except SpecError as error:
        raise UsageError(f"{_PREFIX}{str(error.key[0]).upper()}: {error.problem}") from None
    # As in the image, an address defaults to the one before it.
    internal_host = given.get("broadcast_address") or given.get("listen_address")
    internal_host = internal_host and _resolved(internal_host)
    listen = given.get("rpc_address") and _resolved(given["rpc_address"])
    address = given.get("broadcast_rpc_address") or (listen if listen != _EVERY_ADDRESS else None)
    keys = translation.under({}) if translation.keys or translation.settings else {}
    if "conf" in given and (mounted := Path(given["conf"], "cassandra.yaml")).exists():
        keys[CASSANDRA_YAML] = mounted
    return ImageVariables(
        keys,
        None if _names_only(given.get("seeds", ""), internal_host) else given.get("seeds"),
        *_location(given),
        address=_resolved(address) if address else internal_host,
        listen=listen,
        internal_host=internal_host,
        allows_all=given.get("authenticator", "").endswith("AllowAllAuthenticator"),
    )


def _location(given: Mapping[str, str]) -> tuple[str | None, str | None]:
    """Returns the datacenter and the rack. As in the image, only one snitch reads their variables."""
    snitch = given.get("endpoint_snitch", _SIMPLE).rpartition(".")[2]
    if snitch == _GOSSIPING:
        return given.get("dc", _SHIPPED_DATACENTER), given.get("rack", DEFAULT_RACK)
    if snitch != _SIMPLE:
        raise UsageError(f"CASSANDRA_ENDPOINT_SNITCH: ringlab has only {_SIMPLE} and {_GOSSIPING}")
    if given.keys() & {"dc", "rack"}:
        log.warning("CASSANDRA_DC and CASSANDRA_RACK have no effect without the snitch %s.", _GOSSIPING)
    return None, None


def _names_only(seeds: str, own_address: str | None) -> bool:
    """Whether the node is its own only seed. It then founds a cluster, and needs nobody's secret."""
    try:
        return bool(seeds) and socket.gethostbyname(seeds.strip()) == own_address
    except (OSError, UnicodeError):  # There are several, or another container has yet to start.
        return False


def _resolved(host: str) -> str:
    """`auto` is the container's own address."""
    name = socket.gethostname() if host == "auto" else host
    try:
        return socket.gethostbyname(name)
    except (OSError, UnicodeError):
        raise UsageError(
            f"a CASSANDRA_*_ADDRESS variable names {name!r}, which has no IPv4 address"
        ) from None
