"""What the stored folders hold: the statements that wrote it, and the answers that it must give."""

from datetime import UTC, date, datetime, time
from decimal import Decimal
from uuid import UUID

# The nodes' clocks are set back to this, so that nothing in a folder lies in a reader's future.
WRITTEN = datetime(2024, 1, 1, tzinfo=UTC)
# Seconds. Cells, tombstones, hints and ballots last until December 2037, just short of the latest expiry.
LASTING = 440_000_000

_ID = UUID("6ba7b810-9dad-11d1-80b4-00c04fd430c8")
_KEYSPACE = "CREATE KEYSPACE {} WITH replication = {{'class': 'SimpleStrategy', 'replication_factor': {}}}"
_OPTIONS = f"gc_grace_seconds = {LASTING}"

SCHEMA = [
    _KEYSPACE.format("both", 2),
    _KEYSPACE.format("single", 1),
    "CREATE TYPE both.address (street text, number int)",
    f"""CREATE TABLE both.kinds (
        k int PRIMARY KEY, a ascii, t text, b blob, yes boolean, i8 tinyint, i16 smallint, i64 bigint,
        big varint, exact decimal, f float, d double, day date, clock time, moment timestamp, span duration,
        id uuid, tid timeuuid, host inet, l list<int>, s set<text>, m map<text, int>, home address,
        past frozen<list<address>>, pair tuple<int, text>, point vector<float, 2>, gone text
    ) WITH {_OPTIONS} AND comment = 'One of each'""",
    f"""CREATE TABLE both.wide (k text, j int, c int, v int, tag text, owner text static,
        PRIMARY KEY ((k, j), c)) WITH {_OPTIONS} AND CLUSTERING ORDER BY (c DESC)""",
    "CREATE INDEX ON both.wide (tag)",
    "CREATE INDEX ON both.wide (v) USING 'sai'",
    f"CREATE TABLE both.counts (k int PRIMARY KEY, n counter) WITH {_OPTIONS}",
    f"CREATE TABLE single.notes (k int PRIMARY KEY, v text) WITH {_OPTIONS}",
    "CREATE TABLE both.dropped (k int PRIMARY KEY)",
]

_WIDE = "INSERT INTO both.wide (k, j, c, v, tag) VALUES ('{}', 1, {}, {}, '{}') USING TIMESTAMP 1".format
_DELETE = "DELETE {} FROM both.wide USING TIMESTAMP 2 WHERE j = 1 AND {}".format
_INCREMENT = "UPDATE both.counts SET n = n + {} WHERE k = 1".format

# Flushed, into each table's first SSTable.
FIRST = [
    f"""INSERT INTO both.kinds (
        k, a, t, b, yes, i8, i16, i64, big, exact, f, d, day, clock, moment, span, id, tid, host,
        l, s, m, home, past, pair, point, gone
    ) VALUES (
        1, 'plain', 'café', 0x000d0aff, true, -8, 16, -64, {10**30}, 1.50, 0.5, -2.25, '2024-02-29',
        '12:30:00', '2024-01-31 10:00:00+0000', 1mo2d3s, {_ID}, {_ID}, '::1',
        [3, 1], {{'a', 'b'}}, {{'x': 1, 'y': 2}},
        {{street: 'High', number: 1}}, [{{street: 'Low', number: 2}}], (1, 'one'), [1.0, 2.0], 'dropped'
    ) USING TIMESTAMP 1""",
    *(_WIDE("long", c, c * 10, "odd" if c % 2 else "even") for c in range(100)),
    _WIDE("deleted", 1, 1, "odd"),
    _INCREMENT(5),
    _INCREMENT(-2),
    *map(_INCREMENT, [1, -1] * 8),  # So that each node comes to lead one.
    "INSERT INTO both.dropped (k) VALUES (1)",
    "INSERT INTO single.notes (k, v) VALUES (100, 'truncated') USING TIMESTAMP 1",
    "TRUNCATE single.notes",
]
# Flushed, into a second.
SECOND = [
    _DELETE("", "k = 'long' AND c >= 5 AND c < 97"),
    _DELETE("", "k = 'long' AND c = 1"),
    _DELETE("", "k = 'deleted'"),
    _DELETE("v", "k = 'long' AND c = 2"),
    "UPDATE both.wide USING TIMESTAMP 2 SET owner = 'me' WHERE k = 'long' AND j = 1",
    f"INSERT INTO both.kinds (k, t) VALUES (2, 'lasting') USING TIMESTAMP 2 AND TTL {LASTING}",
    "INSERT INTO both.kinds (k, t) VALUES (3, 'expired') USING TIMESTAMP 2 AND TTL 3600",
    "INSERT INTO both.kinds (k, t) VALUES (4, 'agreed') IF NOT EXISTS",
    "ALTER TABLE both.kinds DROP gone",
    "ALTER TABLE both.kinds ADD gone text",
    "DROP TABLE both.dropped",
    "CREATE TYPE both.extra (a int)",
    "ALTER TYPE both.extra ADD b int",
    "ALTER TABLE both.wide ADD extra frozen<extra> static",
    "UPDATE both.wide USING TIMESTAMP 2 SET extra = {b: 2} WHERE k = 'long' AND j = 1",
]
# Left in the commit log.
THIRD = [
    """UPDATE both.kinds USING TIMESTAMP 3
        SET l = l + [2], s = s - {'a'}, m['x'] = 7, home.number = 9 WHERE k = 1""",
    "UPDATE both.wide USING TIMESTAMP 3 SET tag = 'even', v = 5 WHERE k = 'long' AND j = 1 AND c = 3",
    _DELETE("", "k = 'long' AND c = 98"),
    _INCREMENT(10),
]
# Each is cut short by a fault. The keys of `single.notes` belong to n2, and n1 coordinates.
HINTED = "INSERT INTO both.kinds (k, t) VALUES (5, 'hinted') USING TIMESTAMP 4"
PROPOSED = "INSERT INTO single.notes (k, v) VALUES (1, 'proposed') IF NOT EXISTS"
LOGGED = """BEGIN BATCH USING TIMESTAMP 4
    INSERT INTO single.notes (k, v) VALUES (2, 'logged')
    INSERT INTO single.notes (k, v) VALUES (4, 'logged too')
APPLY BATCH"""

# As either node answers alone, once the hint has arrived.
ANSWERS = {
    "SELECT a, t, b, yes, gone FROM both.kinds WHERE k = 1": [("plain", "café", b"\0\r\n\xff", True, None)],
    "SELECT i8, i16, i64, big, exact, f, d FROM both.kinds WHERE k = 1": [
        (-8, 16, -64, 10**30, Decimal("1.50"), 0.5, -2.25)
    ],
    "SELECT day, clock, toJson(moment), toJson(span) FROM both.kinds WHERE k = 1": [
        (date(2024, 2, 29), time(12, 30), '"2024-01-31 10:00:00.000Z"', '"1mo2d3s"')
    ],
    "SELECT id, tid, host, pair, point FROM both.kinds WHERE k = 1": [
        (_ID, _ID, "::1", (1, "one"), [1.0, 2.0])
    ],
    "SELECT l, s, m, home, past FROM both.kinds WHERE k = 1": [
        ([3, 1, 2], {"b"}, {"x": 7, "y": 2}, ("High", 9), [("Low", 2)])
    ],
    "SELECT k, t, writetime(t) FROM both.kinds WHERE k IN (2, 3, 5)": [(2, "lasting", 2), (5, "hinted", 4)],
    "SELECT t FROM both.kinds WHERE k = 4": [("agreed",)],
    "SELECT k, c, v, tag, owner FROM both.wide": [
        ("long", 99, 990, "odd", "me"),
        ("long", 97, 970, "odd", "me"),
        ("long", 4, 40, "even", "me"),
        ("long", 3, 5, "even", "me"),
        ("long", 2, None, "even", "me"),
        ("long", 0, 0, "even", "me"),
    ],
    "SELECT c FROM both.wide WHERE tag = 'odd'": [(99,), (97,)],
    "SELECT c FROM both.wide WHERE v > 0 AND v < 100": [(4,), (3,)],
    "SELECT k, n FROM both.counts": [(1, 13)],
    "SELECT table_name, comment FROM system_schema.tables WHERE keyspace_name = 'both'": [
        ("counts", ""),
        ("kinds", "One of each"),
        ("wide", ""),
    ],
}
# Only the folders of these versions and later hold the data for these.
ANSWERS_SINCE = {2: {"SELECT extra FROM both.wide WHERE k = 'long' AND j = 1 LIMIT 1": [((None, 2),)]}}


def answers(version):
    later = [each for since, each in ANSWERS_SINCE.items() if since <= version]
    return [pair for each in (ANSWERS, *later) for pair in each.items()]
