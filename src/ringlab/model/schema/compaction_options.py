"""A table's `compaction` option as typed values, with Cassandra's defaults.

`map_options.compaction` has checked the map, so nothing here can fail.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, Literal, get_type_hints

from msgspec import Struct

from ringlab.model.schema.map_options import bytes_in
from ringlab.model.types.numbers import parse_double

StrategyName = Literal["SizeTiered", "TimeWindow", "Leveled", "Unified"]

_TOMBSTONE_KEYS = ("tombstone_threshold", "tombstone_compaction_interval", "unchecked_tombstone_compaction")


class CompactionOptions(Struct, frozen=True):
    """The fields after the first two are named as the keys of the map."""

    strategy: StrategyName = "SizeTiered"
    has_tombstone_compactions: bool = True  # Whether an SSTable is ever rewritten alone for its tombstones.

    enabled: bool = True
    only_purge_repaired_tombstones: bool = False
    tombstone_threshold: float = 0.2
    tombstone_compaction_interval: int = 86_400
    unchecked_tombstone_compaction: bool = False

    min_threshold: int = 4
    max_threshold: int = 32
    min_sstable_size: int = 50 << 20  # The unified strategy has another default, and another meaning for it.
    bucket_low: float = 0.5
    bucket_high: float = 1.5

    compaction_window_unit: str = "DAYS"
    compaction_window_size: int = 1
    timestamp_resolution: str = "MICROSECONDS"
    expired_sstable_check_frequency_seconds: int = 600
    unsafe_aggressive_sstable_expiration: bool = False

    sstable_size_in_mb: int = 160
    fanout_size: int = 10
    single_sstable_uplevel: bool = False

    scaling_parameters: str = "T4"
    base_shard_count: int = 4
    target_sstable_size: int = 1 << 30
    sstable_growth: float = 0.333
    flush_size_override: int = 0
    max_sstables_to_compact: int = 0
    overlap_inclusion_method: str = "TRANSITIVE"


_TYPES = get_type_hints(CompactionOptions)
_KEYS = CompactionOptions.__struct_fields__[2:]


def compaction_options(written: Mapping[str, str]) -> CompactionOptions:
    return _options_of(*written.items())


@lru_cache  # Most tables of most nodes have the same.
def _options_of(*items: tuple[str, str]) -> CompactionOptions:
    written = dict(items)
    values: dict[str, Any] = {key: _parse(key, text) for key, text in written.items() if key in _KEYS}
    values["strategy"] = strategy = _strategy(written)
    if strategy == "Unified":
        values.setdefault("min_sstable_size", 100 << 20)
        values["has_tombstone_compactions"] = False
    elif strategy == "TimeWindow":
        # This strategy has tombstone compactions only if one of their options asks for them.
        values["has_tombstone_compactions"] = any(
            written.get(key, "false") != "false" for key in _TOMBSTONE_KEYS
        )
    return CompactionOptions(**values)


def keys_without_effect(written: Mapping[str, str]) -> list[str]:
    """Returns the keys of the map that ringlab does not act on."""
    ignored = ["log_all", "provide_overlapping_tombstones"]
    if _strategy(written) == "Unified":
        ignored += _TOMBSTONE_KEYS
    return [key for key in written if key in ignored and written[key].lower() not in ("false", "none")]


def _strategy(written: Mapping[str, str]) -> str:
    return written.get("class", "SizeTiered").rpartition(".")[2].removesuffix("CompactionStrategy")


def _parse(key: str, text: str) -> object:
    kind = _TYPES[key]
    if kind is bool:
        return text.lower() == "true"
    if kind is int:
        return int(bytes_in(text) or 0) if text.endswith("B") else int(text)
    if kind is float:
        return (parse_double(text.strip().removesuffix("%")) or 0) / (100 if "%" in text else 1)
    return text.upper()
