"""The page's files and its calls. Each call is a POST of JSON to /api/NAME, answered off the event loop."""

import asyncio
import logging
import secrets
import socket
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from ringlab.cluster.asking import NONE_RUNNING
from ringlab.cluster.real.base import RealCluster
from ringlab.config.addresses import bind
from ringlab.host.tls import Tls
from ringlab.model.errors import RequestError
from ringlab.util.text import clipped
from ringlab.util.user_errors import ClusterError, UsageError
from ringlab.web import cluster_state, sequence_diagram
from ringlab.web.commands import ButtonPress, run_command
from ringlab.web.console import Answer, Console
from ringlab.web.event_buffer import MOST_EVENTS, MOST_STATEMENTS, EventBuffer
from ringlab.web.guards import add_headers, guard, refusal

T = TypeVar("T")

MOST_REQUEST_BYTES = 64 << 10
_STATIC = Path(__file__).parent / "static"


class Question(msgspec.Struct, forbid_unknown_fields=True):
    """What the page is looking at: a table, and perhaps a partition key."""

    table: str = ""
    key: list[str] = []


class ConsoleRequest(msgspec.Struct, forbid_unknown_fields=True):
    """A statement from the CQL box, with its coordinator and consistency level."""

    cql: Annotated[str, msgspec.Meta(min_length=1)]
    node: str
    consistency: str


class Trace(msgspec.Struct, forbid_unknown_fields=True):
    """Names an earlier statement by its trace number."""

    trace: int


class CoordinatorChoice(msgspec.Struct, forbid_unknown_fields=True):
    """Names the node through which to load the sample data."""

    node: str


class Api:
    """The calls that the page can make. Each method blocks, so the server runs it in a thread."""

    def __init__(self, cluster: RealCluster) -> None:
        self._cluster = cluster
        self._console = Console(cluster)
        self._events = EventBuffer(cluster)
        self._answered: dict[int, tuple[ConsoleRequest, Answer]] = {}

    def state(self, question: Question) -> cluster_state.JsonObject:
        return cluster_state.state(self._cluster, question.table) | {"news": self._events.news()}

    def partition(self, question: Question) -> cluster_state.JsonObject:
        return cluster_state.partition(self._cluster, question.table, question.key)

    def command(self, press: ButtonPress) -> cluster_state.JsonObject:
        return {"said": run_command(self._cluster, press)}

    def sample(self, coordinator: CoordinatorChoice) -> cluster_state.JsonObject:
        self._console.load_sample(coordinator.node)
        return {"said": "Loaded the keyspace sample."}

    def gossip(self, _: Question) -> cluster_state.JsonObject:
        if not self._console.await_gossip():
            raise ClusterError("some nodes still see others as down")
        return {"said": "Every node sees every other up."}

    def statement(self, statement: ConsoleRequest) -> cluster_state.JsonObject:
        trace = self._events.new_trace()
        answer = self._console.run(statement.cql, statement.node, statement.consistency, trace)
        self._answered = dict([*self._answered.items(), (trace, (statement, answer))][-MOST_STATEMENTS:])
        return {"trace": trace, "answer": answer} | self.story(Trace(trace))

    def story(self, asked: Trace) -> cluster_state.JsonObject:
        """Returns the steps of a statement's diagram.

        The page asks again, since more can follow the answer: a slow replica's ack, a hint, or its delivery.
        """
        events, answered = self._events.events(asked.trace), self._answered.get(asked.trace)
        if events is None or answered is None:
            raise UsageError("that statement has been forgotten")
        statement, answer = answered
        steps = sequence_diagram.build_sequence_diagram(statement.node, statement.consistency, answer, events)
        return {"steps": steps, "cut": len(events) >= MOST_EVENTS}

    def close(self) -> None:
        self._cluster.disconnect()
        self._events.close()


def application(api: Api, port: int, token: str) -> web.Application:
    app = web.Application(middlewares=[guard(port, token)], client_max_size=MOST_REQUEST_BYTES)
    app.on_response_prepare.append(add_headers)
    app.router.add_get("/", _file(_STATIC / "index.html"))
    for path in _STATIC.rglob("*.*"):
        app.router.add_get(f"/{path.relative_to(_STATIC)}", _file(path))
    app.router.add_post("/api/state", _call(api.state, Question))
    app.router.add_post("/api/partition", _call(api.partition, Question))
    app.router.add_post("/api/command", _call(api.command, ButtonPress))
    app.router.add_post("/api/sample", _call(api.sample, CoordinatorChoice))
    app.router.add_post("/api/gossip", _call(api.gossip, Question))
    app.router.add_post("/api/statement", _call(api.statement, ConsoleRequest))
    app.router.add_post("/api/story", _call(api.story, Trace))
    return app


def serve(cluster: RealCluster, port: int, announce: Callable[[str], None], tls: Tls | None = None) -> None:
    """Serves the page until interrupted. Once it is ready, `announce` gets its address, with the token."""
    if not any(map(cluster.is_running, cluster.nodes)):
        raise ClusterError(NONE_RUNNING)
    logging.getLogger("cassandra").setLevel(logging.CRITICAL)  # It would report every fault.
    token, context = secrets.token_urlsafe(24), tls.server_context() if tls else None
    with _listen(port) as listener, cluster.backend.keeping_channels(), closing(Api(cluster)) as api:
        api.state(Question())  # Fails now if something else listens to the events.
        port = listener.getsockname()[1]
        scheme = "https" if tls else "http"
        url = f"{scheme}://127.0.0.1:{port}/#{token}"  # Browsers never send the part after # to a server.
        web.run_app(
            application(api, port, token), sock=listener, ssl_context=context, print=lambda _: announce(url)
        )


def _listen(port: int) -> socket.socket:
    try:
        return bind("127.0.0.1", port)
    except OSError as error:
        raise ClusterError(f"cannot serve on port {port}: {error.strerror}; choose another --port") from None


def _file(path: Path) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        return web.FileResponse(path)

    return handle


def _call(method: Callable[[T], Any], argument: type[T]) -> Handler:
    async def handle(request: web.Request) -> web.StreamResponse:
        try:
            given = msgspec.json.decode(await request.read(), type=argument)
        except web.HTTPRequestEntityTooLarge:
            return refusal(413, f"the limit is {MOST_REQUEST_BYTES >> 10} KiB; use `ringlab cqlsh` for more")
        except (msgspec.DecodeError, UnicodeError) as error:
            return refusal(400, clipped(str(error)))
        try:
            answer = await asyncio.to_thread(method, given)
        except (ClusterError, RequestError, OSError) as error:
            return refusal(400 if isinstance(error, UsageError) else 409, clipped(str(error), 500))
        return web.Response(body=msgspec.json.encode(answer), content_type="application/json")

    return handle
