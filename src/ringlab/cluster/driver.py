"""Connecting the Python driver to a cluster."""

import logging
from collections.abc import Sequence
from typing import Any

from cassandra.auth import PlainTextAuthProvider
from cassandra.cluster import EXEC_PROFILE_DEFAULT, Cluster, ExecutionProfile
from cassandra.policies import (
    ConstantReconnectionPolicy,
    DCAwareRoundRobinPolicy,
    HostFilterPolicy,
    RoundRobinPolicy,
    TokenAwarePolicy,
)

from ringlab.host.tls import Tls
from ringlab.model.credentials import Credentials
from ringlab.model.endpoint import Endpoint


class _Driver(Cluster):  # type: ignore[misc]
    """A driver with its own default policy, which still takes either style of settings.

    Passing a policy would commit the driver to its older style, and passing a profile to the newer one.
    The application that is handed the session may use either.
    """

    load_balancing_policy: Any = None

    def __init__(self, load_balancing_policy: Any, **options: Any) -> None:
        self.load_balancing_policy = load_balancing_policy

        # The driver warns that it has no policy, because it looks only at its arguments.
        def is_wanted(record: logging.LogRecord) -> bool:
            return "but no load_balancing_policy" not in record.getMessage()

        log = logging.getLogger(Cluster.__module__)
        log.addFilter(is_wanted)
        try:
            super().__init__(**options)
        finally:
            log.removeFilter(is_wanted)


def driver_cluster(
    nodes: Sequence[Endpoint],
    pinned: bool,
    login: Credentials | None,
    tls: Tls | None,
    options: dict[str, Any],
) -> Any:
    """Builds the driver's Cluster. With `pinned`, the first node coordinates every statement."""
    first = nodes[0]
    if pinned:
        policy = HostFilterPolicy(
            RoundRobinPolicy(),
            lambda host: (host.endpoint.address, host.endpoint.port) == (first.address, first.port),
        )
    else:
        policy = TokenAwarePolicy(DCAwareRoundRobinPolicy(first.member.datacenter))
    defaults = {
        "contact_points": [(node.address, node.port) for node in nodes],
        "port": first.port,
        "protocol_version": 5,  # Otherwise the driver first tries two other versions, on a connection each.
        "compression": False,  # Compression saves nothing over loopback.
        # Nodes restart within a second, so the driver should look for them often.
        "reconnection_policy": ConstantReconnectionPolicy(0.25, max_attempts=None),
        "status_event_refresh_window": 0,
    }
    if login:
        defaults["auth_provider"] = PlainTextAuthProvider(login.username, login.password)
    if tls:
        defaults["ssl_context"] = tls.client_context()
    if "execution_profiles" in options:
        profiles = {EXEC_PROFILE_DEFAULT: ExecutionProfile(policy)} | options["execution_profiles"]
        return Cluster(**defaults | options | {"execution_profiles": profiles})
    return _Driver(**defaults | {"load_balancing_policy": policy} | options)
