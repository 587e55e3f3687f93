"""Runs a seed's steps as a program inside `Simulation.run`, with the real driver reading beside them."""

import logging
import threading
import time

from cassandra import ConsistencyLevel
from cassandra.cluster import NoHostAvailable
from cassandra.policies import ExponentialReconnectionPolicy
from cassandra.protocol import ProtocolException, ServerError
from cassandra.query import SimpleStatement

from ringlab.cluster.real.driver_client import DRIVER_ERRORS
from tests.swarm.failure import Failure
from tests.swarm.features import setting

logging.getLogger("cassandra").addHandler(logging.NullHandler())


@setting
def in_a_program(random):
    """Steps in the middle of others then have threads of their own, and end in any order."""
    return {"authentication": random.random() < 0.5}


def with_a_driver(step, take_steps):
    """The driver reads at ONE, which repairs nothing, so the model need not hear of its reads."""
    cluster = step.cluster
    session = cluster.connect(reconnection_policy=ExponentialReconnectionPolicy(1, 8, None))
    threading.Thread(target=_keep_reading, args=(session, cluster), daemon=True).start()
    take_steps()
    # A driver that has never heard of any node that is left cannot find the cluster again.
    known = {host.address for host in session.cluster.metadata.all_hosts()}
    if known & {endpoint.address for endpoint in cluster.endpoints.values()}:
        _check_driver(step, session)


def _keep_reading(session, cluster):
    while True:
        metadata = session.cluster.metadata.keyspaces
        tables = [
            f"{name}.{table}" for name in metadata if "system" not in name for table in metadata[name].tables
        ]
        for table in tables:
            try:
                list(
                    session.execute(
                        SimpleStatement(f"SELECT * FROM {table}", consistency_level=ConsistencyLevel.ONE)
                    )
                )
            except DRIVER_ERRORS as error:
                causes = error.errors.values() if isinstance(error, NoHostAvailable) else [error]
                if any(isinstance(cause, ServerError | ProtocolException) for cause in causes):
                    raise Failure("the driver gets a ServerError", error) from None
        time.sleep(0.5 + cluster.time / 10)


def _check_driver(step, session):
    cluster = step.cluster
    cluster.sleep(45)  # The driver notices a closed connection at its next heartbeat, and then reconnects.
    for table in step.model.views.of(cluster.nodes[0]).tables.values():
        cql = f"SELECT count(*) FROM {table.name}"
        try:
            before = cluster.execute(cql, consistency="ONE").one()[0]
            counted = session.execute(SimpleStatement(cql, consistency_level=ConsistencyLevel.ONE)).one()[0]
        except NoHostAvailable as error:
            raise Failure("the driver does not reconnect", error) from None
        # Rows may expire between two reads.
        if not before >= counted >= cluster.execute(cql, consistency="ONE").one()[0]:
            raise Failure("the driver reads other rows", f"{cql}: {counted}, not {before}")
