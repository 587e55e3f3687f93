"""Runs statements through the Python driver, and raises the same errors as a simulation would."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import cassandra
from cassandra.cluster import NoHostAvailable
from cassandra.connection import ConnectionException
from cassandra.policies import FallthroughRetryPolicy
from cassandra.protocol import ErrorMessage
from cassandra.query import SimpleStatement

from ringlab.config.levels import level_named
from ringlab.model import errors
from ringlab.model.consistency import Consistency
from ringlab.native.wire import TRACE_KEY
from ringlab.util.user_errors import ClientTimeout, ConnectionLost

DRIVER_ERRORS = (cassandra.DriverException, ErrorMessage, NoHostAvailable, ConnectionException)
_TIMEOUT = 15.0


class DriverPage(NamedTuple):
    """The first page of a result. `more` says whether other pages follow."""

    columns: list[str]
    rows: list[Any]
    more: bool
    warnings: list[str]


class DriverClient:
    """A driver session that never retries, so that the caller sees each error as the coordinator gave it."""

    def __init__(self, session: Any) -> None:
        self._session = session
        self._prepare = lru_cache(maxsize=256)(session.prepare)
        # The nodes choose timestamps, since a fault may have moved their clocks.
        session.use_client_timestamp = False

    def run(self, cql: str, values: Sequence[object], consistency: str) -> list[Any]:
        level = level_named(consistency)
        try:
            statement = self._prepare(cql).bind(values)
            statement.consistency_level, statement.retry_policy = level, FallthroughRetryPolicy()
            return list(self._session.execute(statement, timeout=_TIMEOUT))
        except TypeError as error:
            raise errors.InvalidRequest(str(error)) from None
        except DRIVER_ERRORS as error:
            raise translated(error, level) from None

    def first_page(self, cql: str, consistency: str, size: int, trace: int) -> DriverPage:
        """Runs an unprepared statement. The nodes' events about it carry the number `trace`."""
        level = level_named(consistency)
        statement = SimpleStatement(cql, FallthroughRetryPolicy(), level, fetch_size=size)
        try:
            result = self._session.execute(
                statement, timeout=_TIMEOUT, custom_payload={TRACE_KEY: trace.to_bytes(8)}
            )
        except DRIVER_ERRORS as error:
            raise translated(error, level) from None
        warnings = result.response_future.warnings or []
        return DriverPage(result.column_names or [], result.current_rows, result.has_more_pages, warnings)


def translated(error: Any, level: Consistency) -> Exception:
    """Converts an exception of the driver to its counterpart in `ringlab.errors`."""
    message = str(error).partition('message="')[2].rpartition('"')[0] or str(error)
    counts = level, getattr(error, "received_responses", 0), getattr(error, "required_responses", 0)
    write_type = cassandra.WriteType.value_to_name.get(getattr(error, "write_type", None))
    match error:
        case cassandra.Unavailable():
            lacking = Consistency(error.consistency)  # This may be the serial level rather than `level`.
            return errors.Unavailable(message, lacking, error.required_replicas, error.alive_replicas)
        case cassandra.WriteTimeout():
            return errors.WriteTimeout(message, *counts, write_type)
        case cassandra.ReadTimeout():
            return errors.ReadTimeout(message, *counts, error.data_retrieved)
        case cassandra.WriteFailure():
            return errors.WriteFailure(message, *counts, error.failures, write_type)
        case cassandra.ReadFailure():
            return errors.ReadFailure(message, *counts, error.failures, error.data_retrieved)
        case ErrorMessage(code=errors.CasWriteUnknown.code):  # The driver has no class for it.
            return errors.CasWriteUnknown(message, *counts)
        case ErrorMessage(code=errors.Overloaded.code):
            return errors.Overloaded(message)
        case ErrorMessage(code=errors.ServerError.code):
            return errors.ServerError(message)
        case cassandra.OperationTimedOut():
            return ClientTimeout("the coordinator does not answer")
        case NoHostAvailable() | ConnectionException() | OSError():
            return ConnectionLost("the connection to the coordinator was lost")
        case ErrorMessage() | cassandra.RequestValidationException() | cassandra.RequestExecutionException():
            return errors.InvalidRequest(message)
    return ConnectionLost(f"the driver cannot read the answer, and has closed its connection: {message}")
