"""What each node believes the schema to be."""

from tests.swarm import inside
from tests.swarm.tables import Table


class View:
    def __init__(self, schema=None):
        self.schema = schema
        self.keyspaces = {each.name: each for each in schema.user_keyspaces} if schema else {}
        tables = [Table(each, table) for each in self.keyspaces.values() for table in each.base_tables]
        self.tables = {table.name: table for table in sorted(tables, key=lambda table: table.name)}
        self.ids = {name: each.id for name, each in (self.keyspaces | self.tables).items()}

    @property
    def facts(self):
        return set(self.ids.values()).union(*(table.facts for table in self.tables.values()))


class Views:
    def __init__(self, cluster):
        self._cluster = cluster
        self._views = {}
        self._wiped = {}  # Each wiped node's services, which show its old schema until it starts again.

    def of(self, node):
        schema = inside.schema(self._cluster, node)
        if schema is None or inside.services_of(self._cluster, node) is self._wiped.get(node):
            return View()
        if node not in self._views or self._views[node].schema is not schema:
            self._views[node] = View(schema)
        return self._views[node]

    def all(self):
        return [self.of(node) for node in self._cluster.nodes]

    def agree(self):
        versions = {inside.schema_version(self._cluster, node) for node in self._cluster.nodes}
        return len(versions) == 1 and all(view.schema for view in self.all())

    def wipe(self, node):
        self._wiped[node] = inside.services_of(self._cluster, node)
