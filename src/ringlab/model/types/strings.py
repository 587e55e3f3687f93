"""Text and blobs.

Both sort by their bytes. Their sort keys are `terminated`, that is, given an end mark, so that the key of the
next clustering column can follow without changing the order.
"""

from binascii import unhexlify

from ringlab.model.errors import InvalidRequest
from ringlab.model.types.base import Scalar, short_string, terminated, unterminated
from ringlab.model.types.java import failed_cast, java_string, quoted


class Blob(Scalar):
    """The type `blob`."""

    sort_key = staticmethod(terminated)
    from_sort_key = staticmethod(unterminated)

    def encode(self, value: object) -> bytes:
        if not isinstance(value, bytes | bytearray | memoryview):
            raise self._cannot_hold(value)
        return bytes(value)

    def decode(self, data: bytes) -> bytes:
        return data

    def comparables(self, values: list[bytes]) -> list[bytes]:
        return values

    def validate(self, data: bytes) -> None:
        """Any bytes will do."""

    def parse(self, text: str) -> bytes:
        digits = text[2:] if text.startswith(("0x", "0X")) else text
        try:
            return unhexlify(digits)
        except ValueError:
            raise InvalidRequest(f"cannot parse '{digits}' as hex bytes") from None

    def to_json(self, data: bytes) -> str:
        return f'"0x{data.hex()}"'

    def from_json(self, parsed: object) -> bytes:
        try:
            if not isinstance(parsed, str):
                raise failed_cast(parsed)
            if not parsed.startswith("0x"):
                raise InvalidRequest(f"String representation of blob is missing 0x prefix: {parsed}")
            return self.parse(parsed)
        except InvalidRequest as error:
            raise InvalidRequest(
                f"Value '{java_string(parsed)}' is not a valid blob representation: {error}"
            ) from None


class Text(Scalar):
    """The type `text`, also called `varchar`, which holds UTF-8."""

    _in_json = "a UTF-8 string"
    sort_key = staticmethod(terminated)
    from_sort_key = staticmethod(unterminated)

    def encode(self, value: object) -> bytes:
        if not isinstance(value, str):
            raise self._cannot_hold(value)
        return self.parse(value)

    def decode(self, data: bytes) -> str:
        return data.decode()

    def comparables(self, values: list[bytes]) -> list[bytes]:
        return values

    def to_json(self, data: bytes) -> str:
        return quoted(data.decode())

    def are_surely_valid(self, values: list[bytes]) -> bool:
        return b"".join(values).isascii()

    def validate(self, data: bytes) -> None:
        try:
            data.decode()
        except UnicodeDecodeError:
            raise InvalidRequest("String didn't validate.") from None

    def parse(self, text: str) -> bytes:
        try:
            return text.encode()
        except UnicodeEncodeError:
            raise self._cannot_hold(text) from None


class Ascii(Text):
    """The type `ascii`."""

    _in_json = "an ascii string"

    def validate(self, data: bytes) -> None:
        if not data.isascii():
            # The message is Cassandra's, and Java's bytes are signed: it shows 0xE9 as -23.
            signed = next(byte for byte in data if byte > 127) - 256
            raise InvalidRequest(f"Invalid byte for ascii: {signed}")

    def parse(self, text: str) -> bytes:
        if not text.isascii():
            # Java's message gives the first bad character's length in UTF-16, which is 2 beyond U+FFFF.
            utf16_units = 2 if next(char for char in text if not char.isascii()) > "\uffff" else 1
            raise InvalidRequest(
                "Invalid ASCII character in string literal: "
                f"java.nio.charset.UnmappableCharacterException: Input length = {utf16_units}"
            )
        return text.encode()


ASCII = Ascii("ascii", 0x01, "STRING")
BLOB = Blob("blob", 0x03, "HEX")
TEXT = Text("text", 0x0D, "STRING")


class Empty(Blob):
    """The type `empty`, which CQL cannot name. Only a table with COMPACT STORAGE gets a column of it."""

    def option(self, version: int) -> bytes:
        return bytes(2) + short_string(self.marshal_class())  # The protocol knows it only as a custom type.

    def validate(self, data: bytes) -> None:
        if data:
            raise InvalidRequest(f"EmptyType only accept empty values, got {len(data)} bytes")

    def to_json(self, data: bytes) -> str:
        return '""'


EMPTY_TYPE = Empty("empty", 0x00)
