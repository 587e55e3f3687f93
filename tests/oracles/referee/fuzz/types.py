"""Random CQL types, and values of them in three spellings."""

import json
import re
import struct
import uuid
from dataclasses import dataclass
from ipaddress import ip_address
from random import Random
from typing import NamedTuple

from cassandra.cqltypes import DecimalType, SimpleDateType
from cassandra.marshal import uvint_pack, varint_pack, vints_pack


class Value(NamedTuple):
    cql: str
    wire: bytes | None
    json: str


NULL = Value("null", None, "null")


def _bare(encode, *values) -> list[Value]:
    return [Value(str(value), encode(value), str(value)) for value in values]


def _quoted(encode, *texts: str) -> list[Value]:
    return [Value("'" + text.replace("'", "''") + "'", encode(text), json.dumps(text)) for text in texts]


def _words(encode, *words: str) -> list[Value]:
    """Bare in CQL, and strings in JSON."""
    return [Value(word, encode(word), json.dumps(word)) for word in words]


def _integers(width: int) -> list[Value]:
    top = 2 ** (8 * width - 1)
    return _bare(lambda number: number.to_bytes(width, signed=True), 0, 1, 2, -1, 7, top - 1, -top)


def _floats(form: str) -> list[Value]:
    def encode(text: str) -> bytes:
        return struct.pack(form, float(text))

    return _bare(encode, "0.0", "1.5", "-2.25", "0.1", "3", "1e10", "-0.0") + _words(
        encode, "NaN", "Infinity"
    )


def _decimal(text: str) -> bytes:
    return DecimalType.serialize(text, 4)


def _uuids(*texts: str) -> list[Value]:
    return _words(lambda text: uuid.UUID(text).bytes, *texts)


MOMENTS = {"1970-01-01 00:00:01Z": 1000, "1969-12-31 23:59:59.999Z": -1, "2020-02-29 12:00Z": 1582977600000}
TIMES = {"00:00:00": 0, "00:00:01.5": 1_500_000_000, "23:59:59.999999999": 86_400 * 10**9 - 1}
DURATIONS = {"1d": (0, 1, 0), "1y2mo": (14, 0, 0), "-90s": (0, 0, -90 * 10**9), "2d3ms": (0, 2, 3 * 10**6)}
TIMEUUIDS = _uuids(
    "50554d6e-29bb-11e5-b345-feff819cdc9f",
    "50554d6e-29bb-11e5-8000-000000000001",
    "00000001-29bc-11e5-b345-7eff819cdc9f",
)
POOLS = {
    "tinyint": _integers(1),
    "smallint": _integers(2),
    "int": _integers(4),
    "bigint": _integers(8),
    "varint": _bare(varint_pack, 0, 1, -1, 128, -129, 10**25),
    "float": _floats(">f"),
    "double": _floats(">d"),
    "decimal": _words(_decimal, "0", "1.50", "1E+3") + _bare(_decimal, "-2.5", "0.001"),
    "text": _quoted(str.encode, "a", "b", "", "B", "ab", "é", "it's", '"日\\'),
    "ascii": _quoted(str.encode, "a", "b", "", "A", "a b"),
    "blob": _words(lambda text: bytes.fromhex(text[2:]), "0x00", "0xff", "0x", "0x0001", "0x80"),
    "boolean": _bare(lambda text: bytes([text == "true"]), "true", "false"),
    "timestamp": _quoted(lambda text: struct.pack(">q", MOMENTS[text]), *MOMENTS),
    "date": _quoted(lambda text: SimpleDateType.serialize(text, 4), "1970-01-01", "1969-12-31", "2020-01-31"),
    "time": _quoted(lambda text: struct.pack(">q", TIMES[text]), *TIMES),
    "uuid": _uuids("00000000-0000-4000-8000-00000000000a", "f0000000-0000-4000-8000-000000000000")
    + TIMEUUIDS,
    "timeuuid": TIMEUUIDS,
    "inet": _quoted(lambda text: ip_address(text).packed, "10.0.0.1", "200.0.0.1", "::1", "fe80::2"),
    "duration": _words(lambda text: vints_pack(DURATIONS[text]), *DURATIONS),
    "counter": _integers(8)[:5],
}
NUMBERS = ("tinyint", "smallint", "int", "bigint", "varint", "float", "double", "decimal", "counter")
COLLECTIONS = ("list", "set", "map")
FIXED_WIDTH = ("int", "bigint", "float", "double")
KEY_NATIVES = [name for name in POOLS if name not in ("duration", "counter")] + ["int", "text"] * 4


@dataclass(frozen=True)
class Type:
    kind: str  # A native type's name, a collection's, "tuple", "user" or "vector".
    parts: tuple["Type", ...] = ()  # A vector's are all the same.
    frozen: bool = False
    name: str = ""  # Of a user type, whose fields are f0, f1...

    def __str__(self) -> str:
        if self.kind == "vector":
            return f"vector<{self.parts[0]}, {len(self.parts)}>"
        text = self.name or (f"{self.kind}<{', '.join(map(str, self.parts))}>" if self.parts else self.kind)
        return f"frozen<{text}>" if self.frozen else text

    @property
    def multi_cell(self) -> bool:
        return self.kind in (*COLLECTIONS, "user") and not self.frozen

    def value(self, rng: Random) -> Value:
        if not self.parts:
            pool = POOLS[self.kind]
            return rng.choice(pool[:3] if rng.random() < 0.6 else pool)
        if self.kind in COLLECTIONS:
            size = rng.choice([0, 1, 1, 2, 2, 3])
            entries = [[part.value(rng) for part in self.parts] for _ in range(size)]
            if self.kind == "map":  # Of a literal's equal keys, Cassandra keeps any one.
                entries = {
                    frozenset(re.findall(r"[\w.-]+", entry[0].cql)): entry for entry in entries
                }.values()
            return self.holding([item for entry in entries for item in entry])
        nullable = self.kind != "vector"
        return self.holding([NULL if nullable and rng.random() < 0.2 else p.value(rng) for p in self.parts])

    def holding(self, items: list[Value]) -> Value:
        """The value with these parts. A map's keys and values alternate."""
        cql, as_json = [item.cql for item in items], [item.json for item in items]
        if self.kind == "map":
            cql = [f"{key}: {value}" for key, value in zip(cql[::2], cql[1::2], strict=True)]
            keys = [key if key.startswith('"') else json.dumps(key) for key in as_json[::2]]
            as_json = [f"{key}: {value}" for key, value in zip(keys, as_json[1::2], strict=True)]
        elif self.kind == "user":
            cql = [f"f{at}: {field}" for at, field in enumerate(cql)]
            as_json = [f'"f{at}": {field}' for at, field in enumerate(as_json)]
        brackets = {"list": "[]", "vector": "[]", "tuple": "()"}.get(self.kind, "{}")
        json_brackets = "{}" if self.kind in ("map", "user") else "[]"
        return Value(", ".join(cql).join(brackets), self._pack(items), ", ".join(as_json).join(json_brackets))

    def _pack(self, items: list[Value]) -> bytes:
        parts = [item.wire for item in items]
        if self.kind == "vector":
            fixed = self.parts[0].kind in FIXED_WIDTH
            return b"".join(part if fixed else uvint_pack(len(part)) + part for part in parts)
        body = b"".join(b"\xff" * 4 if part is None else len(part).to_bytes(4) + part for part in parts)
        return (len(parts) // len(self.parts)).to_bytes(4) + body if self.kind in COLLECTIONS else body


INT, TEXT, BIGINT, COUNTER = Type("int"), Type("text"), Type("bigint"), Type("counter")


def random_type(rng: Random, user_types: list[Type], depth: int, *, key: bool, frozen: bool) -> Type:
    """A type nested up to `depth` deep. That of a key, a set's element or a map's key has no duration."""
    if depth == 0 or rng.random() < (0.75 if key else 0.45):
        return Type("duration" if not key and rng.random() < 0.04 else rng.choice(KEY_NATIVES))

    def part(key: bool = key) -> Type:
        return random_type(rng, user_types, depth - 1, key=key, frozen=True)

    frozen = frozen or rng.random() < 0.25
    match rng.choice([*COLLECTIONS, *COLLECTIONS, "tuple", "user", "user", "vector"]):
        case "set":
            return Type("set", (part(key=True),), frozen)
        case "map":
            return Type("map", (part(key=True), part()), frozen)
        case "tuple":
            return Type("tuple", tuple(part() for _ in range(rng.randint(2, 3))))
        case "user" if user_types:
            chosen = rng.choice(user_types)
            return Type("user", chosen.parts, frozen, chosen.name)
        case "vector":
            return Type("vector", (Type(rng.choice([*FIXED_WIDTH, "ascii"])),) * rng.randint(1, 3))
    return Type("list", (part(),), frozen)
