"""TRUNCATE, in two rounds.

In the first round every node empties the table, as in Cassandra. That is not enough, because older data may
still be on its way: in a hint, a batch log, a Paxos commit, a stream or a slow message. So every mutation
carries a *truncation time*: when the table was last truncated before its data was written.

Once all nodes have emptied the table, the second round records this TRUNCATE in the schema, where new and
wiped nodes find it too. From then on a node ignores mutations with an earlier truncation time. It also drops
the table's Paxos state, and empties the table again if it took any such mutation between the rounds.

A TRUNCATE that fails leaves some replicas empty. A node that hears of the record only after the deadline
empties nothing, because by then it may hold writes that were made after the failure.
"""

from collections.abc import Iterable

from ringlab.model.consistency import Consistency
from ringlab.model.errors import TruncateError, Unavailable
from ringlab.model.schema.tables import Table
from ringlab.node.replica import STORAGE_ERRORS, acknowledge
from ringlab.node.replica_errors import failure_message
from ringlab.node.services import Services
from ringlab.node.writes.paxos_state import paxos_table_for
from ringlab.rpc.internode_pb2 import Envelope, Failure, Truncate
from ringlab.rpc.messenger import Request, failed
from ringlab.storage.errors import UnknownTable


async def truncate(services: Services, table: Table) -> None:
    """Coordinates both rounds. Every node must be up, whatever the consistency level."""
    nodes = list(services.topology.endpoints)
    if (alive := sum(map(services.gossiper.is_up, nodes))) < len(nodes):
        raise Unavailable("Cannot achieve consistency level ALL", Consistency.ALL, len(nodes), alive)
    clock, timeout = services.host.clock, services.config.settings.truncate_request_timeout
    order = Truncate(table_id=table.id, deadline_us=clock.true_us() + round(timeout * 1e6))
    # This TRUNCATE's time must be later than every earlier one's. A node that knows a later time refuses.
    latest = services.store.truncated_at(table.id)
    while latest >= order.time_us:
        order.time_us = max(clock.unique_us(), latest + 1)
        latest = max(reply.truncated_at for reply in await _ask_everyone(services, order))
    order.complete = True
    await _ask_everyone(services, order)


async def _ask_everyone(services: Services, order: Truncate) -> Iterable[Envelope]:
    nodes = list(services.topology.endpoints)
    time_left = max(0, order.deadline_us - services.host.clock.true_us()) / 1e6
    replies = await services.messenger.ask_all(nodes, Envelope(truncate=order), time_left)
    failures = {name: reply.failure for name, reply in replies.items() if failed(reply)}
    received = len(nodes) - len(failures)
    if any(failure.reason != Failure.TIMEOUT for failure in failures.values()):
        raise TruncateError(
            f"Error during truncate: {failure_message(services.topology, received, failures)}"
        )
    if failures:
        raise TruncateError(f"Error during truncate: Truncate timed out - received only {received} responses")
    return replies.values()


async def on_truncate(services: Services, request: Request) -> None:
    """Does this node's part of either round."""
    order = request.envelope.truncate
    try:
        if order.complete:
            await _complete(services, order)
        elif order.time_us > (latest := services.store.truncated_at(order.table_id)):
            await services.store.truncate(order.table_id, order.time_us, order.deadline_us)
        else:
            services.messenger.reply(request, Envelope(truncated_at=latest))
            return
    except STORAGE_ERRORS as error:
        acknowledge(services, request, error)
    else:
        acknowledge(services, request)


async def _complete(services: Services, order: Truncate) -> None:
    """Does the second round: records the TRUNCATE in the schema, and empties what arrived since the first."""
    schema, table_id = services.schema, order.table_id
    if table_id not in schema.current.replicated_tables:
        raise UnknownTable(table_id)
    if order.time_us > schema.current.truncations.get(table_id, 0):
        # Every node makes the very same entry, so their schema versions stay equal.
        await schema.merge(schema.catalog.entries_to_truncate(table_id, order.time_us))
    table = schema.current.user_tables.get(table_id)
    for stored_id in [table_id, paxos_table_for(table).id] if table else [table_id]:
        if services.host.clock.true_us() < order.deadline_us:
            await services.store.truncate_again(stored_id, order.time_us, order.deadline_us)
