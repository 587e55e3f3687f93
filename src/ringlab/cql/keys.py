"""The limits on the size of keys."""

from collections.abc import Sequence
from typing import Final

from ringlab.model.errors import InvalidRequest
from ringlab.ring.token import join_key

MAX_KEY_BYTES: Final = 65_535


def check_length(length: int) -> None:
    if length > MAX_KEY_BYTES:
        raise InvalidRequest(f"Key length of {length} is longer than maximum of {MAX_KEY_BYTES}")


def check_keys(keys: Sequence[bytes]) -> None:
    for key in keys:
        if not key:
            raise InvalidRequest("Key may not be empty")
        check_length(len(key))


def partition_key(components: Sequence[bytes]) -> bytes:
    check_length(sum(map(len, components)))
    return join_key(components)
