"""The Admin service of proto/, apart from its transport. Methods are named as the calls are."""

from ringlab.cql.parser import Parser
from ringlab.model.errors import CqlSyntaxError, InvalidRequest
from ringlab.model.schema import Table
from ringlab.node.services import Services
from ringlab.ring.replication import SimpleStrategy, Strategy
from ringlab.ring.token import join_key, token_of
from ringlab.rpc.admin_pb2 import LocateReply, LocateRequest, StatusReply, StatusRequest


class Admin:
    def __init__(self, services: Services) -> None:
        self._services = services

    async def status(self, request: StatusRequest) -> StatusReply:
        services = self._services
        shares = services.topology.placement(self._strategy(request.keyspace)).ownership()
        nodes = [
            StatusReply.Node(name=name, up=services.gossiper.is_up(name), owns=shares.get(name, 0.0))
            for name in services.topology.endpoints
        ]
        return StatusReply(nodes=nodes)

    async def locate(self, request: LocateRequest) -> LocateReply:
        table = self._table(request.table)
        token = token_of(_partition_key(table, list(request.key)))
        return LocateReply(token=token, replicas=self._services.placement(table).replicas(token))

    def _strategy(self, keyspace: str) -> Strategy:
        """With no keyspace named: the one that all keyspaces share, or else the primary ranges alone."""
        keyspaces = self._services.schema.current.keyspaces
        strategies = {name: keyspace.strategy for name, keyspace in keyspaces.items() if keyspace.strategy}
        if not keyspace:
            distinct = set(strategies.values())
            return distinct.pop() if len(distinct) == 1 else SimpleStrategy(1)
        for name in (keyspace, keyspace.lower()):
            if name in strategies:
                return strategies[name]
        raise InvalidRequest(f"no keyspace of yours is named {keyspace}")

    def _table(self, qualified: str) -> Table:
        try:
            parser = Parser(qualified)
            keyspace, name = parser.qualified_name()
            parser.expect_end()
        except CqlSyntaxError:
            keyspace = None
        if keyspace is None:
            raise InvalidRequest(f"name the table as KEYSPACE.TABLE, not as {qualified}")
        schema = self._services.schema.current
        table = schema.table(keyspace, name)
        if table.id not in schema.user_tables:
            raise InvalidRequest(f"{qualified} is not replicated: each node has its own")
        return table


def _partition_key(table: Table, texts: list[str]) -> bytes:
    columns = table.partition_key
    if len(texts) != len(columns):
        wanted = ", ".join(f"{column.name} {column.type.name}" for column in columns)
        raise InvalidRequest(
            f"the partition key of {table.name} is ({wanted}): give one value for each column"
        )
    key = join_key([column.type.parse(text) for column, text in zip(columns, texts, strict=True)])
    if not key:
        raise InvalidRequest("Key may not be empty")
    return key
