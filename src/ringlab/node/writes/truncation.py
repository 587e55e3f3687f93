"""TRUNCATE, in two rounds.

In the first round every node empties the table, as in Cassandra. That is not enough, because older data may
still be on its way: in a hint, a batch log, a Paxos commit, a stream or a slow message. So every mutation
names the last TRUNCATE that its data is known to follow. Once all nodes have emptied the table, the second
round records this TRUNCATE in the schema, where new and wiped nodes find it too. From then on a node ignores
older mutations, and one that took any between the rounds empties the table again. The table's Paxos state
goes at that moment too.

A TRUNCATE that fails in the first round is never recorded. It leaves some replicas empty, and loses no later
write.
"""

from ringlab.model.consistency import Consistency
from ringlab.model.definitions import Truncation
from ringlab.model.errors import TruncateError, Unavailable
from ringlab.model.schema import Table
from ringlab.node.replica import STORAGE_ERRORS, acknowledge
from ringlab.node.services import Services
from ringlab.rpc.internode_pb2 import Envelope, Failure, Truncate
from ringlab.rpc.messenger import Request, failed


async def truncate(services: Services, table: Table) -> None:
    """Every node must be up, whatever the consistency level."""
    nodes = list(services.topology.endpoints)
    if (alive := sum(map(services.gossiper.is_up, nodes))) < len(nodes):
        raise Unavailable("Cannot achieve consistency level ALL", Consistency.ALL, len(nodes), alive)
    deadline = services.host.clock.monotonic() + services.config.settings.truncate_request_timeout
    time_us = max(services.host.clock.unique_us(), services.store.truncated_at(table.id) + 1)
    await _ask_everyone(services, Truncate(table_id=table.id, time_us=time_us), deadline)
    await _ask_everyone(services, Truncate(table_id=table.id, time_us=time_us, complete=True), deadline)


async def _ask_everyone(services: Services, order: Truncate, deadline: float) -> None:
    nodes = list(services.topology.endpoints)
    replies = await services.messenger.ask_all(nodes, Envelope(truncate=order), services.time_until(deadline))
    failures = {name: reply.failure for name, reply in replies.items() if failed(reply)}
    received = len(nodes) - len(failures)
    if any(failure.reason != Failure.TIMEOUT for failure in failures.values()):
        raise TruncateError(f"Error during truncate: {services.failure_message(received, failures)}")
    if failures:
        raise TruncateError(f"Error during truncate: Truncate timed out - received only {received} responses")


async def on_truncate(services: Services, request: Request) -> None:
    """A node's part in either round."""
    order, schema = request.envelope.truncate, services.schema
    table_id, time_us = order.table_id, order.time_us
    try:
        if not order.complete:
            await services.store.truncate(table_id, time_us)
        elif table_id in schema.current.replicated_tables and time_us > schema.current.truncations.get(
            table_id, 0
        ):
            # Every node makes the very same entry, so their schema versions stay equal.
            await schema.merge(schema.catalog.replacing(table_id, "", Truncation(), time_us))
    except STORAGE_ERRORS as error:
        acknowledge(services, request, error)
    else:
        acknowledge(services, request)
