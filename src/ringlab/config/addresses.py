"""Chooses the address and the ports at which each node of a local cluster listens."""

import errno
import socket
from collections.abc import Sequence
from ipaddress import IPv4Address
from random import Random
from uuid import UUID, uuid5

from ringlab.config.spec import ClusterSpec
from ringlab.model.endpoint import Endpoint
from ringlab.ring.ring import Member
from ringlab.util.user_errors import ClusterError

DEFAULT_PORT = 9042
SHARED_ADDRESS_NOTE = (
    "The nodes share 127.0.0.1, on consecutive ports. cqlsh then rotates over all of them, the Node.js "
    "driver sees only one, and gocql ignores DOWN events. On macOS, give each its own address with "
    "`sudo ifconfig lo0 alias 127.0.0.2 up`, and so on."
)

_LOOPBACK = IPv4Address("127.0.0.0")
# Gives nodes that share an address distinct broadcast addresses. Nothing connects to them.
_NOMINAL = IPv4Address("127.0.1.0")
# These are below the ephemeral ports, so no outgoing connection takes a killed node's port.
_FREE_PORTS = range(10_000, 30_000)
_HOST_IDS = UUID("b5c1d3a0-6f0e-4c57-9d52-72696e676c61")


def endpoint(member: Member, port: int, storage_port: int, shared: bool = False) -> Endpoint:
    """Places node n3 on 127.0.0.3 or, if the nodes share an address, two ports after the first node's."""
    number = int(member.name.removeprefix("n"))
    host_id = UUID(bytes=uuid5(_HOST_IDS, member.name).bytes, version=4)
    if shared:
        step = number - 1
        return Endpoint(
            member, host_id, str(_LOOPBACK + 1), port + step, storage_port + step, str(_NOMINAL + number)
        )
    address = str(_LOOPBACK + number)
    return Endpoint(member, host_id, address, port, storage_port, address)


def beside(neighbour: Endpoint, member: Member) -> Endpoint:
    """Places a node that joins later in the same way as an existing `neighbour`."""
    shared = neighbour.address != neighbour.broadcast_address
    step = endpoint(neighbour.member, 0, 0, shared).port
    newcomer = endpoint(member, neighbour.port - step, neighbour.storage_port - step, shared)
    if _missing_address([newcomer.address]):
        raise _lacking(newcomer.address)
    return newcomer


def assign(spec: ClusterSpec, members: Sequence[Member]) -> tuple[Endpoint, ...]:
    """Places the nodes of a new cluster.

    The port for clients is the spec's, or a free one if that is 0. The port between nodes is any free one.
    """
    shared = spec.addresses == "ports"
    if not shared and (missing := _missing_address([endpoint(member, 0, 0).address for member in members])):
        if spec.addresses == "loopbacks":
            raise _lacking(missing)
        shared = True
    wanted = DEFAULT_PORT if spec.port is None else spec.port
    random = Random()
    for _ in range(100):
        port, storage_port = wanted or random.choice(_FREE_PORTS), random.choice(_FREE_PORTS)
        endpoints = tuple(endpoint(member, port, storage_port, shared) for member in members)
        chosen = [(e.address, e.storage_port) for e in endpoints]
        clients = [(e.address, e.port) for e in endpoints]
        if set(chosen).isdisjoint(clients) and not any(
            map(_bind_error, chosen if wanted else chosen + clients)
        ):
            return endpoints
    raise ClusterError("cannot find free ports on loopback")


def bind(address: str, port: int) -> socket.socket:
    """Returns a bound socket, which refuses connections until it is told to listen."""
    bound = socket.socket()
    try:
        bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind((address, port))
    except OSError:
        bound.close()
        raise
    return bound


def _lacking(address: str) -> ClusterError:
    return ClusterError(f"this machine has no {address}; add it with `sudo ifconfig lo0 alias {address} up`")


def _missing_address(addresses: list[str]) -> str | None:
    return next((address for address in addresses if _bind_error((address, 0)) == errno.EADDRNOTAVAIL), None)


def _bind_error(address: tuple[str, int]) -> int | None:
    try:
        bind(*address).close()
    except OSError as error:
        return error.errno
    return None
