"""token(), which gives a partition's place on the ring. Its parameters are the table's partition key."""

from collections.abc import Iterator

from ringlab.cql.functions.signature import CallSite, Function, FunctionFactory
from ringlab.cql.keys import partition_key
from ringlab.cql.plans import Binding
from ringlab.model.types import BIGINT
from ringlab.ring.token import token_of


def functions() -> Iterator[FunctionFactory]:
    yield _TokenFactory()


class _TokenFactory:
    name = "token"

    def for_call(self, site: CallSite) -> Function:
        return Function(self.name, tuple(column.type for column in site.table.partition_key), BIGINT, _token)


def _token(_: Binding, *components: bytes) -> bytes:
    return BIGINT.encode(token_of(partition_key(components)))
