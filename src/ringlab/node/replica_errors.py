"""Words the errors of requests whose replicas failed or stayed silent, as Cassandra words them."""

from collections.abc import Mapping

from ringlab.node.membership.token_metadata import TokenMetadata
from ringlab.rpc.internode_pb2 import Failure


def timeout_message(received: int) -> str:
    return f"Operation timed out - received only {received} responses."


def describe_failures(
    topology: TokenMetadata, received: int, failures: Mapping[str, Failure]
) -> tuple[str, dict[str, int]]:
    """Returns the error's message, and each failed replica's reason code by its address."""
    failed = [(topology.endpoint(name), failure.reason) for name, failure in failures.items()]
    causes = ", ".join(
        f"{Failure.Reason.Name(reason)} from /{endpoint.broadcast_address}:{endpoint.storage_port}"
        for endpoint, reason in failed
    )
    message = f"Operation failed - received {received} responses and {len(failures)} failures: {causes}"
    return message, {endpoint.broadcast_address: reason for endpoint, reason in failed}
