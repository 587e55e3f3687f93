"""The drivers' retry policies, which decide what follows a failed attempt."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from ringlab.model import errors
from ringlab.util.user_errors import ConnectionLost

# The node failed as a whole, so another one may do better. Nobody knows whether the statement has run.
_REQUEST_ERRORS = (ConnectionLost, errors.Overloaded, errors.ServerError)


class RetryDecision(NamedTuple):
    """What to do about an error. To `ignore` it is to report a success."""

    action: Literal["rethrow", "same_host", "next_host", "ignore"]
    consistency: str | None = None  # The level to go on with, if it is lowered.


RETHROW = RetryDecision("rethrow")
SAME_HOST = RetryDecision("same_host")
NEXT_HOST = RetryDecision("next_host")

# A policy is given the error, whether the statement is idempotent, and how often it has retried so far.
Policy = Callable[[Exception, bool, int], RetryDecision]


def fallthrough(error: Exception, is_idempotent: bool, retries: int) -> RetryDecision:
    return RETHROW


def default(error: Exception, is_idempotent: bool, retries: int) -> RetryDecision:
    """Retries only where that is likely to succeed, and only once unless the coordinator itself failed."""
    if isinstance(error, _REQUEST_ERRORS):
        return NEXT_HOST if is_idempotent else RETHROW
    match error:
        case _ if retries:
            return RETHROW
        case errors.Unavailable():
            return NEXT_HOST
        case errors.ReadTimeout(data_present=False) if error.received >= error.block_for:
            return SAME_HOST
        case errors.WriteTimeout(write_type="BATCH_LOG") if is_idempotent:
            return SAME_HOST
    return RETHROW


def downgrading(error: Exception, is_idempotent: bool, retries: int) -> RetryDecision:
    """Also settles, once, for as many replicas as there are. It never lowers a serial level."""
    match error:
        case errors.Unavailable() | errors.ReplicaError() if retries:
            return RETHROW
        case errors.Unavailable() if not error.consistency.name.endswith("SERIAL"):
            return _lowered("same_host", error.alive)
        case errors.ReadTimeout() if error.consistency.name.endswith("SERIAL"):
            return RETHROW
        case errors.ReadTimeout() if error.received < error.block_for:
            return _lowered("same_host", error.received)
        case errors.WriteTimeout(write_type="SIMPLE" | "BATCH" | "COUNTER"):
            return _lowered("ignore", error.received)
        case errors.WriteTimeout(write_type="UNLOGGED_BATCH") if is_idempotent:
            return _lowered("same_host", error.received)
    return default(error, is_idempotent, retries)


def _lowered(action: Literal["same_host", "ignore"], replicas: int) -> RetryDecision:
    return RetryDecision(action, ("ONE", "TWO", "THREE")[min(replicas, 3) - 1]) if replicas else RETHROW


POLICIES: dict[str, Policy] = {policy.__name__: policy for policy in (fallthrough, default, downgrading)}
