"""Unlike tables with seeded rows, whose sizes `record.py` measures on Cassandra. Values are CQL literals."""

import csv
import string
from pathlib import Path
from random import Random
from typing import NamedTuple
from uuid import UUID

RECORDED = Path(__file__).with_name("recorded")
PREAMBLE = [
    "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}",
    "CREATE TYPE ks.address (street text, city text, zip int)",
]
MONTH = 30 * 86_400


class Case(NamedTuple):
    columns: str
    rows: list[dict[str, object]]
    ttl: int = 0
    span: int = 0  # The rows' timestamps are spread over so many seconds. Otherwise they are the clock's.


def cases():
    random = Random(1)

    def text(least, most):
        return "'" + "".join(random.choices(string.ascii_lowercase, k=random.randint(least, most))) + "'"

    def several(brackets, element, most=6):
        return brackets[0] + ", ".join(element() for _ in range(random.randint(1, most))) + brackets[1]

    def address():
        return f"{{street: {text(8, 20)}, city: {text(4, 10)}, zip: {random.choice([12345, 'null'])}}}"

    def rows(count, row):
        return [row(index) for index in range(count)]

    def skewed():
        return int(20 * random.random() ** 2)

    def reading(n):
        return {"k": n % 4, "at": 1_735_689_600_000 + n * MONTH // 2, "v": round(random.random(), 4)}

    def sparse(n):
        return {"k": skewed(), "c": n} | {f"v{at}": at for at in random.sample(range(70), 4)}

    series = "k int, at timestamp, v double, PRIMARY KEY (k, at)"
    return {
        "narrow": Case(
            "id uuid PRIMARY KEY, name text, age int",
            rows(500, lambda n: {"id": UUID(int=n, version=4), "name": text(3, 30), "age": n % 90}),
        ),
        "wide": Case(series, rows(2000, reading)),
        "keys_only": Case(
            "a text, b date, c smallint, d text, PRIMARY KEY ((a, b), c, d)",
            rows(500, lambda n: {"a": f"'u{skewed()}'", "b": "'2025-03-01'", "c": n, "d": text(1, 9)}),
        ),
        "static_columns": Case(
            "k int, c int, about text STATIC, owner bigint STATIC, v text, PRIMARY KEY (k, c)",
            rows(400, lambda n: {"k": n // 4, "c": n, "about": text(50, 200), "owner": n, "v": text(5, 9)}),
        ),
        "collections": Case(
            "k int, c int, l list<int>, s set<text>, m map<text, double>, f frozen<list<text>>, "
            "PRIMARY KEY (k, c)",
            rows(
                400,
                lambda n: {
                    "k": skewed(),
                    "c": n,
                    "l": several("[]", lambda: "7"),
                    "s": several("{}", lambda: text(4, 12)),
                    "m": several("{}", lambda: f"{text(4, 8)}: 1.5"),
                    "f": several("[]", lambda: text(2, 6)),
                },
            ),
        ),
        "user_types": Case(
            "k int PRIMARY KEY, home address, work frozen<address>, old list<frozen<address>>, "
            "t tuple<int, text>",
            rows(
                300,
                lambda n: {
                    "k": n,
                    "home": address(),
                    "work": address(),
                    "old": several("[]", address, 3),
                    "t": f"({n}, {text(1, 5)})",
                },
            ),
        ),
        "ttl": Case(series, rows(2000, reading), ttl=7 * 86_400),
        "counters": Case(
            "k int, c int, views counter, likes counter, PRIMARY KEY (k, c)",
            rows(400, lambda n: {"k": skewed(), "c": n, "views": n + 1, "likes": 1}),
        ),
        "sparse": Case(
            f"k int, c int, {', '.join(f'v{n} int' for n in range(70))}, PRIMARY KEY (k, c)",
            rows(500, sparse),
        ),
        "large_values": Case(
            "k int, c int, body blob, PRIMARY KEY (k, c)",
            rows(20, lambda n: {"k": n % 5, "c": n, "body": "0x" + "ab" * random.randint(20_000, 200_000)}),
        ),
        "vectors": Case(
            "k bigint PRIMARY KEY, v vector<float, 32>, price decimal, up boolean, ip inet",
            rows(
                200, lambda n: {"k": n, "v": [0.5] * 32, "price": f"{n}.25", "up": "true", "ip": "'10.1.1.1'"}
            ),
        ),
        "over_a_month": Case(series, rows(2000, reading), span=MONTH),
    }


def create(name, case):
    options = f"compression = {{'enabled': false}} AND default_time_to_live = {case.ttl}"
    return f"CREATE TABLE ks.{name} ({case.columns}) WITH {options}"


def write_csv(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows({name: str(value).strip("'") for name, value in row.items()} for row in rows)


# This table is exported by cqlsh's COPY TO, with its defaults.
EXPORTED = Case(
    "k int, at timestamp, note text, owner text STATIC, home address, days set<date>, id timeuuid, "
    "up boolean, seen map<timestamp, frozen<list<inet>>>, shifts map<time, text>, "
    "t tuple<uuid, blob, duration>, v vector<float, 2>, PRIMARY KEY (k, at)",
    [
        {
            "k": n % 3,
            "at": 1_735_689_600_123 + n * 1000,
            "note": """'it''s "so", she said'""",
            "owner": "'Zoë'",
            "home": "{street: 'High St, {rear}: ''B''', zip: 7}",
            "days": "{'2025-03-01', '2025-03-02'}",
            "id": UUID(int=n, version=1),
            "up": "false",
            "seen": "{'2025-03-01 10:00:00Z': ['10.0.0.1', '::1']}",
            "shifts": "{'08:30:00': 'early'}",
            "t": f"({UUID(int=n, version=4)}, 0xcafe, 1h30m)",
            "v": "[1.5, -2.0]",
        }
        for n in range(6)
    ],
)
