"""Remembers how long IN lists were bound, so that each page need not check and sort all their values again.

A Query follows from its plan, its literals and its values alone. So forgetting one only costs time, and all
the nodes of a process can share what is remembered.
"""

from collections import OrderedDict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ringlab.cql.plans import Binding, Term
from ringlab.cql.select.statement import Query, Select

BUDGET = 32 << 20  # The bytes of memory that the remembered queries may take.
_FEWEST_ITEMS = 64  # A query with fewer keys and slices is quick to bind.
_ITEM_HEAP = 150  # The bytes that a key, a slice or a value takes, apart from its data.
_PLAN_HEAP = 8 << 10  # An entry keeps its plan alive.
_LITERAL_HEAP = 500  # It also keeps each of the statement's literals.


class _Remembered(NamedTuple):
    query: Query
    heap_bytes: int
    lifted: Sequence[Term]  # This keeps the list alive, so that no other takes the id that is in the key.


_queries: OrderedDict[Hashable, _Remembered] = OrderedDict()  # The least recently used is first.


def bind_again(plan: Select, binding: Binding) -> Query:
    """Does what `plan.bind` does, for a page other than the first."""
    if not plan.has_constant_in:
        return plan.bind(binding)
    key = plan, tuple(binding.values), id(binding.lifted)
    if known := _queries.get(key):
        _queries.move_to_end(key)
        plan.check_selection(binding)
        return known.query
    query = plan.bind(binding)
    if (
        len(query.spans) + len(query.slices) >= _FEWEST_ITEMS
        and (size := _heap_bytes(query, binding)) <= BUDGET
    ):
        _queries[key] = _Remembered(query, size, binding.lifted)
        excess = sum(each.heap_bytes for each in _queries.values()) - BUDGET
        while excess > 0:
            excess -= _queries.popitem(last=False)[1].heap_bytes
    return query


def _heap_bytes(query: Query, binding: Binding) -> int:
    filtered = [value for each in query.filters for value in each.values]
    sizes = [len(each) for each in (*query.spans, *binding.values, *filtered) if isinstance(each, bytes)]
    sizes += [len(each.start) + len(each.end) for each in query.slices]
    return _PLAN_HEAP + _LITERAL_HEAP * len(binding.lifted) + _ITEM_HEAP * len(sizes) + sum(sizes)
