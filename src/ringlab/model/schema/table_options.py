"""The options of a table, as in `WITH gc_grace_seconds = 0`.

Each is declared once, as a field of `TableOptions`. The reading of a WITH clause, DESCRIBE, the columns of
`system_schema.tables` and the warning about options that have no effect all follow from that field.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Annotated, Any, Final, NamedTuple, get_args

from ringlab.model.cells import MAX_TTL
from ringlab.model.errors import ConfigurationError
from ringlab.model.schema import map_options
from ringlab.model.schema.compaction_options import keys_without_effect
from ringlab.model.types import BOOLEAN, DOUBLE, INT, TEXT, CqlType, MapOf
from ringlab.model.types.numbers import parse_double

SIZE_TIERED: Final = "org.apache.cassandra.db.compaction.SizeTieredCompactionStrategy"
LZ4: Final = "org.apache.cassandra.io.compress.LZ4Compressor"
TEXT_MAP: Final = MapOf(TEXT, TEXT, frozen=True)


class OptionLimit(NamedTuple):
    """One bound on an option's value. It is checked once all options are read, so it may depend on others."""

    wording: str  # Follows "must be" in the error. It may name another option in braces.
    holds: Callable[[Any, "TableOptions"], bool]


class TableOption(NamedTuple):
    """What ringlab knows about one table option, apart from its name and its default."""

    type: CqlType
    limits: Sequence[OptionLimit] = ()
    # Checks the value as it was written, and returns it as Cassandra shows it.
    normalise: Callable[[Any], object] = lambda value: value
    # Whether ringlab acts on it. If not, it is stored and shown, and setting it draws a warning.
    honoured: bool = False
    # For a map of which ringlab acts on only some keys, this returns the others.
    ignored_keys: Callable[[Mapping[str, str]], list[str]] | None = None
    null_at_default: bool = False  # Cassandra's `system_schema.tables` shows null in place of the default.


def _at_least(least: int) -> OptionLimit:
    return OptionLimit(f"greater than or equal to {least}", lambda value, _: value >= least)


def _at_most(most: int) -> OptionLimit:
    return OptionLimit(f"less than or equal to {most}", lambda value, _: value <= most)


_FALSE_POSITIVE_CHANCE: Final = OptionLimit(
    "larger than 6.71E-5 and less than or equal to 1.0", lambda value, _: 6.71e-5 < value <= 1
)
_CHANCE: Final = OptionLimit(
    "larger than or equal to 0 and smaller than or equal to 1.0", lambda value, _: 0 <= value <= 1
)
_AT_LEAST_MIN_INTERVAL: Final = OptionLimit(
    "greater than or equal to min_index_interval ({min_index_interval})",
    lambda value, options: value >= options.min_index_interval,
)


def _retry_policy(text: str) -> str:
    """Accepts ALWAYS, NEVER, a threshold such as `99p` or `50ms`, or the MIN or MAX of one of each."""
    if text.upper() in ("ALWAYS", "NEVER", "NONE"):
        return "ALWAYS" if text.upper() == "ALWAYS" else "NEVER"
    hybrid = re.fullmatch(r"(MIN|MAX)\(([0-9.]+[a-z]+)\s*,\s*([0-9.]+[a-z]+)\)", text, re.I | re.ASCII)
    if not hybrid:
        return _threshold(text)
    try:
        percentile, fixed = sorted(map(_threshold, hybrid.groups()[1:]), key=lambda t: t.endswith("ms"))
    except ConfigurationError:
        raise ConfigurationError(_invalid_policy(text)) from None
    if percentile[-1] == fixed[-1]:
        raise ConfigurationError(
            f"{_invalid_policy(text)}: MIN()/MAX() arguments should be of different types, "
            f"but both are of type {'FIXED' if fixed.endswith('ms') else 'PERCENTILE'}"
        )
    return f"{hybrid[1].upper()}({percentile},{fixed})"


def _threshold(text: str) -> str:
    match = re.fullmatch(r"([0-9.]+)(ms|p|percentile)", text.lower())
    number = parse_double(match[1]) if match else None
    if number is None:
        raise ConfigurationError(_invalid_policy(text))
    if text.lower().endswith("ms"):
        return f"{int(min(number, 2**31 - 1))}ms"
    if not 0 < round(number, 4) < 100:
        raise ConfigurationError(
            f"Invalid value {text} for PERCENTILE option 'speculative_retry': must be between (0.0 and 100.0)"
        )
    return f"{number:.4f}".rstrip("0").rstrip(".") + "p"


def _invalid_policy(text: str) -> str:
    return f"Invalid value {text} for option 'speculative_retry'"


def _read_repair(text: str) -> str:
    if text.upper() not in ("BLOCKING", "NONE"):
        raise ConfigurationError(f"Invalid value {text} for option 'read_repair': must be BLOCKING or NONE")
    return text.upper()


def _memtable(text: str) -> str:
    """Accepts the configurations that the cassandra.yaml of a release defines."""
    if text not in ("default", "skiplist", "trie"):
        raise ConfigurationError(f'Memtable configuration "{text}" not found.')
    return text


@dataclass(frozen=True)
class TableOptions:
    """A table's options, named as in CQL. They are stored by field name, so each field needs a default."""

    default_time_to_live: Annotated[
        int, TableOption(INT, [_at_least(0), _at_most(MAX_TTL)], honoured=True)
    ] = 0
    gc_grace_seconds: Annotated[int, TableOption(INT, [_at_least(0)], honoured=True)] = 864_000
    read_repair: Annotated[str, TableOption(TEXT, normalise=_read_repair, honoured=True)] = "BLOCKING"
    speculative_retry: Annotated[str, TableOption(TEXT, normalise=_retry_policy, honoured=True)] = "99p"
    additional_write_policy: Annotated[str, TableOption(TEXT, normalise=_retry_policy, honoured=True)] = "99p"
    comment: Annotated[str, TableOption(TEXT, honoured=True)] = ""
    compaction: Annotated[
        dict[str, str],
        TableOption(
            TEXT_MAP,
            normalise=map_options.compaction,
            ignored_keys=keys_without_effect,
        ),
    ] = field(default_factory=lambda: {"class": SIZE_TIERED, "max_threshold": "32", "min_threshold": "4"})
    allow_auto_snapshot: Annotated[bool, TableOption(BOOLEAN, honoured=True, null_at_default=True)] = True

    # The rest tune Cassandra's performance. ringlab only stores and shows them.
    bloom_filter_fp_chance: Annotated[float, TableOption(DOUBLE, [_FALSE_POSITIVE_CHANCE])] = 0.01
    caching: Annotated[dict[str, str], TableOption(TEXT_MAP, normalise=map_options.caching)] = field(
        default_factory=lambda: {"keys": "ALL", "rows_per_partition": "NONE"}
    )
    compression: Annotated[dict[str, str], TableOption(TEXT_MAP, normalise=map_options.compression)] = field(
        default_factory=lambda: {"chunk_length_in_kb": "16", "class": LZ4}
    )
    crc_check_chance: Annotated[float, TableOption(DOUBLE, [_CHANCE])] = 1.0
    incremental_backups: Annotated[bool, TableOption(BOOLEAN, null_at_default=True)] = True
    max_index_interval: Annotated[int, TableOption(INT, [_AT_LEAST_MIN_INTERVAL])] = 2048
    memtable: Annotated[str, TableOption(TEXT, normalise=_memtable, null_at_default=True)] = "default"
    memtable_flush_period_in_ms: Annotated[int, TableOption(INT, [_at_least(0)])] = 0
    min_index_interval: Annotated[int, TableOption(INT, [_at_least(1)])] = 128

    @property
    def only_purges_repaired(self) -> bool:
        return self.compaction.get("only_purge_repaired_tombstones", "").lower() == "true"


def speculation_delay(policy: str, percentile: Callable[[float], float]) -> float | None:
    """Returns the seconds after which a policy such as `99p` turns to one more replica, or None for never.

    `percentile` gives the latency, in seconds, within which that fraction of requests finish.
    """

    def seconds(term: str) -> float:
        return int(term[:-2]) / 1000 if term.endswith("ms") else percentile(float(term[:-1]) / 100)

    if policy == "NEVER":
        return None
    if policy == "ALWAYS":
        return 0.0
    if policy.endswith(")"):
        choose = min if policy.startswith("MIN") else max
        return choose(map(seconds, policy[4:-1].split(",")))
    return seconds(policy)


DEFAULT_OPTIONS: Final = TableOptions()
TABLE_OPTIONS: Final[dict[str, TableOption]] = {
    each.name: get_args(each.type)[1] for each in fields(TableOptions)
}


def in_describe_order(names: Iterable[str]) -> list[str]:
    """Sorts options as Cassandra lists them: by name, except that `memtable` follows `compression`."""
    return sorted(names, key=lambda name: "compression memtable" if name == "memtable" else name)
