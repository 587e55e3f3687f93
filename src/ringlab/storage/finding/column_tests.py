"""Takes one column's values out of encoded rows, and tests the filters on that column against them."""

from collections.abc import Sequence
from itertools import chain, islice
from typing import Any, cast

from ringlab.model.read_command import COMPARISONS, Filter, compares_plainly
from ringlab.model.schema.tables import Table
from ringlab.model.types.numbers import Integer
from ringlab.ring.token import split_key
from ringlab.storage.column_decoding import can_decode, column_decoder
from ringlab.storage.files.byte_planes import BytePlanes
from ringlab.storage.files.column_blocks import ColumnValues, as_column_values, has_column_values
from ringlab.storage.finding.kept_values import CountedValues
from ringlab.storage.row_encoding import LiveChunk, as_msgpack_list

_LONGEST_IN = 32  # A longer IN is not sieved, since its values are converted again for each call.


class ColumnTest:
    """The conditions on one column. `can_test` must allow each."""

    def __init__(self, table: Table, conditions: Sequence[Filter]) -> None:
        self.column = column = table.columns[conditions[0].column]
        self.name = column.values_name
        self._key_width = len(table.partition_key)
        self._conditions = conditions
        self._operands = [value for each in conditions for value in each.values]
        self._ranges = _integer_ranges(conditions) if isinstance(column.type, Integer) else []
        self._decoder = column_decoder(() if column.kind == "partition_key" else (self.name,))

    def values_of(self, chunks: Sequence[LiveChunk]) -> CountedValues:
        """Decodes only the column. Returns how many rows each chunk has, and their values."""
        partitions = self._decoder.partitions(as_msgpack_list(list(filter(None, chunks))))
        counts = [len(each.rows) for each in partitions]
        if len(counts) < len(chunks):
            found = iter(counts)
            counts = [next(found) if chunk else 0 for chunk in chunks]
        return counts, as_column_values(self.column.type, self._values(partitions))

    def _values(self, partitions: list[Any]) -> list[bytes | None]:
        """Returns the column's value in each row, or None."""
        if self.column.kind != "partition_key":
            return self._decoder.by_column([*chain.from_iterable([each.rows for each in partitions])])[
                self.name
            ]
        values: list[bytes | None] = []
        for each in partitions:
            values += [split_key(each.key, self._key_width)[self.column.position]] * len(each.rows)
        return values

    def survivors(self, values: ColumnValues) -> list[int]:
        """Returns the indexes of the values that meet the conditions."""
        if isinstance(values, BytePlanes):
            return values.within(self._ranges)
        if all(values):
            return self._meeting(cast("list[bytes]", values))
        present = [index for index, value in enumerate(values) if value is not None]  # A null meets none.
        return [present[index] for index in self._meeting([each for each in values if each is not None])]

    def _meeting(self, values: list[bytes]) -> list[int]:
        keys = self.column.type.comparables(values + self._operands)
        keys, operands = keys[: len(values)], iter(keys[len(values) :])
        tests = [(each.operator, list(islice(operands, len(each.values)))) for each in self._conditions]
        if not (keys and all(own for _, own in tests)):
            return []
        # One pass leaves only the keys between the conditions' bounds. Those are then tested exactly.
        low = max([min(own) for operator, own in tests if operator[0] != "<"] or [min(keys)])
        high = min([max(own) for operator, own in tests if operator[0] != ">"] or [max(keys)])
        indexes = [index for index, key in enumerate(keys) if low <= key <= high]
        for operator, own in tests:
            if compare := COMPARISONS.get(operator):
                indexes = [index for index in indexes if compare(keys[index], own[0])]
            else:
                indexes = [index for index in indexes if keys[index] in own]
        return indexes


def _integer_ranges(conditions: Sequence[Filter]) -> list[tuple[int, int]]:
    """Returns the integers that meet all the conditions, as inclusive ranges."""
    low, high = -(1 << 63), 1 << 63
    allowed: set[int] | None = None
    for each in conditions:
        numbers = [int.from_bytes(value, signed=True) for value in each.values]
        if each.operator in (">", ">="):
            low = max(low, numbers[0] + (each.operator == ">"))
        elif each.operator in ("<", "<="):
            high = min(high, numbers[0] - (each.operator == "<"))
        else:
            allowed = set(numbers) if allowed is None else allowed.intersection(numbers)
    return [(low, high)] if allowed is None else [(each, each) for each in allowed if low <= each <= high]


def can_test(table: Table, condition: Filter) -> bool:
    column = table.columns[condition.column]
    if column.kind != "partition_key" and not can_decode(column):
        return False
    if isinstance(column.type, Integer) and not all(condition.values):  # The empty value is not a number.
        return False
    return (
        has_column_values(column)
        and len(condition.values) <= _LONGEST_IN
        and compares_plainly(table, condition)
    )
