"""A node's gRPC port, which only holders of the cluster's secret may use."""

import hmac
from typing import Any

import grpc

SECRET_HEADER = "ringlab-secret"

OPTIONS = [
    ("grpc.max_receive_message_length", -1),  # Senders bound their own messages.
    ("grpc.so_reuseport", 0),  # Or a second node could listen on a taken port.
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.use_local_subchannel_pool", 1),  # Or a new channel inherits the back-off of the last.
]


def target(address: str, port: int) -> str:
    return f"ipv4:{address}:{port}"


def new_server(address: str, port: int) -> grpc.aio.Server:
    server = grpc.aio.server(options=OPTIONS)
    server.add_insecure_port(f"{address}:{port}")
    return server


async def admit(context: grpc.aio.ServicerContext[Any, Any], secret: str) -> dict[str, str | bytes]:
    """The call's headers, if they hold the secret. Otherwise the call ends here."""
    headers = dict(iter(context.invocation_metadata() or ()))
    if not hmac.compare_digest(str(headers.get(SECRET_HEADER, "")), secret):
        await context.abort(grpc.StatusCode.UNAUTHENTICATED, "this node belongs to another cluster")
    return headers
