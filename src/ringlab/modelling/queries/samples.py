"""Makes up values for a query's markers, so that its plan can be bound."""

import json
from collections.abc import Iterator
from itertools import count
from random import Random

from ringlab.cql.parse.syntax import InsertJsonStatement, Marker, SyntaxNode
from ringlab.cql.plans import Binding, Plan
from ringlab.model.schema.tables import Table
from ringlab.model.settings import Settings
from ringlab.model.types import SCALARS, Collection, Composite, CqlType, VectorOf
from ringlab.model.types.names import identifier

_NOW = 1_700_000_000  # Seconds. It is fixed, so that a verdict is the same on every day.
_LARGEST = 999  # A larger LIMIT would be refused in a vector search.
_SPELLINGS = {
    "blob": "{:08x}",
    "duration": "{}h",
    "inet": "::{:x}",
    "timeuuid": "{:08x}-0000-1000-8000-000000000000",
    "uuid": "{:08x}-0000-4000-8000-000000000000",
}


def nodes_in(tree: object) -> Iterator[SyntaxNode]:
    """Yields every node of a syntax tree."""
    if isinstance(tree, SyntaxNode):
        yield tree
        tree = [getattr(tree, name) for name in tree.__struct_fields__]
    for part in tree if isinstance(tree, list) else ():
        yield from nodes_in(part)


def bindings(statement: SyntaxNode, plan: Plan, settings: Settings, alike: bool) -> tuple[Binding, Binding]:
    """Returns two bindings that share no value, length of list, time or random number.

    So whatever they agree on follows from the query's text. Within one binding, markers of different names
    have different values, unless they are to be `alike`.
    """
    numbers: dict[object, int] = {}
    nodes = list(nodes_in(statement))
    documents = {each.document for each in nodes if isinstance(each, InsertJsonStatement)}
    markers = sorted((each for each in nodes if isinstance(each, Marker)), key=lambda m: m.index)
    order = [0 if alike else numbers.setdefault(each.name or each.index, len(numbers)) for each in markers]
    tables = {(table.keyspace, table.name): table for table in plan.tables}

    def binding(second: bool) -> Binding:
        values = []
        for marker, position, spec in zip(markers, order, plan.variables, strict=True):
            # The second's values descend, so that a range between two markers is not empty in both.
            number = _LARGEST - position if second and position < _LARGEST else position + 1
            if marker in documents:
                values.append(_document(tables[spec.keyspace, spec.table], number))
            else:
                values.append(sample(spec.type, number, size=2 + second))
        now = _NOW + second * 400 * 86_400
        return Binding(values, now * 10**6, now, count(now * 10**6).__next__, Random(second), settings)

    return binding(False), binding(True)


def sample(type: CqlType, number: int, size: int = 1) -> bytes:
    """Returns a value of the type. Different numbers give different values, as far as the type has them."""
    if isinstance(type, VectorOf):
        return type.pack([sample(type.element, number)] * type.dimension)
    if isinstance(type, Composite):
        entries = range(size if isinstance(type, Collection) else 1)
        return type.pack([sample(part, number + entry) for entry in entries for part in type.parameters])
    if type.name == "boolean":
        return type.encode(number % 2 == 1 and number < _LARGEST // 2)
    if type.name == "tinyint":
        number = number % 127 + 1
    return type.parse(_SPELLINGS.get(type.name, "{}").format(number)) if type.name in SCALARS else b""


def _document(table: Table, number: int) -> bytes:
    pairs = (
        f"{json.dumps(identifier(name))}: {column.type.to_json(sample(column.type, number))}"
        for name, column in table.visible_columns.items()
    )
    return f"{{{', '.join(pairs)}}}".encode()
