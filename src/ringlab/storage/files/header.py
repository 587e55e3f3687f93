"""How every file begins: what it is, its format version, and a checksum that tells damage from novelty."""

from contextlib import suppress
from zlib import crc32

from ringlab.host.disk import Disk
from ringlab.storage.errors import FormatError

FORMAT_VERSION = 2  # Each version only added to the one before, so the files of all are read as they are.
HEADER_SIZE = 10


def header(magic: bytes, version: int = FORMAT_VERSION) -> bytes:
    body = magic + version.to_bytes(2)
    return body + crc32(body).to_bytes(4)


def is_sound(found: bytes, magic: bytes, file: str) -> bool:
    """Raises FormatError for the sound header of a later version."""
    version = int.from_bytes(found[4:6])
    if found != header(magic, version):
        return False
    if version > FORMAT_VERSION:
        raise FormatError(file, version, FORMAT_VERSION)
    return True


def require_this_version(disk: Disk) -> None:
    """Raises FormatError for any file of a later version, even one of a kind that this one does not know.

    Recovery cuts off and deletes what it cannot account for, so this comes first.
    """
    for name in disk.names():
        with suppress(OSError):  # A folder, say. If the file is needed, its reader will complain.
            found = disk.read(name, 0, HEADER_SIZE)
            is_sound(found, found[:4], name)
