"""docs/limits.md gives the code's values, and the errors that a client sees."""

import re

import pytest

from ringlab.cql import keys
from ringlab.cql.functions import json_values, mathematics, signature
from ringlab.cql.functions import numbers as operands
from ringlab.cql.parse import expressions, lexer, parser, type_names
from ringlab.cql.parse.statements import MAX_STATEMENTS
from ringlab.cql.select import bound_queries
from ringlab.cql.where import bounds
from ringlab.cql.write import modifications, write_size
from ringlab.host import transport
from ringlab.host.faults import network
from ringlab.model.settings import KIB, MIB, Settings
from ringlab.model.types import collections, numbers
from ringlab.native import admission, login
from ringlab.native.wire import Opcode
from ringlab.node import page_budget, statements
from ringlab.node.auth.passwords import MAX_COST
from ringlab.node.reads.vector_search.rules import MAX_TOP_K
from ringlab.rpc.grpc import server
from ringlab.storage.finding import kept_orders
from ringlab.storage.store import writes
from tests.support.native import INVALID, query
from tests.support.native_server import Stage
from tests.support.paths import ROOT

MANUAL = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
ROWS = {
    item: (limit, setting, outcome)
    for line in MANUAL.splitlines()
    if line.startswith("| ") and not line.startswith("| Item")
    for item, limit, setting, outcome in [map(str.strip, line.split("|")[1:-1])]
}
DEFAULT = Settings()
VALUES = {
    "Connections": [DEFAULT.native_transport_max_concurrent_connections],
    "Time to log in": [login.LOGIN_DEADLINE],
    "Wrong passwords from one address": [1 / login.PAUSE_AFTER_FAILURE],
    "Frame before the login": [login.LOGIN_FRAME_SIZE],
    "Frame, also once decompressed": [DEFAULT.native_transport_max_frame_size],
    "Requests that run at once": [DEFAULT.native_transport_max_threads],
    "Of those, for one connection": [admission.AdmissionControl(DEFAULT).max_per_connection],
    "Memory of the requests that run": [DEFAULT.native_transport_max_request_data_in_flight],
    "Small requests of quiet connections, beyond those limits": [admission.SPARE_REQUESTS],
    "Frames yet to run, and responses yet to be read": [DEFAULT.native_transport_max_buffered_data],
    "Memory of a page, or of a result without paging": [page_budget.MAX_PAGE_BYTES],
    "Memory of the groups that a replica folds for coordinators": [page_budget.MAX_PAGE_BYTES],
    "Rows of one partition that replicas together return for a filter": [
        DEFAULT.cached_replica_rows_fail_threshold
    ],
    "Sorted keys and index entries that a node keeps between pages": [kept_orders.BUDGET],
    "Bound `IN` lists that a process keeps between pages": [bound_queries.BUDGET],
    "Memory of prepared statements": [statements.PREPARED_BUDGET],
    "`LIMIT` of a vector search": [MAX_TOP_K],
    "bcrypt's cost in a `HASHED PASSWORD`": [MAX_COST],
    "Unanswered requests to one replica": [transport.MAX_QUEUED_BYTES],
    "Memory of writes that wait for a slow disk": [writes.MAX_UNLOGGED_BYTES],
    "Maps within the keys of maps, in JSON output": [collections.MAX_JSON_KEY_DEPTH],
    "Queue to one peer": [transport.MAX_QUEUED_BYTES],
    "Messages that a link fault keeps waiting": [network.MOST_WAITING, network.MOST_WAITING_BYTES],
    "A request to the gRPC port": [server.MAX_REQUEST_BYTES],
    "Statement": [lexer.MAX_CHARACTERS, lexer.MAX_TOKENS],
    "Nesting in a statement": [parser.MAX_DEPTH],
    "Height of an expression, in which `a + b + c` has three": [expressions.MAX_HEIGHT],
    "Arithmetic operators in a statement": [expressions.MAX_OPERATIONS],
    "Markers in a statement": [expressions.MAX_MARKERS],
    "Edits of lists by index or by value, in a statement": [modifications.MAX_LIST_EDITS],
    "Combinations of `IN` values": [bounds.MAX_COMBINATIONS, bounds.MAX_COMBINED_BYTES],
    "Partition key; each clustering value": [keys.MAX_KEY_BYTES],
    "Mutation": [DEFAULT.commitlog_segment_size // 2],
    "All that one request writes": [write_size.MAX_WRITTEN_BYTES],
    "Statements in a batch": [MAX_STATEMENTS],
    "Batch of several partitions": [DEFAULT.batch_size_fail_threshold],
    "Tombstones that a read meets": [DEFAULT.tombstone_failure_threshold],
    "Digits of a `varint` or `decimal` constant": [numbers.MAX_DIGITS],
    "Digits in arithmetic": [operands.MAX_DIGITS],
    "Digits in `exp`, `log` and `log10`": [mathematics.MAX_PRECISION],
    "A value that a function computes": [signature.MAX_RESULT_BYTES],
    "Nesting in JSON": [json_values.MAX_DEPTH],
    "Type": [type_names.MAX_DEPTH, type_names.MAX_WEIGHT],
}


def listed(part, count):
    return ",".join(part.format(number) for number in range(count))


def nested(opening, core, closing, depth):
    return opening * depth + core + closing * depth


def megabytes(count):
    return f"'{'x' * count * MIB}'"


SET = "UPDATE ks.w SET {} WHERE k = 'a' AND c = 0".format
PAST = {
    "Frame, also once decompressed": lambda: (SET(f"t = {megabytes(16)}"), "Request is too big"),
    "Statement": lambda: (SET(f"l = [{listed('1', 250_000)}]"), "500000"),
    "Nesting in a statement": lambda: (SET(f"l = {nested('[', '1', ']', 51)}"), "50"),
    "Height of an expression, in which `a + b + c` has three": lambda: (SET(f"n = 1{' + 1' * 64}"), "64"),
    "Arithmetic operators in a statement": lambda: (SET(f"l = [{listed('1 + 1', 1_001)}]"), "1000"),
    "Markers in a statement": lambda: (SET(f"l = [{listed('?', 65_536)}]"), "65535"),
    "Edits of lists by index or by value, in a statement": lambda: (SET(listed("l = l - [{}]", 257)), "256"),
    "Combinations of `IN` values": lambda: (
        "DELETE FROM ks.w WHERE k IN ({}) AND c IN ({})".format(listed("'{}'", 400), listed("{}", 251)),
        "100000",
    ),
    "Partition key; each clustering value": lambda: (f"DELETE FROM ks.w WHERE k = '{'x' * 65_536}'", "65535"),
    "Mutation": lambda: (
        f"UPDATE ks.w SET t = {megabytes(1)} WHERE k = 'a' AND c IN ({listed('{}', 16)})",
        "oversized mutation",
    ),
    "All that one request writes": lambda: (
        f"UPDATE ks.w SET t = {megabytes(1)} WHERE k IN ('a', 'b', 'c') AND c IN ({listed('{}', 11)})",
        "32 MiB",
    ),
    "Statements in a batch": lambda: (
        "BEGIN BATCH " + "DELETE FROM w WHERE k = 'a' " * 20_001 + "APPLY BATCH",
        "20000",
    ),
    "Batch of several partitions": lambda: (
        f"BEGIN BATCH {SET(f't = {megabytes(1)}')} DELETE FROM ks.w WHERE k = 'b' APPLY BATCH",
        "Batch too large",
    ),
    "Digits of a `varint` or `decimal` constant": lambda: (SET(f"n = {'9' * 100_001}"), "100000"),
    "Digits in arithmetic": lambda: (SET(f"n = {'9' * 21_000} * 2"), "20000"),
    "Digits in `exp`, `log` and `log10`": lambda: (SET(f"d = log((decimal) 1.{'1' * 1_001})"), "1000"),
    "A value that a function computes": lambda: (
        SET("t = " + nested("to_json(", "(text) '\"'", ")", 25)),
        "16",
    ),
    "Nesting in JSON": lambda: (f"INSERT INTO ks.w JSON '{nested('[', '1', ']', 101)}'", "100"),
    "Type": lambda: (f"CREATE TABLE ks.deep (k int PRIMARY KEY, v {nested('tuple<', 'int', '>', 51)})", "50"),
}


def amounts(text):
    found = re.findall(r"(\d(?:,?\d)*)(?: (KiB|MiB))?", text)
    return [int(digits.replace(",", "")) * {"KiB": KIB, "MiB": MIB, "": 1}[unit] for digits, unit in found]


def test_the_table_gives_the_values_of_the_code():
    assert {item: amounts(limit) for item, (limit, _, _) in ROWS.items()} == VALUES


def test_its_settings_exist():
    named = [name for _, setting, _ in ROWS.values() for name in re.findall(r"`(\w+)`", setting)]
    assert named
    assert [name for name in named if not hasattr(DEFAULT, name)] == []


@pytest.mark.parametrize("item", PAST)
def test_a_statement_past_a_limit_gets_the_error_of_the_table(item):
    cql, words = PAST[item]()
    with Stage() as stage:
        stage.cluster.execute(
            "CREATE TABLE w (k text, c int, t text, n varint, d decimal, l list<int>, PRIMARY KEY (k, c))"
        )
        client = stage.client()
        code, message = client.refusal(Opcode.QUERY, query(cql))
        assert (code, ROWS[item][2]) == (INVALID, "`Invalid`")
        assert words in message
        assert client.is_served()
