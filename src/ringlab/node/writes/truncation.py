"""TRUNCATE."""

from ringlab.model.consistency import Consistency
from ringlab.model.errors import TruncateError, Unavailable
from ringlab.model.schema import Table
from ringlab.node.services import Services
from ringlab.rpc.internode_pb2 import Envelope, Failure
from ringlab.rpc.messenger import failed


async def truncate(services: Services, table: Table) -> None:
    """Every node must be up, whatever the consistency level."""
    nodes = list(services.topology.endpoints)
    if (alive := sum(map(services.gossiper.is_up, nodes))) < len(nodes):
        raise Unavailable("Cannot achieve consistency level ALL", Consistency.ALL, len(nodes), alive)
    timeout = services.config.settings.truncate_request_timeout
    replies = await services.messenger.ask_all(nodes, Envelope(truncate=table.id), timeout)
    failures = {name: reply.failure for name, reply in replies.items() if failed(reply)}
    received = len(nodes) - len(failures)
    if any(failure.reason != Failure.TIMEOUT for failure in failures.values()):
        raise TruncateError(f"Error during truncate: {services.failure_message(received, failures)}")
    if failures:
        raise TruncateError(f"Error during truncate: Truncate timed out - received only {received} responses")
