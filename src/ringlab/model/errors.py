"""The errors that a client can receive. Those of a write say whether it may have had an effect."""

from dataclasses import dataclass, field
from typing import ClassVar

from ringlab.model.consistency import Consistency


@dataclass(eq=False)
class RequestError(Exception):
    """An error that is sent to the client. `code` is its number in the native protocol."""

    code: ClassVar[int]
    message: str
    # The warnings that the request drew before it failed. The client gets them with the error.
    warnings: tuple[str, ...] = field(default=(), kw_only=True, repr=False)

    def __str__(self) -> str:
        return self.message


class ServerError(RequestError):
    """The node itself went wrong."""

    code = 0x0000


class ProtocolError(RequestError):
    """The client broke the native protocol."""

    code = 0x000A


class BadCredentials(RequestError):
    """The login has failed."""

    code = 0x0100


class WrongPassword(BadCredentials):
    """The user name or the password is wrong."""

    def __init__(self, name: str) -> None:
        super().__init__(f"Provided username {name} and/or password are incorrect")


@dataclass(eq=False)
class Unavailable(RequestError):
    """The coordinator believes that too few replicas are alive, so it sent the request to none."""

    code = 0x1000
    consistency: Consistency
    required: int
    alive: int


class Overloaded(RequestError):
    """The coordinator has too much in flight, so it refused the request. A write has had no effect."""

    code = 0x1001


class TruncateError(RequestError):
    """A TRUNCATE failed. Some nodes may have truncated the table all the same."""

    code = 0x1003


@dataclass(eq=False)
class ReplicaError(RequestError):
    """The replicas were asked, but only `received` succeeded where `block_for` were needed."""

    consistency: Consistency
    received: int
    block_for: int


@dataclass(eq=False)
class WriteTimeout(ReplicaError):
    """Too few replicas acknowledged the write in time. It may still become visible."""

    code = 0x1100
    write_type: str
    contentions: int | None = None  # How often a lightweight transaction lost to another.


@dataclass(eq=False)
class ReadTimeout(ReplicaError):
    """Too few replicas answered the read in time."""

    code = 0x1200
    data_present: bool


@dataclass(eq=False)
class ReadFailure(ReplicaError):
    """Too many replicas answered the read with an error."""

    code = 0x1300
    failures: int
    data_present: bool
    reasons: dict[str, int] = field(default_factory=dict)  # A code for each failed replica's address.


@dataclass(eq=False)
class WriteFailure(ReplicaError):
    """Too many replicas refused the write. The others may hold it."""

    code = 0x1500
    failures: int
    write_type: str
    reasons: dict[str, int] = field(default_factory=dict)


class CasWriteUnknown(ReplicaError):
    """Only a minority accepted the Paxos proposal. A later transaction may complete it or supersede it."""

    code = 0x1700


@dataclass(eq=False)
class FunctionFailure(RequestError):
    """A function or an operator failed while it ran, as in a division by zero."""

    code = 0x1400
    keyspace: str
    function: str
    argument_types: list[str]


class CqlSyntaxError(RequestError):
    """The statement cannot be parsed."""

    code = 0x2000


class Unauthorized(RequestError):
    """The user lacks a permission, or the statement would change a system keyspace."""

    code = 0x2100


class InvalidRequest(RequestError):
    """The statement parses, but does not fit the schema or CQL's rules."""

    code = 0x2200


class Unsupported(InvalidRequest):
    """Cassandra would run the statement, but ringlab lacks a feature that it needs."""

    def __init__(self, feature: str) -> None:
        super().__init__(f"ringlab does not support {feature}")


class ConfigurationError(RequestError):
    """An option of a keyspace, a table or an index is invalid."""

    code = 0x2300


@dataclass(eq=False)
class AlreadyExists(RequestError):
    """A CREATE named a keyspace or a table that exists."""

    code = 0x2400
    keyspace: str
    table: str  # Empty when the keyspace itself exists.


@dataclass(eq=False)
class Unprepared(RequestError):
    """The node does not know the prepared statement, so the client must prepare it again."""

    code = 0x2500
    statement_id: bytes
