"""The password login."""

import pytest

from ringlab.model.credentials import Credentials
from ringlab.native.compression import LZ4
from ringlab.native.login import LOGIN_DEADLINE, LOGIN_FRAME_SIZE, PAUSE_AFTER_FAILURE
from ringlab.native.wire import COMPRESSED, Opcode, nullable_bytes, string_list
from tests.support.native import BAD_CREDENTIALS, INVALID, LOCAL, PROTOCOL_ERROR, query
from tests.support.native_server import Stage, outcomes

RIGHT = nullable_bytes("\0ada\0pärsnip".encode())
WRONG = nullable_bytes(b"\0ada\0turnip")


@pytest.fixture
def stage():
    with Stage(Credentials("ada", "pärsnip")) as stage:
        yield stage


def challenged(stage, version=4, address="127.0.0.9", **options):
    client = stage.connect(version, address)
    opcode, reply = client.start(**options)
    assert opcode == Opcode.AUTHENTICATE
    assert reply.string() == "org.apache.cassandra.auth.PasswordAuthenticator"
    return client


@pytest.mark.parametrize("version", [4, 5])
@pytest.mark.parametrize("options", [{}, {"COMPRESSION": "lz4"}], ids=["plain", "lz4"])
def test_the_right_password_lets_a_client_in_for_good(stage, version, options):
    client = challenged(stage, version, **options)
    token = (LZ4.compress(RIGHT), COMPRESSED) if options and version == 4 else (RIGHT, 0)
    opcode, reply = client.ask(Opcode.AUTH_RESPONSE, *token)
    assert (opcode, reply.nullable_bytes()) == (Opcode.AUTH_SUCCESS, None)
    stage.settle(2 * LOGIN_DEADLINE)
    long_query = query(LOCAL + " " * LOGIN_FRAME_SIZE, version=version)
    assert client.ask(Opcode.QUERY, long_query)[0] == Opcode.RESULT


@pytest.mark.parametrize(
    ("token", "words"),
    [
        (b"\0ada\0turnip", "Provided username ada and/or password are incorrect"),
        ("\0bob\0pärsnip".encode(), "Provided username bob and/or password are incorrect"),
        (b"\0\xff\0x", "Provided username \ufffd and/or password are incorrect"),
        (b"\0ada\0", "Password must not be null"),
        (None, "Password must not be null"),
        (b"ada\0x", "Authentication ID must not be null"),
        (b"\0\0x", "Authentication ID must not be null"),
        (
            b"\0a\0b\0c",
            "Credential format error: username or password is empty or contains NUL(\\0) character",
        ),
    ],
)
def test_anything_else_is_refused_and_may_be_put_right(stage, token, words):
    client = challenged(stage)
    assert client.refusal(Opcode.AUTH_RESPONSE, nullable_bytes(token)) == (BAD_CREDENTIALS, words)
    assert client.refusal(Opcode.QUERY, query(LOCAL))[0] == PROTOCOL_ERROR
    stage.settle(PAUSE_AFTER_FAILURE)
    assert client.ask(Opcode.AUTH_RESPONSE, RIGHT)[0] == Opcode.AUTH_SUCCESS


@pytest.mark.parametrize(
    "opcode", [Opcode.QUERY, Opcode.PREPARE, Opcode.EXECUTE, Opcode.BATCH, Opcode.REGISTER]
)
def test_nothing_is_served_before_the_login(stage, opcode):
    body = string_list(["SCHEMA_CHANGE"]) if opcode == Opcode.REGISTER else query(LOCAL)
    client = challenged(stage)
    words = f"Unexpected message {opcode.name}, expecting SASL_RESPONSE"
    assert client.refusal(opcode, body) == (PROTOCOL_ERROR, words)
    stage.cluster.execute("CREATE TABLE u (k int PRIMARY KEY)")
    assert client.replies() == []


def test_the_login_comes_after_startup(stage):
    assert stage.connect().refusal(Opcode.AUTH_RESPONSE, RIGHT)[0] == PROTOCOL_ERROR


def test_a_stranger_may_send_only_small_frames(stage):
    client = challenged(stage, COMPRESSION="lz4")
    assert client.refusal(Opcode.AUTH_RESPONSE, bytes(LOGIN_FRAME_SIZE))[0] == INVALID
    assert client.refusal(Opcode.AUTH_RESPONSE, LZ4.compress(bytes(1 << 20)), COMPRESSED)[0] == INVALID


def test_a_stranger_is_dropped_at_the_deadline(stage):
    clients = [stage.connect(), challenged(stage)]
    stage.settle(LOGIN_DEADLINE - 1)
    assert not any(client.closed for client in clients)
    stage.settle(1)
    assert all(client.closed for client in clients)


@pytest.mark.parametrize(
    ("delay", "outcome"), [("1s", Opcode.AUTH_SUCCESS), ("1m", BAD_CREDENTIALS)], ids=["slow", "timed out"]
)
def test_a_check_that_is_under_way_at_the_deadline_is_answered(delay, outcome):
    with Stage(nodes=3, authenticator="PasswordAuthenticator") as stage:
        for peer in "n2", "n3":
            stage.cluster.link("n1", peer, delay=delay)
        client = challenged(stage)
        stage.settle(LOGIN_DEADLINE - 0.5)
        client.send(Opcode.AUTH_RESPONSE, nullable_bytes(b"\0cassandra\0cassandra"))
        assert outcomes(client.replies(2 * LOGIN_DEADLINE)) == [outcome]
        assert client.closed == (outcome == BAD_CREDENTIALS)


def test_guesses_are_slow_however_many_connections_make_them(stage):
    guessers = [challenged(stage) for _ in range(20)]
    elsewhere = challenged(stage, address="127.0.0.10")
    for guesser in guessers:
        guesser.send(Opcode.AUTH_RESPONSE, WRONG, streams=range(50))
    assert elsewhere.ask(Opcode.AUTH_RESPONSE, RIGHT)[0] == Opcode.AUTH_SUCCESS
    stage.settle(9.5 * PAUSE_AFTER_FAILURE)
    assert [code for guesser in guessers for code in outcomes(guesser.replies(0))] == [BAD_CREDENTIALS] * 10


def test_a_right_guess_is_answered_no_sooner_than_a_wrong_one(stage):
    first, second = challenged(stage), challenged(stage)
    first.refusal(Opcode.AUTH_RESPONSE, WRONG)
    second.send(Opcode.AUTH_RESPONSE, RIGHT)
    assert second.replies(PAUSE_AFTER_FAILURE / 2) == []
    assert outcomes(second.replies(PAUSE_AFTER_FAILURE)) == [Opcode.AUTH_SUCCESS]
