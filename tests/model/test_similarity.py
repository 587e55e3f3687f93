"""Vectors are compared in 32 bits, element by element, however many are scored at once."""

import math
import struct
from array import array

import pytest

from ringlab.model.types import FLOAT
from ringlab.model.vectors import similarity
from ringlab.model.vectors.floats import parse_floats
from tests.support.damage import ROUNDS, random_for


def single(number):
    return array("f", [number])[0]


def dot(first, second):
    total = 0.0
    for one, other in zip(first, second, strict=True):
        total = single(total + single(one * other))
    return total


def expected(kind, first, second):
    if kind == "EUCLIDEAN":
        gaps = [single(one - other) for one, other in zip(first, second, strict=True)]
        return single(1 / single(1 + dot(gaps, gaps)))
    product = dot(first, second)
    if kind == "COSINE":
        product = single(product / math.sqrt(single(dot(first, first) * dot(second, second))))
    return single(1 + product) / 2


@pytest.mark.parametrize("kind", ["COSINE", "EUCLIDEAN", "DOT_PRODUCT"])
@pytest.mark.parametrize("count", [1, 2, 7, 8, 15])
@pytest.mark.parametrize("dimension", [1, 3, 200])
def test_scores_are_those_of_one_sum_after_another(kind, count, dimension, monkeypatch):
    monkeypatch.setattr(similarity, "_VECTORS_AT_ONCE", 7)
    monkeypatch.setattr(similarity, "_ELEMENTS_AT_ONCE", 150)
    random = random_for(count * dimension)
    vectors = [[single(random.gauss(0, 3)) for _ in range(dimension)] for _ in range(1 + count)]
    sought, *others = (struct.pack(f">{dimension}f", *each) for each in vectors)
    scores = similarity.similarities(similarity.as_columns(others), similarity.as_columns([sought]), kind)
    assert scores.tolist() == [expected(kind, each, vectors[0]) for each in vectors[1:]]


def test_the_numbers_of_a_vector_are_read_as_each_would_be_alone():
    random = random_for(0)

    def number():
        near = single(random.gauss(0, 1) * 10 ** random.randint(-45, 37))
        above = struct.unpack("f", struct.pack("I", struct.unpack("I", struct.pack("f", near))[0] + 1))[0]
        halfway = f"{(near + above) / 2:.{random.randint(5, 40)}e}"
        return random.choice([halfway, halfway, repr(near), "0", "-0.0", "3.4028235677973366e38", "1e39"])

    for _ in range(1_000 * ROUNDS):
        texts = [number() for _ in range(random.randint(1, 3))]
        assert parse_floats(texts) == b"".join(map(FLOAT.parse, texts)), texts
