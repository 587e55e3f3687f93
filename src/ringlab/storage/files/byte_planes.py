"""Holds a column of integers so that all of them can be compared at once, without a loop in Python.

A *plane* has the same byte of every value: the first plane has the most significant. Each value's sign bit is
flipped, so that comparing the bytes in order compares the numbers. A plane whose bytes are all equal is cut
to one byte, so small numbers take little room.
"""

import struct
from collections.abc import Iterable
from operator import itemgetter

from msgspec import Struct

_SIGN_FLIPPED = bytes(byte ^ 0x80 for byte in range(256))
# For each byte, 256 of these translate the lesser bytes to 0, itself to 1, and the greater bytes to 2.
_ORDERS = bytes(255) + b"\1" + b"\2" * 255


class BytePlanes(Struct, frozen=True, gc=False):
    """Signed integers of one width. The names of these fields are stored."""

    count: int
    planes: list[bytes]

    @classmethod
    def of(cls, packed: bytes, width: int) -> "BytePlanes":
        """Takes one or more big-endian integers, end to end."""
        planes = [packed[::width].translate(_SIGN_FLIPPED), *(packed[at::width] for at in range(1, width))]
        count = len(planes[0])
        return cls(count, [plane[:1] if plane == plane[:1] * count else plane for plane in planes])

    def values(self) -> Iterable[bytes]:
        """Gives the integers as they were before `of` took them apart."""
        width = len(self.planes)
        packed = bytearray(width * self.count)
        for at, plane in enumerate([self.planes[0].translate(_SIGN_FLIPPED), *self.planes[1:]]):
            packed[at::width] = plane if len(plane) > 1 else plane * self.count
        return map(itemgetter(0), struct.iter_unpack(f"{width}s", packed))

    def within(self, ranges: Iterable[tuple[int, int]]) -> list[int]:
        """Returns the indexes of the values that lie in any of these inclusive ranges."""
        # A set of values is one long integer, with a byte for each value: 1 if it is in the set, or else 0.
        everything, found = int.from_bytes(b"\1" * self.count), 0
        for low, high in ranges:
            found |= self._above(low - 1, everything) & ~self._above(high, everything)
        flags, indexes, index = found.to_bytes(self.count), [], -1
        while (index := flags.find(1, index + 1)) >= 0:
            indexes.append(index)
        return indexes

    def _above(self, bound: int, everything: int) -> int:
        """Returns the set of the values that are greater than the bound.

        A value is, if its byte in a plane is greater, or is equal and the later planes have found it greater.
        That is just when the byte's order and the verdict so far add up to 2 or more.
        """
        half = 1 << 8 * len(self.planes) - 1
        if not -half <= bound < half:
            return everything if bound < 0 else 0
        above = 0
        for plane, byte in zip(
            self.planes[::-1], (bound + half).to_bytes(len(self.planes))[::-1], strict=True
        ):
            if len(plane) > 1:
                orders = int.from_bytes(plane.translate(_ORDERS[255 - byte : 511 - byte]))
                above = (orders + above) >> 1 & everything
            elif plane[0] != byte:
                above = everything if plane[0] > byte else 0
        return above
