"""What the tests of metrics, and of how much work something takes, share."""

from cProfile import Profile

from prometheus_client.parser import text_string_to_metric_families

from tests.support.processes import keyspace

SCHEMA = (keyspace("shop", 3), "CREATE TABLE shop.orders (id int PRIMARY KEY, item text)")


def insert(key):
    return f"INSERT INTO shop.orders (id, item) VALUES ({key}, 'plum')"


def select(key):
    return f"SELECT * FROM shop.orders WHERE id = {key}"


class Scrape:
    """Prometheus text, as its own parser reads it."""

    def __init__(self, text):
        self.families = list(text_string_to_metric_families(text))
        self.samples = [sample for family in self.families for sample in family.samples]

    def __call__(self, name, by="node", **labels):
        """The values of a metric with these labels, by the one label that tells them apart."""
        found = [each for each in self.samples if each.name == name and labels.items() <= each.labels.items()]
        values = {each.labels[by]: each.value for each in found}
        assert len(values) == len(found)
        return values


def calls_made(function, *arguments):
    """Runs the function, and counts the calls that it makes. That measures its work without a clock."""
    profile = Profile()
    profile.runcall(function, *arguments)
    return sum(entry.callcount for entry in profile.getstats())
