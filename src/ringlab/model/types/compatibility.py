"""Decides whether a dropped column may be added again with another type, which may have to read its cells."""

from ringlab.model.types.base import CqlType
from ringlab.model.types.collections import Collection, ListOf, MapOf, SetOf
from ringlab.model.types.records import Record, TupleOf
from ringlab.model.types.vector import VectorOf

# Each pair is a new type, and an old type whose values it can read. The first pairs also sort alike.
_SAME_ORDER = (("text", "ascii"), ("blob", "text"), ("blob", "ascii"))
_SAME_VALUES = (
    ("bigint", "timestamp"), ("timestamp", "bigint"), ("uuid", "timeuuid"), ("varint", "int"),
    ("varint", "bigint"), ("date", "int"), ("time", "bigint"),
)  # fmt: skip


def can_replace(new: CqlType, old: CqlType) -> bool:
    if not _reads(new, old, in_order=False) or (new.width, new.multi_cell) != (old.width, old.multi_cell):
        return False
    return not isinstance(new, ListOf | MapOf) or can_replace(new.parameters[-1], old.parameters[-1])


def _reads(new: CqlType, old: CqlType, in_order: bool) -> bool:
    """Whether the new type can read the old one's values and, if `in_order`, also sorts them alike."""
    pairs = zip(new.parameters, old.parameters, strict=False)
    if isinstance(new, Record) and isinstance(old, Record):
        return len(new.parameters) >= len(old.parameters) and all(_reads(*pair, in_order) for pair in pairs)
    if isinstance(new, Collection) and type(new) is type(old) and new.multi_cell == old.multi_cell:
        keys = 0 if isinstance(new, ListOf) else 1
        return all(_reads(*pair, in_order or at < keys) for at, pair in enumerate(pairs))
    if new == old or (new.name, old.name) in _SAME_ORDER:
        return True
    return not in_order and (new.name == "blob" or (new.name, old.name) in _SAME_VALUES)


def without_user_types(type: CqlType) -> CqlType:
    """Replaces user-defined types by tuples, so that a dropped column does not keep its types in use."""
    parameters = map(without_user_types, type.parameters)
    match type:
        case Record():
            return TupleOf(*parameters)
        case ListOf() | SetOf() | MapOf():
            return type.__class__(*parameters, frozen=not type.multi_cell)
        case VectorOf():
            return VectorOf(next(parameters), type.dimension)
    return type
