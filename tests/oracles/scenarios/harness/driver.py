"""Statements sent through the Python driver, with the results and errors that a simulation gives."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from unittest.mock import patch

import cassandra
from cassandra import cluster as driver
from cassandra import protocol
from cassandra.auth import PlainTextAuthProvider
from cassandra.connection import ConnectionException
from cassandra.policies import FallthroughRetryPolicy, WhiteListRoundRobinPolicy
from cassandra.query import SimpleStatement

from ringlab.cluster.simulated.client import ResultSet
from ringlab.model import errors
from ringlab.model.consistency import Consistency
from ringlab.util.quantities import seconds
from ringlab.util.user_errors import ClientTimeout, ConnectionLost
from tests.oracles.scenarios.harness.records import observed

_PATIENCE_S = 60
_BY_CODE = {kind.code: kind for kind in errors.RequestError.__subclasses__() if "code" in vars(kind)}
BACKGROUND = ThreadPoolExecutor(64)


class _CasWriteUnknown(protocol.ErrorMessage):
    """The driver does not know this error, and would drop its counts."""

    @staticmethod
    def recv_error_info(body, version):
        return Consistency(protocol.read_short(body)), protocol.read_int(body), protocol.read_int(body)


class ThroughDriver:
    """A connection for each coordinator, which retries nothing and leaves timestamps to the coordinator.

    A subclass has `_place(node)`, which returns the node's address and port.
    """

    def __init__(self, **keys):
        super().__init__(**keys)
        self._sessions = {}
        self._known_errors = patch.dict(protocol.error_classes, {0x1700: _CasWriteUnknown})
        self._known_errors.start()

    @observed(lambda rows: list(rows) if rows.columns else None)
    def cql(self, statement, level="ONE", *, via="n1", role=None, password=None, **options):
        with _ringlabs_errors():
            session = self._session(via, role, password)
        return _execute(session, statement, level, **options)

    def begin(self, statement, level="ONE", *, via="n1", **options):
        return BACKGROUND.submit(_execute, self._session(via), statement, level, **options)

    def connect(self, *nodes):
        """Opens the connections now, which otherwise open at their first use."""
        for node in nodes:
            self._session(node)

    def disconnect(self, *nodes):
        for key in [key for key in self._sessions if key[0] in nodes]:
            self._sessions.pop(key).cluster.shutdown()

    def _close_driver(self):
        self.disconnect(*(node for node, _ in self._sessions))
        self._known_errors.stop()

    def _session(self, node, role=None, password=None):
        key = node, role
        # The driver takes its time to come back to a node that it has lost.
        if key in self._sessions and (password or not self._sessions[key].get_pool_state()):
            self._sessions.pop(key).cluster.shutdown()
        if key not in self._sessions:
            address, port = self._place(node)
            profile = driver.ExecutionProfile(WhiteListRoundRobinPolicy([address]), FallthroughRetryPolicy())
            session = self._sessions[key] = driver.Cluster(
                [address],
                port,
                protocol_version=5,
                auth_provider=PlainTextAuthProvider(role, password) if role else None,
                execution_profiles={driver.EXEC_PROFILE_DEFAULT: profile},
                connect_timeout=_PATIENCE_S,
                control_connection_timeout=_PATIENCE_S,
                idle_heartbeat_interval=0,
                max_schema_agreement_wait=0,
                schema_event_refresh_window=-1,
                schema_metadata_enabled=False,
                token_metadata_enabled=False,
            ).connect()
            session.use_client_timestamp = False
        return self._sessions[key]


def _execute(session, statement, level, *, page_size=5_000, serial="SERIAL", timeout=_PATIENCE_S):
    request = SimpleStatement(
        statement,
        consistency_level=Consistency[level],
        serial_consistency_level=Consistency[serial],
        fetch_size=page_size,
    )
    rows = ResultSet()
    with _ringlabs_errors():
        result = session.execute(request, timeout=seconds(timeout))
        rows.warnings = result.response_future.warnings or []
        rows.columns = result.column_names or []
        rows += result
    return rows


@contextmanager
def _ringlabs_errors():
    try:
        yield
    except Exception as error:
        raise _translated(error) from None


def _translated(error):
    text = str(error)
    match error:
        case cassandra.Unavailable():
            counts = error.required_replicas, error.alive_replicas
            return errors.Unavailable(text, Consistency(error.consistency), *counts)
        case cassandra.WriteTimeout():
            return errors.WriteTimeout(*_counts(error), _write_type(error))
        case cassandra.ReadTimeout():
            return errors.ReadTimeout(*_counts(error), error.data_retrieved)
        case cassandra.ReadFailure():
            return errors.ReadFailure(
                *_counts(error), error.failures, error.data_retrieved, error.error_code_map
            )
        case cassandra.WriteFailure():
            return errors.WriteFailure(
                *_counts(error), error.failures, _write_type(error), error.error_code_map
            )
        case cassandra.FunctionFailure():
            return errors.FunctionFailure(text, error.keyspace, error.function, error.arg_types)
        case cassandra.AlreadyExists():
            return errors.AlreadyExists(text, error.keyspace, error.table or "")
        case cassandra.InvalidRequest():
            return errors.InvalidRequest(text)
        case cassandra.Unauthorized():
            return errors.Unauthorized(text)
        case _CasWriteUnknown():
            return errors.CasWriteUnknown(text, *error.info)
        case protocol.ErrorMessage() if error.code in _BY_CODE:
            return _BY_CODE[error.code](text)
        case cassandra.OperationTimedOut():
            return ClientTimeout(text)
        case driver.NoHostAvailable() if "AuthenticationFailed" in text:
            return errors.BadCredentials(text)
        case driver.NoHostAvailable() | ConnectionException():
            return ConnectionLost(text)
    return error


def _counts(error):
    return str(error), Consistency(error.consistency), error.received_responses, error.required_responses


def _write_type(error):
    return cassandra.WriteType.value_to_name[error.write_type]
