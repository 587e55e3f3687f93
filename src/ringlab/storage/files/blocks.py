"""A *run* is sorted keys with values, written once as checksummed blocks. An SSTable holds a few runs.

Memory holds each block's first key, and a Bloom filter of the keys' first eight bytes (usually a hash).
"""

import struct
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from zlib import crc32

from msgspec import Struct, msgpack

BLOCK_SIZE = 4096
HASH_SIZE = 8  # The Bloom filter looks at this many bytes at the start of a key.

# The filter is a list of 64-bit words. A key sets four bits of one word, so a look-up reads only that word.
_KEYS_PER_WORD = 4  # With four bits a key, about one absent key in two hundred passes the filter.
_WORD = struct.Struct("<Q")
_BIT = [1 << byte % 64 for byte in range(256)]  # The bit of a word that each value of a byte picks.


class Block(Struct, frozen=True, array_like=True, gc=False):
    """About BLOCK_SIZE bytes of a run. It is the unit of reading and of checksums."""

    keys: list[bytes]
    values: list[bytes]


class BlockIndex(Struct, frozen=True, array_like=True):
    """Where a run's blocks are, the first key of each, and the run's Bloom filter."""

    offsets: list[int]
    sizes: list[int]
    first_keys: list[bytes]
    bloom: bytes


decode_block = msgpack.Decoder(Block).decode


def seal(value: Struct) -> bytes:
    """Encodes the value, and appends a checksum."""
    data = msgpack.encode(value)
    return data + crc32(data).to_bytes(4)


def unseal(sealed: bytes) -> memoryview | None:
    """Returns the data without its checksum, or None if that does not match."""
    data = memoryview(sealed)[:-4]
    return data if data and crc32(data).to_bytes(4) == sealed[-4:] else None


def _probe(key: bytes, bloom_size: int) -> tuple[int, int]:
    """Returns the offset of the key's word in a Bloom filter, and the key's bits in that word."""
    word = int.from_bytes(key[:4]) % (bloom_size >> 3)
    return word << 3, _BIT[key[4]] | _BIT[key[5]] | _BIT[key[6]] | _BIT[key[7]]


class BlockRunWriter:
    """Writes a run, whose keys must be added in order."""

    def __init__(self, write: Callable[[bytes], int], expected_hashes: int) -> None:
        """`write` appends bytes to the file, and returns the offset at which they begin."""
        self._write = write
        self._bloom = bytearray(_WORD.size * (expected_hashes // _KEYS_PER_WORD + 1))
        self._offsets = array("Q")
        self._sizes: list[int] = []
        self._first_keys: list[bytes] = []
        self._block = Block([], [])
        self._block_size = 0

    def add(self, key: bytes, value: bytes) -> None:
        offset, bits = _probe(key, len(self._bloom))
        _WORD.pack_into(self._bloom, offset, _WORD.unpack_from(self._bloom, offset)[0] | bits)
        self._block.keys.append(key)
        self._block.values.append(value)
        self._block_size += len(key) + len(value)
        if self._block_size >= BLOCK_SIZE:
            self._end_block()

    def finish(self) -> BlockIndex:
        if self._block.keys:
            self._end_block()
        return BlockIndex(self._offsets.tolist(), self._sizes, self._first_keys, bytes(self._bloom))

    def _end_block(self) -> None:
        sealed = seal(self._block)
        self._offsets.append(self._write(sealed))
        self._sizes.append(len(sealed))
        self._first_keys.append(self._block.keys[0])
        self._block, self._block_size = Block([], []), 0


class BlockRun:
    """Looks up keys in a run, and reads only the blocks that may hold them."""

    def __init__(self, block_index: BlockIndex, read: Callable[[int, int], Block]) -> None:
        self._offsets = array("Q", block_index.offsets)
        self._sizes = array("Q", block_index.sizes)
        self._bloom = block_index.bloom
        self._read = read
        self.first_keys = block_index.first_keys
        self.bloom_size = len(self._bloom)
        self.lookups = self.false_positives = 0  # `get` counts these.

    def bytes_before(self, key: bytes) -> int:
        """Returns the offset in the file of the block that would hold the key."""
        return self._offsets[number - 1] if (number := bisect_right(self.first_keys, key)) else 0

    def may_hold(self, key: bytes) -> bool:
        offset, bits = _probe(key, len(self._bloom))
        word: int = _WORD.unpack_from(self._bloom, offset)[0]
        return word & bits == bits

    def block(self, number: int) -> Block:
        return self._read(self._offsets[number], self._sizes[number])

    def block_ahead(self, number: int, read: Callable[[int, int], Block | None]) -> Block | None:
        """Reads the block with this function, in place of the run's own."""
        return read(self._offsets[number], self._sizes[number])

    def get(self, key: bytes, read: Callable[[int, int], Block]) -> bytes | None:
        """Reads the key's block with this function, in place of the run's own."""
        self.lookups += 1
        if not self.may_hold(key) or (number := bisect_right(self.first_keys, key) - 1) < 0:
            return None
        block = read(self._offsets[number], self._sizes[number])
        index = bisect_right(block.keys, key) - 1
        if block.keys[index] == key:
            return block.values[index]
        self.false_positives += 1
        return None

    def keys_between(self, start: bytes, end: bytes) -> Iterator[list[bytes]]:
        """Yields the keys from `start` up to and not including `end`, a block's at a time."""
        first = max(bisect_right(self.first_keys, start) - 1, 0)
        for number in range(first, bisect_left(self.first_keys, end)):
            keys = self.block(number).keys
            yield keys[bisect_left(keys, start) : bisect_left(keys, end)]
