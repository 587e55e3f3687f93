"""Turns restrictions and bound values into what storage understands: keys, tokens, slices and filters.

Each `compile_` function runs once, when the statement is planned. It returns a function for each execution.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, product
from math import prod
from typing import Final, cast

from ringlab.cql.keys import partition_key
from ringlab.cql.plans import UNSET, Binding, Value
from ringlab.cql.where.relations import (
    Bound,
    ContainedElement,
    Containment,
    Equality,
    Inequality,
    Likeness,
    Nearness,
    Restriction,
    names,
)
from ringlab.cql.where.restrictions import Restrictions
from ringlab.model.cells import AFTER, ALL_ROWS, Slice
from ringlab.model.errors import InvalidRequest
from ringlab.model.read_command import Filter, Operator
from ringlab.model.schema.sasi import LIKE_CONTAINS, LIKE_PREFIX, LIKE_SUFFIX, LIKE_WHOLE
from ringlab.model.schema.tables import ColumnMetadata, Table
from ringlab.ring.ranges import TokenRange
from ringlab.ring.token import MAX_TOKEN, MIN_TOKEN, token_of

# Several INs ask for every combination of their values, so a short statement could exhaust memory.
MAX_COMBINATIONS: Final = 100_000
MAX_COMBINED_BYTES: Final = 64 << 20

_EVERY_ROW: Final = (ALL_ROWS,)
_BEFORE_ANY_ROW: Final = Slice(b"", b"\x00")

Components = tuple[bytes, ...]


def check_combinations(count: int, size: int = 0) -> None:
    if count > MAX_COMBINATIONS or size > MAX_COMBINED_BYTES:
        raise InvalidRequest(
            f"The IN restrictions make too many combinations of keys: ringlab's limit is {MAX_COMBINATIONS} "
            f"combinations and {MAX_COMBINED_BYTES >> 20} MiB"
        )


class Combinations:
    """Counts combinations of keys across a batch's statements, since the limit is for the whole batch."""

    _count = _size = 0

    def add(self, count: int, size: int) -> None:
        self._count += count
        self._size += size
        check_combinations(self._count, self._size)


def compile_keys(where: Restrictions) -> Callable[[Binding], list[bytes]]:
    """Compiles a WHERE with = or IN on every partition key column. The keys come sorted by their values."""
    combinations = _compile_combinations(where.partition_key)
    sort_keys = [column.type.sort_key for column in where.table.partition_key]
    token = where.token

    def order(components: Components) -> bytes:
        return b"".join([sort_key(value) for sort_key, value in zip(sort_keys, components, strict=True)])

    def keys(binding: Binding) -> list[bytes]:
        found = combinations(binding)
        found = _distinct(found, order) if len(found) > 1 else found
        joined = [partition_key(components) for components in found]
        return _within_tokens(joined, token, binding) if token else joined

    if len(where.partition_key) > 1 or token:
        return keys
    (only,) = where.partition_key
    if not (isinstance(only, Equality) and (term := only.term)):
        return keys

    def one_key(binding: Binding) -> list[bytes]:
        """Fast path for = on a partition key of one column: there is nothing to combine or sort."""
        return [_present(only.columns[0], term(binding))]

    return one_key


def compile_clusterings(
    table: Table, equalities: Sequence[Restriction]
) -> Callable[[Binding], list[Components]]:
    """Compiles equalities to the clustering keys, or prefixes, that they allow, in clustering order."""
    combinations = _compile_combinations(equalities)
    if all(isinstance(each, Equality) and each.term for each in equalities):
        return combinations  # Without IN there is one combination, and nothing to sort.

    def clusterings(binding: Binding) -> list[Components]:
        found = combinations(binding)
        return _distinct(found, table.position) if len(found) > 1 else found

    return clusterings


def compile_slices(where: Restrictions, *, deleting: bool) -> Callable[[Binding], tuple[Slice, ...]]:
    table, restrictions = where.table, where.sliceable()
    if not restrictions:
        return lambda _: _EVERY_ROW
    inequality = restrictions[-1] if isinstance(restrictions[-1], Inequality) else None
    prefixes = compile_clusterings(table, [each for each in restrictions if isinstance(each, Equality)])

    def slices(binding: Binding) -> tuple[Slice, ...]:
        if not (positions := list(map(table.position, prefixes(binding)))):
            return ()
        if len(positions) == 1 and inequality is None:
            return (Slice(positions[0], positions[0] + AFTER),)
        within = _inequality(inequality, binding, deleting) if inequality else _EVERY_ROW
        if len(positions) > 1:
            check_combinations(len(positions), len(positions) * sum(len(s.start + s.end) for s in within))
        return tuple([Slice(at + each.start, at + each.end) for at in positions for each in within])

    return slices


def token_ranges(restriction: Restriction | None, binding: Binding) -> list[bytes | TokenRange]:
    """Returns the range that token() is restricted to, or no range if that is empty.

    These bounds never wrap around the ring, and the minimum token as a bound means that there is no bound.
    """
    left, right = MIN_TOKEN, MAX_TOKEN
    for operator, token in _token_bounds(restriction, binding) if restriction else ():
        if token == MIN_TOKEN:
            continue
        if operator[0] == ">":
            left = token - (operator == ">=")
        else:
            right = token - (operator == "<")
    return [TokenRange(left, right)] if left < right else []


def filters(restrictions: Iterable[Restriction], binding: Binding) -> Iterator[Filter]:
    for restriction in restrictions:
        first = restriction.columns[0]
        if isinstance(restriction, Containment):
            members = sorted(restriction.members, key=lambda member: member.operator)
            yield from (_member_filter(first, member, binding) for member in members)
        elif isinstance(restriction, Likeness):
            yield _like_filter(first, _filter_value(first, restriction.pattern(binding)))
        elif isinstance(restriction, Nearness):
            continue  # It orders the rows, and is no filter.
        elif isinstance(restriction, Inequality):
            if restriction.on_tuple:
                raise InvalidRequest("Multi-column slice restrictions cannot be used for filtering.")
            for bound in restriction.bounds:
                yield _filter(first, bound.operator, [_filter_value(first, bound.values(binding)[0])])
        elif restriction.is_in:
            if len(restriction.columns) > 1:
                raise InvalidRequest("Multicolumn IN filters are not supported")
            given = [value for (value,) in restriction.choices(binding) if value is not None]
            yield _filter(first, "IN", [b"" if value is UNSET else value for value in given])
        else:
            for column, value in zip(restriction.columns, restriction.choices(binding)[0], strict=True):
                yield _filter(column, "=", [_filter_value(column, value)])


def _like_filter(column: ColumnMetadata, pattern: bytes) -> Filter:
    """Only a % at the start or the end of the pattern is a wildcard."""
    if not (text := pattern.removeprefix(b"%").removesuffix(b"%")):
        raise InvalidRequest("LIKE value can't be empty.")
    kinds = (LIKE_SUFFIX, LIKE_CONTAINS) if pattern.startswith(b"%") else (LIKE_WHOLE, LIKE_PREFIX)
    return _filter(column, cast(Operator, kinds[pattern.endswith(b"%")]), [text])


def _member_filter(column: ColumnMetadata, member: ContainedElement, binding: Binding) -> Filter:
    nouns = ("map key", "map value") if member.operator == "ENTRY" else ("value",)
    values = [
        _filter_value(column, term(binding), noun) for term, noun in zip(member.terms, nouns, strict=True)
    ]
    return _filter(column, member.operator, values)


def _filter(column: ColumnMetadata, operator: Operator, values: list[bytes]) -> Filter:
    return Filter(column.name, operator, tuple(values), column.id)


def _filter_value(column: ColumnMetadata, value: Value, noun: str = "value") -> bytes:
    if value is None or value is UNSET:
        raise InvalidRequest(f"Unsupported {'unset' if value else 'null'} {noun} for column {column.name}")
    return value


def _distinct(items: list[Components], order: Callable[[Components], bytes]) -> list[Components]:
    """Sorts the items, keeping only the first of any that compare equal, such as decimals 1.0 and 1.00."""
    by_order = {order(item): item for item in reversed(items)}
    return [by_order[key] for key in sorted(by_order)]


def _compile_combinations(restrictions: Sequence[Restriction]) -> Callable[[Binding], list[Components]]:
    equalities = [each for each in restrictions if isinstance(each, Equality)]
    terms = [(each.columns[0], each.term) for each in equalities if each.term]

    def only(binding: Binding) -> list[Components]:
        return [tuple([_present(column, term(binding)) for column, term in terms])]

    def every(binding: Binding) -> list[Components]:
        choices = []
        for equality in equalities:
            choices.append([_choice(equality, values) for values in equality.choices(binding)])
            # The restrictions after an empty IN are not evaluated, so they raise no error.
            if not choices[-1]:
                return []
        count = prod(map(len, choices))
        sizes = (sum(map(len, chain.from_iterable(each))) * count // len(each) for each in choices)
        check_combinations(count, sum(sizes))
        return [tuple(chain.from_iterable(combination)) for combination in product(*choices)]

    return only if len(terms) == len(equalities) else every


def _choice(equality: Equality, values: Sequence[Value]) -> Components:
    if equality.on_tuple:
        _refuse_unset_field(values)
        if None in values and equality.is_in:
            raise InvalidRequest(f"Invalid null value in condition for columns: [{names(equality.columns)}]")
        if None in values:
            raise InvalidRequest(f"Invalid null value for column {equality.columns[values.index(None)].name}")
    return tuple(map(_present, equality.columns, values))


def _present(column: ColumnMetadata, value: Value) -> bytes:
    if value is None:
        raise InvalidRequest(f"Invalid null value in condition for column {column.name}")
    if value is UNSET:
        raise InvalidRequest(f"Invalid unset value for column {column.name}")
    return value


def _refuse_unset_field(values: Sequence[Value]) -> None:
    if UNSET in values:
        raise InvalidRequest(f"Invalid unset value for tuple field number {values.index(UNSET)}")


def _inequality(inequality: Inequality, binding: Binding, deleting: bool) -> Sequence[Slice]:
    """Returns the slices that satisfy every bound, relative to the prefix that the equalities fix."""
    slices, given = [ALL_ROWS], [bound.values(binding) for bound in inequality.bounds]
    for bound, values in zip(inequality.bounds, given, strict=True):
        allowed = _one_side(inequality, bound, values)
        overlaps = (Slice(max(a.start, b.start), min(a.end, b.end)) for a in slices for b in allowed)
        slices = [overlap for overlap in overlaps if overlap.start < overlap.end]
    for values in given if deleting and slices else ():
        _present(inequality.columns[0], values[0])
    return slices


def _one_side(inequality: Inequality, bound: Bound, values: Sequence[Value]) -> list[Slice]:
    """Returns the slices of the rows that satisfy one bound.

    `(a, b) > (1, 2)` means `a > 1`, or `a = 1 and b > 2`, which gives one slice for each column. Those slices
    are adjacent, and are joined, except where the clustering order changes direction.
    """
    above = bound.operator[0] == ">"
    if inequality.on_tuple:
        _refuse_unset_field(values)
    elif values[0] is None:
        # Cassandra treats null as a position before the first row, whichever way the column is ordered.
        return [ALL_ROWS if above != inequality.columns[0].descending else _BEFORE_ANY_ROW]
    slices, prefix = [], b""
    for column, value in zip(inequality.columns, values, strict=False):
        equal = prefix + column.component(_present(column, value))
        slices.append(
            Slice(equal + AFTER, prefix + AFTER) if above != column.descending else Slice(prefix, equal)
        )
        prefix = equal
    if bound.operator[-1] == "=":
        slices.append(Slice(prefix, prefix + AFTER))
    joined: list[Slice] = []
    for each in sorted(slices):
        touches = joined and joined[-1].end == each.start
        joined.append(Slice(joined.pop().start, each.end) if touches else each)
    return joined


def _token_bounds(restriction: Restriction, binding: Binding) -> list[tuple[str, int]]:
    if isinstance(restriction, Inequality):
        return [(bound.operator, _token(bound.values(binding)[0])) for bound in restriction.bounds]
    assert isinstance(restriction, Equality)
    token = _token(restriction.choices(binding)[0][0])
    return [(">=", token), ("<=", token)]


def _token(value: Value) -> int:
    if value is UNSET or not value:
        raise InvalidRequest(f"Invalid {'unset' if value else 'null'} token value")
    return int.from_bytes(value, signed=True)


def _within_tokens(keys: list[bytes], restriction: Restriction, binding: Binding) -> list[bytes]:
    """Keeps the keys whose tokens are within the bounds.

    Cassandra lets bounds on token() wrap around the ring only in this case, when the partition key is also
    given in full.
    """
    bounds = dict(_token_bounds(restriction, binding))
    low, high = bounds.get(">", bounds.get(">=", MIN_TOKEN)), bounds.get("<", bounds.get("<=", MAX_TOKEN))
    first, last = low + (">" in bounds), high - ("<" in bounds)
    if low > high:
        return [key for key in keys if not last < token_of(key) < first]
    return [key for key in keys if first <= token_of(key) <= last]
