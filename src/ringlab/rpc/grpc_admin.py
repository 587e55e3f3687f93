"""The Admin service over gRPC, at both ends. Its calls are read from proto/, so none is listed here."""

import re
from collections.abc import Awaitable, Callable
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from ringlab.model.endpoint import Endpoint
from ringlab.model.errors import InvalidRequest, RequestError, ServerError
from ringlab.rpc import admin_pb2
from ringlab.rpc.grpc_server import OPTIONS, SECRET_HEADER, admit, target

_LONGEST_ERROR = 500  # Characters. Errors quote what users typed, and travel in a header of 8 KiB.
_SERVICE = admin_pb2.DESCRIPTOR.services_by_name["Admin"]
_METHODS: dict[str, MethodDescriptor] = {
    re.sub(r"(?<=.)(?=[A-Z])", "_", method.name).lower(): method for method in _SERVICE.methods
}


def serve_admin(server: grpc.aio.Server, admin: object, secret: str) -> None:
    def handler(method: MethodDescriptor, answer: Callable[[Any], Awaitable[Message]]) -> Any:
        async def call(request: Message, context: grpc.aio.ServicerContext[Any, Any]) -> bytes:
            await admit(context, secret)
            try:
                return (await answer(request)).SerializeToString()
            except RequestError as error:
                invalid = isinstance(error, InvalidRequest)
                code = grpc.StatusCode.INVALID_ARGUMENT if invalid else grpc.StatusCode.ABORTED
                await context.abort(code, error.message[:_LONGEST_ERROR])

        return grpc.unary_unary_rpc_method_handler(call, GetMessageClass(method.input_type).FromString)

    handlers = {method.name: handler(method, getattr(admin, name)) for name, method in _METHODS.items()}
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(_SERVICE.full_name, handlers)])


def call_admin(node: Endpoint, secret: str, name: str, request: Message, timeout: float | None) -> Any:
    """Raises RequestError as the node did, or ConnectionError if it gave no answer."""
    method = _METHODS[name]
    with grpc.insecure_channel(target(node.address, node.storage_port), OPTIONS) as channel:
        call: Any = channel.unary_unary(f"/{_SERVICE.full_name}/{method.name}")
        try:
            reply = call(request.SerializeToString(), timeout, metadata=[(SECRET_HEADER, secret)])
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.INVALID_ARGUMENT:
                raise InvalidRequest(error.details() or "") from None
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                raise ConnectionError(f"{node.name} does not answer") from None
            raise ServerError(error.details() or "") from None
    return GetMessageClass(method.output_type).FromString(reply)
