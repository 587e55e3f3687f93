"""The requests that set up a connection: OPTIONS, STARTUP, the login and REGISTER."""

from ringlab.model.credentials import User
from ringlab.model.errors import ProtocolError
from ringlab.native import wire
from ringlab.native.compression import COMPRESSORS, SNAPPY, Compressor
from ringlab.native.login import AUTHENTICATOR, Login
from ringlab.native.wire import Opcode, Reader, Response
from ringlab.node.system_tables.system import CQL_VERSION

HANDSHAKE_OPCODES = (Opcode.OPTIONS, Opcode.STARTUP, Opcode.AUTH_RESPONSE, Opcode.REGISTER)

_SUPPORTED = {
    "CQL_VERSION": [CQL_VERSION],
    "COMPRESSION": [*COMPRESSORS],
    "PROTOCOL_VERSIONS": [*wire.VERSIONS.values()],
}
_EVENT_TYPES = ("TOPOLOGY_CHANGE", "STATUS_CHANGE", "SCHEMA_CHANGE")


class Handshake:
    """Answers one connection's set-up requests, and records what the client and the node agreed."""

    def __init__(self, login: Login | None, address: str) -> None:
        self._login = login
        self.address = address
        self.started = False
        self.ready = False  # STARTUP is done, and so is the login if the node requires one.
        self.user: User | None = None
        self.compressor: Compressor | None = None
        self.throws_on_overload = False
        self.event_types: set[str] = set()
        self.options: dict[str, str] = {}  # Those of STARTUP.

    async def respond(self, opcode: int, body: Reader, version: int) -> Response:
        match opcode:
            case Opcode.OPTIONS:
                return Response(Opcode.SUPPORTED, wire.string_multimap(_SUPPORTED))
            case Opcode.STARTUP if not self.started:
                return self._start({body.string(): body.string() for _ in range(body.short())}, version)
            case Opcode.AUTH_RESPONSE if self._login and self.started and not self.ready:
                self.user = await self._login.check(self.address, body.nullable_bytes() or b"")
                self.ready = True
                return Response(Opcode.AUTH_SUCCESS, wire.nullable_bytes(None))
            case Opcode.REGISTER if self.ready:
                return self._register([body.string() for _ in range(body.short())])
        name = next((known.name for known in Opcode if known == opcode), opcode)
        if self.ready:
            raise ProtocolError(f"Unexpected message {name}, the connection is already initialized")
        expected = "SASL_RESPONSE" if self.started else "STARTUP or OPTIONS"
        raise ProtocolError(f"Unexpected message {name}, expecting {expected}")

    def _start(self, options: dict[str, str], version: int) -> Response:
        if "CQL_VERSION" not in options:
            raise ProtocolError("Missing value CQL_VERSION in STARTUP message")
        self.compressor = (
            _compressor(options["COMPRESSION"].lower(), version) if "COMPRESSION" in options else None
        )
        self.started, self.ready = True, not self._login
        self.options = options
        self.throws_on_overload = options.get("THROW_ON_OVERLOAD") == "1"
        if self.ready:
            return Response(Opcode.READY)
        return Response(Opcode.AUTHENTICATE, wire.string(AUTHENTICATOR))

    def _register(self, event_types: list[str]) -> Response:
        for event_type in event_types:
            if event_type not in _EVENT_TYPES:
                raise ProtocolError(f"Invalid value '{event_type}' for Type")
        self.event_types.update(event_types)
        return Response(Opcode.READY)


def _compressor(name: str, version: int) -> Compressor:
    if name not in COMPRESSORS:
        raise ProtocolError(f"Unknown compression algorithm: {name}")
    if COMPRESSORS[name] is SNAPPY and version >= wire.V5:
        raise ProtocolError("Snappy compression is not supported in protocol V5")
    return COMPRESSORS[name]
