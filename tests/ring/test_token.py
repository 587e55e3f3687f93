from random import Random

import pytest
from cassandra.murmur3 import murmur3

from ringlab.ring.token import MIN_TOKEN, join_key, split_key, token_of


@pytest.mark.parametrize(
    ("key", "token"),
    [
        ((1).to_bytes(4), -4069959284402364209),
        ((2).to_bytes(4), -3248873570005575792),
        ((3).to_bytes(4), 9010454139840013625),
        (b"", MIN_TOKEN),
    ],
)
def test_known_tokens(key, token):
    assert token_of(key) == token


def test_every_length_and_sign_of_tail_hashes_as_in_the_driver():
    random = Random(1)
    keys = [random.randbytes(length) for length in [*range(1, 70), 65_535] for _ in range(50)]
    keys += [bytes([byte]) * length for byte in (0x00, 0x7F, 0x80, 0xFF) for length in range(1, 50)]
    keys += [number.to_bytes(4, signed=True) for number in range(-1000, 1000)]
    keys += ["กรุงเทพมหานคร".encode()]
    assert [key for key in keys if token_of(key) != murmur3(key)] == []


def test_a_lone_component_is_the_key():
    assert join_key([b"plum"]) == b"plum"


def test_each_component_of_a_composite_key_has_a_length_and_an_end_byte():
    assert join_key([b"ab", b""]) == b"\0\2ab\0" + b"\0\0\0"


def test_split_undoes_join():
    random = Random(2)
    for _ in range(200):
        components = tuple(random.randbytes(random.choice([0, 1, 300])) for _ in range(random.randint(1, 4)))
        assert split_key(join_key(components), len(components)) == components
