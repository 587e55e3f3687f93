"""Damaged frames, segments and bodies meet no bug. RINGLAB_FUZZ_ROUNDS makes the search longer."""

import os
from random import Random

import pytest

from ringlab.model.credentials import Credentials
from ringlab.native.compression import LZ4
from ringlab.native.wire import (
    COMPRESSED,
    CUSTOM_PAYLOAD,
    TRACED,
    Opcode,
    integer,
    nullable_bytes,
    short,
    short_bytes,
    string,
    string_list,
)
from tests.support.native import (
    KEYSPACE,
    NAMES,
    NOW,
    PAGE_SIZE,
    PAGING_STATE,
    SERIAL,
    SERVER_ERROR,
    TIMESTAMP,
    VALUES,
    mangled,
    parameters,
    query,
    request,
    startup,
)
from tests.support.native_server import Stage, outcomes

ROUNDS = int(os.environ.get("RINGLAB_FUZZ_ROUNDS", "150"))
TOKEN = nullable_bytes(b"\0ada\0parsnip")
PREPARED = [
    "INSERT INTO ks.t (k, c, v) VALUES (:k, :c, 0x00) USING TTL 1000",
    "UPDATE ks.t SET v = 0x01 WHERE k = :k AND c = :c IF EXISTS",
    "SELECT k, c, ttl(v), writetime(v) FROM ks.t WHERE k = :k AND c >= :c",
    "SELECT k, count(*) FROM ks.t WHERE k > :k AND c > :c GROUP BY k ALLOW FILTERING",
]


def sound_requests(stage, version):
    """Between them, they have every field of every request."""
    one = nullable_bytes(integer(1))
    values, named = short(2) + one + one, short(2) + string("k") + one + string("c") + one
    tail_flags, tail = SERIAL | TIMESTAMP, short(8) + (5).to_bytes(8)
    if version == 5:
        tail_flags, tail = tail_flags | KEYSPACE | NOW, tail + string("ks") + integer(1_800_000_000)
    state = nullable_bytes(bytes.fromhex("9293c40400000001c400010a"))
    variants = [
        parameters(VALUES | PAGE_SIZE | tail_flags, values + integer(2) + tail, version=version),
        parameters(VALUES | NAMES, named, version=version),
        parameters(VALUES | PAGE_SIZE | PAGING_STATE, values + integer(2) + state, version=version),
    ]
    found = [
        (Opcode.OPTIONS, b""),
        (Opcode.STARTUP, startup(CQL_VERSION="3.0.0", COMPRESSION="lz4")),
        (Opcode.AUTH_RESPONSE, TOKEN),
        (Opcode.REGISTER, string_list(["SCHEMA_CHANGE", "STATUS_CHANGE"])),
        (Opcode.QUERY, query("DESCRIBE KEYSPACES", PAGE_SIZE, integer(1), version=version)),
    ]
    for cql in PREPARED:
        text, id = nullable_bytes(cql.encode()), short_bytes(stage.node.statements.prepare(cql, None).id)
        found.append((Opcode.PREPARE, text + (integer(1) + string("ks") if version == 5 else b"")))
        parts = b"\0" + short(2) + b"\0" + text + values + b"\1" + id + values
        found.append((Opcode.BATCH, parts + parameters(tail_flags, tail, version=version)))
        for variant in variants:
            found.append((Opcode.QUERY, text + variant))
            found.append((Opcode.EXECUTE, id + (short_bytes(bytes(16)) if version == 5 else b"") + variant))
    return found


def damaged(data, random):
    cut, other = sorted(random.randrange(len(data) + 1) for _ in range(2))
    extreme = random.choice([b"\xff" * 4, b"\x7f\xff\xff\xff", b"\x80\0\0\0", b"\xff\xff\xff\xfe", bytes(4)])
    return random.choice(
        [
            data and mangled(data, random),
            data and mangled(data, random),
            data[:cut] + extreme + data[cut + 4 :],
            data[:cut] + data[other:],
            data[:other] + data[cut:],
            data[:cut] + random.randbytes(random.randrange(9)),
        ]
    )


def attempt(client, requests, compresses, random):
    """One request, damaged at one of its layers. Most damage is to the body, where there is most to find."""
    layer = random.choice(["body"] * 16 + ["none", "none", "block", "frame", "segment"])

    def through(name, data):
        return damaged(data, random) if name == layer else data

    opcode, body = random.choice(requests)
    flags = random.choice([0, 0, 0, TRACED, CUSTOM_PAYLOAD])
    if flags == CUSTOM_PAYLOAD:
        body = short(1) + string("ringlab-trace") + nullable_bytes(random.randbytes(8)) + body
    body = through("body", body)
    if compresses:
        body, flags = through("block", LZ4.compress(body)), flags | COMPRESSED
    frame = through("frame", request(opcode, body, flags, version=client.version))
    data = through("segment", client.wrapped([frame]))
    cut = random.randrange(len(data) + 1)
    for piece in (data[:cut], data[cut:]):
        client.send_bytes(piece)
        yield layer


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("options", [{}, {"COMPRESSION": "lz4"}], ids=["plain", "lz4"])
@pytest.mark.parametrize("progress", ["connected", "challenged", "logged in"])
def test_damage_meets_no_bug(version, options, progress):
    random = Random(f"{version} {options} {progress}")
    seen = set()
    with Stage(Credentials("ada", "parsnip")) as stage:
        requests = sound_requests(stage, version)
        for number in range(ROUNDS if progress == "logged in" else ROUNDS // 5):
            client = stage.connect(version, address=f"127.1.{number // 256 % 256}.{number % 256}")
            if progress != "connected":
                client.start(**options)
            if progress == "logged in":
                assert client.ask(Opcode.AUTH_RESPONSE, TOKEN)[0] == Opcode.AUTH_SUCCESS
            aligned = True
            for _ in range(5):
                for layer in attempt(client, requests, bool(options) and version == 4, random):
                    stage.settle(0)
                    aligned &= layer not in ("frame", "segment")
                if progress == "connected":
                    client.unread.clear()  # A damaged STARTUP may have chosen any framing.
                    continue
                answers = outcomes(client.replies(0.2)) or outcomes(client.replies(5 if aligned else 0))
                assert answers or not aligned, "a whole request got no answer"
                seen.update(answers)
            client.close()
        stage.settle(15)
        assert SERVER_ERROR not in seen
        assert Opcode.RESULT in seen or progress != "logged in"
        admission = stage.server._admission
        assert (admission._weight, admission._buffered, admission.pages.used) == (0, 0, 0)
