"""UUIDs and IP addresses."""

import re
import uuid
from ipaddress import IPv4Address, IPv6Address, ip_address

from ringlab.model.errors import InvalidRequest
from ringlab.model.types.base import EMPTY, PRESENT, FixedWidth, Scalar, terminated, unterminated

_UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")
_IPV4 = re.compile(r"(?=.{1,15}$)[0-9]+(?:\.[0-9]+){0,3}")
_SIGNED = bytes(byte ^ 0x80 for byte in range(256))


class Uuid(FixedWidth):
    """The type `uuid`."""

    def __init__(self, name: str, code: int) -> None:
        super().__init__(name, code, "UUID", sizes=(16, 0), expected="UUID should be 16 or 0 bytes")

    def encode(self, value: object) -> bytes:
        if not isinstance(value, uuid.UUID):
            raise self._cannot_hold(value)
        self.validate(value.bytes)
        return value.bytes

    def decode(self, data: bytes) -> uuid.UUID | None:
        return uuid.UUID(bytes=data) if data else None

    def sort_key(self, data: bytes) -> bytes:
        """Orders by version first. Version 1 is then ordered by time, and the others by their bytes."""
        if not data:
            return EMPTY
        version = data[6] >> 4
        if version == 1:
            return b"\x02" + data[6:8] + data[4:6] + data[:4] + data[8:]
        return (version + 1).to_bytes() + data

    def from_sort_key(self, key: bytes) -> bytes:
        return key[5:9] + key[3:5] + key[1:3] + key[9:17] if key[0] == 2 else key[1:17]

    def parse(self, text: str) -> bytes:
        if text and not _UUID.fullmatch(text):
            raise InvalidRequest(f"Unable to make UUID from '{text}'")
        return bytes.fromhex(text.replace("-", ""))


class TimeUuid(Uuid):
    """The type `timeuuid`, which holds only version 1 UUIDs."""

    def are_surely_valid(self, values: list[bytes]) -> bool:
        return False

    def validate(self, data: bytes) -> None:
        super().validate(data)
        if data and data[6] >> 4 != 1:
            # Cassandra's message shows the UUID's first digit in place of its version, so this one does too.
            raise InvalidRequest(f"Invalid version for TimeUUID type: 0x{data[0] >> 4:x}")

    def sort_key(self, data: bytes) -> bytes:
        """Orders by time, and then by the last eight bytes.

        Those are signed here, but unsigned in a `uuid`.
        """
        if not data:
            return EMPTY
        return PRESENT + data[6:8] + data[4:6] + data[:4] + data[8:].translate(_SIGNED)

    def from_sort_key(self, key: bytes) -> bytes:
        return key[5:9] + key[3:5] + key[1:3] + key[9:17].translate(_SIGNED)

    def parse(self, text: str) -> bytes:
        if text and not _UUID.fullmatch(text):
            raise InvalidRequest(f"Unknown timeuuid representation: {text}")
        if text and text[14] != "1":
            raise InvalidRequest("TimeUUID supports only version 1 UUIDs")
        return super().parse(text)


class Inet(Scalar):
    """The type `inet`: an IPv4 or IPv6 address."""

    _in_json = "a string representation of an inet value"
    sort_key = staticmethod(terminated)
    from_sort_key = staticmethod(unterminated)

    def encode(self, value: object) -> bytes:
        if not isinstance(value, str | IPv4Address | IPv6Address):
            raise self._cannot_hold(value)
        return self.parse(str(value))

    def decode(self, data: bytes) -> str | None:
        return str(ip_address(data)) if data else None

    def to_text(self, data: bytes) -> str:
        address = ip_address(data)
        if isinstance(address, IPv4Address) or address.ipv4_mapped:
            return str(IPv4Address(data[-4:]))
        return ":".join(f"{int(group, 16):x}" for group in address.exploded.split(":"))

    def validate(self, data: bytes) -> None:
        if len(data) not in (0, 4, 16):
            raise InvalidRequest(f"Expected 4 or 16 byte inetaddress; got {data.hex()}")

    def parse(self, text: str) -> bytes:
        if not text:
            return b""
        try:
            if _IPV4.fullmatch(text):
                # As in Java, the last number fills the remaining bytes: 127.1 is 127.0.0.1.
                *leading, last = map(int, text.split("."))
                return bytes(leading) + last.to_bytes(4 - len(leading))
            address = IPv6Address(text[1:-1] if text[0] + text[-1] == "[]" else text)
        except (ValueError, OverflowError):
            raise InvalidRequest(f"Unable to make inet address from '{text}'") from None
        return (address.ipv4_mapped or address).packed


UUID = Uuid("uuid", 0x0C)
TIMEUUID = TimeUuid("timeuuid", 0x0F)
INET = Inet("inet", 0x10, "STRING")
