"""Creates a node's gRPC server, and channels to it.

Only callers that know the cluster's secret are served.
"""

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
    ("grpc.so_reuseport", 0),  # Otherwise a second node could listen on a port that is in use.
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.use_local_subchannel_pool", 1),  # Otherwise a new channel inherits the last one's back-off.
    ("grpc.service_config_disable_resolution", 1),  # Skips the DNS lookup of a TXT record.
]

# A server may read a request before it has checked the secret, so requests are limited in size. Replies are
# not limited, since the caller chose the server.
MAX_REQUEST_BYTES = 8 << 20
_SERVER_OPTIONS = [
    *OPTIONS,
    ("grpc.max_receive_message_length", MAX_REQUEST_BYTES),
    # Compression is off, so that a small request cannot expand into a large one.
    ("grpc.compression_enabled_algorithms_bitset", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 1_000),  # Subscribers and commands ping while they wait.
]
_CALLER_OPTIONS = [*OPTIONS, ("grpc.max_receive_message_length", -1)]

ChannelOptions = Sequence[tuple[str, int]]


@dataclass(frozen=True)
class ClusterAccess:
    """The secret and the TLS files that are needed to call a cluster's nodes."""

    secret: str = field(repr=False)
    tls: Tls | None = None

    @property
    def header(self) -> tuple[str, str]:
        return SECRET_HEADER, self.secret

    def channel(self, address: str, options: ChannelOptions = ()) -> grpc.Channel:
        if self.tls:
            return grpc.secure_channel(
                f"dns:///{address}", _channel_credentials(self.tls), [*_CALLER_OPTIONS, *options]
            )
        return grpc.insecure_channel(f"dns:///{address}", [*_CALLER_OPTIONS, *options])

    def aio_channel(self, address: str, options: ChannelOptions = ()) -> grpc.aio.Channel:
        options = [*_CALLER_OPTIONS, *options]
        if self.tls:
            return grpc.aio.secure_channel(f"dns:///{address}", _channel_credentials(self.tls), options)
        return grpc.aio.insecure_channel(f"dns:///{address}", options)


def _channel_credentials(tls: Tls) -> grpc.ChannelCredentials:
    return grpc.ssl_channel_credentials(tls.ca.read_bytes())


def read_replies_directly() -> None:
    """Turns off gRPC's event engine for outgoing calls. Call it before this process first uses gRPC.

    With the engine, each incoming message passes through two extra threads before the one that wakes the
    event loop. Only the client side can do without it. The flag is one of gRPC's experiments, so a later
    version may drop it, which would cost speed and nothing else.
    """
    os.environ.setdefault("GRPC_EXPERIMENTS", "-event_engine_client")


def new_server(
    address: str, port: int, tls: Tls | None = None, options: ChannelOptions = ()
) -> grpc.aio.Server:
    server = grpc.aio.server(interceptors=[_RequestParser()], options=[*_SERVER_OPTIONS, *options])
    if tls:
        identity = tls.key.read_bytes(), tls.certificate.read_bytes()
        server.add_secure_port(f"{address}:{port}", grpc.ssl_server_credentials([identity]))
    else:
        server.add_insecure_port(f"{address}:{port}")
    return server


class _RequestParser(grpc.aio.ServerInterceptor):
    """Parses each request inside its call, to refuse a malformed one. gRPC itself would log a traceback."""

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
    """Returns the call's headers if they hold the cluster's secret, and otherwise aborts the call."""
    headers = dict(iter(context.invocation_metadata() or ()))
    if not hmac.compare_digest(str(headers.get(SECRET_HEADER, "")).encode(), secret.encode()):
        await context.abort(grpc.StatusCode.UNAUTHENTICATED, "this node belongs to another cluster")
    return headers
