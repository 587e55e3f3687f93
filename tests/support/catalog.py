"""A catalog that runs DDL and DESCRIBE, with no node around it."""

from itertools import count
from uuid import UUID

from ringlab.cql.ddl import parse_ddl
from ringlab.cql.describe.statement import parse_describe
from ringlab.cql.parse.parser import Parser
from ringlab.cql.parse.statements import Grammar
from ringlab.model.endpoint import Endpoint
from ringlab.model.schema.catalog import Catalog
from ringlab.node.system_tables import LOCAL_KEYSPACES
from ringlab.ring.ring import Member, Ring

ENDPOINTS = [
    Endpoint(
        Member(f"n{n}", dc, "r1", (n * 100,)), UUID(int=n), "127.0.0.1", 9041 + n, 6999 + n, f"127.0.1.{n}"
    )
    for n, dc in [(1, "dc1"), (2, "dc1"), (3, "dc2")]
]
RING = Ring(endpoint.member for endpoint in ENDPOINTS)
KEYSPACE = "CREATE KEYSPACE ks WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 2}"
_AUTHORS = count()


class Lab(Catalog):
    def __init__(self, *statements):
        super().__init__(f"author{next(_AUTHORS)}", LOCAL_KEYSPACES)
        for statement in statements:
            self.run(statement)

    def propose(self, statement, at=1, keyspace="ks"):
        parser = Grammar(statement)
        plan = parse_ddl(parser, keyspace)
        parser.expect_end()
        return plan.apply(self, at, RING)

    def run(self, statement, at=1, keyspace="ks"):
        entries, result = self.propose(statement, at, keyspace)
        assert self.merge(entries) == entries
        return result

    def describe(self, statement, keyspace=None):
        parser = Parser(statement)
        plan = parse_describe(parser, keyspace)
        parser.expect_end()
        result = plan.run(self.schema, "lab", ENDPOINTS, keyspace)
        return [
            tuple(column.type.decode(value) for column, value in zip(result.columns, row, strict=True))
            for row in result.rows
        ]

    def table(self, name="t"):
        return self.schema.table("ks", name)
