"""A node's gRPC port, which only holders of the cluster's secret may use, and the way to it."""

import hmac
import os
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import grpc
from google.protobuf.message import DecodeError

from ringlab.host.tls import Tls

SECRET_HEADER = "ringlab-secret"

OPTIONS = [
    ("grpc.so_reuseport", 0),  # Or a second node could listen on a taken port.
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.use_local_subchannel_pool", 1),  # Or a new channel inherits the back-off of the last.
    ("grpc.service_config_disable_resolution", 1),  # A peer's name needs no TXT record.
]

# A server may read a message before it knows the caller. A caller has chosen its server.
MAX_REQUEST_BYTES = 8 << 20
_SERVER_OPTIONS = [
    *OPTIONS,
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    ("grpc.compression_enabled_algorithms_bitset", 1),  # None, so that no message grows on arrival.
    ("grpc.http2.min_ping_interval_without_data_ms", 1_000),  # Subscribers and commands ping while they wait.
]
_CALLER_OPTIONS = [*OPTIONS, ("grpc.max_receive_message_length", -1)]

ChannelOptions = Sequence[tuple[str, int]]


@dataclass(frozen=True)
class ClusterAccess:
    """What it takes to call a cluster's nodes."""

    secret: str = field(repr=False)
    tls: Tls | None = None

    @property
    def header(self) -> tuple[str, str]:
        return SECRET_HEADER, self.secret

    def channel(self, place: str, options: ChannelOptions = ()) -> grpc.Channel:
        if self.tls:
            return grpc.secure_channel(f"dns:///{place}", _trusting(self.tls), [*_CALLER_OPTIONS, *options])
        return grpc.insecure_channel(f"dns:///{place}", [*_CALLER_OPTIONS, *options])

    def aio_channel(self, place: str, options: ChannelOptions = ()) -> grpc.aio.Channel:
        options = [*_CALLER_OPTIONS, *options]
        if self.tls:
            return grpc.aio.secure_channel(f"dns:///{place}", _trusting(self.tls), options)
        return grpc.aio.insecure_channel(f"dns:///{place}", options)


def _trusting(tls: Tls) -> grpc.ChannelCredentials:
    return grpc.ssl_channel_credentials(tls.ca.read_bytes())


def read_replies_directly() -> None:
    """Call before this process first uses gRPC.

    What arrives passes through two threads of gRPC's event engine, and then through the one that wakes the
    loop. A caller can do without the engine, and a server cannot.
    """
    os.environ.setdefault("GRPC_EXPERIMENTS", "-event_engine_client")


def new_server(
    address: str, port: int, tls: Tls | None = None, options: ChannelOptions = ()
) -> grpc.aio.Server:
    server = grpc.aio.server(interceptors=[_Parser()], options=[*_SERVER_OPTIONS, *options])
    if tls:
        identity = tls.key.read_bytes(), tls.certificate.read_bytes()
        server.add_secure_port(f"{address}:{port}", grpc.ssl_server_credentials([identity]))
    else:
        server.add_insecure_port(f"{address}:{port}")
    return server


class _Parser(grpc.aio.ServerInterceptor):
    """Parses requests within their calls, to refuse a malformed one. gRPC would log a traceback."""

    async def intercept_service(self, continuation: Any, details: Any) -> Any:
        handler = await continuation(details)
        if handler is None:
            return None

        async def parse(request: bytes, context: Any) -> Any:
            try:
                return handler.request_deserializer(request)
            except DecodeError:
                await context.abort(grpc.StatusCode.INVALID_ARGUMENT, "the request is malformed")

        async def answer_one(request: bytes, context: Any) -> Any:
            answer = handler.unary_unary or handler.unary_stream
            return await answer(await parse(request, context), context)

        async def answer_each(requests: AsyncIterator[bytes], context: Any) -> None:
            parsed = (await parse(request, context) async for request in requests)
            async for reply in handler.stream_stream(parsed, context):
                await context.write(reply)

        if handler.request_streaming:
            return grpc.stream_stream_rpc_method_handler(answer_each, None, handler.response_serializer)
        if handler.response_streaming:
            return grpc.unary_stream_rpc_method_handler(answer_one, None, handler.response_serializer)
        return grpc.unary_unary_rpc_method_handler(answer_one, None, handler.response_serializer)


async def admit(context: grpc.aio.ServicerContext[Any, Any], secret: str) -> dict[str, str | bytes]:
    """The call's headers, if they hold the secret. Otherwise the call ends here."""
    headers = dict(iter(context.invocation_metadata() or ()))
    if not hmac.compare_digest(str(headers.get(SECRET_HEADER, "")).encode(), secret.encode()):
        await context.abort(grpc.StatusCode.UNAUTHENTICATED, "this node belongs to another cluster")
    return headers
