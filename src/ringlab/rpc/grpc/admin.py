"""Both ends of the Admin service over gRPC. Its methods are read from proto/, so none is listed here."""

import asyncio
import re
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager, nullcontext
from typing import Any, cast

import grpc
from google.protobuf.descriptor import MethodDescriptor, ServiceDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from ringlab.model.errors import InvalidRequest, RequestError, ServerError
from ringlab.rpc import admin_pb2
from ringlab.rpc.admin_calls import AdminCall, Reply, Request
from ringlab.rpc.grpc import keepalive
from ringlab.rpc.grpc.server import ChannelOptions, ClusterAccess, admit

_MAX_ERROR_CHARS = 500  # Errors quote what users typed, and must fit in a gRPC header of 8 KiB.
_NO_ANSWER = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED, grpc.StatusCode.CANCELLED)
_SERVICE = admin_pb2.DESCRIPTOR.services_by_name["Admin"]
RECORDER = admin_pb2.DESCRIPTOR.services_by_name["Recorder"]


def methods_of(service: ServiceDescriptor) -> dict[str, MethodDescriptor]:
    """Returns the service's methods by their Python names: `SetFaults` becomes `set_faults`."""
    return {re.sub(r"(?<=.)(?=[A-Z])", "_", method.name).lower(): method for method in service.methods}


_METHODS = methods_of(_SERVICE) | methods_of(RECORDER)


def serve_admin(
    server: grpc.aio.Server, admin: object, secret: str, service: ServiceDescriptor = _SERVICE
) -> None:
    """Serves each method of `service` by calling the method of `admin` that has its Python name."""
    handlers = {
        method.name: _handler(method, getattr(admin, name), secret)
        for name, method in methods_of(service).items()
    }
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])


def _handler(
    method: MethodDescriptor, answer: Callable[..., Coroutine[Any, Any, Message]], secret: str
) -> Any:
    """Wraps `answer` as a gRPC handler. A streaming call sends its progress, and then its reply."""

    async def call(request: Message, context: grpc.aio.ServicerContext[Any, Any]) -> bytes | None:
        await admit(context, secret)
        progress_queue: asyncio.Queue[bytes | None] = asyncio.Queue()

        def report(progress: Message) -> None:
            if context.done():
                raise ServerError("the command that asked for this has gone")
            progress_queue.put_nowait(progress.SerializeToString())

        # The job gets its own task, so that a caller who disconnects cannot cancel a flush half way.
        job = asyncio.create_task(answer(request, report) if method.server_streaming else answer(request))
        job.add_done_callback(lambda _: progress_queue.put_nowait(None))
        # Retrieving the exception stops asyncio from logging it when the caller has gone.
        job.add_done_callback(asyncio.Task.exception)
        while (progress := await progress_queue.get()) is not None:
            await context.write(progress)
        try:
            reply = job.result().SerializeToString()
        except RequestError as error:
            code = (
                grpc.StatusCode.INVALID_ARGUMENT
                if isinstance(error, InvalidRequest)
                else grpc.StatusCode.ABORTED
            )
            await context.abort(code, error.message[:_MAX_ERROR_CHARS])
        if not method.server_streaming:
            return reply
        await context.write(reply)
        return None

    kind = (
        grpc.unary_stream_rpc_method_handler
        if method.server_streaming
        else grpc.unary_unary_rpc_method_handler
    )
    return kind(call, GetMessageClass(method.input_type).FromString)


def call_admin(
    address: str,
    access: ClusterAccess,
    call: AdminCall[Request, Reply],
    request: Request,
    timeout: float | None,
    report: Callable[[Any], None] | None = None,
    channel: grpc.Channel | None = None,
) -> Reply:
    """Calls one Admin method and returns its reply.

    Raises RequestError or ConnectionError. `report` receives each message of a streaming method.
    The call has a connection of its own, unless it is given a `channel` from `admin_channel`.
    """
    method = _METHODS[call.name]
    with nullcontext(channel) if channel else admin_channel(address, access) as used, translated():
        reply = stub(used, method)(request.SerializeToString(), timeout, metadata=[access.header])
        for reply in reply if method.server_streaming else ():  # noqa: B020
            if report:
                report(reply)
    return cast(Reply, reply)


def admin_channel(address: str, access: ClusterAccess) -> grpc.Channel:
    return access.channel(address, _pings())


def _pings() -> ChannelOptions:
    """Returns the keepalive options. gRPC's own threads answer pings, so even a busy node answers."""
    timeout_ms = int(keepalive.PING_TIMEOUT * 1_000)
    return [
        ("grpc.keepalive_time_ms", int(keepalive.PING_INTERVAL * 1_000)),
        ("grpc.keepalive_timeout_ms", timeout_ms),
        ("grpc.http2.ping_timeout_ms", timeout_ms),
        ("grpc.min_reconnect_backoff_ms", timeout_ms),  # This also limits the time to connect.
        ("grpc.http2.max_pings_without_data", 0),  # By default gRPC holds back every ping after the second.
    ]


def stub(channel: grpc.Channel, method: MethodDescriptor) -> Any:
    kind: Any = channel.unary_stream if method.server_streaming else channel.unary_unary
    path = f"/{method.containing_service.full_name}/{method.name}"
    return kind(path, None, GetMessageClass(method.output_type).FromString)


@contextmanager
def translated() -> Iterator[None]:
    """Turns a gRPC failure into the node's RequestError, or into ConnectionError if it did not answer."""
    try:
        yield
    except grpc.RpcError as error:
        if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
            raise InvalidRequest(error.details() or "") from None
        if error.code() in _NO_ANSWER:
            raise ConnectionError(error.details()) from None
        raise ServerError(error.details() or "") from None
