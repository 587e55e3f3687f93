"""Collections, tuples, user-defined types and vectors; and every type's JSON."""

import json
from decimal import Decimal
from random import Random

import pytest

from ringlab.model.errors import InvalidRequest
from ringlab.model.literals import show
from ringlab.model.schema.tables import Index
from ringlab.model.types import (
    FLOAT,
    INT,
    SCALARS,
    TEXT,
    VARINT,
    ListOf,
    MapOf,
    SetOf,
    TupleOf,
    UserType,
    VectorOf,
)

POINT = UserType("ks", "point", {"x": INT, "Label": TEXT}, frozen=True)
LEAVES = {INT: [-1, 0, 1, 256], VARINT: [-129, 0, 128], TEXT: ["", "\0", "\0\0", "a", "a\0"]}


def random_type(random, depth):
    if not depth:
        return random.choice(list(LEAVES))
    a, b = (random_type(random, random.randrange(depth)) for _ in range(2))
    fields = {"a": a, "b": b}
    return random.choice(
        [ListOf(a), SetOf(a), MapOf(a, b), TupleOf(a, b), VectorOf(a, 2), UserType("ks", "t", fields)]
    ).frozen()


def random_value(random, type):
    """Its bytes, and a Python value that sorts as Cassandra would sort them."""
    if type in LEAVES:
        value = random.choice(LEAVES[type])
        return type.encode(value), value
    if isinstance(type, TupleOf | UserType):
        fields = [random_value(random, each) if random.random() < 0.7 else None for each in type.parameters]
        return type.pack([field and field[0] for field in fields]), tuple(
            field[1:] if field else () for field in fields
        )
    size = 2 if isinstance(type, VectorOf) else random.randrange(3)
    entries = [[random_value(random, each) for each in type.parameters] for _ in range(size)]
    if isinstance(type, SetOf | MapOf):
        entries = [entry for _, entry in sorted({entry[0][1]: entry for entry in entries}.items())]
    parts = [part for entry in entries for part in entry]
    return type.pack([data for data, _ in parts]), tuple(order for _, order in parts)


@pytest.mark.parametrize("seed", range(60))
def test_nested_values_sort_and_survive_every_conversion(seed):
    random = Random(seed)
    type = random_type(random, 3)
    values = [random_value(random, type) for _ in range(15)]
    for data, order in values:
        type.validate(data)
        key = type.sort_key(data)
        assert type.sort_key(type.from_sort_key(key + b"\x02more")) == key
        assert type.encode(type.decode(data)) == type.normalise(data) == data
        for other, its_order in values:
            assert (key < type.sort_key(other)) == (order < its_order)
            assert type.sort_key(other).startswith(key) == (order == its_order)


@pytest.mark.parametrize("key", [each for each in SCALARS.values() if not each.has_duration], ids=str)
def test_a_client_s_map_is_checked_and_sorted_as_it_would_be_entry_by_entry(key):
    random, type = Random(key.name), MapOf(key, TEXT)

    def some_bytes():
        size = getattr(key, "size", 5) if random.random() < 0.9 else random.randrange(6)
        return bytes(random.choices(random.choice([b"\0", b"\x10\0", b"\0\x7f\x80\xff"]), k=size))

    def entry_by_entry(entries):
        distinct = {}
        for each, value in entries:
            key.validate(each)
            TEXT.validate(value)
            distinct[key.sort_key(each)] = distinct.get(key.sort_key(each), [each])[0], value
        return [part for _, entry in sorted(distinct.items()) for part in entry]

    def outcome(work, given):
        try:
            return work(given)
        except InvalidRequest as error:
            return error.message

    for _ in range(150):
        values = random.choices([b"", b"a", "é".encode(), b"\xc3"], [9, 9, 3, 1], k=random.randrange(5))
        entries = [(some_bytes(), value) for value in values]
        packed = type.pack([part for entry in entries for part in entry])
        assert outcome(type.accepted_elements, packed) == outcome(entry_by_entry, entries)


def test_a_key_stays_the_same_when_its_type_gains_a_field():
    grown = UserType("ks", "point", {**POINT.fields, "z": INT}, frozen=True)
    assert POINT.sort_key(POINT.encode((1, "a"))) == grown.sort_key(grown.encode({"x": 1, "Label": "a"}))


def test_sets_and_maps_are_sorted_and_the_last_value_of_a_key_wins():
    one, two = INT.encode(1), INT.encode(2)
    numbers, names = SetOf(INT), MapOf(INT, TEXT)
    assert numbers.unpack(numbers.normalise(numbers.pack([two, one, two]))) == [one, two]
    assert names.unpack(names.normalise(names.pack([two, b"a", one, b"b", two, b"c"]))) == [
        one,
        b"b",
        two,
        b"c",
    ]


@pytest.mark.parametrize(
    ("type", "data", "message"),
    [
        (ListOf(INT), "", "Not enough bytes to read a list"),
        (ListOf(INT), "7fffffff", "Not enough bytes to read a list"),
        (SetOf(INT), "00000001 ffffffff", "Null value read when not allowed"),
        (MapOf(INT, INT), "00000000 00", "Unexpected extraneous bytes after map value"),
        (TupleOf(INT), "00000004 00", "Not enough bytes to read 0th component"),
        (POINT, "00000001 00", "Failure validating the 0th field x; Expected 4 or 0 byte int"),
        (POINT, "ffffffff ffffffff 00", "Invalid remaining data after end of UDT value"),
        (VectorOf(FLOAT, 2**31 - 1), "00000000", "Not enough bytes to read a vector"),
        (VectorOf(TEXT, 1), "0161 00", "Unexpected 1 extraneous bytes"),
    ],
)
def test_bad_bytes(type, data, message):
    with pytest.raises(InvalidRequest, match=message):
        type.validate(bytes.fromhex(data))


@pytest.mark.parametrize(
    ("type", "text"),
    [
        ("text", r'"é\n\"\u001F"'),
        ("blob", '"0x00ff"'),
        ("boolean", "true"),
        ("float", "0.1"),
        ("float", "1.4E-45"),
        ("double", "1.0E7"),
        ("decimal", "1.5"),
        ("varint", "-123456789012345678901234567890"),
        ("inet", '"0:0:0:0:0:0:0:1"'),
        ("timestamp", '"1969-12-31 23:59:59.999Z"'),
        ("date", '"+10000-01-01"'),
        ("time", '"01:02:03.000000004"'),
        ("duration", '"-1y2mo10d1h1ns"'),
        (MapOf(INT, SetOf(TEXT, frozen=True)), '{"1": ["a", "b"]}'),
        (MapOf(TupleOf(INT, TEXT), INT), r'{"[null, \"a\"]": 1}'),
        (POINT, r'{"x": null, "\"Label\"": "a"}'),
        (VectorOf(FLOAT, 2), "[1.0, -0.5]"),
    ],
)
def test_json_reads_back_as_it_was_written(type, text):
    type = SCALARS.get(type, type)
    assert type.to_json(type.from_json(json.loads(text, parse_float=Decimal))) == text


def test_values_are_shown_as_literals():
    type = MapOf(TupleOf(INT, TEXT), ListOf(POINT, frozen=True))
    assert (
        show(type, type.encode({(1, None): [{"Label": "\x1b"}]}))
        == r"""{(1, null): [{x: null, Label: '\x1b'}]}"""
    )


def test_an_index_of_text_may_fold_case_and_accents():
    index = Index("i", b"", "c", sai=True, options={"case_sensitive": "false", "ascii": "true"})
    assert index.normalise("Ærø Éß я".encode()).decode() == "aero ess я"
