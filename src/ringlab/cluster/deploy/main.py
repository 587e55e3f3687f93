"""The program of `ringlab node`, which runs a keeper until it is told to end."""

import asyncio
import logging
import random
import signal
import sys
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import closing, contextmanager, suppress
from threading import Event, Thread

from ringlab.cluster.deploy import secret
from ringlab.cluster.deploy.backend import known_machines
from ringlab.cluster.deploy.join import enter, follow, require_member
from ringlab.cluster.deploy.keeper import Keeper
from ringlab.cluster.deploy.keeper_client import (
    KEEPALIVE,
    KEEPER,
    SURVEY,
    SURVEY_TIMEOUT,
    TURNS,
    Keepers,
    manifest_in,
)
from ringlab.cluster.deploy.options import NodeOptions
from ringlab.cluster.processes.folder.cluster import ClusterFolder
from ringlab.cluster.processes.ports import claim_port
from ringlab.model.topology.membership import Status
from ringlab.rpc.admin_pb2 import Nothing
from ringlab.rpc.grpc.health import serve_health_and_reflection
from ringlab.rpc.grpc.server import ClusterAccess, new_server
from ringlab.rpc.keeper_pb2 import ActRequest
from ringlab.util.user_errors import ClusterError, UsageError

_WATCH_INTERVAL = 0.1
_GOSSIP_INTERVAL = 1.0
_LAST_REPLIES = 1.0

log = logging.getLogger(__name__)


def run(folder: ClusterFolder, options: NodeOptions) -> None:
    """Returns on SIGTERM or Ctrl-C, or once the node has left the cluster."""
    if folder.exists():
        folder.require_this_version()
    logging.basicConfig(level=logging.INFO, stream=sys.stdout, format="%(asctime)s keeper %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    access = ClusterAccess(_secret(options), options.tls)
    for port in options.port, options.storage_port, options.keeper_port:
        claim_port(options.listen, port).close()
    keeper = Keeper(folder)
    with folder.keeper_lock(), _serving(folder, keeper, options, access), suppress(KeyboardInterrupt):
        try:
            if options.metrics_port:
                _export_metrics(keeper, options)
            enter(folder, keeper, options, access)
            signals = _DeferredSignals()
            keeper.entered = True
            log.info("Startup complete")  # Tools that start Cassandra's container wait for these words.
            _gossip(folder, keeper, access, signals)
            log.info("The node has left the cluster, and its data is deleted")
        finally:
            for number in signal.SIGINT, signal.SIGTERM:
                signal.signal(number, signal.SIG_IGN)
            if keeper.manifest:
                keeper.perform(ActRequest.STOP)


class _DeferredSignals:
    """Makes signals wait for a safe moment, since an interrupt inside a gRPC call could hang it."""

    def __init__(self) -> None:
        self.has_come = False
        for number in signal.SIGINT, signal.SIGTERM:
            if signal.getsignal(number) is signal.default_int_handler:
                signal.signal(number, lambda received, frame: setattr(self, "has_come", True))


def _rest(keeper: Keeper, signals: _DeferredSignals) -> bool:
    """Waits for the next round, and returns whether the node is still kept. A signal ends the program."""
    for _ in range(round(_GOSSIP_INTERVAL / _WATCH_INTERVAL)):
        if signals.has_come:
            raise KeyboardInterrupt
        if keeper.discarded.wait(_WATCH_INTERVAL):
            return False
    return True


def _secret(options: NodeOptions) -> str:
    path = options.secret_file
    if not path.exists():
        if options.seeds:
            raise UsageError(f"there is no secret in {path}; give --secret-file a copy of the first node's")
        secret.create(path)
        log.info("Wrote a new secret to %s; other nodes and `ringlab attach` need a copy", path)
    return secret.read(path)


def _gossip(folder: ClusterFolder, keeper: Keeper, access: ClusterAccess, signals: _DeferredSignals) -> None:
    """Surveys a random keeper every second, to learn of faults that this keeper missed."""
    with closing(Keepers(access)) as keepers:
        while _rest(keeper, signals) and (manifest := keeper.manifest):
            address = random.choice(known_machines(folder, manifest)).keeper_address
            with suppress(ClusterError):  # Another cluster's keeper may have that address now.
                if other := manifest_in(keepers.call([address], SURVEY, Nothing(), SURVEY_TIMEOUT)[address]):
                    keeper.learn(other)
            require_member(keeper, folder)
            if keeper.status is Status.LEFT:
                with suppress(ClusterError):
                    follow(keeper)
                # The command that asked for this discards the node at once, unless it was killed.
                if not keeper.discarded.wait(_GOSSIP_INTERVAL):
                    keeper.perform(ActRequest.DISCARD)


@contextmanager
def _serving(
    folder: ClusterFolder, keeper: Keeper, options: NodeOptions, access: ClusterAccess
) -> Iterator[None]:
    """Answers the keeper's calls on a thread, since the main thread calls this keeper in order to join."""
    started: Future[None] = Future()
    ending = Event()

    async def serve() -> None:
        try:
            server = new_server(options.listen, options.keeper_port, options.tls, KEEPALIVE)
            keeper.serve(server, access.secret)
            health = await serve_health_and_reflection(server, [KEEPER.full_name, TURNS.full_name])
            await server.start()
        except RuntimeError as error:
            started.set_exception(ClusterError(str(error)))
            return
        started.set_result(None)
        relay, serving = _LogRelay(folder, keeper), False
        while not ending.is_set():
            relay.print_news()
            if serving != (keeper.entered and keeper.is_serving):
                await health.set(serving := not serving)
            await asyncio.sleep(_WATCH_INTERVAL)
        relay.print_news()
        await server.stop(_LAST_REPLIES)

    thread = Thread(target=asyncio.run, args=[serve()])
    thread.start()
    try:
        started.result()
        yield
    finally:
        ending.set()
        thread.join()


class _LogRelay:
    """Copies the node's log to standard output, where `docker logs` and systemd look for it."""

    def __init__(self, folder: ClusterFolder, keeper: Keeper) -> None:
        self._folder = folder
        self._keeper = keeper
        self._printed = sum(path.stat().st_size for path in folder.path.glob("*/node.log"))

    def print_news(self) -> None:
        with suppress(OSError, ClusterError), self._folder.node(self._keeper.name).log.open("rb") as file:
            if self._printed > file.seek(0, 2):  # The log was deleted and begun again.
                self._printed = 0
            file.seek(self._printed)
            self._printed += sys.stdout.buffer.write(file.read())
            sys.stdout.flush()


def _export_metrics(keeper: Keeper, options: NodeOptions) -> None:
    from ringlab.cluster.real import prometheus  # prometheus_client is slow to import.

    prometheus.serve(keeper.metrics, options.listen, options.metrics_port or 0, options.tls)
