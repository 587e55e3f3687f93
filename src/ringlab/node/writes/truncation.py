"""TRUNCATE: every node empties the table, and records when it did so by its own clock.

A node ignores the hints, logged batches and Paxos commits that were made before its record. Any other write
that is still on its way is applied when it arrives, and a TRUNCATE that fails leaves some replicas empty.
"""

from ringlab.model.consistency import Consistency
from ringlab.model.errors import InvalidRequest, TruncateError, Unavailable
from ringlab.model.schema.tables import Table
from ringlab.node.replica import STORAGE_ERRORS, acknowledge
from ringlab.node.replica_errors import describe_failures
from ringlab.node.services import Services
from ringlab.rpc.internode_pb2 import Envelope, Failure, Truncate
from ringlab.rpc.messenger import Request, failed


async def truncate(services: Services, table: Table) -> None:
    """Coordinates a TRUNCATE. Every node must be up, whatever the consistency level."""
    if table.view:
        raise InvalidRequest("Cannot TRUNCATE materialized view directly; must truncate base table instead")
    nodes = list(services.topology.endpoints)
    if (alive := sum(map(services.gossiper.is_up, nodes))) < len(nodes):
        raise Unavailable("Cannot achieve consistency level ALL", Consistency.ALL, len(nodes), alive)
    timeout = services.config.settings.truncate_request_timeout
    replies = await services.messenger.ask_all(nodes, Envelope(truncate=Truncate(table_id=table.id)), timeout)
    failures = {name: reply.failure for name, reply in replies.items() if failed(reply)}
    received = len(nodes) - len(failures)
    if any(failure.reason != Failure.TIMEOUT for failure in failures.values()):
        message, _ = describe_failures(services.topology, received, failures)
        raise TruncateError(f"Error during truncate: {message}")
    if failures:
        raise TruncateError(f"Error during truncate: Truncate timed out - received only {received} responses")


async def on_truncate(services: Services, request: Request) -> None:
    try:
        await services.store.truncate(request.envelope.truncate.table_id, services.host.clock.now_us())
    except STORAGE_ERRORS as error:
        acknowledge(services, request, error)
    else:
        acknowledge(services, request)
