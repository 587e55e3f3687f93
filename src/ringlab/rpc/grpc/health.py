"""gRPC's standard health and reflection services. They take no secret, since a probe cannot send one."""

from collections.abc import Sequence

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc  # type: ignore[import-untyped]
from grpc_reflection.v1alpha import reflection  # type: ignore[import-untyped]

_SERVING = health_pb2.HealthCheckResponse.SERVING
_NOT_SERVING = health_pb2.HealthCheckResponse.NOT_SERVING


class Health:
    """Reports one status for each of the server's services, and for the empty name that means all of them."""

    def __init__(self, server: grpc.aio.Server, services: Sequence[str]) -> None:
        self._names = ("", *services)
        self._servicer = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(self._servicer, server)

    async def set(self, serving: bool) -> None:
        for name in self._names:
            await self._servicer.set(name, _SERVING if serving else _NOT_SERVING)


async def serve_health_and_reflection(server: grpc.aio.Server, services: Sequence[str]) -> Health:
    """Adds both services to a server that has not yet started.

    `services` holds full service names. Their generated modules must already be imported.
    """
    reflection.enable_server_reflection([*services, health.SERVICE_NAME, reflection.SERVICE_NAME], server)
    status = Health(server, services)
    await status.set(False)  # The library's initial status is SERVING.
    return status
