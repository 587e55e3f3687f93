"""What can become of a request. Each error says whether it may have had an effect."""

from dataclasses import dataclass, field
from typing import ClassVar

from ringlab.model.consistency import Consistency


@dataclass(eq=False)
class RequestError(Exception):
    code: ClassVar[int]
    message: str
    warnings: tuple[str, ...] = field(default=(), kw_only=True, repr=False)  # Given before it failed.

    def __str__(self) -> str:
        return self.message


class ServerError(RequestError):
    """The node itself went wrong."""

    code = 0x0000


class ProtocolError(RequestError):
    """The client broke the native protocol."""

    code = 0x000A


class BadCredentials(RequestError):
    code = 0x0100


@dataclass(eq=False)
class Unavailable(RequestError):
    """Refused before sending: too few replicas are thought to be alive."""

    code = 0x1000
    consistency: Consistency
    required: int
    alive: int


class Overloaded(RequestError):
    """Refused before sending: the coordinator has too much in flight. A write has had no effect."""

    code = 0x1001


class TruncateError(RequestError):
    """Some nodes may have truncated the table, and some not."""

    code = 0x1003


@dataclass(eq=False)
class ReplicaError(RequestError):
    """Replicas were asked, and too few came back with success."""

    consistency: Consistency
    received: int
    block_for: int


@dataclass(eq=False)
class WriteTimeout(ReplicaError):
    """Too few acknowledgements in time: the write may still surface."""

    code = 0x1100
    write_type: str
    contentions: int | None = None  # Of a lightweight transaction only: how often it lost to another.


@dataclass(eq=False)
class ReadTimeout(ReplicaError):
    code = 0x1200
    data_present: bool


@dataclass(eq=False)
class ReadFailure(ReplicaError):
    code = 0x1300
    failures: int
    data_present: bool
    reasons: dict[str, int] = field(default_factory=dict)  # A code for each failed replica's address.


@dataclass(eq=False)
class WriteFailure(ReplicaError):
    """Too many replicas refused: the others may hold the write."""

    code = 0x1500
    failures: int
    write_type: str
    reasons: dict[str, int] = field(default_factory=dict)


class CasWriteUnknown(ReplicaError):
    """A minority accepted the proposal: a later transaction may finish it, or bury it."""

    code = 0x1700


@dataclass(eq=False)
class FunctionFailure(RequestError):
    code = 0x1400
    keyspace: str
    function: str
    argument_types: list[str]


class CqlSyntaxError(RequestError):
    code = 0x2000


class Unauthorized(RequestError):
    code = 0x2100


class InvalidRequest(RequestError):
    code = 0x2200


class Unsupported(InvalidRequest):
    """Cassandra would run this; ringlab does not."""

    def __init__(self, feature: str) -> None:
        super().__init__(f"ringlab does not support {feature}")


class ConfigurationError(RequestError):
    code = 0x2300


@dataclass(eq=False)
class AlreadyExists(RequestError):
    code = 0x2400
    keyspace: str
    table: str  # Empty when the keyspace itself exists.


@dataclass(eq=False)
class Unprepared(RequestError):
    """The client must prepare the statement again."""

    code = 0x2500
    statement_id: bytes
