"""Cassandra's unsigned integers of varying length.

The first byte has a leading 1 bit for each further byte.
"""


def pack(number: int) -> bytes:
    extra = min(8, max(0, number.bit_length() - 1) // 7)
    return (number | (0xFF00 >> extra & 0xFF) << 8 * extra).to_bytes(extra + 1)


def unpack(data: bytes, offset: int) -> tuple[int, int]:
    """Returns the number at this offset, and the offset after it. Raises EOFError if it is cut short."""
    extra = 8 - (data[offset] ^ 0xFF).bit_length() if offset < len(data) else 0
    if (end := offset + 1 + extra) > len(data):
        raise EOFError
    return (data[offset] & 0xFF >> extra) << 8 * extra | int.from_bytes(data[offset + 1 : end]), end
