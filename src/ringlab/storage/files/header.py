"""Every file begins with its kind and format version, and a checksum that tells a new format from damage."""

from contextlib import suppress
from typing import TYPE_CHECKING
from zlib import crc32

from ringlab.storage.errors import FormatError

if TYPE_CHECKING:  # It imports asyncio, which `ringlab up` does not need.
    from ringlab.host.disk import Disk

FORMAT_VERSION = 3  # Each version only added to the one before, so the files of all are read as they are.
HEADER_SIZE = 10


def header(magic: bytes, version: int = FORMAT_VERSION) -> bytes:
    body = magic + version.to_bytes(2)
    return body + crc32(body).to_bytes(4)


def is_sound(found: bytes, magic: bytes, file: str) -> bool:
    """Whether the header is undamaged. Raises FormatError if it is, and is of a later version."""
    version = int.from_bytes(found[4:6])
    if found != header(magic, version):
        return False
    if version > FORMAT_VERSION:
        raise FormatError(file, version, FORMAT_VERSION)
    return True


def require_this_version(disk: "Disk") -> None:
    """Raises FormatError for any file of a later version, even one of a kind that this one does not know.

    Recovery cuts off and deletes what it cannot account for, so this must run before it.
    """
    for name in disk.names():
        with suppress(OSError):  # It may be a folder. If it is a needed file, its reader reports the error.
            found = disk.read(name, 0, HEADER_SIZE)
            is_sound(found, found[:4], name)
