"""From a partition key to its token, as Cassandra's Murmur3Partitioner computes it."""

from collections.abc import Sequence
from functools import lru_cache

from mmh3 import mmh3_x64_128_stupledigest, mmh3_x64_128_utupledigest

MIN_TOKEN = -(1 << 63)  # Sorts before every key. Only the empty key has this token.
MAX_TOKEN = (1 << 63) - 1

_WORD = (1 << 64) - 1
_LOW_BIT_OF_EACH_BYTE = 0x0101010101010101

# MurmurHash3's multipliers, and the inverses that let its last step run backwards.
_C1, _C2 = 0x87C37B91114253D5, 0x4CF5AD432745937F
_F1, _F2 = 0xFF51AFD7ED558CCD, 0xC4CEB9FE1A85EC53
_F1_INVERSE, _F2_INVERSE = pow(_F1, -1, 1 << 64), pow(_F2, -1, 1 << 64)


@lru_cache(maxsize=64)  # A request hashes its key at several steps.
def token_of(key: bytes) -> int:
    if not key:
        return MIN_TOKEN
    tail = key[len(key) & ~15 :]
    token = mmh3_x64_128_stupledigest(key)[0] if tail.isascii() else _hash_with_signed_tail(key, tail)
    return MAX_TOKEN if token == MIN_TOKEN else token


def join_key(components: Sequence[bytes]) -> bytes:
    """The bytes that are hashed for a partition key with these columns."""
    if len(components) == 1:
        return components[0]
    return b"".join([len(component).to_bytes(2) + component + b"\0" for component in components])


def split_key(key: bytes, count: int) -> tuple[bytes, ...]:
    """Reverses `join_key`, for a key of `count` columns."""
    if count == 1:
        return (key,)
    components = []
    start = 2
    for _ in range(count):
        end = start + int.from_bytes(key[start - 2 : start])
        components.append(key[start:end])
        start = end + 3
    return tuple(components)


def _hash_with_signed_tail(key: bytes, tail: bytes) -> int:
    """Computes Murmur3 with Cassandra's bug: the bytes after the last 16-byte block are read as signed.

    Often the key can be rewritten so that mmh3 gives the same result. That fails if sign extension sets bits
    past the key's end, and then the last steps are done here. mmh3 still hashes the whole blocks, so the work
    in Python does not grow with the key.
    """
    length = len(key)
    if length <= 8:  # The hash begins from the seed XOR the length, so a seed can make up for a longer key.
        return mmh3_x64_128_stupledigest(_sign_extended(key).to_bytes(8, "little"), length ^ 8)[0]
    if len(tail) <= 8 and (word := _sign_extended(tail)) >> 8 * len(tail) == 0:
        return mmh3_x64_128_stupledigest(key[: length & ~15] + word.to_bytes(len(tail), "little"))[0]
    h1, h2 = _state_after(key[: length & ~15]) if length > 16 else (0, 0)
    k1 = _sign_extended(tail[:8]) * _C1 & _WORD
    h1 ^= (k1 << 31 | k1 >> 33) * _C2 & _WORD
    if len(tail) > 8:
        k2 = _sign_extended(tail[8:]) * _C2 & _WORD
        h2 ^= (k2 << 33 | k2 >> 31) * _C1 & _WORD
    h2 ^= length
    h1 = (h1 ^ length) + h2 & _WORD
    unsigned = _mix(h1) + _mix(h1 + h2 & _WORD)
    return (unsigned - MIN_TOKEN & _WORD) + MIN_TOKEN


def _sign_extended(chunk: bytes) -> int:
    """A little-endian word in which every byte of 0x80 or more has flipped all the bytes above it."""
    word = int.from_bytes(chunk, "little")
    negatives_so_far = (word >> 7 & _LOW_BIT_OF_EACH_BYTE) * _LOW_BIT_OF_EACH_BYTE
    return (word ^ (negatives_so_far & _LOW_BIT_OF_EACH_BYTE) * 0xFF00) & _WORD


def _state_after(blocks: bytes) -> tuple[int, int]:
    """Murmur3's two state words after whole blocks, recovered from their finished hash."""
    h1, h2 = mmh3_x64_128_utupledigest(blocks)
    h1, h2 = _unmix(2 * h1 - h2 & _WORD), _unmix(h2 - h1 & _WORD)
    return (2 * h1 - h2 & _WORD) ^ len(blocks), (h2 - h1 & _WORD) ^ len(blocks)


def _mix(word: int) -> int:
    word = (word ^ word >> 33) * _F1 & _WORD
    word = (word ^ word >> 33) * _F2 & _WORD
    return word ^ word >> 33


def _unmix(word: int) -> int:
    word = (word ^ word >> 33) * _F2_INVERSE & _WORD
    word = (word ^ word >> 33) * _F1_INVERSE & _WORD
    return word ^ word >> 33
