"""The program that each node process runs, once the nursery has forked it.

Its standard input is a line to its launcher. It sends its process id there, and begins once it has been told
its name, which `founding` (all nodes are starting together, with no data) and `tethered` (stop when the line
closes) may follow. Then it sends READY, or why it cannot start.
"""

import asyncio
import gc
import logging
import os
import resource
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from random import Random

import uvloop

from ringlab.cluster.processes.event_file import EventWriter
from ringlab.cluster.processes.folder import POWER_LOSS, READY, RELOAD, ClusterFolder
from ringlab.cluster.processes.pid_file import POLL, PidFile
from ringlab.cluster.processes.ports import claim_port
from ringlab.host.clock import Clock
from ringlab.host.file_disk import FileDisk
from ringlab.host.host import Host
from ringlab.native.server import NativeServer
from ringlab.node.config import NodeConfig
from ringlab.node.node import Node
from ringlab.rpc.grpc.admin import RECORDER, serve_admin
from ringlab.rpc.grpc.health import serve_health_and_reflection
from ringlab.rpc.grpc.server import new_server, read_replies_directly
from ringlab.rpc.grpc.transport import GrpcTransport
from ringlab.storage.errors import StorageError
from ringlab.util.user_errors import ClusterError

_SERVICES = ["ringlab.Admin", "ringlab.Internode", RECORDER.full_name]
_IF_TAKEN = "free it, or choose another with `ringlab up --port` (0 picks a free one)"
_LONGEST_ORDERS = 64
_ORPHANS_EXIT = 1.0  # Seconds in which the nodes of a folder that was just deleted let go of their port.
_DESCRIPTORS = 10_240  # The most that macOS grants.
# Python's 700 is less than the requests in flight hold, so it would walk and promote what is about to go.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


async def run(folder: ClusterFolder, name: str, founding: bool, tethered: bool) -> None:
    loop = asyncio.get_running_loop()
    stopping = asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, stopping.set)
    if tethered:
        loop.add_reader(sys.stdin, stopping.set)  # The line closes however its holder dies.

    pid_file = PidFile.at(folder.node(name).pid_file)
    _watch(loop, pid_file)
    manifest = folder.load()
    spec = manifest.spec
    local = next(endpoint for endpoint in manifest.membership.endpoints if endpoint.name == name)
    listen = manifest.kept.listen if manifest.kept else local.address
    client_socket = claim_port(listen, local.port, _ORPHANS_EXIT if founding else 0, _IF_TAKEN)
    # This port is only tested, since gRPC would not say why it cannot bind it.
    claim_port(listen, local.storage_port, if_taken=_IF_TAKEN).close()
    client_tls = manifest.tls.server_context() if manifest.tls else None
    read_replies_directly()
    grpc_server = new_server(listen, local.storage_port, manifest.tls)
    health = await serve_health_and_reflection(grpc_server, _SERVICES)

    clock = Clock(lambda: time.time_ns() // 1_000, time.monotonic)
    transport = GrpcTransport(local, grpc_server, manifest.access)
    host = Host(
        name, loop, clock, FileDisk(folder.node(name).data), transport, Random(), logging.getLogger(name)
    )
    host.links.match_counts = folder.node(name).tally()
    host.links.on_match = lambda: folder.node(name).save_tally(host.links.match_counts)
    host.apply(manifest.faults)
    events = EventWriter(host, folder.event_file(name))
    events.follow(manifest.recording)
    node = Node(host, NodeConfig(spec.name, local, manifest.membership, spec.settings, spec.strict, founding))
    node.open()
    loop.add_signal_handler(POWER_LOSS, _lose_power, host)
    for number in signal.SIGCONT, RELOAD:
        signal.signal(number, lambda *_: _reload(folder, pid_file, node, events))
    serve_admin(grpc_server, node.admin, manifest.secret)
    serve_admin(grpc_server, events, manifest.secret, RECORDER)
    await node.start()
    native = NativeServer(node, manifest.credentials if manifest.asks_for_password else None)
    await native.start(client_socket, client_tls)
    await health.set(True)

    host.log.info("Serving clients on %s:%d", listen, local.port)
    gc.freeze()  # What is loaded by now lives for good, so no collection need walk it.
    _report(READY)
    await stopping.wait()
    if tethered:
        loop.remove_reader(sys.stdin)
    await health.set(False)
    native.close()
    await node.stop()
    host.log.info("Stopped")
    os._exit(0)  # Unwinding gRPC's threads only takes time.


def _lose_power(host: Host) -> None:
    host.log.info("The power is cut")
    host.disk.cut_power(host.random)
    os._exit(1)


def _watch(loop: asyncio.AbstractEventLoop, pid_file: PidFile) -> None:
    _exit_if_gone(pid_file)
    loop.call_later(POLL, _watch, loop, pid_file)


def _exit_if_gone(pid_file: PidFile) -> None:
    """Nothing is flushed, since the path may now be another cluster's."""
    if pid_file.is_gone():
        logging.error("Exiting, because %s was deleted or moved", pid_file.path)
        os._exit(1)


def _reload(folder: ClusterFolder, pid_file: PidFile, node: Node, events: EventWriter) -> None:
    """A paused node hears of nothing. New faults must stand before it sends again, so they cannot queue."""
    host, topology = node.services.host, node.services.topology

    def follow() -> None:
        with suppress(ClusterError):
            manifest = folder.load()
            events.follow(manifest.recording)
            topology.change(manifest.membership)

    _exit_if_gone(pid_file)
    with suppress(ClusterError):  # If cluster.json is damaged, the node must still be able to stop in order.
        host.apply(folder.load().faults)
    host.loop.call_soon_threadsafe(follow)


def _allow_descriptors() -> None:
    """The usual soft limit, 1,024 or on macOS 256, would run out before the limit on connections."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < _DESCRIPTORS:  # Linux gives infinity as -1.
        wanted = min(hard, _DESCRIPTORS) if hard >= 0 else _DESCRIPTORS
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _report(line: str) -> None:
    os.write(sys.stdin.fileno(), f"{line}\n".encode())


def _orders() -> list[str]:
    with suppress(ConnectionError):
        _report(str(os.getpid()))
        return os.read(sys.stdin.fileno(), _LONGEST_ORDERS).decode().split()
    return []


def main(folder: str) -> None:
    if not (orders := _orders()):  # The launcher died first.
        return
    name, *flags = orders
    logging.basicConfig(level=logging.INFO, format=f"%(asctime)s {name} %(levelname)s %(message)s")
    _allow_descriptors()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    try:
        uvloop.run(run(ClusterFolder(Path(folder)), name, "founding" in flags, "tethered" in flags))
    except (ClusterError, StorageError, OSError) as error:
        logging.error("Cannot start: %s", error)
        _report(str(error))
        sys.exit(1)
