"""Reads and checks a vector of floats with a few calls, however many elements it has."""

import math
import struct
from array import array
from collections.abc import Sequence
from itertools import compress
from operator import ne

from ringlab.model.types import FLOAT

LARGEST_INDEXED_ELEMENT = 1e17  # An indexed vector may hold no float of a greater magnitude.


def floats_of(vector: bytes) -> tuple[float, ...]:
    """Decodes a valid vector of floats in one call."""
    return struct.unpack(f">{len(vector) // 4}f", vector)


def parse_floats(texts: Sequence[str]) -> bytes:
    """Returns the vector of these decimal numbers, each as `FLOAT.parse` would read it."""
    doubles = list(map(float, texts))
    floats = array("f", doubles)
    # A double that is halfway between two floats may round the wrong way. It ends in three bytes of zeros.
    if bytes(3) in array("d", compress(doubles, map(ne, doubles, floats))).tobytes():
        return b"".join(map(FLOAT.parse, texts))
    return struct.pack(f">{len(floats)}f", *floats)


def fault_for_search(vector: bytes, similarity: str) -> str | None:
    """Says why a vector of floats can be neither indexed nor sought, if that is so."""
    elements = floats_of(vector)
    # No element is larger than the vector's length, and a NaN fails the comparison.
    for element in () if math.hypot(*elements) <= LARGEST_INDEXED_ELEMENT / 2 else elements:
        if not math.isfinite(element) or abs(element) > LARGEST_INDEXED_ELEMENT:
            return f"a vector with the element {element:g}"
    if not any(elements) and similarity == "COSINE":
        return "a zero vector, which has no cosine similarity"
    return None
