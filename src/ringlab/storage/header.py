"""How every file begins: what it is, its format version, and a checksum that tells damage from novelty."""

from zlib import crc32

from ringlab.storage.errors import FormatError

FORMAT_VERSION = 1
HEADER_SIZE = 10


def header(magic: bytes, version: int = FORMAT_VERSION) -> bytes:
    body = magic + version.to_bytes(2)
    return body + crc32(body).to_bytes(4)


def is_sound(found: bytes, magic: bytes, file: str) -> bool:
    """Raises FormatError for the sound header of another version."""
    version = int.from_bytes(found[4:6])
    if found != header(magic, version):
        return False
    if version != FORMAT_VERSION:
        raise FormatError(file, version, FORMAT_VERSION)
    return True
