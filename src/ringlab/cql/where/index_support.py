"""Decides which restrictions an index can look up.

A *legacy* index is one that is neither storage-attached (SAI) nor SASI.
"""

from collections.abc import Iterable, Sequence
from typing import Final

from ringlab.cql.where.relations import Containment, Equality, Likeness, Nearness, Restriction
from ringlab.model.schema.tables import ColumnMetadata, Index
from ringlab.model.types import ASCII, BOOLEAN, TEXT, UUID
from ringlab.model.types.composite import Composite

_OPERATORS: Final = {
    "simple": "=",
    "full": "=",
    "values": "CONTAINS",
    "keys": "CONTAINS KEY",
    "entries": "ENTRY",
}
_WITHOUT_RANGES: Final = (TEXT, ASCII, BOOLEAN, UUID)


def supporting(indexes: Iterable[Index], restriction: Restriction) -> list[Index]:
    """Returns the indexes that can look up at least a part of the restriction."""
    return [
        index for column in restriction.columns for index in indexes if _supports(index, column, restriction)
    ]


def needs_no_filtering(indexes: Sequence[Index], restrictions: Sequence[Restriction]) -> bool:
    """Returns whether indexes alone can answer all the restrictions.

    A query can use one legacy or SASI index, or any number of storage-attached indexes together.
    """
    groups = [[index] for index in indexes if not index.sai] + [[index for index in indexes if index.sai]]
    return any(all(_serves(group, restriction) for restriction in restrictions) for group in groups)


def _serves(group: Sequence[Index], restriction: Restriction) -> bool:
    if isinstance(restriction, Containment) and len(restriction.members) > 1:
        group = [index for index in group if index.sai]
    return all(
        any(_supports(index, column, restriction) for index in group) for column in restriction.columns
    )


def _supports(index: Index, column: ColumnMetadata, restriction: Restriction) -> bool:
    if index.column != column.name:
        return False
    if isinstance(restriction, Nearness):
        return index.sai
    if isinstance(restriction, Likeness):  # The kind of LIKE is checked once its pattern is bound.
        return index.sasi is not None and index.sasi.is_text
    if isinstance(restriction, Containment):
        return any(member.operator == _OPERATORS[index.target] for member in restriction.members)
    if isinstance(restriction, Equality):
        is_able = index.sasi.supports("=") if index.sasi else _OPERATORS[index.target] == "="
        return is_able and not restriction.is_in
    if index.sasi:
        return index.sasi.supports("<")
    return index.sai and column.type not in _WITHOUT_RANGES and not isinstance(column.type, Composite)
