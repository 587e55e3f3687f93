"""The sample data that the page offers to load into an empty cluster. The page's tours use it."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

from ringlab.model.topology.membership import Membership

_CITIES = {
    "ada": "London",
    "bo": "Oslo",
    "chen": "Taipei",
    "dara": "Dublin",
    "eli": "Haifa",
    "femi": "Lagos",
    "gita": "Pune",
    "hana": "Brno",
}
_CELSIUS = {"Lagos": 24, "Oslo": 2}


def statements(membership: Membership) -> Iterator[str]:
    """Yields the statements that create and fill the sample tables. Running them twice does no harm."""
    sizes = Counter(endpoint.member.datacenter for endpoint in membership.serving().endpoints)
    replication = {"class": "NetworkTopologyStrategy"} | {name: min(3, size) for name, size in sizes.items()}
    yield f"CREATE KEYSPACE IF NOT EXISTS sample WITH replication = {replication}"
    yield "CREATE TABLE IF NOT EXISTS sample.users (name text PRIMARY KEY, city text)"
    yield "CREATE TABLE IF NOT EXISTS sample.orders (name text, id int, total int, PRIMARY KEY (name, id))"
    # With no grace, a tombstone can be purged a second after it is written.
    yield "CREATE TABLE IF NOT EXISTS sample.carts (name text PRIMARY KEY, item text) WITH gc_grace_seconds=0"
    yield (
        "CREATE TABLE IF NOT EXISTS sample.readings "
        "(city text, day int, hour int, celsius int, PRIMARY KEY ((city, day), hour))"
    )
    yield "UPDATE sample.carts SET item = 'kettle' WHERE name = 'ada'"
    for (city, celsius), day, hour in product(_CELSIUS.items(), (1, 2, 3), (6, 18)):
        row = f"city = '{city}' AND day = {day} AND hour = {hour}"
        yield f"UPDATE sample.readings SET celsius = {celsius + day + hour // 6} WHERE {row}"
    for number, (name, city) in enumerate(_CITIES.items()):
        yield f"UPDATE sample.users SET city = '{city}' WHERE name = '{name}'"
        for order in range(1, 2 + (number + 1) % 3):
            total = 5 * (number + 3 * order)
            yield f"UPDATE sample.orders SET total = {total} WHERE name = '{name}' AND id = {order}"
