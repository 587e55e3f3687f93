"""The program that each node's process runs, once the fork server has forked it.

Its standard input is a socket to its launcher. The node sends its process id there, and waits for its orders:
its name, and perhaps the flags `founding` (all nodes are starting together, with no data) and
`exit_with_parent` (stop when the socket closes). It then sends READY, or the reason why it cannot start.
"""

import asyncio
import gc
import logging
import os
import resource
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from random import Random

import uvloop

from ringlab.cluster.processes import hanging_sockets
from ringlab.cluster.processes.event_file import EventWriter
from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.cluster.processes.folder.node import POWER_LOSS, READY, RELOAD, NodeFolder
from ringlab.cluster.processes.pid_file import POLL, PidFile
from ringlab.cluster.processes.ports import claim_port
from ringlab.host.clock import Clock
from ringlab.host.file_disk import FileDisk
from ringlab.host.host import Host
from ringlab.model.errors import ServerError
from ringlab.model.switches import Switched
from ringlab.native.server import SERVING, NativeServer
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
_DIED = 100  # The exit status of a node that a failure policy ends, as in Cassandra.
_LONGEST_ORDERS = 64
_PORT_WAIT = 1.0  # A node of a folder that was just deleted may hold its port for this many seconds.
_DESCRIPTORS = 10_240  # This is the most that macOS grants.
# Requests in flight hold more than Python's default of 700 objects, so the collector would keep walking
# objects that are about to be freed.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


async def run(folder: ClusterFolder, name: str, founding: bool, exit_with_parent: bool) -> None:
    """Builds a host from real parts, runs a node on it, and serves until told to stop."""
    loop = asyncio.get_running_loop()
    stopping = asyncio.Event()
    loop.add_signal_handler(signal.SIGTERM, stopping.set)
    if exit_with_parent:
        loop.add_reader(sys.stdin, stopping.set)  # The socket closes however the parent dies.

    pid_file = PidFile.at(folder.node(name).pid_file)
    _watch(loop, pid_file)
    folder.node(name).save_switched(Switched())
    manifest = folder.load()
    spec = manifest.spec
    local = manifest.inventory.by_name[name]
    listen = manifest.kept.listen if manifest.kept else local.address
    client_socket = claim_port(listen, local.port, _PORT_WAIT if founding else 0, _IF_TAKEN)
    # This port is only tested, since gRPC would not say why it cannot bind it.
    claim_port(listen, local.storage_port, if_taken=_IF_TAKEN).close()
    client_tls = manifest.tls.server_context() if manifest.tls else None
    read_replies_directly()
    grpc_server = new_server(listen, local.storage_port, manifest.tls)
    health = await serve_health_and_reflection(grpc_server, _SERVICES)

    clock = Clock(lambda: time.time_ns() // 1_000, time.monotonic)
    settings = manifest.settings_of(local.member)
    transport = GrpcTransport(local, grpc_server, manifest.access, settings.internode_tcp_user_timeout)
    disk = FileDisk(folder.node(name).data, manifest.skips_fsync)
    host = Host(name, loop, clock, disk, transport, Random(), logging.getLogger(name))
    host.links.match_counts = folder.node(name).match_counts()
    host.links.on_match = lambda: folder.node(name).save_match_counts(host.links.match_counts)
    host.apply(manifest.faults)
    events = EventWriter(host, folder.event_file(name))
    events.follow(manifest.recording)
    config = NodeConfig(
        spec.name,
        local,
        manifest.inventory,
        settings,
        spec.strict,
        founding,
        allows_default_password=manifest.allows_default_password,
    )
    node = Node(host, config)
    node.switches.on_change = partial(_note_switches, folder.node(name), node)
    node.services.store.failures.on_die = partial(os._exit, _DIED)
    node.open()
    if name in manifest.system_logs:
        from ringlab.cluster.processes.system_log import SystemLog  # Only ccm's nodes need it.

        SystemLog(folder.path / manifest.system_logs[name], node.services).start()
    hang = partial(hanging_sockets.take_over, folder.node(name).sockets_lock, local.port, exit_with_parent)
    loop.add_signal_handler(POWER_LOSS, _lose_power, host, hang)
    loop.add_signal_handler(RELOAD, _reload, folder, pid_file, node, events)
    signal.signal(signal.SIGCONT, lambda *_: _reload(folder, pid_file, node, events))
    serve_admin(grpc_server, node.admin, manifest.secret)
    serve_admin(grpc_server, events, manifest.secret, RECORDER)
    native = NativeServer(
        node, manifest.credentials if manifest.asks_for_password or settings.has_roles else None
    )
    if name in manifest.system_logs:  # Suites that drive ccm expect drivers' events in Cassandra's order.
        node.operations.let_clients_leave = native.let_clients_leave

    async def open_port() -> None:
        if founding:  # Founders do not greet each other, so nothing else shows that they are connected.
            await transport.await_first_attempts()
        await native.start(client_socket, client_tls)
        await health.set(True)
        host.log.info(SERVING, listen, local.port)

    await node.start(open_port, native.close)
    gc.freeze()  # The objects made so far live as long as the node, so the collector can skip them.
    _report(READY)
    await stopping.wait()
    if exit_with_parent:
        loop.remove_reader(sys.stdin)
    await health.set(False)
    native.close()
    host.log.info("Announcing shutdown")
    await node.stop()
    host.log.info("Stopped")
    os._exit(0)  # A normal exit would only spend time on ending gRPC's threads.


def _note_switches(folder: NodeFolder, node: Node) -> None:
    try:
        folder.save_switched(node.switches.switched)
    except OSError as error:
        node.services.host.log.error("`ringlab faults` will not show what was switched: %s", error)


def _lose_power(host: Host, hang: Callable[[], None]) -> None:
    host.log.info("The power is cut")
    try:
        host.disk.cut_power(host.random)
        hang()
    finally:
        os._exit(1)


def _watch(loop: asyncio.AbstractEventLoop, pid_file: PidFile) -> None:
    _exit_if_gone(pid_file)
    loop.call_later(POLL, _watch, loop, pid_file)


def _exit_if_gone(pid_file: PidFile) -> None:
    """Exits if the pid file has gone. It flushes nothing, since another cluster may now use the path."""
    if pid_file.is_gone():
        logging.error("Exiting, because %s was deleted or moved", pid_file.path)
        os._exit(1)


def _reload(folder: ClusterFolder, pid_file: PidFile, node: Node, events: EventWriter) -> None:
    """Reads the manifest again, on a signal. A node that was paused has missed the admin calls.

    SIGCONT's handler does not wait for the loop, so the faults stand before a resumed node sends another
    message. The rest waits for its turn on the loop.
    """
    host = node.services.host

    def follow() -> None:
        with suppress(ClusterError):
            events.follow(folder.load().recording)

    _exit_if_gone(pid_file)
    with suppress(ClusterError):  # If cluster.json is damaged, the node must still be able to stop in order.
        host.apply(folder.load().faults)
    host.loop.call_soon_threadsafe(follow)


def _allow_descriptors() -> None:
    """Raises the limit on open files. The usual 1,024, or 256 on macOS, allows too few connections."""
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
        uvloop.run(run(ClusterFolder(Path(folder)), name, "founding" in flags, "exit_with_parent" in flags))
    except (ClusterError, ServerError, StorageError, OSError) as error:
        logging.error("Cannot start: %s", error)
        _report(str(error))
        sys.exit(1)
