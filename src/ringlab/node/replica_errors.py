"""Words the errors of requests whose replicas failed or stayed silent, as Cassandra words them."""

from collections.abc import Mapping

from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.rpc.internode_pb2 import Failure


def timeout_message(received: int) -> str:
    return f"Operation timed out - received only {received} responses."


def failure_message(topology: TokenMetadata, received: int, failures: Mapping[str, Failure]) -> str:
    endpoint = topology.endpoint
    causes = ", ".join(
        f"{Failure.Reason.Name(failure.reason)} from "
        f"/{endpoint(name).broadcast_address}:{endpoint(name).storage_port}"
        for name, failure in failures.items()
    )
    return f"Operation failed - received {received} responses and {len(failures)} failures: {causes}"


def failure_reasons(topology: TokenMetadata, failures: Mapping[str, Failure]) -> dict[str, int]:
    """Returns each failed replica's reason code by its address, as the native protocol sends them."""
    return {topology.endpoint(name).broadcast_address: failure.reason for name, failure in failures.items()}
